"""Products of vectors, views, and systems with many axes."""

from __future__ import annotations

import math
import operator
from typing import Any

from pyblasops._operations import tensors

from ._device import PREFIXES, Array, cupy
from ._launching import Job, Operand, Struct, task
from ._passes import items
from ._records import Call, implements, new
from ._solvers import find_inverse, find_solution


@task
def _cross(x: Operand, y: Operand, result: Operand) -> Job:
    views = {v.name: v.column.view(result.shape[:-1]) for v in (x, y, result)}
    return items(math.prod(result.shape), Struct("Cross", **views), "products.cu", result.dtype)


@implements(tensors.cross)
def cross(call: Call, x1: Array, x2: Array, axis: int) -> Array:
    axis, dtype = operator.index(axis), call.specs.dtype
    if dtype.char not in PREFIXES:
        return cupy.cross(x1.astype(dtype, copy=False), x2.astype(dtype, copy=False), axis=axis)
    result = new(call.specs)
    arrays = [x if x.dtype.char in PREFIXES else x.astype(dtype) for x in (x1, x2, result)]
    _cross(*(x if axis == -1 else cupy.moveaxis(x, axis, -1) for x in arrays))
    return result


@implements(tensors.outer)
def outer(call: Call, x1: Array, x2: Array) -> Array:
    return x1[:, None] * x2


@implements(tensors.trace)
def trace(call: Call, x: Array, offset: int) -> Array:
    terms = x.diagonal(operator.index(offset), -2, -1).astype(call.specs.dtype, copy=False)
    return terms.sum(axis=-1, dtype=call.specs.dtype)


@implements(tensors.diagonal)
def diagonal(call: Call, x: Array, offset: int) -> Array:
    return x.diagonal(operator.index(offset), -2, -1)


@implements(tensors.matrix_transpose)
def matrix_transpose(call: Call, x: Array) -> Array:
    return x.mT


def _as_matrix(a: Array, split: int) -> Array:
    return a.reshape(math.prod(a.shape[:split]), math.prod(a.shape[split:]))


@implements(tensors.tensorinv)
def tensorinv(call: Call, a: Array, ind: int) -> Array:
    matrix, result = _as_matrix(a, ind), new(call.specs)
    find_inverse(call.outcome, matrix, result.reshape(matrix.shape), call.working(a.dtype))
    return result


@implements(tensors.tensorsolve)
def tensorsolve(call: Call, a: Array, b: Array, axes: Any) -> Array:
    matrix = _as_matrix(a.transpose(tensors.moved_axes(a.ndim, axes)), b.ndim - a.ndim)
    result = new(call.specs)
    find_solution(call.outcome, matrix, b.ravel(), result.ravel(), call.working(result.dtype))
    return result
