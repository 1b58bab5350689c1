"""Absolute values, lengths and products, which overflow or underflow only if their value does."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops.autograd._engine import short_axes
from pyblasops.autograd._engine.backend import in_double, linalg, namespace
from pyblasops.autograd._engine.replay import Replay, unchanged
from pyblasops.autograd._engine.tape import (
    Backward,
    NeedsReplay,
    Recorded,
    Sources,
    levels,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import finite

from .docstrings import document_ufunc
from .elementwise import div_no_nan, where
from .rearranging import concatenate
from .reductions import Axes, keep_axes

# A power of two up to this one is a double, and so is its reciprocal.
_LARGEST_EXPONENT = 1022
# The curvature at 0 is enough for the second and third derivatives: at most two outer tapes.
_MOST_LEVELS_AT_KINK = 2


def _magnitude_rule(operation: str, x: Any, size: Any, axis: Axes, direction: Any) -> Any:
    """The rule of `size`, which is `abs(x)` or a length, and whose gradient is `direction()`.

    At 0 that is 0 by convention. But a function such as `size**2` is smooth there: its slope `g`
    vanishes with `size`, and `g * x / size` tends to its curvature times `x`.
    """

    def backward(g: Any, replay: Replay | None = None) -> tuple[Any]:
        return (short_axes.multiply(keep_axes(g, x.shape, axis), direction()),)

    def at_zero(g: Any, replay: Replay | None) -> tuple[Any]:
        (to_x,) = backward(g)
        is_smooth = (plain(size) == 0) & (plain(g) == 0)
        if not isinstance(g, Recorded) or not is_smooth.any():
            return (to_x,)
        if replay is None or len(levels(x)) > _MOST_LEVELS_AT_KINK:
            raise np.linalg.LinAlgError(
                f"{operation}: this derivative is not available at 0; write the loss with the "
                "squares of the elements instead"
            )
        (curvature,) = replay.slopes([size], 0, is_smooth.astype(size.dtype), np.inf, unchanged)
        if curvature is None:
            return (to_x,)
        return (to_x + keep_axes(where(is_smooth, curvature, 0), x.shape, axis) * x,)

    is_kink = isinstance(x, Recorded) and (plain(size) == 0).any()
    return NeedsReplay(at_zero) if is_kink else backward


def _abs_rule(sources: Sources, result: Any, x: Any) -> Any:
    def direction() -> Any:
        if x.dtype.kind == "c":
            return div_no_nan(finite(x), finite(result))
        return finite(np.sign(plain(x)))

    return _magnitude_rule("abs", x, result, None, direction)


abs = primitive("abs", np.abs, _abs_rule)
document_ufunc(abs, "The gradient is `x / abs(x)`, and 0 at 0.", "-3.0", "-1.0")


def _length_rule(sources: Sources, result: Any, x: Any, axis: Axes, keepdims: bool) -> Any:
    def direction() -> Any:
        return div_no_nan(finite(x), keep_axes(finite(result), x.shape, axis))

    return _magnitude_rule("norm", x, result, axis, direction)


length = primitive("norm", linalg("vector_norm"), _length_rule)


def _times_power_of_two(x: Any, exponent: Any) -> Any:
    """`x * 2**exponent` in two steps, since the power may overflow where the result does not."""
    xp = namespace(exponent)
    exponent = xp.minimum(xp.maximum(exponent, -2 * _LARGEST_EXPONENT), 2 * _LARGEST_EXPONENT)
    half = xp.rint(exponent / 2)
    return x * 2.0**half * 2.0 ** (exponent - half)


def _normalised(x: Any) -> tuple[Any, Any]:
    """`x` as numbers near 1, and the constant exponents that they are to be scaled by."""
    sizes = np.abs(plain(x))
    xp = namespace(sizes)
    exponents = xp.rint(xp.log(xp.where((sizes > 0) & xp.isfinite(sizes), sizes, 1)) / math.log(2))
    return _times_power_of_two(x, -exponents), exponents


def _may_leave_range(factors: Any) -> bool:
    """Whether a product of some of the factors along the first axis might overflow or underflow."""
    sizes = np.abs(plain(factors))
    bound = 2.0 ** (_LARGEST_EXPONENT / len(factors))
    return sizes.size > 0 and not 1 / bound <= sizes.min() <= sizes.max() <= bound


def _products_of_others(factors: Any, is_scaled: bool) -> tuple[Any, Any]:
    """For each factor along the first axis the product of the others, and its exponent.

    It multiplies the factors in pairs and recurses. Dividing the whole product by each factor
    would be simpler, but fails at a factor of 0.
    """
    xp = namespace(plain(factors))
    count = len(factors)
    if count == 2 and not is_scaled:
        return factors[::-1], 0
    one = xp.ones((1, *factors.shape[1:]), factors.dtype)
    if count == 1:
        return one, xp.zeros(one.shape)
    factors = concatenate([factors, one]) if count % 2 else factors
    half = len(factors) // 2
    if is_scaled:
        factors, exponents = _normalised(factors)
    first, second = factors[:half], factors[half:]
    rest, rest_exponents = _products_of_others(first * second, is_scaled)
    products = concatenate([rest * second, rest * first])[:count]
    if not is_scaled:
        return products, 0
    exponents = xp.concatenate([rest_exponents] * 2) + (exponents.sum(0) - exponents)
    return products, exponents[:count]


def _compute_product(factors: Any) -> Any:
    wide = in_double(factors)
    if not _may_leave_range(wide):
        return wide.prod(0).astype(factors.dtype)
    others, exponents = _products_of_others(wide, True)
    first, exponent = _normalised(wide[0])
    return _times_power_of_two(first * others[0], exponent + exponents[0]).astype(factors.dtype)


def _product_rule(sources: Sources, result: Any, factors: Any) -> Backward:
    def backward(g: Any) -> tuple[Any]:
        wide = in_double(finite(factors))
        if not _may_leave_range(wide):
            return (g * _products_of_others(wide, False)[0].conjugate(),)
        others, exponents = _products_of_others(wide, True)
        g, exponent = _normalised(in_double(g))
        return (_times_power_of_two(g * others.conjugate(), exponents + exponent),)

    return backward


# Over the first axis, which must not be empty.
product_of_rows = primitive("prod", _compute_product, _product_rule)
