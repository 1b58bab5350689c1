"""NumPy functions that need no rule, because they are written in differentiable ones."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import _elementwise, _reductions
from ._backend import namespace
from ._engine import operand, plain
from ._rearranging import concatenate, diagonal, on_diagonal
from ._reductions import Axes, reduced_axes
from ._spectral import svdvals


def _outline(a: Any) -> Any:
    """An array of `a`'s shape that takes no memory, on which NumPy checks arguments."""
    return np.broadcast_to(False, a.shape)


def squeeze(a: Any, axis: Axes = None) -> Any:
    return a.reshape(np.squeeze(_outline(a), axis).shape)


def expand_dims(a: Any, axis: Any) -> Any:
    return a.reshape(np.expand_dims(_outline(a), axis).shape)


def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    numbered = np.broadcast_to(False, range(a.ndim))
    return a.transpose(np.moveaxis(numbered, source, destination).shape)


def ravel(a: Any) -> Any:
    return a.reshape(-1)


def outer(a: Any, b: Any) -> Any:
    return operand("outer", a).reshape(-1, 1) * operand("outer", b).reshape(1, -1)


def diag(v: Any, k: int = 0) -> Any:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag: v must have 1 or 2 axes, but has shape {v.shape}")
    return on_diagonal(v, shape=(len(v) + abs(k),) * 2, offset=k, axis1=0, axis2=1)


def clip(a: Any, min: Any = None, max: Any = None) -> Any:
    a = a if min is None else _elementwise.maximum(a, min)
    return a if max is None else _elementwise.minimum(a, max)


def remainder(x1: Any, x2: Any) -> Any:
    quotient = np.floor_divide(plain(x1), plain(x2))
    return x1 - quotient * x2


def _squared_size(x: Any) -> Any:
    return (x * x.conjugate()).real


def _root(x: Any) -> Any:
    """The square root of a sum of squares, with gradient 0 at 0 as for `abs`."""
    is_zero = plain(x) == 0
    return _elementwise.where(is_zero, 0, _elementwise.sqrt(x + is_zero))[()]


def var(a: Any, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    total = _squared_size(a - a.mean(axis, keepdims=True)).sum(axis, keepdims=keepdims)
    return total / max(math.prod(a.shape[i] for i in reduced_axes(axis, a.ndim)) - ddof, 0)


def std(a: Any, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return _root(var(a, axis, ddof=ddof, keepdims=keepdims))


def prod(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """By halves, with no division, so that zeros have the right derivatives."""
    shape = _outline(a).any(axis, keepdims=keepdims).shape
    axes = reduced_axes(axis, a.ndim)
    count = math.prod(a.shape[i] for i in axes)
    if count == 0:
        return namespace(plain(a)).ones(shape, a.dtype)[()]
    rest = [i for i in range(a.ndim) if i not in axes]
    factors = a.transpose(axes + rest).reshape(count, *shape)
    while len(factors) > 1:
        half = len(factors) // 2
        factors = concatenate([factors[:half] * factors[half : 2 * half], factors[2 * half :]])
    return factors[0]


def norm(x: Any, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Any:
    axes = reduced_axes(axis, x.ndim)
    if ord is None or (ord, len(axes)) in (("fro", 2), (2, 1)):
        return _root(_squared_size(x).sum(axis, keepdims=keepdims))
    reductions = {1: _reductions.sum, np.inf: _reductions.max, -np.inf: _reductions.min}
    if len(axes) == 1 and ord in reductions:
        return reductions[ord](abs(x), axis, keepdims=keepdims)
    if len(axes) == 2 and ord in (2, -2, "nuc"):
        shape = _outline(x).any(axis, keepdims=keepdims).shape
        s = svdvals(moveaxis(x, axes, (-2, -1)))
        return (s.sum(-1) if ord == "nuc" else s[..., 0 if ord == 2 else -1]).reshape(shape)
    raise TypeError(f"norm: ord={ord!r} over {len(axes)} axes cannot be differentiated")
