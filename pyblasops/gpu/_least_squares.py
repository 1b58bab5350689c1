"""The pseudo-inverse and least squares, from a singular value decomposition."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops._operations import decompositions
from pyblasops._operations.cutoffs import lstsq_cutoff, pinv_cutoff
from pyblasops._operations.dtypes import real_type
from pyblasops._operations.failures import Status
from pyblasops._operations.namesakes import NO_VALUE

from ..shapes import Spec
from ._call import DeviceCall
from ._device import Array, cupy
from ._factorisations import decompose
from ._multiply import multiply
from ._records import implements
from ._stacks import Allowed, RightSides, spread


def _product(a: Array, b: Array, batch: tuple[int, ...]) -> Array:
    c = cupy.empty((*batch, a.shape[-2], b.shape[-1]), a.dtype)
    multiply("matmul", a, b, c)
    return c


def _epsilon(dtype: Any) -> float:
    return float(np.finfo(dtype).eps)


def _reciprocals(values: Array, cutoff: Any) -> tuple[Array, Array]:
    """Which singular values are above `cutoff` times the largest, and 1 over those, else 0."""
    kept = values > cutoff * values[..., :1]
    return kept, kept / cupy.where(kept, values, 1.0)


@implements(decompositions.pinv, "rcond", "rtol")
def pinv(
    call: DeviceCall,
    spec: Spec,
    a: Array,
    rcond: Any,
    hermitian: bool,
    rtol: Any,
    errors: str,
    precision: str,
) -> Array:
    cutoff = rcond if rtol is NO_VALUE else rtol
    stack, u, values, vh = decompose("pinv", a, spec.dtype, "S", hermitian, errors, precision)
    if cutoff is not None:
        cutoff = cupy.broadcast_to(cutoff, a.shape[:-2]).reshape(math.prod(a.shape[:-2]), 1)
    elif rtol is NO_VALUE:
        cutoff = pinv_cutoff(a.shape[-2], a.shape[-1], _epsilon(values.dtype))
    else:
        cutoff = max(a.shape[-2:]) * _epsilon(spec.dtype)
    weighted = vh.conj().mT * _reciprocals(values, cutoff)[1][:, None]
    result = stack.result(_product(weighted, u.conj().mT, (len(u),)), -1)
    if call.out is not None and not call.out_overlaps_input():
        call.out[...] = result
        result = call.out
    stack.report(errors, Status.NO_CONVERGENCE)
    return call.deliver(result)


@implements(decompositions.lstsq)
def lstsq(
    call: DeviceCall, specs: Any, a: Array, b: Array, rcond: Any, errors: str, precision: str
) -> Any:
    dtype, batch = specs[0].dtype, specs[2].shape
    own, *factors = decompose("lstsq", a, dtype, "S", False, errors, precision)
    (m, n), working = a.shape[-2:], own.matrices.dtype
    eps = _epsilon(working)
    cutoff = lstsq_cutoff(m, n, eps) if rcond is None else float(rcond)
    cutoff = cutoff if 0 < cutoff < 1 else eps / 2  # as in LAPACK's gelsd
    columns = b[:, None] if b.ndim == 1 else b
    columns = cupy.broadcast_to(columns, batch + columns.shape[-2:])
    sides = RightSides("lstsq", columns, working, Allowed.FINITE, squares=True)
    stack = own.spread_to(sides.batch)
    u, values, vh = (x.reshape(own.batch + x.shape[1:]) for x in factors)
    kept, reciprocals = _reciprocals(values, cutoff)
    rhs = sides.matrices.reshape(columns.shape)
    coordinates = _product(u.conj().mT, rhs, sides.batch)
    scaled = _product(vh.conj().mT, coordinates * reciprocals[..., None], sides.batch)
    x = cupy.empty(scaled.shape, dtype)
    sides.store(stack, scaled, x, -1)

    values = stack.result(spread(factors[1], own.batch, sides.batch), 1)
    failed = (stack.info != 0) | ~cupy.isfinite(stack.largest)
    rank = cupy.where(failed.reshape(batch), -1, kept.sum(axis=-1)).astype(np.int32)
    misfit = cupy.empty(rhs.shape, working)
    sides.store(stack, rhs - _product(u, coordinates, sides.batch), misfit, 0)
    defined = (rank == n) & (m > n)
    residuals = cupy.where(defined[..., None], (cupy.abs(misfit) ** 2).sum(axis=-2), np.nan)
    stack.report(errors, Status.NO_CONVERGENCE)
    # NumPy gives a single problem no residuals where they are undefined.
    if not batch and not (m > n and rank.item() in (n, -1)):
        residuals = residuals[:0]
    x = x[..., 0] if b.ndim == 1 else x
    residuals = residuals.astype(real_type(dtype), copy=False)
    return x, residuals, rank, values
