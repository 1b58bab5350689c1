"""Arithmetic on shapes and strides: merging axes, and telling whether memory is shared."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyblasops._bindings.python.arguments import has_shared_elements

from ._device import Array

Sizes = tuple[int, ...]


class Axis(NamedTuple):
    """One batch axis, with its stride in each of the arrays that are walked together."""

    size: int
    strides: Sizes


def merge_axes(shape: Sequence[int], *strides: Sequence[int]) -> list[Axis]:
    """The fewest axes that visit the same elements of every array in the same order."""
    axes: list[Axis] = []
    for size, steps in zip(shape, zip(*strides, strict=True), strict=True):
        if size != 1:
            if axes and axes[-1].strides == tuple(size * step for step in steps):
                size *= axes.pop().size
            axes.append(Axis(size, steps))
    return axes


@functools.lru_cache(maxsize=1024)
def _reach(shape: Sizes, strides: Sizes) -> tuple[int, int]:
    spans = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)


def may_overlap(first: Array, second: Array) -> bool:
    """Whether the address ranges meet.

    `cupy.may_share_memory` would miss two DLPack imports of one buffer.
    """
    if not (first.size and second.size):
        return False
    first_low, first_high = _reach(first.shape, first.strides)
    second_low, second_high = _reach(second.shape, second.strides)
    distance: int = second.data.ptr - first.data.ptr
    return bool(
        first_low - second_high - second.itemsize < distance
        and distance < first_high + first.itemsize - second_low
    )


def same_view(first: Array, second: Array) -> bool:
    mine, theirs = ((x.data.ptr, x.shape, x.strides, x.dtype) for x in (first, second))
    return mine == theirs


@functools.lru_cache(maxsize=1024)
def overlaps_itself(shape: Sizes, strides: Sizes, itemsize: int) -> bool:
    # The host's test looks at addresses alone, so an array over no memory will do.
    outline = np.lib.stride_tricks.as_strided(np.empty(1, f"V{itemsize}"), shape, strides)
    return has_shared_elements(outline)


def without_repeats(stack: Array) -> Array:
    """A view of a stack of matrices in which each broadcast batch axis has length 1."""
    return stack[tuple(slice(None if stride else 1) for stride in stack.strides[:-2])]
