"""Rules for the functions that build one array out of several, or out of chosen elements."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._checks import Operands
from ._docstrings import documented
from ._elementwise import numpy_type, summed_type
from ._rearranging import joined
from ._spec import Spec, bounds, describe, product

_MODES = ("raise", "wrap", "clip")


def with_axes(x: Any, count: int) -> Spec:
    spec = describe(x)
    return Spec((1,) * (count - spec.ndim) + spec.shape, spec.dtype)


@documented("[x, x]", "Spec((2, Dim(), 3), 'float32')")
def array(object: Any, dtype: DTypeLike | None = None) -> Spec:
    """The shape of an array, or of nested lists of Specs, arrays and numbers."""
    spec = describe(object)
    return spec if dtype is None else Spec(spec.shape, dtype)


@documented("[x, x]", "Spec((Dim(), 6), 'float32')")
def hstack(arrays: Iterable[Any], /) -> Spec:
    """The sizes add up along the second axis, or for vectors along the first."""
    specs = [with_axes(x, 1) for x in arrays]
    return joined("hstack", specs, 0 if specs and specs[0].ndim == 1 else 1)


@documented("[x[:2], x[0]]", "Spec((Dim(1, 3), 3), 'float32')")
def vstack(arrays: Iterable[Any], /) -> Spec:
    """The sizes add up along the first axis. A vector is one row."""
    return joined("vstack", [with_axes(x, 2) for x in arrays], 0)


def _blocks(arrays: Any, depth: int = 0) -> list[tuple[Spec, int]]:
    """Each block, and the depth of the lists around it."""
    if type(arrays) is tuple:
        raise TypeError("block: arrays holds a tuple, but only lists can arrange blocks")
    if type(arrays) is not list:
        return [(describe(arrays), depth)]
    if not arrays:
        raise ValueError("block: arrays holds an empty list")
    return [found for item in arrays for found in _blocks(item, depth + 1)]


@documented("[[x, x], [np.ones((1, 6), 'int8')]]", "Spec((Dim(1, None), 6), 'float32')")
def block(arrays: Any) -> Spec:
    """The sizes add up along one axis for each level of lists, the innermost along the last."""
    specs, depths = zip(*_blocks(arrays), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"block: the lists have the different depths {sorted(set(depths))}")
    ndim = max(depths[0], *(spec.ndim for spec in specs))

    def whole(item: Any, depth: int) -> Spec:
        if depth == 0:
            return with_axes(item, ndim)
        return joined("block", [whole(x, depth - 1) for x in item], -depth)

    return Spec(whole(arrays, depths[0]).shape, np.result_type(*(spec.dtype for spec in specs)))


@documented("x, np.ones((2, 2), 'int8')", "Spec((Dim(), 6), 'float32')")
def kron(a: Any, b: Any) -> Spec:
    """The sizes multiply, axis by axis from the last."""
    a, b = describe(a), describe(b)
    pairs = zip(with_axes(a, b.ndim).shape, with_axes(b, a.ndim).shape, strict=True)
    return Spec(map(product, pairs), numpy_type("kron", np.multiply, a, b))


def _flat_or_along(operation: str, a: Spec, axis: int | None) -> tuple[Spec, int]:
    if axis is None or not a.ndim:
        a = Spec((a.size,), a.dtype)
    return a, Operands(operation, a=a).axis(axis or 0, a.ndim, "a")


@documented("x, axis=0", "Spec((Dim(), 3), 'float32')")
def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Spec:
    """The shape of `a`, or flat without `axis`. Narrow integers widen, as in NumPy."""
    a, _ = _flat_or_along("cumsum", describe(a), axis)
    return Spec(a.shape, summed_type("cumsum", a, dtype))


@documented("x", "Spec((Dim(), 3), 'float32')")
def sort(a: Any, axis: int | None = -1) -> Spec:
    """The shape of `a`, or flat if `axis` is None."""
    a = describe(a)
    if axis is not None:
        Operands("sort", a=a).axis(axis, a.ndim, "a")
    return _flat_or_along("sort", a, axis)[0]


@documented("x, [0, 2], axis=1", "Spec((Dim(), 2), 'float32')")
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Spec:
    """The axes of `indices` take the place of `axis`. Without one, `a` is first flattened."""
    if mode not in _MODES:
        raise ValueError(f"take: mode must be one of {_MODES}, got {mode!r}")
    places = describe(indices)
    if places.dtype.kind not in "biu" and not (isinstance(indices, list) and places.size == 0):
        raise TypeError(f"take: indices must be integers, but have type {places.dtype}")
    a, axis = _flat_or_along("take", describe(a), axis)
    if a.shape[axis] == 0 and bounds(places.size)[0] > 0:
        raise IndexError(f"take: axis {axis} of a is empty, so nothing can be taken from it")
    shape = (*a.shape[:axis], *places.shape, *a.shape[axis + 1 :])
    return Spec(shape, a.dtype if shape else a.dtype.newbyteorder("="))  # as a scalar is
