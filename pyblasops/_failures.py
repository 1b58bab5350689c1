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


_DOUBTFUL = Status.ILL_CONDITIONED.value
_FAILURES = range(Status.SINGULAR, Status.NO_MEMORY)
CAUSES: dict[int, str] = {
    Status.ILL_CONDITIONED: "Matrix is singular to working precision, so the result is unreliable",
    Status.SINGULAR: "Singular matrix",
    Status.NOT_POSITIVE_DEFINITE: "Matrix is not positive definite",
    Status.NOT_FINITE: "Matrix contains NaN or inf",
    Status.NO_CONVERGENCE: "Iteration did not converge",
    Status.NO_MEMORY: "no memory for the working copies",
    Status.TOO_LARGE: "the matrix is too large for LAPACK's 32-bit integers",
}


def _indices(positions: NDArray[np.intp], shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    axes = np.unravel_index(positions, shape) if len(shape) > 1 else (positions,)
    return list(zip(*[axis.tolist() for axis in axes], strict=True))


def _described(
    kind: type[Exception], operation: str, codes: bytes, shape: tuple[int, ...], found: list[int]
) -> Any:
    """An exception or warning for the matrices whose statuses are among those found."""
    if not shape:
        problem: Any = kind(f"{operation}: {CAUSES[found[0]]}")
        problem.indices = [()]
        return problem
    causes, masks = [], [np.frombuffer(codes, np.uint8) == status for status in found]
    for status, mask in zip(found, masks, strict=True):
        positions = np.flatnonzero(mask)
        listed = ", ".join(map(str, _indices(positions[:_LISTED], shape)))
        more = f" and {len(positions) - _LISTED} more" if len(positions) > _LISTED else ""
        causes.append(f"{CAUSES[status]} at {listed}{more}")
    problem = kind(f"{operation}: {'; '.join(causes)}")
    problem.indices = _indices(np.flatnonzero(sum(masks)) if masks[1:] else positions, shape)
    return problem


def ending(operation: str, status: int) -> Exception:
    """The error for a status that ends the call."""
    kind = MemoryError if status == Status.NO_MEMORY else ValueError
    return kind(f"{operation}: {CAUSES[Status(status)]}")


def report(
    operation: str, codes: bytes, shape: tuple[int, ...], raises: bool, stacklevel: int = 2
) -> None:
    """Raise for the failures in a stack, and warn of doubtful results. `codes` has its statuses."""
    if raises and (failures := [status for status in _FAILURES if status in codes]):
        raise _described(np.linalg.LinAlgError, operation, codes, shape, failures)
    if _DOUBTFUL in codes:
        warning = _described(LinAlgWarning, operation, codes, shape, [_DOUBTFUL])
        warnings.warn(warning, stacklevel=stacklevel)
