"""What `ord` and `axis` ask of a norm."""

from __future__ import annotations

import enum
import numbers
import operator
from math import inf
from typing import Any, NamedTuple

import numpy as np


class Of(enum.IntEnum):
    """Every norm is a vector norm of one of these."""

    ELEMENTS = 0
    SUMS = 1  # of the magnitudes along the first axis, one for each place along the second
    SINGULAR_VALUES = 2


class Norm(NamedTuple):
    of: Of
    order: float  # of that vector norm
    axes: tuple[int, ...]  # that are reduced, counted from the start


_MATRIX_NORMS: dict[Any, tuple[Of, float]] = {
    **dict.fromkeys([None, "fro", "f"], (Of.ELEMENTS, 2.0)),
    **dict.fromkeys([1, inf], (Of.SUMS, inf)),
    **dict.fromkeys([-1, -inf], (Of.SUMS, -inf)),
    2: (Of.SINGULAR_VALUES, inf),
    -2: (Of.SINGULAR_VALUES, -inf),
    "nuc": (Of.SINGULAR_VALUES, 1.0),
}


def _axes(operation: str, axis: Any, ndim: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(ndim))
    try:
        axes = list(map(operator.index, axis)) if isinstance(axis, tuple) else [int(axis)]
    except (TypeError, ValueError, OverflowError):
        raise TypeError(
            f"{operation}: axis must be None, an integer or a tuple of integers, got {axis!r}"
        ) from None
    if operation == "norm" and len(axes) > 2:
        raise ValueError(f"norm: axis must name one or two axes, got {axis}")
    for index in axes:
        if not -ndim <= index < ndim:
            raise np.exceptions.AxisError(
                f"{operation}: axis {index} is out of bounds for x, which has {ndim} axes"
            )
    if len({index % ndim for index in axes}) < len(axes):
        raise ValueError(f"{operation}: axis {axis} names an axis twice")
    return tuple(index % ndim for index in axes)


def _order(operation: str, name: str, ord: Any) -> float | str | None:
    if ord is None or isinstance(ord, str):
        return ord
    number = ord[()] if isinstance(ord, np.ndarray) else ord
    if not isinstance(number, numbers.Real) or isinstance(number, np.timedelta64):
        raise TypeError(f"{operation}: {name} must be a real number or a string, got {ord!r}")
    return float(number)


def find_norm(operation: str, ndim: int, ord: Any, axis: Any) -> Norm:
    """The norm that `operation` takes of an array with `ndim` axes."""
    name = "p" if operation == "cond" else "ord"
    axes, order = _axes(operation, axis, ndim), _order(operation, name, ord)
    if operation == "vector_norm" or len(axes) == 1 or (axis is None and order is None):
        if isinstance(order, str):
            raise ValueError(f"{operation}: ord must be a number for vectors, got {ord!r}")
        return Norm(Of.ELEMENTS, 2.0 if order is None else order, axes)
    if len(axes) != 2:
        raise ValueError(f"norm: it needs one or two axes, but would reduce {len(axes)} of x")
    if order not in _MATRIX_NORMS:
        raise ValueError(
            f"{operation}: {name} must be 'fro', 'nuc', 1, -1, 2, -2, inf or -inf for matrices, "
            f"got {ord!r}"
        )
    return Norm(*_MATRIX_NORMS[order], axes[::-1] if order in (inf, -inf) else axes)
