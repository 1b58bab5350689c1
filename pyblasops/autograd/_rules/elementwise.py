"""Elementwise functions.

The cotangent of a complex value `z` is dL/dRe(z) + i dL/dIm(z), so a holomorphic function
multiplies it by the conjugate of its derivative.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from pyblasops.autograd._engine import short_axes
from pyblasops.autograd._engine.backend import PYTHON_SCALARS, namespace
from pyblasops.autograd._engine.short_axes import multiply_for
from pyblasops.autograd._engine.tape import (
    Backward,
    Function,
    Recorded,
    Sources,
    operand,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import conjugate_factor, without_nan

from .docstrings import BAD_ARRAY, BAD_SHAPES, document_ufunc, documented


def ufunc(name: str, rule: Callable[..., Backward], **options: bool) -> Function:
    # NumPy hands a ufunc call on CuPy arrays over to CuPy.
    return primitive(name, getattr(np, name), rule, **options)


def from_operand(name: str, chain: Callable[[Any, Any], Any]) -> Function:
    """A holomorphic function whose rule is `chain(cotangent, conj(x))`."""
    return ufunc(name, lambda sources, y, x: lambda g: (chain(g, without_nan(x).conjugate()),))


def from_result(name: str, chain: Callable[[Any, Any], Any]) -> Function:
    """A holomorphic function whose rule is `chain(cotangent, conj(result))`."""
    return ufunc(name, lambda sources, y, x: lambda g: (chain(g, without_nan(y).conjugate()),))


class _Angles(dict[Function, Any]):
    """The sines and cosines of one array, by function. Each is the other's derivative.

    A rotation takes both, and they cost ten times the arithmetic around them.
    """

    def __init__(self, x: Any) -> None:
        self._x = x  # which also keeps its id from being reused

    def __missing__(self, function: Function) -> Any:
        return self.setdefault(function, function(self._x))


_shared_angles: weakref.WeakValueDictionary[tuple[int, int], _Angles] = (
    weakref.WeakValueDictionary()
)


def _angles(sources: Sources, x: Any, function: Function, result: Any) -> _Angles:
    if x.size < short_axes.LARGE:
        return _Angles(x)
    # Tapes may share an array, and a replay gives one source another.
    angles = _shared_angles.setdefault((sources[0][0], id(x)), _Angles(x))
    angles[function] = result
    return angles


def _sin_rule(sources: Sources, result: Any, x: Any) -> Backward:
    angles = _angles(sources, x, sin, result)
    return lambda g: (g * without_nan(angles[cos]).conjugate(),)


def _cos_rule(sources: Sources, result: Any, x: Any) -> Backward:
    angles = _angles(sources, x, cos, result)
    return lambda g: (-(g * without_nan(angles[sin]).conjugate()),)


exp = from_result("exp", lambda g, y: g * y)
sqrt = from_result("sqrt", lambda g, y: g / (y + y))
tanh = from_result("tanh", lambda g, y: g * (1.0 - y * y))
cos: Function = ufunc("cos", _cos_rule)
expm1 = from_operand("expm1", lambda g, x: g * exp(x))
log = from_operand("log", lambda g, x: g / x)
log1p = from_operand("log1p", lambda g, x: g / (1.0 + x))
sin: Function = ufunc("sin", _sin_rule)
square = from_operand("square", lambda g, x: g * (x + x))
negative = ufunc("negative", lambda sources, y, x: lambda g: (-g,))
conj: Function = ufunc("conj", lambda sources, y, x: lambda g: (conj(g),))

document_ufunc(exp, "The derivative is `exp(x)`.", "0.0", "1.0")
document_ufunc(sqrt, "The derivative is `1 / (2 * sqrt(x))`.", "4.0", "0.25")
document_ufunc(tanh, "The derivative is `1 - tanh(x)**2`.", "0.0", "1.0")
document_ufunc(cos, "The derivative is `-sin(x)`.", "np.pi / 2", "-1.0")
document_ufunc(expm1, "The derivative is `exp(x)`.", "0.0", "1.0")
document_ufunc(log, "The derivative is `1 / x`.", "4.0", "0.25")
document_ufunc(log1p, "The derivative is `1 / (1 + x)`.", "1.0", "0.5")
document_ufunc(sin, "The derivative is `cos(x)`.", "np.pi", "-1.0")
document_ufunc(square, "The derivative is `2 * x`.", "3.0", "6.0")
document_ufunc(negative, "The derivative is -1.", "3.0", "-1.0")
document_ufunc(conj, "The gradient is the conjugate of that of the result.", "3.0", "1.0")

_real = primitive("real", lambda x: x.real, lambda sources, y, x: lambda g: (g,), is_view=True)
_imag = primitive("imag", lambda x: x.imag, lambda sources, y, x: lambda g: (g * 1j,), is_view=True)


@documented("A view of the real part, or `x` itself if it is real.", TypeError=BAD_ARRAY)
def real(x: Any, /) -> Any:
    """The real part.

    Examples
    --------
    >>> print(ag.grad(ag.real)(3 + 4j))
    (1+0j)
    """
    x = operand("real", x)
    return x if isinstance(x, Recorded) and x.dtype.kind != "c" else _real(x)


@documented("A view of the imaginary part, or zeros if `x` is real.", TypeError=BAD_ARRAY)
def imag(x: Any, /) -> Any:
    """The imaginary part.

    Examples
    --------
    >>> print(ag.grad(ag.imag)(3 + 4j))
    1j
    """
    return _imag(operand("imag", x))


def _add_backward(g: Any) -> tuple[Any, Any]:
    return g, g


def _subtract_rule(sources: Sources, result: Any, x1: Any, x2: Any) -> Backward:
    return lambda g: (g, sources[1] and -g)


def _multiply_rule(sources: Sources, result: Any, x1: Any, x2: Any) -> Backward:
    first, second = sources
    if first is None:
        return lambda g: (None, multiply_for(second[1], g, conjugate_factor(x1)))
    if second is None:
        return lambda g: (multiply_for(first[1], g, conjugate_factor(x2)), None)
    return lambda g: (
        multiply_for(first[1], g, conjugate_factor(x2)),
        multiply_for(second[1], g, conjugate_factor(x1)),
    )


def _quotient_rule(quotient: Function) -> Callable[..., Backward]:
    def rule(sources: Sources, result: Any, x1: Any, x2: Any) -> Backward:
        if sources[1] is None:
            result = None  # It is not needed, and so need not be kept.

        def backward(g: Any) -> tuple[Any, Any]:
            scaled = quotient(g, without_nan(x2).conjugate())
            return scaled, sources[1] and -multiply_for(
                sources[1][1], scaled, without_nan(result).conjugate()
            )

        return backward

    return rule


def _power_rule(sources: Sources, result: Any, x1: Any, x2: Any) -> Backward:
    is_number = type(x2) in PYTHON_SCALARS
    if is_number and x2 == 2:
        return lambda g: (g * conjugate_factor(x1 + x1), None)
    if is_number and x2 == 0:
        return lambda g: (None, None)

    def backward(g: Any) -> tuple[Any, Any]:
        base, exponent = without_nan(x1), without_nan(x2)
        to_base = to_exponent = None
        is_zero = plain(base) == 0
        # At a base of 0, the limits of 0 * base**-1 and of 0 * log(base) are 0.
        if sources[0] and is_number:
            to_base = g * (exponent * base ** (exponent - 1)).conjugate()
        elif sources[0]:
            widened = exponent.astype(result.dtype)
            safe = base + (is_zero & (plain(exponent) == 0))
            to_base = g * (widened * safe ** (widened - 1)).conjugate()
        if sources[1]:
            safe = operand("power", base + is_zero).astype(result.dtype)
            to_exponent = g * (without_nan(result) * log(safe)).conjugate()
        return to_base, to_exponent

    return backward


def _extremum_rule(sources: Sources, result: Any, x1: Any, x2: Any) -> Backward:
    def backward(g: Any) -> tuple[Any, Any]:
        first, second = (is_chosen(plain(x), plain(result)) for x in (x1, x2))
        shared = where(first & second, g * 0.5, g)
        return sources[0] and where(first, shared, 0), sources[1] and where(second, shared, 0)

    return backward


def is_chosen(x: Any, extremum: Any) -> Any:
    """Where `x` gave the extremum. A NaN counts, since it makes the extremum NaN."""
    return (x == extremum) | (x != x)


def _divide_or_zero(x1: Any, x2: Any) -> Any:
    if type(x2) not in PYTHON_SCALARS:
        x2 = operand("div_no_nan", x2)
    is_zero = x2 == 0
    if type(x2) is np.ndarray and not is_zero.any():
        return short_axes.divide(x1, x2) if type(x1) is np.ndarray else np.divide(x1, x2)
    return _choose(is_zero, 0, np.divide(x1, x2 + is_zero))[()]


add = ufunc("add", lambda sources, result, x1, x2: _add_backward, reads_operands=False)
subtract = ufunc("subtract", _subtract_rule, reads_operands=False)
multiply = ufunc("multiply", _multiply_rule)
divide = ufunc("divide", _quotient_rule(short_axes.divide))
power = ufunc("power", _power_rule)
maximum = ufunc("maximum", _extremum_rule)
minimum = ufunc("minimum", _extremum_rule)
_div_no_nan: Function = primitive(
    "div_no_nan", _divide_or_zero, _quotient_rule(lambda x1, x2: _div_no_nan(x1, x2))
)

document_ufunc(add, "The derivatives are 1 and 1.", "2.0, 3.0", "1.0 1.0")
document_ufunc(subtract, "The derivatives are 1 and -1.", "2.0, 3.0", "1.0 -1.0")
document_ufunc(multiply, "The derivatives are `x2` and `x1`.", "2.0, 3.0", "3.0 2.0")
document_ufunc(divide, "The derivatives are `1 / x2` and `-x1 / x2**2`.", "1.0, 2.0", "0.5 -0.25")
document_ufunc(
    power, "At a base of 0, the derivative by a positive exponent is 0.", "1.0, 3.0", "3.0 0.0"
)
document_ufunc(
    maximum, "The larger operand gets the gradient. A tie shares it.", "2.0, 3.0", "0.0 1.0"
)
document_ufunc(
    minimum, "The smaller operand gets the gradient. A tie shares it.", "2.0, 2.0", "0.5 0.5"
)


@documented("The quotients.", ValueError=BAD_SHAPES)
def div_no_nan(x1: Any, x2: Any, /) -> Any:
    """`x1 / x2`, but 0, with gradient 0, where `x2` is 0.

    Examples
    --------
    >>> ag.grad(lambda x: ag.div_no_nan(x, np.array([2.0, 0.0])).sum())(np.ones(2))
    array([0.5, 0. ])
    """
    return _div_no_nan(x1, x2)


def sign(x: Any) -> Any:
    """`x / abs(x)`, and 0 at 0. That of a real `x` is a plain array."""
    return div_no_nan(x, abs(x)) if x.dtype.kind == "c" else np.sign(plain(x))


def _choose(condition: Any, x: Any, y: Any) -> Any:
    if type(condition) is np.ndarray and condition.ndim:
        return np.where(condition, x, y)
    xp = namespace(condition, x, y)
    return xp.where(condition if np.ndim(condition) else xp.asarray(condition), x, y)


def _where_rule(sources: Sources, result: Any, condition: Any, x: Any, y: Any) -> Backward:
    return lambda g: (
        None,
        sources[1] and where(condition, g, 0),
        sources[2] and where(condition, 0, g),
    )


_where = primitive("where", _choose, _where_rule)


@documented(
    "The chosen elements.",
    condition=("array_like", "It has no gradient, and broadcasts against `x` and `y`."),
    x=("array_like or Traced", "The values where it is true."),
    y=("array_like or Traced", "The values where it is false."),
    ValueError=BAD_SHAPES,
)
def where(condition: Any, x: Any, y: Any, /) -> Any:
    """`x` where the condition holds, else `y`. Each gets the gradient where it was chosen.

    Examples
    --------
    >>> ag.grad(lambda x: ag.where(x > 0, x, 0).sum())(np.array([-1.0, 2.0]))
    array([0., 1.])
    """
    return _where(plain(condition), x, y)


def values_of(operation: str, x: Any) -> Any:
    """An operand of a function that has no gradient. A Python scalar stays one, for promotion."""
    return x if type(x) in PYTHON_SCALARS else plain(operand(operation, x))


@documented("Of type bool, with no gradient.", is_plain=True, ValueError=BAD_SHAPES)
def less(x1: Any, x2: Any, /) -> Any:
    """`x1 < x2`, as a plain array of bool.

    Examples
    --------
    >>> ag.less(np.array([1.0, 3.0]), 2)
    array([ True, False])
    """
    return np.less(values_of("less", x1), values_of("less", x2))


def _linspace_rule(
    sources: Sources, result: Any, start: Any, stop: Any, *, endpoint: bool, axis: int, **_: Any
) -> Backward:
    count = result.shape[axis]
    shape = [1] * result.ndim
    shape[axis] = count

    def backward(g: Any) -> tuple[Any, Any]:
        weights = namespace(plain(g)).linspace(0, 1, count, endpoint).reshape(shape)
        return (
            sources[0] and (g * (1 - weights)).sum(axis),
            sources[1] and (g * weights).sum(axis),
        )

    return backward


_linspace = primitive(
    "linspace",
    lambda start, stop, **keywords: namespace(start, stop).linspace(start, stop, **keywords),
    _linspace_rule,
    reads_operands=False,
)


@documented(
    "The values.",
    start=("array_like or Traced", "The first value."),
    stop=("array_like or Traced", "The end of the interval, which broadcasts against `start`."),
    num=("int, optional", "The number of values."),
    endpoint=("bool, optional", "Whether `stop` is the last value, or one step beyond it."),
    axis=("int, optional", "The position of the new axis in the result."),
    ValueError="If `num` is negative, `axis` is out of range, or the ends do not broadcast.",
)
def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, dtype: Any = None, axis: int = 0
) -> Any:
    """`num` evenly spaced values along a new `axis`, differentiable in both ends.

    Examples
    --------
    >>> print(*ag.grad(lambda a, b: ag.linspace(a, b, 5)[1], (0, 1))(0.0, 1.0))
    0.75 0.25
    """
    if dtype is not None and np.dtype(dtype).kind not in "fc":
        start, stop = values_of("linspace", start), values_of("linspace", stop)
    return _linspace(start, stop, num=num, endpoint=endpoint, dtype=dtype, axis=axis)
