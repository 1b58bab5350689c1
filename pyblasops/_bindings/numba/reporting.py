"""Words the errors and warnings of calls under Numba, with the code that words Python's."""

from __future__ import annotations

import ast
import copy
import itertools
import threading
import warnings
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning

from pyblasops import shapes
from pyblasops._operations import OPERATIONS, failures, solvers
from pyblasops._operations.record import Arguments
from pyblasops._operations.routines import Flag

_prepared = threading.local()


def _pending(kind: type[Exception]) -> type[Exception]:
    """Numba's code can raise only an exception that was fixed when it was compiled.

    So it raises this class, whose constructor gives the exception that this thread has prepared.
    """
    constructor = {"__new__": lambda cls: copy.copy(_prepared.exception), "__module__": __name__}
    return type(f"Pending{kind.__name__}", (kind,), constructor)


# Numba's cache finds them by these names.
PENDING = PendingLinAlgError, PendingValueError, PendingMemoryError, PendingLinAlgWarning = tuple(
    map(_pending, (np.linalg.LinAlgError, ValueError, MemoryError, LinAlgWarning))
)


def apply_rule(operation: str, arguments: Arguments) -> Any:
    """The shape rule's result. `lu` and `piv` may stand for their pair."""
    if "piv" in arguments:
        arguments = dict(arguments)
        arguments["lu_and_piv"] = arguments.pop("lu"), arguments.pop("piv")
    record = OPERATIONS[operation]
    operands, keywords = record.split((record.defaults | arguments).values())
    return getattr(shapes, operation)(*operands, **keywords)


def describe(
    operation: str, constants: Arguments, arrays: dict[str, tuple[int, np.dtype[Any]]]
) -> str:
    """What a `FailedCall` needs of all that is known when a call is compiled."""
    kinds = {name: (ndim, dtype.str) for name, (ndim, dtype) in arrays.items()}
    return repr((operation, constants, kinds))


class FailedCall:
    """Its methods raise and warn as Python's call would."""

    def __init__(self, description: bytes, lengths: list[int]) -> None:
        """`lengths` are the shapes of the described arrays, and then that of the batch."""
        self.operation, self.arguments, arrays = ast.literal_eval(description.decode())
        unread = iter(lengths)
        for name, (ndim, dtype) in arrays.items():
            self.arguments[name] = shapes.Spec(itertools.islice(unread, ndim), dtype)
        self.batch = tuple(unread)

    def refuse(self, fault: str | None, flags: int) -> None:
        """`fault` is None where the shape rule knows what is wrong."""
        apply_rule(self.operation, self.arguments)
        if fault == "pivot":
            cause = solvers.wrong_pivot(self.arguments["lu"].shape[-1])
        elif fault == "NaN":
            cause = f"{next(x for x in ('t', 'rtol', 'rcond') if x in self.arguments)} is NaN"
        elif fault == "shared elements":
            cause = "out overlaps itself: some elements may share memory"
        elif fault in ("other triangle", "both triangles"):
            cause = solvers.wrong_triangle(bool(flags & Flag.UPPER), fault == "both triangles")
        else:
            cause = "the shapes do not fit"
        raise ValueError(f"{self.operation}: {cause}")

    def end(self, status: int) -> None:
        raise failures.ending(self.operation, status)

    def report(self, statuses: bytes) -> None:
        name, raises = self.operation, self.arguments.get("errors", "raise") == "raise"
        if name in ("sqrtm", "logm") and not self.arguments.get("hermitian"):
            name = name if self.arguments["a"].dtype.kind == "c" else f"real {name}"
        failures.report(name, statuses, self.batch, raises)


def prepare(exception: BaseException) -> int:
    """Returns the place in PENDING, from 1, of the class that Numba's code is to raise."""
    _prepared.exception = exception.with_traceback(None)
    places = (i for i, kind in enumerate(PENDING, 1) if isinstance(exception, kind.__bases__))
    return next(places, len(PENDING))


def show_in_prange(exception: BaseException) -> None:
    if not isinstance(exception, Warning):
        message = f"{exception}; the result is NaN, because an error cannot leave prange"
        try:
            return warnings.warn(message, RuntimeWarning, stacklevel=1)
        except RuntimeWarning as warning:
            exception = warning
    # A filter has made the warning an error, which cannot leave either.
    warnings.showwarning(exception, type(exception), "<prange>", 0)
