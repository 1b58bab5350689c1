"""The checks that the rules share, and the wording of their errors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._spec import Shape, Size, Spec, broadcast, describe, integer, may_be, meet


class Operands:
    """The operands of one call by name, so that an error can say which is at fault.

    Methods count axes from the end, as broadcasting does; messages count them from the start.
    """

    __slots__ = ("operands", "operation")

    def __init__(self, operation: str, **operands: Spec) -> None:
        self.operation = operation
        self.operands = operands

    def error(self, cause: str, kind: type[Exception] = ValueError) -> Exception:
        shapes = ", ".join(f"{name} has shape {spec.shape}" for name, spec in self.operands.items())
        return kind(f"{self.operation}: {cause} ({shapes})")

    def _size_of(self, name: str, axis: int) -> str:
        shape = self.operands[name].shape
        return f"axis {axis % len(shape)} of {name} has size {shape[axis]}"

    def need_axes(self, name: str, count: int, kind: type[Exception] = ValueError) -> None:
        ndim = len(self.operands[name].shape)
        if ndim < count:
            noun = "axis" if count == 1 else "axes"
            raise self.error(f"{name} must have at least {count} {noun}, but has {ndim}", kind)

    def agree(self, cause: str, *axes: tuple[str, int], kind: type[Exception] = ValueError) -> Size:
        """The common size of some (operand name, axis) pairs."""
        size: Size | None = None
        for name, axis in axes:
            other = self.operands[name].shape[axis]
            size = other if size is None else meet(size, other)
            if size is None:
                sizes = ", ".join(self._size_of(*pair) for pair in axes)
                raise self.error(f"{cause}: {sizes}", kind)
        assert size is not None
        return size

    def broadcast(self, what: str = "batch axes", /, **core_axes: int) -> Shape:
        """Broadcast the named operands, less the given number of trailing axes of each."""
        result: Shape = ()
        for name, core in core_axes.items():
            shape = self.operands[name].shape
            shape = shape[: max(len(shape) - core, 0)]
            if not result or shape == result:
                result = shape
            elif shape:
                result = self._broadcast_pair(result, shape, what, core_axes)
        return result

    def _broadcast_pair(
        self, first: Shape, second: Shape, what: str, core_axes: dict[str, int]
    ) -> Shape:
        sizes = list(first if len(first) >= len(second) else second)
        for axis in range(-min(len(first), len(second)), 0):
            size = broadcast(first[axis], second[axis])
            if size is None:
                culprits = ", ".join(
                    self._size_of(name, axis - core)
                    for name, core in core_axes.items()
                    if self.operands[name].ndim >= core - axis
                )
                raise self.error(f"the {what} do not broadcast: {culprits}")
            sizes[axis] = size
        return tuple(sizes)

    def broadcast_to(self, name: str, target: Shape, what: str) -> Shape:
        """`target`, narrowed by the operand that has to broadcast to it."""
        shape = self.operands[name].shape
        if len(shape) > len(target):
            raise self.error(f"{name} has more axes than {what} {target}")
        sizes = list(target)
        for axis in range(-len(shape), 0):
            if not may_be(shape[axis], 1):
                size = meet(shape[axis], target[axis])
                if size is None:
                    raise self.error(
                        f"{name} does not broadcast to {what} {target}: {self._size_of(name, axis)}"
                    )
                sizes[axis] = size
        return tuple(sizes)

    def axis(self, axis: Any, ndim: int, name: str) -> int:
        """`axis` of something with `ndim` axes, counted from the start."""
        index = integer(self.operation, "axis", axis)
        if not -ndim <= index < ndim:
            raise self.error(f"axis {index} is out of bounds for {name}", np.exceptions.AxisError)
        return index % ndim

    def result(
        self, shape: Shape, dtype: np.dtype[Any], out: Any, type_error: type[Exception] = TypeError
    ) -> Spec:
        """The result's Spec, narrowed by `out`, which must have that shape and type."""
        if out is None:
            return Spec(shape, dtype)
        if not (hasattr(out, "shape") and hasattr(out, "dtype")) or isinstance(out, np.generic):
            raise TypeError(f"{self.operation}: out must be an array, got {type(out).__name__}")
        given = describe(out)
        sizes = tuple(map(meet, given.shape, shape))
        if given.ndim != len(shape) or None in sizes:
            raise self.error(f"out has shape {given.shape}, but the result has shape {shape}")
        if given.dtype != dtype and given.dtype.newbyteorder() != dtype:
            raise type_error(
                f"{self.operation}: out has type {given.dtype}, but the result has type {dtype}"
            )
        return Spec(sizes, given.dtype)
