"""Refusing a gradient for some matrices of a stack, and the tolerances that decide it."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from pyblasops.autograd._engine.backend import in_double, linalg, namespace
from pyblasops.autograd._engine.replay import Replay, untraced
from pyblasops.autograd._engine.tape import Function, NeedsReplay, as_tuple, plain
from pyblasops.autograd._engine.unused_nan import ignoring_nan, replaced
from pyblasops.autograd._rules.rearranging import identity_where

# Two computations of one quantity may differ by this many times their expected error.
SAFETY = 4

_plain_lu_factor = linalg("lu_factor")
_plain_lu_solve = linalg("lu_solve")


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


def quiet_inverse(a: Any) -> Any:
    """The inverse of a plain array, with neither a warning nor an error. It is NaN if none."""
    eye = namespace(a).eye(a.shape[-1], dtype=a.dtype)
    return _plain_lu_solve(_plain_lu_factor(a), eye, errors="nan")


def is_singular(a: Any) -> Any:
    """The matrices whose determinant a few roundings of their elements can make 0."""
    wide = in_double(a)
    with np.errstate(all="ignore"):
        sensitivity = abs(quiet_inverse(wide) * wide.swapaxes(-1, -2)).sum((-2, -1))
    return ~(sensitivity * tolerances(a.dtype).epsilon < 1 / SAFETY)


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


def _per_element(marks: Any, x: Any) -> Any:
    """Marks on the matrices of a stack, made to broadcast against one of its results."""
    return marks.reshape(marks.shape + (1,) * (x.ndim - marks.ndim))


def _is_used(marks: Any, results: Any, replay: Replay | None) -> bool:
    """Whether the loss may depend on the results of the marked matrices.

    A cotangent of 0 does not rule that out: `exp(logabsdet)` has one at a singular matrix.
    """
    return replay is None or replay.reaches_loss(
        [
            replaced(x, _per_element(marks, x), np.nan) if x.dtype.kind in "fc" else x
            for x in map(untraced, as_tuple(results))
        ]
    )


def refuse_if_used(
    operation: str, failed: Any, cause: str, results: Any, replay: Replay | None
) -> None:
    """`refuse`, unless the loss depends on none of the `results` of the matrices that failed."""
    if _is_used(failed, results, replay):
        refuse(operation, failed, cause)


def excluding(
    operation: str, errors: str, results: Any, undefined: Any, cause: str, backward: Function
) -> Any:
    """The backward pass of a stack in which matrices may have failed, or have no gradient.

    `undefined` marks the latter, or is None. Both kinds add 0 if the loss does not use them, and
    otherwise get NaN or the error, as `errors` says. The last of the results is a matrix.

    `backward(cotangents, regularise)` must apply `regularise` to each stack that it reads. That
    replaces those matrices with the identity.
    """
    matrices = plain(as_tuple(results)[-1])
    if errors == "nan":
        has_failed = np.isnan(matrices).any((-2, -1))
    else:
        has_failed = namespace(matrices).zeros(matrices.shape[:-2], bool)
    excluded = has_failed if undefined is None else has_failed | undefined
    if not excluded.any():
        return lambda cotangents: backward(cotangents, lambda x: x)
    undefined = excluded & ~has_failed

    def without_excluded(cotangents: Any, replay: Replay | None = None) -> Any:
        gets_nan = has_failed & (not ignoring_nan.get())
        if undefined.any() and _is_used(undefined, results, replay):
            if errors != "nan":
                refuse(operation, undefined, cause)
            gets_nan = gets_nan | undefined
        # A product, so that higher derivatives are NaN too.
        factors = namespace(gets_nan).where(gets_nan, np.nan, 1)

        def marked(g: Any) -> Any:
            kept = replaced(g, _per_element(excluded, g), 0)
            return kept * _per_element(factors, g).astype(g.dtype)

        if isinstance(cotangents, list):
            cotangents = [g if g is None else marked(g) for g in cotangents]
        else:
            cotangents = marked(cotangents)
        with np.errstate(invalid="ignore"):
            return backward(cotangents, functools.partial(identity_where, excluded))

    return NeedsReplay(without_excluded) if undefined.any() else without_excluded
