"""The pseudo-inverse and least squares, from a singular value decomposition in double precision."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import shapes
from .._failures import Status
from ..shapes._dtypes import real_type
from ..shapes._factorisations import NO_VALUE
from ._call import Call
from ._device import Array, cupy
from ._factorisations import decompose
from ._multiply import multiply
from ._stacks import Allowed, Stack, spread


def _product(a: Array, b: Array, batch: tuple[int, ...]) -> Array:
    c = cupy.empty((*batch, a.shape[-2], b.shape[-1]), a.dtype)
    multiply("matmul", a, b, c)
    return c


def _reciprocals(values: Array, cutoff: Any) -> tuple[Array, Array]:
    """Which singular values are above `cutoff` times the largest, and 1 over those, else 0."""
    kept = values > cutoff * values[..., :1]
    return kept, kept / cupy.where(kept, values, 1.0)


def pinv(
    a: Array,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = NO_VALUE,
    out: Array = None,
    errors: str = "raise",
) -> Array:
    """The pseudo-inverse of each matrix, computed in double precision."""
    name, cutoff = ("rcond", rcond) if rtol is NO_VALUE else ("rtol", rtol)
    call = Call("pinv", out, a=a, **{name: cutoff})
    given = {"rcond": rcond, "rtol": rtol, name: call.inputs[1]}
    spec = shapes.pinv(call.inputs[0], hermitian=hermitian, out=call.out, errors=errors, **given)
    with call as (a, cutoff):
        if cutoff is None:
            cutoff = (
                1e-15 if name == "rcond" else max(a.shape[-2:]) * float(np.finfo(spec.dtype).eps)
            )
        else:
            cutoff = cupy.broadcast_to(cutoff, a.shape[:-2]).reshape(math.prod(a.shape[:-2]), 1)
        wide = np.promote_types(spec.dtype, np.float64)
        stack, u, values, vh = decompose("pinv", a, wide, "S", hermitian, errors)
        weighted = vh.conj().mT * _reciprocals(values, cutoff)[1][:, None]
        inverses = stack.result(_product(weighted, u.conj().mT, (len(u),)), -1)
        result = inverses.astype(spec.dtype, copy=False)
        if call.out is not None and not call.out_overlaps_input():
            call.out[...] = result
            result = call.out
        stack.report(errors, Status.NO_CONVERGENCE)
        return call.deliver(result)


def lstsq(
    a: Array, b: Array, rcond: Any = None, *, errors: str = "raise"
) -> tuple[Array, Array, Array, Array]:
    """The least-squares solution of least norm, its residuals, the rank and the singular values."""
    call = Call("lstsq", a=a, b=b)
    specs = shapes.lstsq(call.inputs[0], call.inputs[1], rcond, errors=errors)
    dtype, batch = specs[0].dtype, specs[2].shape
    with call as (a, b):
        (m, n), wide = a.shape[-2:], np.promote_types(dtype, np.float64)
        eps = float(np.finfo(wide).eps)
        cutoff = eps * max(m, n) if rcond is None else float(rcond)
        cutoff = cutoff if 0 < cutoff < 1 else eps / 2  # as in LAPACK's gelsd
        columns = b[:, None] if b.ndim == 1 else b
        columns = cupy.broadcast_to(columns, batch + columns.shape[-2:])
        sides = Stack("lstsq", columns, wide, Allowed.FINITE, squares=True)
        own, *factors = decompose("lstsq", a, wide, "S", False, errors)
        stack = own.spread_to(sides.batch)
        # A problem fails with its right-hand side too.
        stack.largest = cupy.where(cupy.isfinite(sides.largest), stack.largest, np.nan)
        u, values, vh = (x.reshape(own.batch + x.shape[1:]) for x in factors)
        kept, reciprocals = _reciprocals(values, cutoff)
        rhs = sides.matrices.reshape(columns.shape)
        coordinates = _product(u.conj().mT, rhs, sides.batch)
        scaled = _product(vh.conj().mT, coordinates * reciprocals[..., None], sides.batch)
        x = cupy.empty(scaled.shape, wide)
        stack.store(scaled, x, -1, right_side=sides)

        values = stack.result(spread(factors[1], own.batch, sides.batch), 1)
        failed = (stack.info != 0) | ~cupy.isfinite(stack.largest)
        rank = cupy.where(failed.reshape(batch), -1, kept.sum(axis=-1)).astype(np.int32)
        misfit = cupy.empty(rhs.shape, wide)
        stack.store(rhs - _product(u, coordinates, sides.batch), misfit, 0, right_side=sides)
        defined = (rank == n) & (m > n)
        residuals = cupy.where(defined[..., None], (cupy.abs(misfit) ** 2).sum(axis=-2), np.nan)
        stack.report(errors, Status.NO_CONVERGENCE)
        # NumPy gives a single problem no residuals where they are undefined.
        if not batch and not (m > n and rank.item() in (n, -1)):
            residuals = residuals[:0]
        x = (x[..., 0] if b.ndim == 1 else x).astype(dtype, copy=False)
        residuals, values = (y.astype(real_type(dtype), copy=False) for y in (residuals, values))
        return x, residuals, rank, values
