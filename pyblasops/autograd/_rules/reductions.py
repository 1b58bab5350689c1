"""Reductions over axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.short_axes import LARGE, summed_to
from pyblasops.autograd._engine.tape import (
    NARROW_TYPES,
    Backward,
    Function,
    Shape,
    Sources,
    accumulator,
    operand,
    plain,
    primitive,
)

from .docstrings import BAD_AXIS, documented
from .elementwise import is_chosen, where

Axes: TypeAlias = "int | Sequence[int] | None"

# Up to here, filling a new array is faster than making a broadcast view.
_LARGEST_FILLED = 4096


def listed(axis: Axes) -> Any:
    """`axis` as NumPy takes it, which is never a list or an array of axes."""
    return axis if axis is None or type(axis) is int or not np.iterable(axis) else tuple(axis)


def reduced_axes(axis: Any, ndim: int) -> list[int]:
    if axis is None or ndim == 0:
        return list(range(ndim))
    return [index % ndim for index in (axis if isinstance(axis, tuple) else (axis,))]


def reduced_count(axis: Axes, shape: Shape) -> int:
    """The number of elements that go into each one of the result."""
    return math.prod(shape[i] for i in reduced_axes(axis, len(shape)))


def keep_axes(reduced: Any, shape: Shape, axis: Axes) -> Any:
    """The result of a reduction, or its cotangent, made to broadcast against the operand."""
    if axis is None:
        return reduced
    axes = reduced_axes(axis, len(shape))
    return reduced.reshape([1 if i in axes else n for i, n in enumerate(shape)])


def _repeat(x: Any, shape: Shape) -> Any:
    xp = namespace(x)
    if math.prod(shape) > _LARGEST_FILLED:
        return xp.broadcast_to(x, shape)
    result = xp.empty(shape, x.dtype)
    result[...] = x
    return result


_broadcast = primitive("broadcast_to", _repeat, lambda sources, result, x, shape: lambda g: (g,))


def _sum_rule(sources: Sources, result: Any, a: Any, axis: Axes, **_: Any) -> Backward:
    shape = a.shape
    if not result.shape:
        return lambda g: (_broadcast(g, shape=shape),)
    kept = [1 if i in reduced_axes(axis, len(shape)) else n for i, n in enumerate(shape)]
    return lambda g: (_broadcast(g.reshape(kept), shape=shape),)


def _mean_rule(sources: Sources, result: Any, a: Any, axis: Axes, **_: Any) -> Backward:
    shape = a.shape
    share = result.size / a.size if a.size else 0.0
    return lambda g: (_broadcast(keep_axes(g * share, shape, axis), shape=shape),)


def _extremum_rule(sources: Sources, result: Any, a: Any, axis: Axes, **_: Any) -> Backward:
    def backward(g: Any) -> tuple[Any]:
        chosen = is_chosen(plain(a), keep_axes(plain(result), a.shape, axis))
        ties = chosen.sum(axis, keepdims=True)
        share = (keep_axes(g, a.shape, axis) / ties).astype(a.dtype)
        return (where(chosen, share, 0),)

    return backward


def _is_added_pairwise(a: Any, axis: Axes) -> bool:
    """NumPy adds pairwise, and so accurately, only along contiguous memory."""
    return bool(a.flags.c_contiguous) and axis in (None, -1, a.ndim - 1)


def _accumulating(method: str) -> Function:
    """`sum` or `mean`, which adds long columns of a narrow type in double precision."""

    def compute(a: Any, axis: Axes, dtype: Any, keepdims: bool) -> Any:
        if a.size >= LARGE and axis is not None and dtype is None:
            axes = normalize_axis_tuple(axis, a.ndim)
            sums = summed_to(a, tuple(1 if i in axes else n for i, n in enumerate(a.shape)))
            if sums is not None:
                sums = sums if keepdims else sums.squeeze(axes)
                return sums if method == "sum" else sums / (a.size // sums.size)
        reduce = getattr(a, method)
        wanted = a.dtype if dtype is None else np.dtype(dtype)
        if wanted.char in NARROW_TYPES and not _is_added_pairwise(a, axis):
            wide = accumulator(wanted, reduced_count(axis, a.shape))
            if wide:
                return reduce(axis=axis, dtype=wide, keepdims=keepdims).astype(wanted.char)
        return reduce(axis=axis, dtype=dtype, keepdims=keepdims)

    return compute


_sum = primitive("sum", _accumulating("sum"), _sum_rule)
_mean = primitive("mean", _accumulating("mean"), _mean_rule)
_max = primitive("max", lambda a, **keywords: a.max(**keywords), _extremum_rule)
_min = primitive("min", lambda a, **keywords: a.min(**keywords), _extremum_rule)


def summand(operation: str, a: Any, dtype: Any) -> Any:
    a = operand(operation, a)
    return a if dtype is None or np.dtype(dtype).kind in "fc" else plain(a)


@documented("The sums.", ValueError=BAD_AXIS)
def sum(a: Any, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The sum over some axes, or all.

    Long sums of single or half precision along a leading axis are added in double precision.

    Examples
    --------
    >>> ag.grad(ag.sum)(np.array([3.0, 5.0]))
    array([1., 1.])
    """
    return _sum(summand("sum", a, dtype), axis=listed(axis), dtype=dtype, keepdims=keepdims)


@documented("The means.", ValueError=BAD_AXIS)
def mean(a: Any, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The mean over some axes, or all.

    The terms are added as in `sum`.

    Examples
    --------
    >>> ag.grad(ag.mean)(np.array([3.0, 5.0]))
    array([0.5, 0.5])
    """
    return _mean(summand("mean", a, dtype), axis=listed(axis), dtype=dtype, keepdims=keepdims)


@documented(
    "The largest elements.", ValueError="If an axis is out of range, or a reduced one is empty."
)
def max(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """The largest element over some axes, or all. Ties share the gradient equally.

    Examples
    --------
    >>> ag.grad(ag.max)(np.array([1.0, 3.0, 3.0]))
    array([0. , 0.5, 0.5])
    """
    return _max(operand("max", a), axis=listed(axis), keepdims=keepdims)


@documented(
    "The smallest elements.", ValueError="If an axis is out of range, or a reduced one is empty."
)
def min(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """The smallest element over some axes, or all. Ties share the gradient equally.

    Examples
    --------
    >>> ag.grad(ag.min)(np.array([1.0, 3.0, 3.0]))
    array([1., 0., 0.])
    """
    return _min(operand("min", a), axis=listed(axis), keepdims=keepdims)


@documented("Of type bool, with no gradient.", is_plain=True, ValueError=BAD_AXIS)
def all(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """Whether all elements are true, as a plain array.

    Examples
    --------
    >>> ag.all(np.array([[1.0, 0.0], [1.0, 2.0]]), axis=1)
    array([False,  True])
    """
    return plain(operand("all", a)).all(axis=listed(axis), keepdims=keepdims)


@documented("Of type bool, with no gradient.", is_plain=True, ValueError=BAD_AXIS)
def any(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """Whether any element is true, as a plain array.

    Examples
    --------
    >>> ag.any(np.array([[0.0, 0.0], [0.0, 2.0]]), axis=1)
    array([False,  True])
    """
    return plain(operand("any", a)).any(axis=listed(axis), keepdims=keepdims)
