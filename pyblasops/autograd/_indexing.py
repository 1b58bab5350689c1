"""Indexing, and cotangents that remember which elements the loss used at all."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from ._backend import namespace
from ._engine import Backward, Deferred, Shape, Sources, dense, plain, primitive

_BASIC_INDICES = (int, slice, EllipsisType, NoneType, np.integer)


def _is_basic(index: Any) -> bool:
    for part in index if type(index) is tuple else (index,):
        if not isinstance(part, _BASIC_INDICES):
            return False
    return True


def _add_at(*pieces: Any, indices: tuple[Any, ...], shape: Shape) -> Any:
    xp = namespace(*pieces)
    total = xp.zeros(shape, pieces[0].dtype)
    for index, piece in zip(indices, pieces, strict=True):
        if _is_basic(index):
            total[index] += piece
        elif total.dtype.kind == "c":  # CuPy's add.at has no complex types.
            xp.add.at(total.real, index, piece.real)
            xp.add.at(total.imag, index, piece.imag)
        else:
            xp.add.at(total, index, piece)
    return total


def _scatter_rule(
    sources: Sources, result: Any, *pieces: Any, indices: tuple[Any, ...], shape: Shape
) -> Backward:
    return lambda g: [source and g[index] for source, index in zip(sources, indices, strict=True)]


_scatter = primitive("scatter", _add_at, _scatter_rule, reads_operands=False)


class Partial(Deferred):
    """A cotangent made of pieces, each on the elements that an index selected.

    A zero in a cotangent does not say whether the element was used, and at repeated singular
    values the gradient depends on that. Keeping pieces also makes a loop over the elements of an
    array cost linear time.
    """

    __slots__ = ("_pieces", "_stored", "dtype", "shape")

    def __init__(self, shape: Shape, index: Any, values: Any, mask: Any = None) -> None:
        """`values` at `index`. If not all were used, `mask` says which, or computes that."""
        self.shape = shape
        self.dtype = values.dtype
        self._pieces = [(index, values, mask)]
        self._stored = values.size

    def __add__(self, other: Any) -> Partial:
        if not isinstance(other, Partial):
            other = Partial(self.shape, ..., other)
        self._pieces += other._pieces
        self._stored += other._stored
        if self._stored > 3 * math.prod(self.shape):
            return Partial(self.shape, ..., self.dense(), self.mask())
        return self

    def dense(self) -> Any:
        indices, pieces, _ = zip(*self._pieces, strict=True)
        if len(pieces) == 1 and indices[0] is ...:
            return pieces[0]
        return _scatter(*pieces, indices=indices, shape=self.shape)

    def mask(self) -> Any:
        xp = namespace(plain(self._pieces[0][1]))
        used = xp.zeros(self.shape, bool)
        for index, _, mask in self._pieces:
            mask = mask() if callable(mask) else mask
            if mask is None:
                used[index] = True
            elif _is_basic(index):
                used[index] |= mask
            else:
                used |= _add_at(mask.astype(np.int32), indices=(index,), shape=self.shape) > 0
        return used


def used_elements(cotangent: Any) -> Any:
    """True for each element of a result that the loss used."""
    if isinstance(cotangent, Partial):
        return cotangent.mask()
    return namespace(plain(cotangent)).ones(cotangent.shape, bool)


def carry(
    cotangent: Any, function: Callable[[Any], Any], on_mask: Callable[[Any], Any] | None = None
) -> Any:
    """`function(cotangent)`, with the record of used elements moved by `on_mask` or likewise."""
    if not isinstance(cotangent, Partial):
        return function(cotangent)
    values = function(cotangent.dense())
    return Partial(values.shape, ..., values, (on_mask or function)(cotangent.mask()))


def _select_rule(sources: Sources, result: Any, x: Any, *, index: Any) -> Backward:
    shape = x.shape
    if not _is_basic(index):
        parts = index if type(index) is tuple else (index,)
        index = tuple(p if isinstance(p, _BASIC_INDICES) else copy.deepcopy(p) for p in parts)
    return lambda g: (
        Partial(shape, index, dense(g), g.mask() if isinstance(g, Partial) else None),
    )


select = primitive("index", lambda x, index: x[index], _select_rule, selective=True)
