"""An array while its code is generated: the rank is known, and the lengths are LLVM's values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numba.core import cgutils

SIZE, POINTER = cgutils.intp_t, cgutils.voidptr_t
ZERO, ONE = SIZE(0), SIZE(1)


def on_stack(builder: Any, kind: Any, count: int = 1) -> Any:
    """Unlike Numba's helper, this does not clear the memory each time the function is entered."""
    with builder.goto_entry_block():
        return builder.alloca(kind, count)


def stored(builder: Any, values: list[Any]) -> Any:
    """The address of a copy of these values, which have one type."""
    if not values:
        return POINTER(None)
    place = on_stack(builder, values[0].type, len(values))
    for index, value in enumerate(values):
        builder.store(value, builder.gep(place, [SIZE(index)]))
    return builder.bitcast(place, POINTER)


@dataclass(frozen=True)
class Strided:
    data: Any
    axes: tuple[tuple[Any, Any], ...] = ()  # a length and a stride in bytes for each

    @classmethod
    def of_array(cls, context: Any, builder: Any, kind: Any, value: Any) -> Strided:
        array = context.make_array(kind)(context, builder, value)
        shape, strides = (cgutils.unpack_tuple(builder, x) for x in (array.shape, array.strides))
        return cls(builder.bitcast(array.data, POINTER), tuple(zip(shape, strides, strict=True)))

    @property
    def shape(self) -> list[Any]:
        return [length for length, _ in self.axes]

    def with_unit_axes(self, position: int, count: int = 1) -> Strided:
        units = ((ONE, ZERO),) * count
        return Strided(self.data, self.axes[:position] + units + self.axes[position:])

    def with_last(self, axis: int) -> Strided:
        axes = list(self.axes)
        axes.append(axes.pop(axis))
        return Strided(self.data, tuple(axes))

    def broadcast(self, builder: Any, lengths: list[Any]) -> Strided:
        """Its last axes get these lengths where they have length 1, or are missing."""
        axes = list(self.with_unit_axes(0, len(lengths) - len(self.axes)).axes)
        for axis in range(-len(lengths), 0):
            length, stride = axes[axis]
            is_one = builder.icmp_signed("==", length, ONE)
            length = builder.select(is_one, lengths[axis], length)
            axes[axis] = length, builder.select(is_one, ZERO, stride)
        return Strided(self.data, tuple(axes))

    def merged(self, builder: Any, split: int, itemsize: int) -> Strided:
        """Of a C-contiguous array: the axes before `split` become rows, and the others columns."""
        rows, columns = product(builder, self.shape[:split]), product(builder, self.shape[split:])
        size = SIZE(itemsize)
        return Strided(self.data, ((rows, builder.mul(columns, size)), (columns, size)))


def product(builder: Any, lengths: list[Any]) -> Any:
    total = ONE
    for length in lengths:
        total = builder.mul(total, length)
    return total


def extreme(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed(comparison, first, second), first, second)
