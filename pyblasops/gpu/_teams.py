"""Chooses the team of threads for a task's matrices, and lays out its memory. See team.cuh."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._launching import ABSENT, MOST_THREADS, Job, Operand, Setting, Struct, Varying, limits
from ._plan import INT_MAX
from ._strides import Sizes

# Up to this side, a matrix has one thread and a kernel that is compiled for its shape.
LONE_SIDE = 8
# Up to this side, as on the host, singularity is decided exactly.
EXACT_SIDE = 48
WARP = 32
ELEMENTS_PER_LANE = 8
_WIDEST_ELEMENT = 16
# Blocks that work in device memory take turns with at most this much, unless one needs more.
_SPILL_BYTES = 2**28
# So many blocks per processor keep the device busy.
_BUSY_BLOCKS = 2


class Area(Struct):
    """A matrix in a team's memory."""

    def __init__(self, dtype: Any, rows: int, columns: int = 1) -> None:
        super().__init__(offset=0, rows=rows, columns=columns, pitch=rows)
        self.itemsize = np.dtype(dtype).itemsize


def residues_area(n: int) -> Area:
    """For the exact test of singularity, which a larger matrix goes without."""
    side = n if n <= EXACT_SIDE else 0
    return Area(np.uint32, side, side)


def optional_area(operand: Operand, dtype: Any, rows: int, columns: int) -> Area:
    return Area(dtype, rows, columns) if operand else Area(dtype, 0, 0)


def _areas(struct: Struct) -> Iterator[Area]:
    for field in struct.fields.values():
        if isinstance(field, Area):
            yield field
        elif isinstance(field, Struct):
            yield from _areas(field)


def _lay_out(task: Struct, width: int | None) -> int:
    """Place the areas, for lanes of that width or for a lone thread. Returns their bytes.

    Neighbouring groups, or lone threads, are an odd number of steps apart, and so meet in no bank.
    """
    areas, size = sorted(_areas(task), key=lambda area: -area.itemsize), 0
    step = 1 if width is None or width >= WARP // 2 else width
    for area in areas:
        rows, columns = area.fields["rows"], area.fields["columns"]
        pitch = (-(-rows // step) | 1) * step if width and rows and columns > 1 else rows
        area.fields.update(offset=size, pitch=pitch)
        size += pitch * columns * area.itemsize
    unit = _WIDEST_ELEMENT if width else areas[0].itemsize
    return (-(-size // unit) | 1) * unit


def _power_from(number: float) -> int:
    return 1 << max(math.ceil(number) - 1, 0).bit_length()


def _block_shape(length: int, lines: int, is_alone_on_processor: bool) -> tuple[int, int]:
    """The width of a group, and their number. A block with no others to hide its waits is wider."""
    groups = min(_power_from(lines), MOST_THREADS)
    width = _power_from(length / ELEMENTS_PER_LANE) * (2 if is_alone_on_processor else 1)
    width = min(max(width, WARP // groups), WARP)
    while width * groups > MOST_THREADS:  # a group then takes several lines
        width, groups = (width // 2, groups) if width > groups else (width, groups // 2)
    return width, groups


def teams(
    file: str,
    task: Struct,
    element: Any,
    batch: Sizes,
    sides: Sizes,
    *,
    length: int,
    lines: int,
    chunks: int = 1,
    only_nan: Operand = ABSENT,
) -> Job:
    """The job of a task that works on `lines` columns of that `length` at a time.

    `sides` are those of all its matrices, and `chunks` the parts of one that blocks may share.
    With `only_nan`, it is run only for the matrices whose number there is not finite.
    """
    count, (shared_bytes, processors) = math.prod(batch), limits()
    is_lone = not only_nan and 0 < min(sides) <= max(sides) <= LONE_SIDE
    is_lone = is_lone and _lay_out(task, None) * WARP <= shared_bytes
    size = _lay_out(task, WARP)
    is_alone_on_processor = count <= processors or 2 * size > shared_bytes
    width, groups = (1, 1) if is_lone else _block_shape(length, lines, is_alone_on_processor)
    size, per_block = _lay_out(task, None if is_lone else width), WARP if is_lone else 1
    if size > INT_MAX:
        raise MemoryError(f"a matrix of side {max(sides)} needs over 2 GiB of working memory")
    are_shared = size <= shared_bytes
    busy = _BUSY_BLOCKS * processors
    most_blocks = INT_MAX if are_shared else max(min(busy, _SPILL_BYTES // size), 1)
    blocks = min(-(-count // per_block), most_blocks)
    schedule = Struct(
        "Teams",
        count=Varying(count),
        width=Setting(width),
        groups=Setting(groups),
        per_block=Setting(per_block),
        bytes=size,
        are_shared=are_shared,
        spill="spill",
        only_nan=only_nan.element.view(batch),
    )
    grid = blocks, max(min(chunks, busy // max(blocks, 1)), 1) if are_shared else 1
    memory = (size * per_block, 0) if are_shared else (0, size * blocks)
    return Job(file, element, schedule, task, grid, width * groups * per_block, *memory, is_lone)
