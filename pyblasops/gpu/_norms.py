"""Norms, condition numbers and ranks."""

from __future__ import annotations

import enum
import math
from typing import Any

import numpy as np

from pyblasops._operations import norms
from pyblasops._operations.orders import Norm, Of, find_norm

from ._device import Array, cupy
from ._launching import Job, Operand, Struct, task
from ._outcome import Outcome
from ._passes import items, wide
from ._records import Call, implements
from ._solvers import find_inverse
from ._svd import Triplets

_MATRIX_AXES = (-2, -1)
# One thread takes a vector of up to so many elements, and of a longer one a share of so many.
_WHOLE_LENGTH, _SHARE_LENGTH = 16, 64
# So many neighbouring threads use a whole sector of memory.
_LEAST_SHARES = 4


class Measure(enum.IntEnum):
    LENGTH = 0
    MODULI = 1
    LARGEST = 2
    SMALLEST = 3
    NONZEROS = 4
    POWERS = 5


_MEASURES = dict(zip((2, 1, math.inf, -math.inf, 0), Measure, strict=False))


@task
def _take_norms(vectors: Operand, found: Operand, *, order: float) -> Job:
    batch, (*steps, stride) = vectors.shape[:-1], vectors.strides
    work = Struct(
        "Norms",
        vectors=vectors.column.view(batch),
        norms=found.column.view(batch),
        length=vectors.shape[-1],
        count=math.prod(batch),
        are_interleaved=bool(batch) and batch[-1] > 1 and abs(steps[-1]) < abs(stride),
        measure=_MEASURES.get(order, Measure.POWERS),
        order=float(order),
    )
    return items(math.prod(found.shape), work, "norms.cu", wide(vectors.dtype))


def vector_norms(x: Array, axes: tuple[int, ...], order: float, dtype: Any) -> Array:
    """Over those axes, which are counted from the start."""
    if np.float16 in (x.dtype, dtype):  # which the kernels neither read nor write
        floats = x.astype(np.float32) if x.dtype == np.float16 else x
        return vector_norms(floats, axes, order, np.float32).astype(dtype)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    batch, length = [x.shape[axis] for axis in kept], math.prod(x.shape[axis] for axis in axes)
    if axes != (x.ndim - 1,):  # in the order of memory, they are likelier to merge without a copy
        x = x.transpose(*kept, *sorted(axes, key=lambda axis: -abs(x.strides[axis])))
        x = x.reshape(*batch, length)
    while length > _WHOLE_LENGTH:
        length = max(-(-length // _SHARE_LENGTH), _LEAST_SHARES)
        shares = cupy.ndarray((*batch, length), np.float64)
        _take_norms(x, shares, order=order)
        x, order = shares, order or 1  # counts add up
    result = cupy.ndarray(batch, dtype)
    _take_norms(x, result[..., None], order=order)
    return result


def _take(call: Call, x: Array, norm: Norm, dtype: Any) -> Array:
    of, order, axes = norm
    if of is Of.ELEMENTS:
        return vector_norms(x, axes, order, dtype)
    if of is Of.SUMS:
        sums = vector_norms(x, axes[:1], 1, np.float64)
        return vector_norms(sums, (axes[1] - (axes[1] > axes[0]),), order, dtype)
    triplets = Triplets.of(call, cupy.moveaxis(x, axes, _MATRIX_AXES), x.dtype, vectors=False)
    found = vector_norms(triplets.values, (x.ndim - 2,), order, np.float64)
    return triplets.unscaled(found[..., None], (*found.shape, 1), dtype)[..., 0]


def _norm(call: Call, x: Array, ord: Any, axis: Any) -> Array:
    norm = find_norm(call.outcome.operation, x.ndim, ord, axis)
    return _take(call, x, norm, call.specs.dtype).reshape(call.specs.shape)


@implements(norms.norm)
def norm(call: Call, x: Array, ord: Any, axis: Any) -> Array:
    return _norm(call, x, ord, axis)


@implements(norms.vector_norm)
def vector_norm(call: Call, x: Array, ord: Any, axis: Any) -> Array:
    return _norm(call, x, ord, axis)


@implements(norms.matrix_norm)
def matrix_norm(call: Call, x: Array, ord: Any) -> Array:
    return _norm(call, x, ord, _MATRIX_AXES)


@implements(norms.cond)
def cond(call: Call, x: Array, p: Any) -> Array:
    norm = find_norm("cond", x.ndim, 2 if p is None else p, _MATRIX_AXES)
    if norm.of is Of.SINGULAR_VALUES and norm.order != 1:
        values = Triplets.of(call, x, x.dtype, vectors=False).values
        first, last = values[..., 0], values[..., -1]
        found = first / last if norm.order > 0 else last / first
    else:
        quiet, working = call._replace(outcome=Outcome("cond", raises=False)), call.working(x.dtype)
        inverse = find_inverse(quiet.outcome, x, cupy.ndarray(x.shape, working), working)
        first = _take(call, x, norm, np.float64)
        found = first * _take(quiet, inverse, norm, np.float64)
    # 0 / 0, or a matrix that has no inverse
    found = cupy.where(cupy.isnan(found) & ~cupy.isnan(first), np.inf, found)
    return found.astype(call.specs.dtype, copy=False)


@implements(norms.matrix_rank, "tol", "rtol")
def matrix_rank(call: Call, A: Array, tol: Any, hermitian: bool, rtol: Any) -> Array:
    if A.ndim < 2:  # as in NumPy, a vector that holds NaN has rank 1
        length = vector_norms(A, tuple(range(A.ndim)), 2, np.float64)
        is_regular = (length != 0) & ((rtol or 0) < 1 if _is_number(rtol) else rtol < 1)
        return (is_regular if tol is None else ~(length <= tol)).astype(np.intp)
    triplets = Triplets.of(call, A, A.dtype, bool(hermitian), vectors=False)
    values, cutoff = triplets.values, rtol if tol is None else tol
    if cutoff is None:
        cutoff = max(A.shape[-2:]) * float(np.finfo(A.dtype).eps)
    cutoff = cutoff if _is_number(cutoff) else cutoff[..., None]
    if tol is None:
        is_above = values > values[..., :1] * cutoff
    else:
        is_above = triplets.unscaled(values, values.shape, np.float64) > cutoff
    return is_above.sum(axis=-1) - cupy.isnan(values[..., :1]).any(axis=-1)


def _is_number(cutoff: Any) -> bool:
    return not isinstance(cutoff, cupy.ndarray)
