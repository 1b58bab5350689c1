"""NumPy functions that need no rule, because they are written in differentiable ones."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.tape import Function, operand, plain
from pyblasops.autograd._rules import (
    contractions,
    elementwise,
    rearranging,
    reductions,
    transcendental,
)
from pyblasops.autograd._rules.linalg import tensors
from pyblasops.autograd._rules.magnitudes import length, product_of_rows
from pyblasops.autograd._rules.rearranging import diagonal, on_diagonal
from pyblasops.autograd._rules.reductions import Axes, listed, reduced_axes, reduced_count

_SINC_TERMS = 10  # Up to 1, the next is far below a rounding error.


def _shape_only(a: Any) -> Any:
    """An array of `a`'s shape that takes no memory, on which NumPy checks arguments."""
    return np.broadcast_to(False, a.shape)


def squeeze(a: Any, axis: Any = None) -> Any:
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


def inner(a: Any, b: Any) -> Any:
    a, b = operand("inner", a), operand("inner", b)
    return contractions.tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def vdot(a: Any, b: Any) -> Any:
    return operand("vdot", a).reshape(-1).conjugate() @ operand("vdot", b).reshape(-1)


def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = moveaxis(operand("cross", a), axisa, -1), moveaxis(operand("cross", b), axisb, -1)
    return moveaxis(tensors.cross(a, b), -1, axisc)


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


def fmod(x1: Any, x2: Any) -> Any:
    first, second = plain(x1), plain(x2)
    return x1 - np.rint((first - np.fmod(first, second)) / second) * x2


def _ignoring_nan(extremum: Function) -> Function:
    def compute(x1: Any, x2: Any) -> Any:
        first, second = (np.isnan(elementwise.values_of("fmax", x)) for x in (x1, x2))
        return extremum(elementwise.where(first, x2, x1), elementwise.where(second, x1, x2))

    return compute


fmax, fmin = _ignoring_nan(elementwise.maximum), _ignoring_nan(elementwise.minimum)


def nan_to_num(
    x: Any, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Any:
    values = plain(x)
    replacements = np.nan_to_num(values, nan=nan, posinf=posinf, neginf=neginf)
    if x.dtype.kind == "c":
        parts = (nan_to_num(y, nan=nan, posinf=posinf, neginf=neginf) for y in (x.real, x.imag))
        return next(parts) + 1j * next(parts)
    return elementwise.where(np.isfinite(values), x, replacements)[()]


def logaddexp2(x1: Any, x2: Any) -> Any:
    scale = math.log(2)
    scaled = (elementwise.multiply(x, scale) for x in (x1, x2))
    return transcendental.logaddexp(*scaled) / scale


def angle(z: Any, deg: bool = False) -> Any:
    radians = transcendental.arctan2(z.imag, z.real)
    return transcendental.rad2deg(radians) if deg else radians


def sinc(x: Any) -> Any:
    """Near 0 it is a series, since there the quotient's derivatives cancel."""
    turn = x * math.pi
    is_small = abs(plain(turn)) < 1
    near, far = elementwise.where(is_small, turn, 0), elementwise.where(is_small, 1, turn)
    square, series = near * near, 1
    for n in range(2 * _SINC_TERMS, 0, -2):
        series = 1 - square * series / (n * (n + 1))
    return elementwise.where(is_small, series, elementwise.sin(far) / far)[()]


def real_if_close(a: Any, tol: float = 100) -> Any:
    return a if np.iscomplexobj(np.real_if_close(plain(a), tol)) else a.real


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = elementwise.where(condition, choice, default)
    return default


def average(a: Any, axis: Axes = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    a = operand("average", a)
    if weights is None:
        return reductions.mean(a, axis, keepdims=keepdims)
    weights, axes = operand("average", weights), reduced_axes(listed(axis), a.ndim)
    if weights.shape != a.shape:
        if axis is None or weights.shape != tuple(a.shape[i] for i in axes):
            raise ValueError(
                f"average: weights of shape {weights.shape} fit neither a nor its axes {axis}"
            )
        weights = reductions.keep_axes(
            weights.transpose(np.argsort(axes).tolist()),
            a.shape,
            tuple(i for i in range(a.ndim) if i not in axes),
        )
    totals = (reductions.sum(x, axis, keepdims=keepdims) for x in (a * weights, weights))
    return next(totals) / next(totals)


def _deviations(a: Any, axis: Axes, dtype: Any, ddof: float) -> tuple[Any, float]:
    """The differences from the mean, and their degrees of freedom."""
    a = a if dtype is None else a.astype(dtype)
    return a - a.mean(axis, keepdims=True), max(reduced_count(axis, a.shape) - ddof, 0)


def var(
    a: Any, axis: Axes = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    axis = listed(axis)
    x, freedom = _deviations(a, axis, dtype, ddof)
    return (x * x.conjugate()).real.sum(axis, keepdims=keepdims) / freedom


def std(
    a: Any, axis: Axes = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    axis = listed(axis)
    x, freedom = _deviations(a, axis, dtype, ddof)
    return length(x, axis=axis, keepdims=keepdims) / math.sqrt(freedom)


def prod(a: Any, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    axis = listed(axis)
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
