"""Exceptions and warnings for the matrices of a stack that failed."""

from __future__ import annotations

import enum
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np
from scipy.linalg import LinAlgWarning

from .positions import indices_with

Errors = Literal["raise", "nan"]
_LISTED = 3

# `accelerate` replaces this. In a call that it has taken, any doubt must end the call, quickly and
# without a warning, since the original function will have the last word.
is_strict: Callable[[], bool] = lambda: False  # noqa: E731
# Silences the warning for one thread, where `warnings.catch_warnings` would do so for all.
is_quiet = ContextVar("is_quiet", default=False)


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
_INDEFINITE_B = {Status.NOT_POSITIVE_DEFINITE: "Matrix b is not positive definite"}
_OWN_CAUSES: dict[str, dict[Any, str]] = {
    "eigh": _INDEFINITE_B,
    "eigvalsh": _INDEFINITE_B,
    "expm": {Status.NOT_FINITE: "Matrix contains NaN or inf, or overflow spoilt its exponential"},
    "logm": {Status.SINGULAR: "Singular matrix, which has no logarithm"},
    "sqrtm": {
        Status.SINGULAR: "Singular matrix whose zero eigenvalue is defective has no principal root",
        Status.NOT_POSITIVE_DEFINITE: "Matrix has a negative eigenvalue, and so no Hermitian root",
    },
}
# Under Numba, where the type of a result cannot follow the values.
_NOT_REAL = "Matrix has a negative eigenvalue, so the result is not real; convert a to complex"
_OWN_CAUSES |= {
    f"real {name}": _OWN_CAUSES[name] | {Status.NOT_POSITIVE_DEFINITE: _NOT_REAL}
    for name in ("sqrtm", "logm")
}


def cause_of(operation: str, status: int) -> str:
    return _OWN_CAUSES.get(operation, {}).get(status, CAUSES[status])


def _cause(operation: str, status: int, indices: list[tuple[int, ...]]) -> str:
    if not indices[0]:
        return cause_of(operation, status)
    more = f" and {len(indices) - _LISTED} more" if len(indices) > _LISTED else ""
    return f"{cause_of(operation, status)} at {', '.join(map(str, indices[:_LISTED]))}{more}"


def _described(
    kind: type[Exception], operation: str, codes: bytes, shape: tuple[int, ...], found: list[int]
) -> Any:
    """An exception or warning for the matrices whose statuses are among those found, ascending."""
    indices = indices_with(codes, shape, found[0], found[-1])
    if len(found) == 1:
        causes = _cause(operation, found[0], indices)
    else:
        causes = "; ".join(_cause(operation, x, indices_with(codes, shape, x, x)) for x in found)
    problem: Any = kind(f"{operation}: {causes}")
    problem.indices = indices
    return problem


def ending(operation: str, status: int) -> Exception:
    """The error for a status that ends the call."""
    kind = MemoryError if status == Status.NO_MEMORY else ValueError
    return kind(f"{operation}: {CAUSES[Status(status)]}")


def report(
    operation: str, codes: bytes, shape: tuple[int, ...], raises: bool, stacklevel: int = 2
) -> None:
    """Raise for the failures in a stack, and warn of doubtful results. `codes` has its statuses."""
    if is_strict():
        raise np.linalg.LinAlgError(operation)
    if raises and (failures := [status for status in _FAILURES if status in codes]):
        raise _described(np.linalg.LinAlgError, operation, codes, shape, failures)
    # The result of `cond` is that very doubt.
    if _DOUBTFUL in codes and operation != "cond" and not is_quiet.get():
        warning = _described(LinAlgWarning, operation, codes, shape, [_DOUBTFUL])
        warnings.warn(warning, stacklevel=stacklevel)
