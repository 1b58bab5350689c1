"""Working copies of stacks: scaled on the way in, and scaled back or marked failed on the way out.

Scaling by a power of two is exact, and keeps the libraries away from overflow and underflow. A
matrix that holds NaN never reaches them, since they may report success on it or never return.
"""

from __future__ import annotations

import copy
import enum
import math
from typing import Any, NamedTuple

import numpy as np

from pyblasops._operations import failures
from pyblasops._operations.dtypes import real_type
from pyblasops._operations.failures import Status

from ._device import Array, cupy, launch
from ._plan import INT_MAX
from ._strides import Sizes, merge_axes

# Elimination is given room for its elements to grow by this many bits.
_HEADROOM = 26
# A thread measures this many elements, unless its matrix would then need more threads than these.
_ELEMENTS_PER_LANE = 16
_MAX_LANES = 2**16
_NO_SCALE = (0, 0, 0, 0)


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


class Allowed(enum.IntEnum):
    """What a matrix may hold. Beyond that its results are NaN, which under FINITE is a failure."""

    FINITE = 0
    INFINITE = 1
    ANYTHING = 2


def check_size(operation: str, rows: int, columns: int) -> None:
    if rows * columns > INT_MAX:
        raise ValueError(
            f"{operation}: a matrix of {rows} by {columns} is too large for the 32-bit indices "
            "of cuSOLVER"
        )


def column_major(count: int, rows: int, columns: int, dtype: Any) -> Array:
    """A new stack in the layout that cuSOLVER takes."""
    return cupy.empty((count, columns, rows), dtype).mT


def view(stack: Array) -> tuple[Any, ...] | None:
    """The kernels' View of a stack, if one stride walks its batch."""
    strides = stack.strides
    if stack.ndim == 3:
        return stack, *strides
    axes = merge_axes(stack.shape[:-2], strides[:-2])
    if len(axes) > 1 and stack.size:
        return None
    return stack, axes[0].strides[0] if axes else 0, *strides[-2:]


def readable(stack: Array) -> tuple[Any, ...]:
    """The View of a stack, or of a copy if it has none."""
    return view(stack) or readable(stack.copy())


def _grid(stack: Array) -> tuple[int, int, bool]:
    rows, columns = stack.shape[-2:]
    return rows, columns, abs(stack.strides[-2]) < abs(stack.strides[-1])


def largest(stack: Array, part: Part) -> Array:
    """The largest magnitude in that part of each matrix, as a flat array."""
    result = cupy.zeros(math.prod(stack.shape[:-2]), np.float64)
    lanes = min(-(-math.prod(stack.shape[-2:]) // _ELEMENTS_PER_LANE), _MAX_LANES)
    fields = *readable(stack), *_grid(stack), *part, lanes, result
    launch("Measure", stack.dtype.char, result.size * lanes, *fields)
    return result


def norm(stack: Array) -> Array:
    """The 1-norm of each matrix, as a flat array."""
    count, rows, columns = stack.shape
    result = cupy.zeros(count, np.float64)
    launch("Norm", stack.dtype.char, count * columns, *readable(stack), rows, columns, result)
    return result


def spread(values: Array, batch: Sizes, wider: Sizes) -> Array:
    """An array with one item per matrix of `batch`, repeated for a batch that it broadcasts to."""
    if batch == wider:
        return values
    items = values.shape[1:]
    repeated = cupy.broadcast_to(values.reshape(batch + items), wider + items)
    return repeated.copy().reshape(math.prod(wider), *items)


class Stack:
    """A scaled, column-major copy of a stack with its batch flattened, and what became of it.

    Results have type `dtype`, and the copy has as much precision as `precision` asks for.
    `info` is not zero for a matrix that has failed. With `squares`, the matrices are scaled for
    an algorithm that squares their elements; otherwise as little as elimination needs.
    """

    def __init__(
        self,
        operation: str,
        source: Array,
        dtype: Any,
        precision: str,
        allowed: Allowed,
        part: Part = WHOLE,
        *,
        squares: bool = False,
    ) -> None:
        check_size(operation, *source.shape[-2:])
        self.operation, self.dtype = operation, dtype
        if precision == "double":
            dtype = np.promote_types(dtype, np.float64)
        source = source.astype(dtype, copy=False)
        self._source, self._part = source if view(source) else source.copy(), part
        self._allowed = allowed
        self._ceiling = 0 if squares else int(np.finfo(dtype).maxexp) - _HEADROOM
        self.batch: Sizes = source.shape[:-2]
        self.largest = largest(self._source, part)
        self.info = cupy.zeros(self.largest.size, np.int32)
        self.matrices = self.load()

    def scale(self, power: float) -> tuple[Any, ...]:
        """The kernels' Scale for the factor that the copy was multiplied by, to this power."""
        return self.largest, self._ceiling, self._allowed, int(2 * power)

    def load(self) -> Array:
        """A fresh working copy."""
        source = self._source
        rows, columns = source.shape[-2:]
        work = column_major(self.largest.size, rows, columns, source.dtype)
        fields = *readable(source), *readable(work), *_grid(work), *self._part
        launch("Transfer", work.dtype.char, work.size, *fields, *self.scale(1), *_NO_SCALE, 0)
        return work

    def spread_to(self, batch: Sizes, new_axes: int = 0) -> Stack:
        """The scales and failures of this stack, repeated for a batch that it broadcasts to.

        The last `new_axes` of that batch have no counterpart in this one.
        """
        wider, own = copy.copy(self), self.batch + (1,) * new_axes
        wider.batch = batch
        wider.largest = spread(self.largest, own, batch)
        wider.info = spread(self.info, own, batch)
        return wider

    def store(
        self,
        values: Array,
        target: Array,
        degree: float,
        part: Part = WHOLE,
        right_side: Stack | None = None,
    ) -> None:
        """Write a result that goes as the matrices to the power `degree`, or NaN for a failure.

        A solution is also proportional to its `right_side`.
        """
        target_view = view(target)
        if target_view is None or target.dtype != values.dtype:
            packed = cupy.empty(target.shape, values.dtype)
            self.store(values, packed, degree, part, right_side)
            target[...] = packed
            return
        scales = *self.scale(-degree), *(right_side.scale(-1) if right_side else _NO_SCALE)
        fields = *readable(values), *target_view, *_grid(target), *part, *scales, self.info
        launch("Transfer", target.dtype.char, target.size, *fields)

    def result(self, values: Array, degree: float, part: Part = WHOLE) -> Array:
        """`store` into a new array with this stack's batch axes; `values` may be vectors too."""
        dtype = self.dtype if values.dtype.kind == "c" else real_type(self.dtype)
        result = cupy.empty(self.batch + values.shape[1:], dtype)
        if values.ndim == 2:
            self.store(values[:, None], result[..., None, :], degree)
        else:
            self.store(values, result, degree, part)
        return result

    def report(
        self,
        errors: str,
        cause: Status,
        norms: tuple[Any, Any] | None = None,
        batch: Sizes | None = None,
    ) -> None:
        """Wait for the device and raise or warn as the host does, unless `errors` is "nan".

        `norms` are those of the equilibrated matrices and their inverses. Indices are in `batch`,
        if the stack was broadcast to that. A warning points at the user's call.
        """
        if errors == "nan":
            return
        statuses, worst = cupy.empty(self.info.size, np.int8), cupy.zeros((), np.int32)
        fields = *self.scale(1), self.info, cause, *(norms or (0, 0)), statuses, worst
        launch("Judge", self.matrices.dtype.char, statuses.size, *fields)
        if worst.item():
            fetched = np.broadcast_to(statuses.get().reshape(self.batch), batch or self.batch)
            codes = fetched.astype("uint8").tobytes()
            failures.report(self.operation, codes, fetched.shape, True, stacklevel=5)


class RightSides:
    """A working copy of right-hand sides. Each column is scaled, and is spoilt, on its own."""

    def __init__(
        self,
        operation: str,
        b: Array,
        working_dtype: Any,
        allowed: Allowed,
        *,
        squares: bool = False,
    ) -> None:
        rows, columns = b.shape[-2:]
        check_size(operation, rows, columns)
        self.batch: Sizes = b.shape[:-2]
        self._columns = Stack(
            operation, _apart(b), working_dtype, "input", allowed, squares=squares
        )
        # The columns lie one after another, so they are also a column-major stack.
        shape = math.prod(self.batch), columns, rows
        self.matrices = self._columns.matrices.mT.reshape(shape).mT

    def store(self, matrix: Stack, values: Array, target: Array, degree: float) -> None:
        """As `matrix.store`, for a result whose columns are proportional to these."""
        owners = matrix.spread_to(self._columns.batch, new_axes=1)
        owners.store(_apart(values), _apart(target), degree, right_side=self._columns)


def _apart(stack: Array) -> Array:
    """A view with each column as a matrix of its own."""
    return stack.mT[..., None]
