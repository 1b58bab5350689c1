"""Rules for elementwise functions and reductions, whose types are NumPy's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pyblasops._operations.dtypes import is_weak

from ._checks import Operands
from ._docstrings import documented
from ._spec import Dim, Spec, as_size, describe

Axes = int | Sequence[int] | None
_AVERAGES = ("mean", "std", "var")


def numpy_type(operation: str, function: Callable[..., Any], *operands: Any) -> np.dtype[Any]:
    """The type that `function` gives, found by running it on one element of each operand."""
    samples = [x if is_weak(x) else np.ones(1, describe(x).dtype) for x in operands]
    try:
        with np.errstate(all="ignore"):
            return describe(function(*samples)).dtype
    except TypeError as error:
        raise TypeError(f"{operation}: {error}") from None


def summed_type(operation: str, terms: Spec, dtype: DTypeLike | None) -> np.dtype[Any]:
    return numpy_type(operation, lambda x: np.sum(x, dtype=dtype, keepdims=True), terms)


def elementwise(operation: str, function: Callable[..., Any], **operands: Any) -> Spec:
    call = Operands(operation, **{name: describe(x) for name, x in operands.items()})
    dtype = numpy_type(operation, function, *operands.values())
    return Spec(call.broadcast("axes", **dict.fromkeys(operands, 0)), dtype)


def _unary(operation: str, function: Callable[[Any], Any]) -> Callable[[Any], Spec]:
    def rule(x: Any, /) -> Spec:
        """For an elementwise function: the shape of `x`, with NumPy's type."""
        return elementwise(operation, function, x=x)

    rule.__name__ = rule.__qualname__ = operation
    return documented("x", "Spec((Dim(), 3), 'float32')")(rule)


def _binary(
    operation: str, function: Callable[[Any, Any], Any], example_type: str = "float32"
) -> Callable[[Any, Any], Spec]:
    def rule(x1: Any, x2: Any, /) -> Spec:
        """For an elementwise function: the broadcast shape, with NumPy's type."""
        return elementwise(operation, function, x1=x1, x2=x2)

    rule.__name__ = rule.__qualname__ = operation
    return documented("x, 2.0", f"Spec((Dim(), 3), {example_type!r})")(rule)


abs = _unary("abs", np.abs)
arccos = _unary("arccos", np.arccos)
arccosh = _unary("arccosh", np.arccosh)
arcsin = _unary("arcsin", np.arcsin)
arcsinh = _unary("arcsinh", np.arcsinh)
arctan = _unary("arctan", np.arctan)
arctanh = _unary("arctanh", np.arctanh)
conj = _unary("conj", np.conj)
cos = _unary("cos", np.cos)
cosh = _unary("cosh", np.cosh)
exp = _unary("exp", np.exp)
expm1 = _unary("expm1", np.expm1)
imag = _unary("imag", np.imag)
log = _unary("log", np.log)
log1p = _unary("log1p", np.log1p)
negative = _unary("negative", np.negative)
real = _unary("real", np.real)
sin = _unary("sin", np.sin)
sinh = _unary("sinh", np.sinh)
sqrt = _unary("sqrt", np.sqrt)
square = _unary("square", np.square)
tan = _unary("tan", np.tan)
tanh = _unary("tanh", np.tanh)

add = _binary("add", np.add)
arctan2 = _binary("arctan2", np.arctan2)
div_no_nan = _binary("div_no_nan", np.divide)
divide = _binary("divide", np.divide)
less = _binary("less", np.less, "bool")
logaddexp = _binary("logaddexp", np.logaddexp)
maximum = _binary("maximum", np.maximum)
minimum = _binary("minimum", np.minimum)
multiply = _binary("multiply", np.multiply)
power = _binary("power", np.power)
subtract = _binary("subtract", np.subtract)


@documented("shapes.less(x, 0), 0.0, x", "Spec((Dim(), 3), 'float32')")
def where(condition: Any, x: Any, y: Any, /) -> Spec:
    """The broadcast shape of all three, with the promoted type of `x` and `y`."""
    return elementwise("where", np.where, condition=condition, x=x, y=y)


@documented("x, 1.0, 5", "Spec((5, Dim(), 3), 'float32')")
def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Spec:
    """The broadcast shape of the ends, with a new `axis` of length `num`.

    A count that is not yet known is a `Dim`, `None`, or the Spec of an integer scalar.
    """
    if isinstance(num, Spec):
        if num.shape or num.dtype.kind not in "iu":
            raise TypeError(f"linspace: num must be an integer scalar, got {num}")
        num = Dim()
    count = as_size("linspace", "num", num)
    call = Operands("linspace", start=describe(start), stop=describe(stop))
    shape = list(call.broadcast("axes", start=0, stop=0))
    shape.insert(call.axis(axis, len(shape) + 1, "the result"), count)
    spaced = functools.partial(np.linspace, num=2, dtype=dtype)
    return Spec(shape, numpy_type("linspace", spaced, start, stop))


def reduction(operation: str, a: Any, axis: Axes, keepdims: bool, **keywords: Any) -> Spec:
    a = describe(a)
    call = Operands(operation, a=a)
    if axis is None:
        axes = list(range(a.ndim))
    elif np.iterable(axis):
        axes = [call.axis(index, a.ndim, "a") for index in axis]
    elif not a.shape and axis in (0, -1) and operation not in _AVERAGES:
        axes = []  # NumPy's ufunc reductions accept these two axes of a scalar.
    else:
        axes = [call.axis(axis, a.ndim, "a")]
    if len(set(axes)) != len(axes):
        raise call.error(f"axis {axis} names an axis twice")
    if operation.endswith(("max", "min")):
        for index in axes:
            if a.shape[index] == 0:
                raise call.error(f"axis {index} of a is empty, so it has no {operation[-3:]}imum")
    shape = [1 if i in axes else n for i, n in enumerate(a.shape) if keepdims or i not in axes]
    reduce = getattr(np, operation)
    return Spec(shape, numpy_type(operation, lambda x: reduce(x, keepdims=True, **keywords), a))


@documented("x, axis=0", "Spec((3,), 'float32')")
def sum(
    a: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Spec:
    """Drop `axis`, or keep it with length 1. Narrow integers widen, as in NumPy."""
    return reduction("sum", a, axis, keepdims, dtype=dtype)


@documented("x, axis=1, keepdims=True", "Spec((Dim(), 1), 'float32')")
def mean(
    a: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Spec:
    """Drop `axis`, or keep it with length 1. Integers give float64."""
    return reduction("mean", a, axis, keepdims, dtype=dtype)


@documented("x, axis=1", "Spec((Dim(),), 'float32')")
def max(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Spec:
    """Drop `axis`, which must not be empty, or keep it with length 1."""
    return reduction("max", a, axis, keepdims)


@documented("x", "Spec((), 'float32')")
def min(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Spec:
    """Drop `axis`, which must not be empty, or keep it with length 1."""
    return reduction("min", a, axis, keepdims)


@documented("x, axis=0", "Spec((3,), 'bool')")
def all(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Spec:
    """Drop `axis`, or keep it with length 1. The type is bool."""
    return reduction("all", a, axis, keepdims)


@documented("x, axis=1", "Spec((Dim(),), 'bool')")
def any(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Spec:
    """Drop `axis`, or keep it with length 1. The type is bool."""
    return reduction("any", a, axis, keepdims)
