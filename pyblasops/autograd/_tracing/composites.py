"""NumPy functions that need no rule, because they are written in differentiable ones."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.tape import operand, plain
from pyblasops.autograd._rules import elementwise, rearranging
from pyblasops.autograd._rules.magnitudes import length, product_of_rows
from pyblasops.autograd._rules.rearranging import diagonal, on_diagonal
from pyblasops.autograd._rules.reductions import Axes, reduced_axes, reduced_count


def _shape_only(a: Any) -> Any:
    """An array of `a`'s shape that takes no memory, on which NumPy checks arguments."""
    return np.broadcast_to(False, a.shape)


def squeeze(a: Any, axis: Axes = None) -> Any:
    return a.reshape(np.squeeze(_shape_only(a), axis).shape)


def expand_dims(a: Any, axis: Any) -> Any:
    return a.reshape(np.expand_dims(_shape_only(a), axis).shape)


def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    numbered = np.broadcast_to(False, range(a.ndim))
    return a.transpose(np.moveaxis(numbered, source, destination).shape)


def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    return rearranging.swapaxes(a, axis1, axis2)


def reshape(a: Any, shape: Any = None, order: str = "C", *, newshape: Any = None) -> Any:
    """`newshape` is the name that NumPy had for `shape` before 2.1."""
    shape = newshape if shape is None else shape
    if order == "C":
        return rearranging.reshape(a, shape)
    if order != "F":
        raise TypeError(f'reshape: order must be "C" or "F" for a traced value, got {order!r}')
    return a.T.reshape(_shape_only(a).reshape(shape).shape[::-1]).T


def ravel(a: Any, order: str = "C") -> Any:
    return reshape(a, -1, order)


def copy(a: Any, order: str = "K") -> Any:
    return rearranging.copy(a, order=order)


def astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return x if not copy and x.dtype == dtype else rearranging.astype(x, dtype)


def outer(a: Any, b: Any) -> Any:
    return operand("outer", a).reshape(-1, 1) * operand("outer", b).reshape(1, -1)


def diag(v: Any, k: int = 0) -> Any:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag: v must have 1 or 2 axes, but has shape {v.shape}")
    return on_diagonal(v, shape=(len(v) + abs(k),) * 2, offset=k, axis1=0, axis2=1)


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("clip: a bound was given twice, as a_min and min or as a_max and max")
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if low is None and high is None:
        return copy(a)
    a = a if low is None else elementwise.maximum(a, low)
    return a if high is None else elementwise.minimum(a, high)


def remainder(x1: Any, x2: Any) -> Any:
    quotient = np.floor_divide(plain(x1), plain(x2))
    return x1 - quotient * x2


def _deviations(a: Any, axis: Axes, dtype: Any, ddof: float) -> tuple[Any, float]:
    """The differences from the mean, and their degrees of freedom."""
    a = a if dtype is None else a.astype(dtype)
    return a - a.mean(axis, keepdims=True), max(reduced_count(axis, a.shape) - ddof, 0)


def var(
    a: Any, axis: Axes = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    x, freedom = _deviations(a, axis, dtype, ddof)
    return (x * x.conjugate()).real.sum(axis, keepdims=keepdims) / freedom


def std(
    a: Any, axis: Axes = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    x, freedom = _deviations(a, axis, dtype, ddof)
    return length(x, axis=axis, keepdims=keepdims) / math.sqrt(freedom)


def prod(a: Any, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    if dtype is not None and np.dtype(dtype).kind not in "fc":
        return plain(a).prod(axis, dtype, keepdims=keepdims)
    a = a if dtype is None else a.astype(dtype)
    shape = _shape_only(a).any(axis, keepdims=keepdims).shape
    axes = reduced_axes(axis, a.ndim)
    count = reduced_count(axis, a.shape)
    if count == 0:
        return namespace(plain(a)).ones(shape, a.dtype)[()]
    rest = [i for i in range(a.ndim) if i not in axes]
    # The copy makes each row contiguous.
    return product_of_rows(a.transpose(axes + rest).reshape(count, *shape).copy())
