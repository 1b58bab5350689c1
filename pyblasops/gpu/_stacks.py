"""Working copies for the libraries: scaled on the way in, and scaled back or marked failed after.

Scaling by a power of two is exact, and keeps the libraries away from overflow and underflow. A
matrix that holds NaN never reaches them, since they may report success on it or never return.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops._operations.failures import Status

from . import _passes
from ._device import Array, cupy
from ._outcome import Outcome
from ._passes import WHOLE, Allowed, Part, Scale, largest, transfer
from ._plan import INT_MAX
from ._routines import column_major
from ._strides import Sizes

# Elimination is given room for its elements to grow by this many bits.
_HEADROOM = 26
_CEILINGS = {char: int(np.finfo(char).maxexp) - _HEADROOM for char in "fdFD"}


def check_size(operation: str, sides: Sizes) -> None:
    if math.prod(sides) > INT_MAX:
        raise ValueError(
            f"{operation}: a matrix of shape {sides} is too large for the 32-bit indices "
            "of cuSOLVER"
        )


class Stack:
    """A scaled, column-major copy of a stack in the type `working`, and what became of it.

    `info` is not zero for a matrix that has failed. With `squares`, the matrices are scaled for an
    algorithm that squares their elements; otherwise as little as elimination needs.
    """

    def __init__(
        self,
        outcome: Outcome,
        source: Array,
        working: Any,
        allowed: Allowed,
        part: Part = WHOLE,
        *,
        squares: bool = False,
    ) -> None:
        check_size(outcome.operation, source.shape[-2:])
        self.outcome, self._allowed = outcome, allowed
        self._ceiling = 0 if squares else _CEILINGS[working.char]
        self.sizes = largest(source, part)
        self.info = cupy.zeros(source.shape[:-2], np.int32)
        self.matrices = column_major(source.shape, working)
        settings = {"part": part, "scale": self.scale(1), "is_result": False}
        transfer(source, self.matrices, self.sizes, None, None, **settings)

    def scale(self, power: float) -> Scale:
        """The factor that the copy was multiplied by, to this power."""
        return Scale(power, self._ceiling, self._allowed)

    def store(self, values: Array, target: Array, degree: float, part: Part = WHOLE) -> None:
        """Write a result that goes as the matrices to the power `degree`, or NaN for a failure."""
        if values.ndim < self.matrices.ndim:
            values, target = values[..., None], target[..., None]
        transfer(values, target, self.sizes, None, self.info, part=part, scale=self.scale(-degree))

    def judge(self, cause: Status, growths: Array = None, bound: float = 0) -> tuple[Array, Any]:
        """Record `cause` for the failures, and a doubt where size times growth reaches `bound`.

        Returns the slots, for a step that may revise them.
        """
        batch = self.info.shape if growths is None else growths.shape
        slots = self.outcome.slots(batch)
        if self.outcome.raises:
            settings = {"scale": self.scale(1), "cause": cause, "bound": float(bound)}
            _passes.judge(self.sizes, self.info, growths, *slots, **settings)
        return slots


class RightSides:
    """A working copy of right-hand sides. Each column is scaled, and is spoilt, on its own.

    In `packed`, each of the `matrix`'s items has its columns, and then a `probe` if one is wanted.
    One matrix has all the columns of the stack together.
    """

    def __init__(self, matrix: Stack, b: Array, shape: Sizes, has_probe: bool = False) -> None:
        working, (n, k), is_one = matrix.matrices.dtype, shape[-2:], matrix.info.size == 1
        is_one = is_one and math.prod(shape) + n <= INT_MAX
        check_size(matrix.outcome.operation, (n, k + has_probe))
        self._matrix, self._scale = matrix, Scale(1, _CEILINGS[working.char])
        batch, count = (matrix.info.shape, math.prod(shape) // n) if is_one else (shape[:-2], k)
        self.packed = column_major((*batch, n, count + has_probe), working)
        self._columns = self.packed.mT[..., :count, :].reshape(*shape[:-2], k, n).mT
        self._sizes = largest(b, by_column=True)
        settings = {"column_scale": self._scale, "is_result": False}
        transfer(b, self._columns, None, self._sizes, None, **settings)
        if has_probe:
            self.probe = self.packed[..., count:]
            _passes.fill_probes(self.probe[..., 0])

    def store(self, target: Array, degree: float) -> None:
        """As `Stack.store`, for the solutions that have replaced the columns."""
        matrix = self._matrix
        scales = {"scale": matrix.scale(-degree), "column_scale": self._scale._replace(power=-1)}
        transfer(self._columns, target, matrix.sizes, self._sizes, matrix.info, **scales)
