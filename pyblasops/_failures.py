"""Exceptions and warnings for the matrices of a stack that failed."""

from __future__ import annotations

import enum
import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgWarning

Errors = Literal["raise", "nan"]
_LISTED = 3


class Status(enum.IntEnum):
    """What became of one matrix. The numbers are those of the C header's `pyblasops_status`."""

    OK = 0
    ILL_CONDITIONED = 1
    SINGULAR = 2
    NOT_POSITIVE_DEFINITE = 3
    NOT_FINITE = 4
    NO_CONVERGENCE = 5
    # These end the call.
    NO_MEMORY = 6
    TOO_LARGE = 7


_WARNINGS = range(Status.ILL_CONDITIONED, Status.SINGULAR)
_FAILURES = range(Status.SINGULAR, Status.NO_MEMORY)
CAUSES = {
    Status.ILL_CONDITIONED: "Matrix is singular to working precision, so the result is unreliable",
    Status.SINGULAR: "Singular matrix",
    Status.NOT_POSITIVE_DEFINITE: "Matrix is not positive definite",
    Status.NOT_FINITE: "Matrix contains NaN or inf",
    Status.NO_CONVERGENCE: "Iteration did not converge",
    Status.NO_MEMORY: "no memory for the working copies",
    Status.TOO_LARGE: "the matrix is too large for LAPACK's 32-bit integers",
}


def _indices(positions: list[int], shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    if len(shape) <= 1:
        return list(zip(positions)) if shape else [()]
    return list(zip(*(axis.tolist() for axis in np.unravel_index(positions, shape)), strict=True))


def _described(kind: type[Exception], operation: str, statuses: NDArray[Any], wanted: range) -> Any:
    """An exception or warning for the matrices with the wanted statuses; None if there are none."""
    codes = statuses.tobytes()  # far quicker to search than a short array
    causes, found = [], []
    for status in filter(codes.__contains__, wanted):
        cause = CAUSES[Status(status)]
        positions = np.flatnonzero(statuses == status).tolist() if len(codes) > 1 else [0]
        if statuses.ndim:
            cause += " at " + ", ".join(map(str, _indices(positions[:_LISTED], statuses.shape)))
            if len(positions) > _LISTED:
                cause += f" and {len(positions) - _LISTED} more"
        causes.append(cause)
        found += positions
    if not causes:
        return None
    problem: Any = kind(f"{operation}: {'; '.join(causes)}")
    problem.indices = _indices(sorted(found) if len(causes) > 1 else found, statuses.shape)
    return problem


def ending(operation: str, status: int) -> Exception:
    """The error for a status that ends the call."""
    kind = MemoryError if status == Status.NO_MEMORY else ValueError
    return kind(f"{operation}: {CAUSES[Status(status)]}")


def report(operation: str, statuses: NDArray[Any], raises: bool, stacklevel: int = 2) -> None:
    """Raise for the failures among `statuses`, one per matrix, and warn of doubtful results."""
    statuses = statuses.astype(np.uint8, copy=False)
    if raises and (error := _described(np.linalg.LinAlgError, operation, statuses, _FAILURES)):
        raise error
    if warning := _described(LinAlgWarning, operation, statuses, _WARNINGS):
        warnings.warn(warning, stacklevel=stacklevel)
