"""What `explain` returns."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from pyblasops._operations import OPERATIONS, failures
from pyblasops._operations.record import Types

from .metering import peak_beyond_result

OVERLAPS = "it overlaps an input"
_ELSEWHERE = ("numpy", "autograd", "gpu")
_NOT_COMPUTED_HERE = ("empty", "fill", *_ELSEWHERE)
_QUICK_NANOSECONDS = 1e8  # printing a plan measures a call that is estimated to take no longer
# Their plans describe one step, which says little of the time that they take.
_IN_STEPS = ("bilinear", "einsum", "matrix_power", "multi_dot", "tensordot")
_ALIGNMENT = 64


def _stand_in(out: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A new array with the same type, strides and alignment."""
    start, stop = byte_bounds(out)
    memory = np.empty(stop - start + _ALIGNMENT, np.uint8)
    offset = (start - memory.ctypes.data) % _ALIGNMENT + out.ctypes.data - start
    return np.ndarray(out.shape, out.dtype, memory, offset, out.strides)


@dataclass(frozen=True)
class Plan:
    """How a call would run, as `explain` finds it.

    Parameters
    ----------
    operation : str
        The function's name.
    route : str
        How it is computed, such as "lanes" or "gemm".
    transposed : tuple of bool
        Whether the BLAS reads each factor as column-major. Empty if it makes no product.
    copies : dict of str
        For each operand, or "out", that is copied, packed or widened, the reason. What a kernel or
        gemm rearranges in its own buffer is not listed, nor is a factorisation's working copy.
    threads : int
        How many threads work on it.
    count : int
        How many problems remain after folding: a stack times one matrix is one.
    """

    operation: str
    route: str
    transposed: tuple[bool, ...]
    copies: dict[str, str]
    threads: int
    count: int

    def _of_call(
        self, function: Callable[..., Any], args: Any, kwargs: Any, nanoseconds: float
    ) -> Plan:
        """These are no fields, so that comparing and listing plans leaves the operands out."""
        is_quick = nanoseconds <= _QUICK_NANOSECONDS and self.operation not in _IN_STEPS
        vars(self).update(_call=(function, args, kwargs), _is_quick=is_quick)
        return self

    @cached_property
    def workspace(self) -> int | None:
        """The most bytes that the call holds at once beyond its operands and results.

        The values decide some routes, so no formula would be true. The first reading makes the
        call once, and leaves `out` alone. None if another module or NumPy would compute it.

        It counts scratch memory, converted operands and temporaries, but neither the BLAS's own
        buffers nor about 10 KiB for each thread. It varies with the threads that take part.
        """
        if self.route in _ELSEWHERE:
            return None
        function, args, kwargs = vars(self)["_call"]
        record = OPERATIONS[self.operation]
        call = record.signature.bind(*args, **kwargs)
        if "errors" in record.defaults:
            call.arguments["errors"] = "nan"
        apart = 0  # the bytes of a result that is made apart, because `out` overlaps an input
        if (out := call.arguments.get("out")) is not None:
            if self.copies.get("out") == OVERLAPS:
                call.arguments["out"] = np.empty(out.shape, out.dtype.newbyteorder("="))
                apart = out.nbytes
            else:
                call.arguments["out"] = _stand_in(np.asarray(out))
        token = failures.is_quiet.set(True)
        try:
            return peak_beyond_result(lambda: function(*call.args, **call.kwargs)) + apart
        finally:
            failures.is_quiet.reset(token)

    def __str__(self) -> str:
        lines = [
            f"{self.operation}: route {self.route}, {self.count} problem(s), "
            f"{self.threads} thread(s)"
        ]
        if self.transposed:
            lines.append("  flags: " + "".join("NT"[flag] for flag in self.transposed))
        lines += [f"  {name} is copied: {reason}" for name, reason in self.copies.items()]
        if self.route in _NOT_COMPUTED_HERE:
            return "\n".join(lines)
        workspace = "read .workspace, which makes the call once"
        if "workspace" in vars(self) or vars(self).get("_is_quick"):
            with contextlib.suppress(OverflowError):  # of a sum of int8 products
                workspace = f"{self.workspace:,} bytes"
        lines.insert(1, f"  workspace: {workspace}")
        if OPERATIONS[self.operation].types is Types.FLOATING:
            lines.append("  it may take a working copy of each matrix")
        elif not self.copies:
            lines.append("  no operand is copied")
        return "\n".join(lines)
