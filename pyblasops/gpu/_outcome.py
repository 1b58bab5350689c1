"""The statuses of a call's matrices, from the device to the host's exceptions and warnings."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from pyblasops._operations import failures

from ._device import Array, cupy, failure_flag, wait
from ._strides import Sizes

# From `failures.report` up to the user's call: `Outcome.report` and the public function.
_STACK_LEVEL = 4


class Fault(enum.IntEnum):
    """Given factors that are malformed. The numbers follow those of `Status`."""

    PIVOT_OUT_OF_RANGE = 8
    IN_OTHER_TRIANGLE = 9
    IN_BOTH_TRIANGLES = 10


class Outcome:
    """Each step of a call has its own statuses, and a matrix has the first that is not OK."""

    __slots__ = ("_steps", "batch", "operation", "raises")

    def __init__(self, operation: str, raises: bool) -> None:
        self.operation, self.raises = operation, raises
        self.batch: Sizes = ()  # of the call, if its steps' batches do not broadcast to that
        self._steps: list[Array] = []

    def slots(self, batch: Sizes) -> tuple[Array, Any]:
        """The statuses and the failure flag for a step's kernel, if anything is to be raised."""
        if not self.raises:
            return None, None
        address, flag = failure_flag()
        if not self._steps:
            flag[0] = 0
        self._steps.append(cupy.ndarray(batch, np.int32))
        return self._steps[-1], address

    def may_have_failed(self) -> bool:
        """Wait for the device. Whether some matrix may have a status other than OK."""
        if self._steps:
            wait()
        return bool(self._steps and failure_flag()[1][0])

    def fetch(self) -> Any:
        codes = np.zeros(self.batch, np.uint8)
        for step in self._steps:
            codes = np.where(codes, codes, step.get().astype(np.uint8))
        return codes

    def report(self) -> None:
        """Wait for the device, and raise or warn as the host does."""
        if self.may_have_failed():
            codes = self.fetch()
            failures.report(self.operation, codes.tobytes(), codes.shape, True, _STACK_LEVEL)
