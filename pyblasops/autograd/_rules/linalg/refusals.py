"""Refusing a gradient for some matrices of a stack, and the tolerances that decide it."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.replay import Replay, untraced
from pyblasops.autograd._engine.unused_nan import replaced

# Two computations of one quantity may differ by this many times their expected error.
SAFETY = 4


class Tolerances(NamedTuple):
    """Relative errors in one floating-point type."""

    epsilon: float
    fine: float  # half of the digits are right, which is what a gradient aims for
    rough: float  # a third are right, and below that it is refused


@functools.cache
def tolerances(dtype: Any) -> Tolerances:
    epsilon = float(np.finfo(dtype).eps)
    return Tolerances(epsilon, epsilon ** (1 / 2), epsilon ** (1 / 3))


def rounding_level(dtype: Any, side: int) -> float:
    """The most that rounding moves a result of a factorisation, relative to the largest.

    It is the square root of the side times 90 roundings in double precision, or 7 in single. A
    larger bound in single precision would reach the true gaps of a large random matrix.
    """
    return float(tolerances(dtype).epsilon ** 0.875 * math.sqrt(side))


def largest(x: Any) -> Any:
    """The largest magnitude in each matrix."""
    return abs(x).max((-2, -1))


def refuse(operation: str, failed: Any, cause: str) -> None:
    """Raise for the matrices of a stack that `failed` marks, if there are any."""
    if failed.any():
        indices = list(map(tuple, namespace(failed).argwhere(failed).tolist()))
        more = f" and {len(indices) - 1} more" if len(indices) > 1 else ""
        place = f" (at {indices[0]}{more})" if failed.ndim else ""
        error: Any = np.linalg.LinAlgError(f"{operation}: {cause}{place}")
        error.indices = indices
        raise error


def refuse_or_nan(operation: str, errors: str, cotangent: Any, failed: Any, cause: str) -> Any:
    """Raise for the matrices that `failed` marks, or with `errors="nan"` give them NaN."""
    if errors != "nan":
        refuse(operation, failed, cause)
    if not failed.any():
        return cotangent
    # A product, so that higher derivatives are NaN too.
    factors = namespace(failed).where(failed, np.nan, 1).astype(cotangent.dtype)
    return cotangent * factors[..., None, None]


def refuse_if_used(
    operation: str, failed: Any, cause: str, results: Any, replay: Replay | None
) -> None:
    """`refuse`, unless the loss depends on none of the `results` of the matrices that failed.

    A cotangent of 0 does not show that: `exp(logabsdet)` has one at a singular matrix.
    """
    if replay is not None:
        marked = [
            replaced(x, failed.reshape(failed.shape + (1,) * (x.ndim - failed.ndim)), np.nan)
            if x.dtype.kind in "fc"
            else x
            for x in map(untraced, results)
        ]
        if not replay.reaches_loss(marked):
            return
    refuse(operation, failed, cause)
