"""The elementwise functions beyond the basic ones: angles, hyperbolas and sums of exponentials."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops import shapes
from pyblasops.autograd._engine.backend import PYTHON_SCALARS, namespace
from pyblasops.autograd._engine.tape import Backward, Function, Recorded, Sources, operand, plain
from pyblasops.autograd._engine.unused_nan import without_nan

from .docstrings import document_ufunc
from .elementwise import exp, from_operand, from_result, sqrt, ufunc, where
from .magnitudes import length
from .rearranging import broadcast_to, stack

_LN2, _LN10 = math.log(2), math.log(10)

tan = from_result("tan", lambda g, y: g * (1.0 + y * y))
sinh: Function = from_operand("sinh", lambda g, x: g * cosh(x))
cosh: Function = from_operand("cosh", lambda g, x: g * sinh(x))
# The factored forms keep their digits near 1.
arcsin = from_operand("arcsin", lambda g, x: g / sqrt((1.0 - x) * (1.0 + x)))
arccos = from_operand("arccos", lambda g, x: -(g / sqrt((1.0 - x) * (1.0 + x))))
arctan = from_operand("arctan", lambda g, x: g / (1.0 + x * x))
arcsinh = from_result("arcsinh", lambda g, y: g / cosh(y))
arccosh = from_operand("arccosh", lambda g, x: g / (sqrt(x - 1.0) * sqrt(x + 1.0)))
arctanh = from_operand("arctanh", lambda g, x: g / ((1.0 - x) * (1.0 + x)))

document_ufunc(tan, "The derivative is `1 + tan(x)**2`.", "0.0", "1.0")
document_ufunc(sinh, "The derivative is `cosh(x)`.", "0.0", "1.0")
document_ufunc(cosh, "The derivative is `sinh(x)`.", "0.0", "0.0")
document_ufunc(arcsin, "The derivative is `1 / sqrt(1 - x**2)`.", "0.0", "1.0")
document_ufunc(arccos, "The derivative is `-1 / sqrt(1 - x**2)`.", "0.0", "-1.0")
document_ufunc(arctan, "The derivative is `1 / (1 + x**2)`.", "1.0", "0.5")
document_ufunc(arcsinh, "The derivative is `1 / sqrt(1 + x**2)`.", "0.0", "1.0")
document_ufunc(arccosh, "The derivative is `1 / sqrt(x**2 - 1)`.", "2.125", "0.533...")
document_ufunc(arctanh, "The derivative is `1 / (1 - x**2)`.", "0.0", "1.0")

# These are offered only as NumPy's own functions.
cbrt = from_result("cbrt", lambda g, y: g / (3.0 * y * y))
exp2 = from_result("exp2", lambda g, y: g * y * _LN2)
log2 = from_operand("log2", lambda g, x: g / x / _LN2)
log10 = from_operand("log10", lambda g, x: g / x / _LN10)
reciprocal = from_result("reciprocal", lambda g, y: -(g * y * y))
deg2rad: Function = ufunc("deg2rad", lambda sources, y, x: lambda g: (deg2rad(g),))
rad2deg: Function = ufunc("rad2deg", lambda sources, y, x: lambda g: (rad2deg(g),))


def hypot(x1: Any, x2: Any) -> Any:
    """As a length, whose rule knows the kink at 0."""
    legs = [x if type(x) in PYTHON_SCALARS else operand("hypot", x) for x in (x1, x2)]
    spec, xp = shapes.arctan2(*legs), namespace(*map(plain, legs))
    legs = [x if isinstance(x, Recorded) else xp.asarray(x, spec.dtype) for x in legs]
    return length(stack([broadcast_to(x, spec.shape) for x in legs]), axis=0, keepdims=False)


def _arctan2_rule(sources: Sources, result: Any, x1: Any, x2: Any) -> Backward:
    def backward(g: Any) -> tuple[Any, Any]:
        y, x = without_nan(x1), without_nan(x2)
        radius = np.hypot(y, x)  # which calls `hypot` above if they are traced
        scaled = g / radius
        return sources[0] and scaled * (x / radius), sources[1] and -(scaled * (y / radius))

    return backward


def _logaddexp_rule(sources: Sources, result: Any, x1: Any, x2: Any) -> Backward:
    def backward(g: Any) -> tuple[Any, Any]:
        # The lead is exact where the operands are large and close, but `x1 - result` is not.
        first, second = without_nan(x1), without_nan(x2)
        is_tie = np.isinf(plain(result)) & (plain(first) == plain(second))
        with np.errstate(invalid="ignore"):
            lead = where(is_tie, 0, first - second)
        return (
            sources[0] and g * exp(-logaddexp(0.0, -lead)),
            sources[1] and g * exp(-logaddexp(0.0, lead)),
        )

    return backward


arctan2 = ufunc("arctan2", _arctan2_rule)
logaddexp: Function = ufunc("logaddexp", _logaddexp_rule)

document_ufunc(
    arctan2, "The derivatives are `x2` and `-x1`, over `x1**2 + x2**2`.", "0.0, 2.0", "0.5 -0.0"
)
document_ufunc(
    logaddexp,
    "The derivatives are each operand's share of the sum. Equal infinities share it equally.",
    "3.0, 3.0",
    "0.5 0.5",
)
