"""The pseudo-inverse and least squares, from a singular value decomposition."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops._operations import decompositions
from pyblasops._operations.cutoffs import lstsq_cutoff, pinv_cutoff
from pyblasops._operations.namesakes import NO_VALUE

from ._device import Array, cupy
from ._multiply import multiply, product
from ._norms import vector_norms
from ._passes import Allowed, Scale, converted, largest, transfer
from ._records import Call, implements, new
from ._solvers import as_columns
from ._svd import Triplets


def _epsilon(dtype: Any) -> float:
    return float(np.finfo(dtype).eps)


def _divisors(values: Array, cutoff: Any) -> tuple[Array, Array]:
    """Which singular values exceed `cutoff` times the largest; and those, with inf for others."""
    kept = values > cutoff * values[..., :1]
    return kept, cupy.where(kept, values, np.inf)


@implements(decompositions.pinv, "rcond", "rtol")
def pinv(call: Call, a: Array, rcond: Any, hermitian: bool, rtol: Any) -> Array:
    triplets = Triplets.of(call, a, a.dtype, bool(hermitian))
    u, values, vh, _ = triplets
    cutoff = rcond if rtol is NO_VALUE else rtol
    if isinstance(cutoff, cupy.ndarray):
        cutoff = cutoff[..., None]
    elif cutoff is None and rtol is NO_VALUE:
        cutoff = pinv_cutoff(a.shape[-2], a.shape[-1], _epsilon(values.dtype))
    elif cutoff is None:
        cutoff = max(a.shape[-2:]) * _epsilon(a.dtype)
    u /= _divisors(values, cutoff)[1][..., None, :]
    return triplets.store(product("pinv", vh.mT, u.conj().mT, conjugate=True), call.target(), -1)


@implements(decompositions.lstsq, "rcond")
def lstsq(call: Call, a: Array, b: Array, rcond: Any) -> Any:
    solutions, rank = new(call.specs[0]), new(call.specs[2])
    triplets = Triplets.of(call, a, solutions.dtype)
    (u, values, vh, sizes), (m, n) = triplets, a.shape[-2:]
    eps = _epsilon(u.dtype)
    cutoff = lstsq_cutoff(m, n, eps) if rcond is None else float(rcond)
    kept, divisors = _divisors(values, cutoff if 0 < cutoff < 1 else eps / 2)  # as in gelsd
    rank[...] = kept.sum(axis=-1) - cupy.isnan(values[..., :1]).any(axis=-1)

    # Each column is scaled on its own, and is NaN if it is not finite.
    b, x = as_columns(call.outcome, b, solutions)
    column_sizes, scale = largest(b, by_column=True), Scale(allowed=Allowed.FINITE)
    misfit = cupy.ndarray(rank.shape + b.shape[-2:], u.dtype)
    transfer(b, misfit, None, column_sizes, None, column_scale=scale, is_result=False)
    coordinates = product("lstsq", u.mT, misfit, conjugate=True)
    scaled = product("lstsq", vh.mT, coordinates / divisors[..., None], conjugate=True)
    back = scale._replace(power=-1)
    transfer(scaled, x, sizes, column_sizes, None, scale=Scale(), column_scale=back)

    real = call.specs[3].dtype
    residuals = cupy.full(x.shape[:-2] + x.shape[-1:], np.nan, real)
    if m > n:
        multiply("lstsq", u, coordinates, misfit, alpha=-1, beta=1)
        lengths = vector_norms(misfit, (misfit.ndim - 2,), 2, np.float64)[..., None, :]
        transfer(lengths, lengths, None, column_sizes, None, column_scale=back)
        residuals = converted(
            cupy.where(rank[..., None] == n, lengths[..., 0, :] ** 2, np.nan), real
        )
    # NumPy gives a single problem no residuals where they are undefined.
    if not rank.shape and not (m > n and rank.item() in (n, -1)):
        residuals = residuals[:0]
    return solutions, residuals, rank, triplets.unscaled(values, call.specs[3].shape, real)
