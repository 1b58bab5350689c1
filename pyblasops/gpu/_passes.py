"""The plans of the tasks whose items are independent: copies, measurements and short products."""

from __future__ import annotations

import enum
import math
from typing import Any, NamedTuple

import numpy as np

from pyblasops._operations.failures import Status

from ._device import PREFIXES, Array, cupy
from ._launching import Job, Operand, Struct, Varying, outcome, task
from ._strides import Sizes

_BLOCK_THREADS = 256
_MAX_BLOCKS = 2**20
_STRIP = 8  # as in passes.cu
# The longest side of a product that is written into its kernel's source.
_UNROLLED_SIDE = 16


class Rule(enum.IntEnum):
    """How a region of a matrix is copied."""

    SCALE = 0
    KEEP = 1  # not scaled, as for the multipliers of LU
    ZERO = 2
    ONE = 3
    REAL = 4
    MIRROR = 5  # the conjugate of the element across the diagonal


class Part(NamedTuple):
    below: Rule = Rule.SCALE
    diagonal: Rule = Rule.SCALE
    above: Rule = Rule.SCALE

    @classmethod
    def triangle(cls, lower: bool, diagonal: Rule = Rule.SCALE, other: Rule = Rule.ZERO) -> Part:
        return cls(Rule.SCALE, diagonal, other) if lower else cls(other, diagonal, Rule.SCALE)

    @classmethod
    def hermitian(cls, lower: bool) -> Part:
        return cls.triangle(lower, Rule.REAL, Rule.MIRROR)


WHOLE = Part()
PACKED_FACTORS = Part(below=Rule.KEEP)
IDENTITY = Part(Rule.ZERO, Rule.ONE, Rule.ZERO)


class Allowed(enum.IntEnum):
    """What a matrix may hold. Beyond that its results are NaN, which under FINITE is a failure."""

    FINITE = 0
    INFINITE = 1
    ANYTHING = 2


class Scale(NamedTuple):
    """The power of two that takes a largest magnitude to between 1 and 2^ceiling, to a power."""

    power: float = 1
    ceiling: int = 0
    allowed: Allowed = Allowed.ANYTHING

    def of(self, sizes: Operand, batch: Sizes) -> Struct:
        halves = int(2 * self.power)
        view = sizes.view(batch)
        return Struct(sizes=view, ceiling=self.ceiling, allowed=self.allowed, halves=halves)


UNSCALED = Scale(0)


def items(count: int, work: Struct, file: str = "passes.cu", element: Any = float) -> Job:
    blocks = min(-(-count // _BLOCK_THREADS), _MAX_BLOCKS)
    schedule = Struct("Items", count=Varying(count))
    return Job(file, element, schedule, work, (blocks,), _BLOCK_THREADS)


def wide(dtype: Any) -> np.dtype[Any]:
    return np.promote_types(dtype, np.float64)


def _strips(shape: Sizes, are_in_rows: bool) -> tuple[int, Struct]:
    *batch, rows, columns = shape
    lines, length = (rows, columns) if are_in_rows else (columns, rows)
    count = math.prod(batch) * lines * -(-length // _STRIP)
    return count, Struct(rows=rows, columns=columns, are_in_rows=are_in_rows)


@task
def _measure(source: Operand, sizes: Operand, *, part: Part, by_column: bool) -> Job:
    batch = source.shape[:-2]
    count, strips = _strips(source.shape, source.by_columns and not by_column)
    fields = {
        "source": source.view(batch),
        "sizes": (sizes if by_column else sizes.element).view(batch),
        "strips": strips,
        "part": Struct(**part._asdict()),
    }
    return items(count, Struct("Measure", **fields))


def largest(stack: Array, part: Part = WHOLE, by_column: bool = False) -> Array:
    """The largest magnitude in that part of each matrix, or a row of those of its columns."""
    shape = (*stack.shape[:-2], 1, stack.shape[-1]) if by_column else stack.shape[:-2]
    sizes = cupy.zeros(shape, np.float64)
    _measure(stack, sizes, part=part, by_column=by_column)
    return sizes


@task
def transfer(
    source: Operand,
    target: Operand,
    sizes: Operand,
    column_sizes: Operand,
    info: Operand,
    *,
    part: Part = WHOLE,
    scale: Scale = UNSCALED,
    column_scale: Scale = UNSCALED,
    is_result: bool = True,
) -> Job:
    """Copy, convert and scale a stack. A result is NaN for a matrix whose `info` is not zero."""
    batch = target.shape[:-2]
    count, strips = _strips(target.shape, target.by_columns)
    work = Struct(
        "Transfer",
        source=source.view(batch),
        target=target.view(batch),
        info=info.element.view(batch),
        strips=strips,
        part=Struct(**part._asdict()),
        whole=scale.of(sizes.element, batch),
        columns=column_scale.of(column_sizes, batch),
        is_result=is_result,
    )
    return items(count, work)


def converted(x: Array, dtype: Any, part: Part = WHOLE) -> Array:
    """A copy of that type. CuPy's own casts would flush subnormal float32 to zero."""
    if part is WHOLE and not (x.dtype.char in PREFIXES and np.dtype(dtype).char in PREFIXES):
        return x.astype(dtype)
    result = cupy.ndarray(x.shape, dtype)
    as_matrices = (None,) * (2 - x.ndim)
    transfer(x[(*as_matrices, ...)], result[(*as_matrices, ...)], None, None, None, part=part)
    return result


@task
def fill_probes(vectors: Operand) -> Job:
    work = Struct("Probe", vectors=vectors.column.view(vectors.shape[:-1]))
    return items(math.prod(vectors.shape), work)


@task
def mark_zero_pivots(factors: Operand, info: Operand) -> Job:
    batch = factors.shape[:-2]
    work = Struct("ZeroPivots", factors=factors.view(batch), info=info.element.view(batch))
    return items(math.prod(factors.shape[:-1]), work)


@task
def judge(
    sizes: Operand,
    info: Operand,
    growths: Operand,
    statuses: Operand,
    failure_flag: Operand,
    *,
    scale: Scale,
    cause: Status,
    bound: float,
) -> Job:
    batch = statuses.shape
    work = Struct(
        "Judge",
        scale=scale.of(sizes.element, batch),
        info=info.element.view(batch),
        growths=growths.element.view(batch),
        cause=cause,
        bound=bound,
        outcome=outcome(statuses, failure_flag, batch),
    )
    return items(math.prod(batch), work)


@task
def determinants(
    lu: Operand,
    pivots: Operand,
    info: Operand,
    sizes: Operand,
    values: Operand,
    logarithms: Operand,
    *,
    scale: Scale,
) -> Job:
    batch = values.shape
    work = Struct(
        "FactoredDeterminant",
        lu=lu.view(batch),
        pivots=pivots.column.view(batch),
        info=info.element.view(batch),
        scale=scale.of(sizes.element, batch),
        results=Struct(
            values=values.element.view(batch), logarithms=logarithms.element.view(batch)
        ),
    )
    return items(math.prod(batch), work, element=wide(lu.dtype))


@task
def _fill_addresses(base: Operand, found: Operand, *, batch: Sizes, strides: Sizes) -> Job:
    stack = Operand(base.name, batch, strides, found.dtype)
    work = Struct(
        "Addresses", stack=stack.element.view(batch), addresses=found.element.view(found.shape)
    )
    return items(math.prod(batch), work)


def addresses(base: int, batch: Sizes, strides: Sizes) -> Array:
    """A flat array of the addresses of a stack's matrices. Strides are in bytes."""
    found = cupy.ndarray(math.prod(batch), np.int64)
    _fill_addresses(base, found, batch=batch, strides=strides)
    return found


@task
def small_product(
    a: Operand,
    b: Operand,
    c: Operand,
    alpha: Operand,
    beta: Operand,
    *,
    conjugates: bool,
    is_scaled: bool,
    accumulates: bool,
) -> Job:
    views = {x.name: x.view(c.shape[:-2], _UNROLLED_SIDE) for x in (a, b, c)}
    flags = {"conjugates": conjugates, "is_scaled": is_scaled, "accumulates": accumulates}
    flags = {name: bool(flag) for name, flag in flags.items()}
    work = Struct("SmallProduct", **views, **flags, alpha=alpha.name, beta=beta.name)
    job = items(math.prod(c.shape), work, "products.cu", c.dtype)
    job.writes_sizes = True
    return job


@task
def partial_dots(row: Operand, column: Operand, sums: Operand, *, conjugates: bool) -> Job:
    x, y = (v._replace(shape=v.shape[-2:], strides=v.strides[-2:]) for v in (row.mT, column))
    views = {"x": x.view(()), "y": y.view(()), "sums": sums.column.view(())}
    work = Struct("PartialDots", **views, length=x.shape[0], conjugates=conjugates)
    return items(sums.shape[0], work, "products.cu", sums.dtype)
