"""NumPy's functions that join, split, repeat and reorder, written in differentiable ones."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.tape import Function, first_recorded, operand, plain
from pyblasops.autograd._rules import building, rearranging
from pyblasops.autograd._rules.building import along, selecting, with_axes
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.rearranging import concatenate

delete = selecting(np.delete)
repeat = selecting(np.repeat)
resize = selecting(np.resize)
roll = selecting(np.roll)
tile = selecting(np.tile)

_SELECTING_PADS = ("edge", "reflect", "symmetric", "wrap")


def _each_with_axes(name: str, lift: Function) -> Function:
    def at_least(*arrays: Any) -> Any:
        lifted = tuple(lift(operand(name, x)) for x in arrays)
        return lifted[0] if len(lifted) == 1 else lifted

    return at_least


atleast_1d = _each_with_axes("atleast_1d", lambda x: with_axes(x, 1))
atleast_2d = _each_with_axes("atleast_2d", lambda x: with_axes(x, 2))
atleast_3d = _each_with_axes(
    "atleast_3d", lambda x: x if x.ndim > 2 else with_axes(x, 2)[..., None]
)


def dstack(tup: Any) -> Any:
    return concatenate(map(atleast_3d, tup), 2)


def column_stack(tup: Any) -> Any:
    parts = [operand("column_stack", x) for x in tup]
    return concatenate([x if x.ndim > 1 else x.reshape(-1, 1) for x in parts], 1)


def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


def broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    parts = [operand("broadcast_arrays", x) for x in arrays]
    shape = np.broadcast_shapes(*(x.shape for x in parts))
    return tuple(rearranging.broadcast_to(x, shape) for x in parts)


def _splitting(function: Function) -> Function:
    def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
        pieces = function(np.arange(ary.shape[axis]), indices_or_sections)
        spans = [slice(x[0], x[-1] + 1) if len(x) else slice(0) for x in pieces]
        return [ary[along(axis, ary.ndim, span)] for span in spans]

    return split


split, array_split = _splitting(np.split), _splitting(np.array_split)


def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 0 if ary.ndim == 1 else 1)


def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 2)


def flip(m: Any, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if i in axes else 1) for i in range(m.ndim))]


flipud, fliplr = functools.partial(flip, axis=0), functools.partial(flip, axis=1)


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    first, second = normalize_axis_tuple(axes, m.ndim)
    for _ in range(k % 4):
        m = flip(m, second).swapaxes(first, second)
    return m[...]


def rollaxis(a: Any, axis: int, start: int = 0) -> Any:
    return a.transpose(np.rollaxis(np.broadcast_to(False, range(a.ndim)), axis, start).shape)


def pad(
    array: Any,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Any = 0,
    reflect_type: str = "even",
) -> Any:
    if mode in _SELECTING_PADS and reflect_type == "even":
        return selecting(np.pad)(array, pad_width, mode)
    if mode != "constant" or first_recorded([constant_values]) is not None:
        raise TypeError(
            f"pad: a traced value can be padded only with plain constants, or as {_SELECTING_PADS}"
        )
    xp = namespace(plain(array))
    border = np.pad(np.zeros(array.shape, array.dtype), pad_width, constant_values=constant_values)
    if not array.size:
        return xp.asarray(border)
    is_inside = np.pad(np.ones(array.shape, bool), pad_width)
    return where(xp.asarray(is_inside), pad(array, pad_width, "edge"), xp.asarray(border))


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n < 0:
        raise ValueError(f"diff: n must not be negative, got {n}")
    a = operand("diff", a)
    axis = normalize_axis_index(axis, a.ndim)
    if n and (prepend is not None or append is not None):
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = [operand("diff", x) for x in (prepend, a, append) if x is not None]
        a = concatenate([x if x.ndim else rearranging.broadcast_to(x, edge) for x in parts], axis)
    for _ in range(n):
        a = a[along(axis, a.ndim, slice(1, None))] - a[along(axis, a.ndim, slice(-1))]
    return a


def gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    steps = spacings if len(spacings) > 1 else (spacings or (1.0,)) * len(axes)
    if edge_order != 1 or any(map(np.ndim, steps)) or len(steps) != len(axes):
        raise TypeError(
            "gradient: a traced value needs one even spacing per axis, and edge_order=1"
        )
    slopes = []
    for i, step in zip(axes, steps, strict=True):
        if f.shape[i] < 2:
            raise ValueError(f"gradient: axis {i} of f must have at least 2 elements")
        first, inner, last = (
            f[along(i, f.ndim, slice(*after))] - f[along(i, f.ndim, slice(*before))]
            for after, before in (((1, 2), (1,)), ((2, None), (-2,)), ((-1, None), (-2, -1)))
        )
        slopes.append(concatenate([first, inner * 0.5, last], i) / step)
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    """A stable order is right for every `kind`."""
    return building.sort(a, axis)


def partition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    """The values are placed as NumPy's `partition` does, which its `argpartition` need not."""
    values = plain(a).ravel() if axis is None else plain(a)
    along_axis = -1 if axis is None else axis
    ranks = np.partition(values, kth, along_axis).argsort(along_axis).argsort(along_axis)
    return building.take_along_axis(building.sort(a, axis), ranks, along_axis)


def array(object: Any, dtype: Any = None, *, copy: Any = True, ndmin: int = 0) -> Any:
    """For `np.array(..., like=traced)`."""
    x = operand("array", object)
    is_kept = not copy and (dtype is None or x.dtype == dtype)
    return with_axes(x if is_kept else building.array(x, dtype), ndmin)


def asarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=False)
