"""Functions that build one array out of several, or out of chosen elements of one."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pyblasops import shapes
from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.tape import (
    Backward,
    Function,
    Sources,
    accumulator,
    first_recorded,
    operand,
    plain,
    primitive,
)

from .docstrings import BAD_ARRAY, BAD_AXIS, documented
from .rearranging import astype, concatenate
from .reductions import summand

_BAD_PARTS = "If there are no arrays, or their other axes differ."


def with_axes(x: Any, count: int) -> Any:
    """`x` with leading axes of length 1, as far as it has fewer than `count`."""
    return x if x.ndim >= count else x.reshape((1,) * (count - x.ndim) + x.shape)


def along(axis: int, ndim: int, index: Any) -> tuple[Any, ...]:
    """The index that applies `index` to one axis."""
    return (*[slice(None)] * normalize_axis_index(axis, ndim), index)


@documented(
    "A new array.",
    object=("array_like or Traced", "An array, or nested lists of arrays and numbers."),
    TypeError=BAD_ARRAY,
    ValueError="If the items of a list differ in shape.",
)
def array(object: Any, dtype: Any = None) -> Any:
    """`numpy.array`, for lists that hold traced values. Each of those costs one step, as a whole.

    Examples
    --------
    >>> ag.grad(lambda x: ag.array([[1, x], [x, 1]]).sum())(np.float32(3))
    np.float32(2.0)
    """
    x = operand("array", object)
    if dtype is not None:
        return astype(x, dtype)
    return (np.asarray(x) if isinstance(x, np.generic) else x).copy()


@documented("The joined array.", ValueError=_BAD_PARTS)
def hstack(arrays: Iterable[Any], /) -> Any:
    """The arrays joined along their second axis, or vectors along their first.

    Examples
    --------
    >>> ag.grad(lambda x: ag.hstack([x, 1.0, 2 * x]).sum())(np.ones(2))
    array([3., 3.])
    """
    parts = [with_axes(operand("hstack", x), 1) for x in arrays]
    return concatenate(parts, 0 if parts and parts[0].ndim == 1 else 1)


@documented("The joined array.", ValueError=_BAD_PARTS)
def vstack(arrays: Iterable[Any], /) -> Any:
    """The arrays joined along their first axis, with each vector as a row.

    Examples
    --------
    >>> ag.grad(lambda x: ag.vstack([x, 2 * x])[1, 0])(np.ones(2))
    array([2., 0.])
    """
    return concatenate([with_axes(operand("vstack", x), 2) for x in arrays], 0)


def _map_blocks(function: Function, arrays: Any) -> Any:
    if type(arrays) is list:
        return [_map_blocks(function, x) for x in arrays]
    return arrays if type(arrays) is tuple else function(arrays)  # `shapes` refuses a tuple.


@documented(
    "The joined array.",
    arrays=("nested lists of array_like or Traced", "The innermost lists run along the last axis."),
    ValueError="If a list is empty, the lists differ in depth, or the blocks do not fit.",
    TypeError="If a tuple stands in place of a list.",
)
def block(arrays: Any) -> Any:
    """An array assembled from blocks.

    Examples
    --------
    >>> ag.grad(lambda x: ag.block([[x, 2 * x], [np.ones((1, 4))]]).sum())(np.ones((1, 2)))
    array([[3., 3.]])
    """
    blocks = _map_blocks(lambda x: operand("block", x), arrays)
    ndim, dtype = (spec := shapes.block(blocks)).ndim, spec.dtype

    def joined(item: Any) -> tuple[Any, int]:
        """The array, and the depth of its lists."""
        if type(item) is not list:
            return with_axes(item if item.dtype == dtype else item.astype(dtype), ndim), 0
        parts, depths = zip(*map(joined, item), strict=True)
        return concatenate(parts, -1 - depths[0]), depths[0] + 1

    return joined(blocks)[0] if type(blocks) is list else array(blocks)


@documented(
    "Along each axis, a copy of `b` for each element of `a`, times that element.",
    b=("array_like or Traced", "The block."),
    TypeError=BAD_ARRAY,
)
def kron(a: Any, b: Any) -> Any:
    """The Kronecker product.

    Examples
    --------
    >>> ag.grad(lambda a: ag.kron(a, [1.0, 2.0]).sum())(np.ones(2))
    array([3., 3.])
    """
    a, b = operand("kron", a), operand("kron", b)
    a, b = with_axes(a, b.ndim), with_axes(b, a.ndim)
    outer = a.reshape([n for size in a.shape for n in (size, 1)])
    inner = b.reshape([n for size in b.shape for n in (1, size)])
    return (outer * inner).reshape([m * n for m, n in zip(a.shape, b.shape, strict=True)])


def _cumsum_rule(sources: Sources, result: Any, a: Any, axis: int, dtype: Any) -> Backward:
    backwards = along(axis, result.ndim, slice(None, None, -1))
    wide = accumulator(result.dtype, result.shape[axis])
    return lambda g: (_cumsum(g[backwards], axis=axis, dtype=wide)[backwards],)


_cumsum: Function = primitive("cumsum", lambda a, axis, dtype: a.cumsum(axis, dtype), _cumsum_rule)


def _flat_or_along(a: Any, axis: int | None) -> tuple[Any, int]:
    if axis is None or not a.ndim:
        return a.reshape(-1), normalize_axis_index(axis or 0, 1)
    return a, normalize_axis_index(axis, a.ndim)


_ONE_AXIS = "int or None, optional", "The axis. With None, the array is first flattened."


@documented("The running sums.", axis=_ONE_AXIS, ValueError=BAD_AXIS)
def cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    """The sum of each element and all before it, along an axis.

    Examples
    --------
    >>> ag.grad(lambda a: ag.cumsum(a).sum())(np.ones(3))
    array([3., 2., 1.])
    """
    a, axis = _flat_or_along(summand("cumsum", a, dtype), axis)
    return _cumsum(a, axis=axis, dtype=dtype)


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, axis = _flat_or_along(arr, axis)
    if indices.ndim != arr.ndim or indices.dtype.kind not in "iu":
        raise ValueError(f"take_along_axis: indices must be integers with {arr.ndim} axes")
    xp = namespace(plain(arr))
    places = [xp.arange(n).reshape(n, *[1] * (arr.ndim - 1 - i)) for i, n in enumerate(arr.shape)]
    places[axis] = indices
    return arr[tuple(places)]


@documented("A sorted copy.", axis=_ONE_AXIS, ValueError=BAD_AXIS)
def sort(a: Any, axis: int | None = -1) -> Any:
    """The elements in ascending order along an axis. Equal ones keep their order.

    Examples
    --------
    >>> ag.grad(lambda a: ag.sort(a) @ np.array([1.0, 10.0, 100.0]))(np.array([3.0, 1.0, 2.0]))
    array([100.,   1.,  10.])
    """
    a = operand("sort", a)
    a, axis = _flat_or_along(a, axis if axis is None else normalize_axis_index(axis, a.ndim))
    return take_along_axis(a, plain(a).argsort(axis, kind="stable"), axis)


@documented(
    "The chosen elements, with the axes of `indices` in place of `axis`.",
    indices=("array_like of int", "The positions along the axis."),
    axis=_ONE_AXIS,
    mode=('{"raise", "wrap", "clip"}, optional', "What becomes of a position out of range."),
    IndexError="If a position is out of range, or the axis is empty.",
    ValueError="If `axis` is out of range, or `mode` is unknown.",
    TypeError="If `indices` are not integers.",
)
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    """The elements at some positions along an axis. Repeated positions add up their gradients.

    Examples
    --------
    >>> ag.grad(lambda a: ag.take(a, [0, 2, 0]).sum())(np.ones(3))
    array([2., 0., 1.])
    """
    if first_recorded((indices,)) is not None:
        raise TypeError("take: indices must be integers, and so cannot be traced")
    a = operand("take", a)
    shapes.take(a, indices, axis, mode=mode)
    a, axis = _flat_or_along(a, axis)
    places = namespace(plain(a)).asarray(indices).astype(np.intp)
    if mode != "raise" and a.shape[axis]:
        last = a.shape[axis] - 1
        places = places % (last + 1) if mode == "wrap" else np.minimum(np.maximum(places, 0), last)
    return a[along(axis, a.ndim, places)]


def selecting(function: Function) -> Function:
    """The differentiable form of a function of NumPy that only picks elements of its first array.

    The function picks from their positions instead.
    """

    def select(a: Any, *args: Any, **kwargs: Any) -> Any:
        if first_recorded((*args, *kwargs.values())) is not None:
            raise TypeError(f"{function.__name__}: only its first argument may be traced")
        places = function(np.arange(math.prod(a.shape)).reshape(a.shape), *args, **kwargs)
        return a.reshape(-1)[namespace(plain(a)).asarray(places)]

    return select
