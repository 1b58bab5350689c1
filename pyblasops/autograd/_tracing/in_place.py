"""Operators such as `+=`, with NumPy's meaning.

A tape never overwrites a value. The operator computes a new one, and gives it to the same object,
so that every name of that object sees it. Views of the same memory would have to change too. They
are marked instead, and to use one afterwards is an error.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np

from pyblasops.autograd._engine.tape import Function, Recorded, plain
from pyblasops.autograd._rules.rearranging import astype

# Deciding whether two strided arrays overlap can take exponential time.
_MOST_OVERLAP_WORK = 10_000


def _memory(x: Any) -> Any:
    """The array that `x` stood for when its views were taken."""
    return getattr(x, "_original", plain(x))


def _may_overlap(first: Any, second: Any) -> bool:
    if not isinstance(first, np.ndarray):
        return True
    # Different owners mean that a reshape copied. The caller's array may have another layout, for
    # which NumPy would have made a view, so assume that they overlap.
    owners = [x if x.base is None else x.base for x in (first, second)]
    if owners[0] is not owners[1]:
        return True
    return bool(np.may_share_memory(first, second, _MOST_OVERLAP_WORK))  # type: ignore[arg-type]


def count_as_views(scalars: Iterable[Any], x: Any) -> None:
    """For elements of `x` that stand for an array which may be a view of it."""
    views = x._views or x._first_views()
    for scalar in scalars:
        scalar._original = _memory(x)
        views.append(weakref.ref(scalar))


def _mark_views(x: Any, overwritten: type) -> None:
    memory = _memory(x)
    kept = []
    for reference in x._views:
        other = reference()
        # A scalar shares no memory with the arrays that are made from it.
        if other is None or isinstance(_memory(other), np.generic):
            continue
        if other is not x and _may_overlap(memory, _memory(other)):
            other.__class__ = overwritten
        else:
            kept.append(reference)
    x._views[:] = kept
    if len(kept) > 1:
        x._original = memory
    else:
        x._views = None
        if hasattr(x, "_original"):
            del x._original


def update(symbol: str, function: Function, x: Any, other: Any, overwritten: type) -> Any:
    """Give `x` the value `function(x, other)`. Its views become instances of `overwritten`."""
    result = function(x, other)
    if isinstance(plain(x), np.generic):
        return result  # NumPy's scalars cannot change, so only the name on the left does.
    if result.shape != x.shape:
        raise ValueError(f"{symbol}: the result has shape {result.shape}, but its target {x.shape}")
    if not np.can_cast(result.dtype, x.dtype, "same_kind"):
        raise TypeError(f"{symbol}: the result has type {result.dtype}, but its target {x.dtype}")
    if result.dtype != x.dtype:
        result = astype(result, x.dtype)
    if not isinstance(result, Recorded):
        result = type(x)(result, x._tape)
    if isinstance(plain(result), np.generic):
        result = result[...]
    if x._views is not None:
        _mark_views(x, overwritten)
    x._value, x._tape, x._source = result._value, result._tape, result._source
    return x
