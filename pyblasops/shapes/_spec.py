"""Descriptions of arrays without data, and arithmetic on sizes known only by their bounds."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ._methods import ArrayMethods

_MOST_AXES = 64  # as in NumPy


@dataclass(frozen=True, slots=True)
class Dim:
    """A size known only to lie between `min` and `max`, both included; `None` is no limit.

    `size in dim` says whether a size lies within the bounds.
    """

    min: int = 0
    max: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "min", integer("Dim", "min", self.min))
        if self.min < 0:
            raise ValueError(f"Dim: min must not be negative, got {self.min}")
        if self.max is not None:
            object.__setattr__(self, "max", integer("Dim", "max", self.max))
            if self.max < self.min:
                raise ValueError(f"Dim: max {self.max} is below min {self.min}")

    def __contains__(self, size: int) -> bool:
        return self.min <= size and (self.max is None or size <= self.max)

    def __repr__(self) -> str:
        return "Dim()" if self.min == 0 and self.max is None else f"Dim({self.min}, {self.max})"


Size: TypeAlias = "int | Dim"
Shape: TypeAlias = "tuple[int | Dim, ...]"


@dataclass(frozen=True, slots=True, init=False)
class Spec(ArrayMethods):
    """The shape and dtype of an array.

    Each axis is an int or a `Dim`; `None` and `-1` are short for `Dim()`. A `Dim` whose bounds
    are equal is stored as that int.

    It has the operators, indexing and methods of an array, which give the Spec of their result.
    Only `==` and `!=` differ: they compare Specs.
    """

    shape: Shape
    dtype: np.dtype[Any]

    def __init__(self, shape: Iterable[SupportsIndex | Dim | None], dtype: DTypeLike) -> None:
        try:
            sizes: tuple[Any, ...] = tuple(shape)
        except TypeError:
            raise TypeError(f"Spec: shape must be a sequence of axes, got {shape!r}") from None
        for size in sizes:
            if type(size) is not int or size < 0:
                sizes = tuple(as_size("Spec", "shape", Dim() if _is_open(n) else n) for n in sizes)
                break
        object.__setattr__(self, "shape", sizes)
        object.__setattr__(self, "dtype", np.dtype(dtype))

    @property
    def ndim(self) -> int:
        """The number of axes, which is always known."""
        return len(self.shape)

    @property
    def size(self) -> Size:
        """The number of elements: a `Dim` unless every size is known."""
        return product(self.shape)

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> Size:
        """The bytes of the elements: a `Dim` unless every size is known."""
        return product((*self.shape, self.itemsize))

    def admits(self, array: object) -> bool:
        """Whether `array`, or every array that another Spec describes, fits this one."""
        other = describe(array)
        return (
            other.dtype == self.dtype
            and other.ndim == self.ndim
            and all(meet(n, m) == m for n, m in zip(self.shape, other.shape, strict=True))
        )

    def __repr__(self) -> str:
        return f"Spec({self.shape}, {str(self.dtype)!r})"


def _is_open(size: object) -> bool:
    return isinstance(size, int | np.integer) and bool(size == -1)


def describe(operand: Any) -> Spec:
    """The Spec of anything with `.shape` and `.dtype`, or of anything NumPy makes an array of."""
    if type(operand) is Spec:
        return operand
    if not (hasattr(operand, "shape") and hasattr(operand, "dtype")):
        if _holds_spec(operand):
            return _stacked(list(map(describe, operand)))
        operand = np.asarray(operand)
    return Spec(operand.shape, operand.dtype)


def _holds_spec(x: Any, depth: int = _MOST_AXES) -> bool:
    if not isinstance(x, list | tuple) or depth == 0:
        return type(x) is Spec
    return any(_holds_spec(item, depth - 1) for item in x)


def _stacked(items: list[Spec]) -> Spec:
    shape = items[0].shape
    for item in items:
        sizes = tuple(map(meet, shape, item.shape))
        if item.ndim != len(shape) or None in sizes:
            raise ValueError(f"the items of a list have the shapes {shape} and {item.shape}")
        shape = Spec(sizes, item.dtype).shape
    return Spec((len(items), *shape), np.result_type(*(item.dtype for item in items)))


def integer(operation: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{operation}: {name} takes integers, got {value!r}") from None


def as_size(operation: str, name: str, size: Any) -> Size:
    """A size in normal form, from an integer, a `Dim` or `None`."""
    if size is None:
        return Dim()
    if isinstance(size, Dim):
        return between(size.min, size.max)
    count = integer(operation, name, size)
    if count < 0:
        raise ValueError(f"{operation}: {name} must not be negative, got {count}")
    return count


def bounds(size: Size) -> tuple[int, int | None]:
    return (size.min, size.max) if isinstance(size, Dim) else (size, size)


def between(low: int, high: int | None) -> Size:
    return low if low == high else Dim(low, high)


def may_be(size: Size, value: int) -> bool:
    return value in size if isinstance(size, Dim) else size == value


def smaller(first: Size, second: Size) -> Size:
    """The bounds of `min(first, second)`."""
    if type(first) is int and type(second) is int:
        return min(first, second)
    (low, high), (other_low, other_high) = bounds(first), bounds(second)
    highs = [n for n in (high, other_high) if n is not None]
    return between(min(low, other_low), min(highs, default=None))


def meet(first: Size, second: Size) -> Size | None:
    """The sizes that both may have, or None if there is none."""
    if first == second:
        return first
    low = max(bounds(first)[0], bounds(second)[0])
    high = bounds(smaller(first, second))[1]
    return None if high is not None and high < low else between(low, high)


def broadcast(first: Size, second: Size) -> Size | None:
    """The sizes that broadcasting the two may give, or None if it must fail."""
    if first == second or second == 1:
        return first
    outcomes = (
        meet(first, second),
        first if may_be(second, 1) else None,
        second if may_be(first, 1) else None,
    )
    possible = [bounds(size) for size in outcomes if size is not None]
    if not possible:
        return None
    lows, highs = zip(*possible, strict=True)
    return between(min(lows), None if None in highs else max(highs))


def total(sizes: Iterable[Size]) -> Size:
    """The bounds of a sum of sizes."""
    lows, highs = zip((0, 0), *map(bounds, sizes), strict=True)
    return between(sum(lows), None if None in highs else sum(highs))


def product(sizes: Iterable[Size]) -> Size:
    """The bounds of a product of sizes."""
    low = 1
    high: int | None = 1
    for size in sizes:
        if size == 0:
            return 0
        size_low, size_high = bounds(size)
        low *= size_low
        high = None if high is None or size_high is None else high * size_high
    return between(low, high)
