"""Sums and products of long stacks whose last axes are short.

NumPy starts a loop for each row of such a stack, which costs far more than its few numbers do.
So tables with few columns are kept column by column, and `einsum` takes the rest. Every function
here gives what NumPy would, up to rounding, and leaves any other case to it.
"""

from __future__ import annotations

import functools
import math
import operator
import string
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

import pyblasops

# Below this many elements, choosing a route would cost more than it saves.
LARGE = 4096
# Up to this many terms, even a sum in single precision keeps its digits.
SHORT = 32
# For `linear_in_last`: the fewest elements, and the longest side.
_LEAST_AS_PRODUCT = 256
_MOST_AS_PRODUCT = 4


def _is_large_float(x: Any) -> bool:
    return type(x) is ndarray and x.size >= LARGE and x.dtype.char in "fdFD"


def _may_sum(x: Any, count: int) -> bool:
    return count <= SHORT or x.dtype.char in "dD"


@functools.lru_cache(maxsize=256)
def _subscripts(result: tuple[int, ...], *operands: tuple[int, ...]) -> str:
    """For shapes that broadcast, without their axes of length 1."""

    def term(shape: tuple[int, ...]) -> str:
        return "".join(string.ascii_letters[i] for i in range(-len(shape), 0) if shape[i] != 1)

    return f"{','.join(map(term, operands))}->{term(result)}"


def _contracted(shape: tuple[int, ...], *operands: Any) -> Any:
    subscripts = _subscripts(shape, *[x.shape for x in operands])
    order: Any = "F" if is_thin(shape) else "C"
    return pyblasops.einsum(subscripts, *[x.squeeze() for x in operands], order=order).reshape(
        shape
    )


def summed_to(x: Any, shape: tuple[int, ...]) -> Any:
    """The sums of `x` over the axes along which `shape` is broadcast to it, or None."""
    if not _is_large_float(x) or x.shape[-1] > SHORT or not 1 < math.prod(shape) < x.size:
        return None
    count = x.size // math.prod(shape)
    if count <= SHORT:
        return _contracted(shape, x)
    if x.ndim == 2 and count == len(x) and _may_sum(x, count):
        return pyblasops.matmul(np.ones(count, x.dtype), x).reshape(shape)
    return None


def is_thin(shape: tuple[int, ...]) -> bool:
    """Whether it is that of a long table with few columns."""
    return len(shape) == 2 and shape[1] <= SHORT and shape[0] * shape[1] >= LARGE


def _arithmetic(ufunc: Any, operate: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def compute(x: Any, y: Any) -> Any:
        if type(x) is not ndarray or type(y) is not ndarray or max(x.size, y.size) < LARGE:
            return operate(x, y)
        if x.shape == y.shape and x.flags.c_contiguous and y.flags.c_contiguous:
            return operate(x, y)
        shape = x.shape if x.shape == y.shape else np.broadcast(x, y).shape
        if is_thin(shape):
            return ufunc(x, y, order="F")
        is_broadcast = x.shape != y.shape and x.size > 1 and y.size > 1 and shape[-1] <= SHORT
        if is_broadcast and ufunc is np.multiply and x.dtype == y.dtype and x.dtype.char in "fd":
            return _contracted(shape, x, y)
        return operate(x, y)

    return compute


add = _arithmetic(np.add, operator.add)
subtract = _arithmetic(np.subtract, operator.sub)
multiply = _arithmetic(np.multiply, operator.mul)
divide = _arithmetic(np.divide, operator.truediv)


def multiply_for(shape: tuple[int, ...], x: Any, y: Any) -> Any:
    """`x * y`, which may already be summed to `shape`. That spares a temporary."""
    if type(x) is not ndarray:
        return x * y
    is_summed = x.shape != shape and type(y) is ndarray and (x.shape, x.dtype) == (y.shape, y.dtype)
    if is_summed and x.dtype.char == "d" and not shape:
        return pyblasops.vecdot(x.ravel(), y.ravel())
    if x.size < LARGE:
        return x * y
    if is_summed and _is_large_float(x) and _may_sum(x, x.size // math.prod(shape)):
        return _contracted(shape, x, y)
    return multiply(x, y)


def linear_in_last(axes: int) -> Callable[[Callable[[Any], Any]], Callable[[Any], Any]]:
    """For a linear function of the last axes. On a long real stack it becomes one product.

    An element that is not finite then spoils its whole matrix.
    """

    def decorate(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        @functools.cache
        def images(core: tuple[int, ...], dtype: Any) -> Any:
            return np.ascontiguousarray(
                function(np.eye(math.prod(core), dtype=dtype).reshape(-1, *core))
            )

        @functools.wraps(function)
        def compute(x: Any) -> Any:
            if type(x) is not ndarray or x.size < _LEAST_AS_PRODUCT or x.dtype.char not in "fd":
                return function(x)
            count = math.prod(x.shape[-axes:])
            if count > _MOST_AS_PRODUCT**axes:
                return function(x)
            matrix = images(x.shape[-axes:], x.dtype)
            rows = pyblasops.matmul(x.reshape(-1, count), matrix.reshape(count, matrix[0].size))
            return rows.reshape(x.shape[:-axes] + matrix.shape[1:])

        return compute

    return decorate
