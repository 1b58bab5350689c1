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


CAUSES = {
    Status.ILL_CONDITIONED: "Matrix is singular to working precision, so the result is unreliable",
    Status.SINGULAR: "Singular matrix",
    Status.NOT_POSITIVE_DEFINITE: "Matrix is not positive definite",
    Status.NOT_FINITE: "Matrix contains NaN or inf",
    Status.NO_CONVERGENCE: "Iteration did not converge",
    Status.NO_MEMORY: "no memory for the working copies",
    Status.TOO_LARGE: "the matrix is too large for LAPACK's 32-bit integers",
}


def _indices(mask: NDArray[np.bool_]) -> list[tuple[int, ...]]:
    return list(map(tuple, np.argwhere(mask).tolist()))


def _message(operation: str, statuses: NDArray[Any], mask: NDArray[np.bool_]) -> str:
    causes = []
    for status in np.unique(statuses[mask]):
        cause = CAUSES[Status(status)]
        if statuses.ndim:
            where = np.argwhere(statuses == status)
            cause += " at " + ", ".join(str(tuple(i)) for i in where[:_LISTED].tolist())
            if len(where) > _LISTED:
                cause += f" and {len(where) - _LISTED} more"
        causes.append(cause)
    return f"{operation}: {'; '.join(causes)}"


def ending(operation: str, status: int) -> Exception:
    """The error for a status that ends the call."""
    kind = MemoryError if status == Status.NO_MEMORY else ValueError
    return kind(f"{operation}: {CAUSES[Status(status)]}")


def report(operation: str, statuses: NDArray[Any], raises: bool, stacklevel: int = 2) -> None:
    """Raise for the failures among `statuses`, one per matrix, and warn of doubtful results."""
    problem: Any
    failed = np.asarray(statuses > Status.ILL_CONDITIONED)
    if raises and failed.any():
        problem = np.linalg.LinAlgError(_message(operation, statuses, failed))
        problem.indices = _indices(failed)
        raise problem
    doubtful = np.asarray(statuses == Status.ILL_CONDITIONED)
    if doubtful.any():
        problem = LinAlgWarning(_message(operation, statuses, doubtful))
        problem.indices = _indices(doubtful)
        warnings.warn(problem, stacklevel=stacklevel)
