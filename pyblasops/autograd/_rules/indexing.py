"""Indexing, and cotangents that are zero outside the elements that it selected."""

from __future__ import annotations

import copy
import math
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.short_axes import LARGE, SHORT, is_thin
from pyblasops.autograd._engine.tape import (
    NARROW_TYPES,
    Backward,
    Deferred,
    Shape,
    Sources,
    accumulator,
    primitive,
)

# Pieces are merged once they take this many times the memory of the whole cotangent.
_MOST_STORED = 3
_BASIC_INDICES = (int, slice, EllipsisType, NoneType, np.integer)


def _is_basic(index: Any) -> bool:
    for part in index if type(index) is tuple else (index,):
        if not isinstance(part, _BASIC_INDICES):
            return False
    return True


def _takes_rows(x: Any, index: tuple[Any, ...]) -> bool:
    """Whether one array of integers picks along the first axis of a host array with elements."""
    is_single = type(x) is np.ndarray and x.size > 0 and len(index) == 1
    return is_single and type(index[0]) is np.ndarray and index[0].dtype.kind == "i"


def _add_at(*pieces: Any, indices: tuple[Any, ...], shape: Shape, dtype: Any) -> Any:
    xp = namespace(*pieces)
    total = np.zeros(shape, dtype, "F") if xp is np and is_thin(shape) else xp.zeros(shape, dtype)
    for index, piece in zip(indices, pieces, strict=True):
        if _is_basic(index):
            view = total[index]
            if type(view) is np.ndarray and is_thin(view.shape):
                np.add(view, piece, out=view, order="F")
            else:
                total[index] += piece
            continue
        piece = piece.astype(dtype, copy=False)  # add.at is slow on mixed types.
        if _takes_rows(total, index) and total[0].size <= SHORT and piece.size >= LARGE:
            # It is also slow unless it adds single numbers along one axis.
            for column in np.ndindex(shape[1:]):
                np.add.at(total[(slice(None), *column)], index[0], piece[(..., *column)])
        elif total.dtype.kind == "c":  # CuPy's add.at has no complex types.
            xp.add.at(total.real, index, piece.real)
            xp.add.at(total.imag, index, piece.imag)
        else:
            xp.add.at(total, index, piece)
    return total


def _scatter_rule(
    sources: Sources, result: Any, *pieces: Any, indices: tuple[Any, ...], **_: Any
) -> Backward:
    return lambda g: [source and g[index] for source, index in zip(sources, indices, strict=True)]


_scatter = primitive("scatter", _add_at, _scatter_rule, reads_operands=False)


class Pieces(Deferred):
    """A cotangent made of pieces, each on the elements that an index selected.

    Keeping pieces makes a loop over the elements of an array cost linear time.
    """

    __slots__ = ("_earlier", "_index", "_stored", "_values", "dtype", "shape")

    def __init__(
        self, shape: Shape, dtype: Any, index: Any, values: Any, earlier: Pieces | None = None
    ) -> None:
        self.shape, self.dtype = shape, dtype
        self._index, self._values, self._earlier = index, values, earlier
        self._stored: int = values.size + (0 if earlier is None else earlier._stored)

    def __add__(self, other: Any) -> Pieces:
        """The sum with `other`, which is an array or a single piece."""
        index, values = (other._index, other._values) if type(other) is Pieces else (..., other)
        total = Pieces(self.shape, self.dtype, index, values, self)
        if total._stored > _MOST_STORED * math.prod(self.shape):
            return Pieces(self.shape, self.dtype, ..., total._merged(may_grow=True))
        return total

    def _merged(self, *, may_grow: bool) -> Any:
        indices, pieces, terms = [], [], 0
        is_narrow = self.dtype.char in NARROW_TYPES
        link: Pieces | None = self
        while link is not None:
            indices.append(link._index)
            pieces.append(link._values)
            if is_narrow:
                # An array of indices may name one element any number of times.
                terms += 1 if _is_basic(link._index) else link._values.size
            link = link._earlier
        dtype = accumulator(self.dtype, math.inf if may_grow else terms) or self.dtype
        return _scatter(*pieces, indices=tuple(indices), shape=self.shape, dtype=dtype)

    def dense(self) -> Any:
        is_whole = self._earlier is None and self._index is ...
        total = self._values if is_whole else self._merged(may_grow=False)
        return total if total.dtype == self.dtype else total.astype(self.dtype)


def _compute_gather(x: Any, index: tuple[Any, ...]) -> Any:
    """`take` is several times faster than indexing."""
    if x.ndim < 2 or not _takes_rows(x, index) or not x.flags.forc:
        return x[index]
    if is_thin((*index[0].shape, *x.shape[1:])) and x.ndim == 2 and len(x) <= index[0].size:
        return x.T.take(index[0], 1).T
    return x.take(index[0], 0) if x.flags.c_contiguous else x[index]


def _select_rule(sources: Sources, result: Any, x: Any, *, index: Any) -> Backward:
    shape = x.shape
    return lambda g: (Pieces(shape, g.dtype, index, g),)


_view = primitive("index", lambda x, index: x[index], _select_rule, is_view=True)
_gather = primitive("index", _compute_gather, _select_rule)


def select(x: Any, index: Any) -> Any:
    """`x[index]`. Any kind of tuple, such as a named one, holds an index for each axis."""
    parts = tuple(index) if isinstance(index, tuple) else (index,)
    if _is_basic(parts):
        return _view(x, index=index if index is ... else parts)
    # The caller may change an array of indices before the backward pass.
    saved = tuple(p if isinstance(p, _BASIC_INDICES) else copy.deepcopy(p) for p in parts)
    return _gather(x, index=saved)
