"""The array that a differentiated function sees."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

import pyblasops
from pyblasops.autograd._engine import short_axes
from pyblasops.autograd._engine.operators import binary
from pyblasops.autograd._engine.tape import Function, Recorded, plain
from pyblasops.autograd._rules import (
    building,
    elementwise,
    magnitudes,
    products,
    rearranging,
    reductions,
)
from pyblasops.autograd._rules.indexing import select
from pyblasops.autograd._rules.sparse import any_product

from . import arranging, composites
from .conversion import as_objects
from .in_place import update
from .overrides import OVERRIDES, call_override, on_values, unsupported


def _reflected(function: Function) -> Function:
    return lambda self, other: function(other, self)


def _in_place(symbol: str, function: Function) -> Function:
    return lambda self, other: update(symbol, function, self, other, _Overwritten)


def _refusal(what: str) -> Any:
    def refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported(f"converting a traced value to {what}")

    return refuse


class Traced(Recorded):
    """An array inside a differentiated function. Its elements cannot be assigned to.

    The transforms make these; a user never does. It has the arithmetic operators, indexing, and the
    methods of an array that reduce and rearrange. Comparisons give plain arrays. Whatever would
    drop the gradient, such as `float`, is a `TypeError`.

    Examples
    --------
    >>> from pyblasops import autograd as ag
    >>> ag.grad(lambda x: (x * x, isinstance(x, ag.Traced)), has_aux=True)(3.0)[1]
    True
    """

    # The array that a view stood for before an operator such as += changed it. See in_place.py.
    __slots__ = ("_original",)

    _assemble = staticmethod(rearranging.assemble)

    # The commonest operators are added below.
    __mod__ = composites.remainder
    __rmod__ = _reflected(composites.remainder)
    __floordiv__ = on_values(np.floor_divide)
    __rfloordiv__ = _reflected(__floordiv__)
    __neg__ = elementwise.negative
    __abs__ = magnitudes.abs

    __imod__ = _in_place("%=", __mod__)
    __ifloordiv__ = _in_place("//=", __floordiv__)

    __lt__ = on_values(np.less)
    __le__ = on_values(np.less_equal)
    __gt__ = on_values(np.greater)
    __ge__ = on_values(np.greater_equal)
    __eq__ = on_values(np.equal)
    __ne__ = on_values(np.not_equal)

    __float__ = __complex__ = __int__ = item = tolist = _refusal("a Python number")
    __reduce_ex__ = _refusal("bytes")

    all = reductions.all
    any = reductions.any
    astype = composites.astype
    clip = composites.clip
    cumsum = building.cumsum
    diagonal = rearranging.diagonal
    dot = products.dot
    max = reductions.max
    mean = reductions.mean
    min = reductions.min
    prod = composites.prod
    ravel = composites.ravel
    repeat = arranging.repeat
    squeeze = composites.squeeze
    std = composites.std
    sum = reductions.sum
    swapaxes = composites.swapaxes
    take = building.take
    trace = rearranging.trace
    var = composites.var
    argmax = on_values(np.argmax)
    argmin = on_values(np.argmin)
    argsort = on_values(np.argsort)
    round = on_values(np.round)

    real = property(elementwise.real)
    imag = property(elementwise.imag)
    T = property(rearranging.reverse_axes)

    @property
    def mT(self) -> Any:
        if len(self.shape) < 2:
            raise ValueError(f"mT needs at least 2 axes, but the value has shape {self.shape}")
        return rearranging.swapaxes(self, -1, -2)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def conjugate(self) -> Any:
        return elementwise.conj(self) if self.dtype.kind == "c" else self

    conj = conjugate

    def copy(self, order: str = "C") -> Any:
        return composites.copy(self, order)

    __copy__ = __pos__ = composites.copy

    def __deepcopy__(self, memo: Any) -> Any:
        return composites.copy(self)

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        return composites.reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> Any:
        return rearranging.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def __getitem__(self, index: Any) -> Any:
        return select(self, index)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError(
            "the elements of a traced value cannot be assigned to; use where or concatenate"
        )

    def __len__(self) -> int:
        return len(self._value)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self._value)

    def __repr__(self) -> str:
        return f"Traced({self._value!r})"

    def __format__(self, specification: str) -> str:
        return format(plain(self), specification) if specification else repr(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return as_objects(self, dtype, copy, sys._getframe(1))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if ufunc in _OPERATORS and method == "__call__" and not keywords:
            return _OPERATORS[ufunc](*inputs)
        if method != "__call__" or ufunc not in OVERRIDES:
            suffix = "" if method == "__call__" else f".{method}"
            raise unsupported(f"the ufunc {ufunc.__name__}{suffix}")
        if keywords and (not ufunc.signature or keywords.keys() - {"axis", "dtype"}):
            raise unsupported(
                f"the ufunc {ufunc.__name__} with {', '.join(keywords)}=, or in place,"
            )
        return OVERRIDES[ufunc](*inputs, **keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return call_override(function, args, kwargs)


_OPERATORS: dict[Any, Function] = {}
for _name, _symbol, _ufunc, _general, *_on_host in (
    ("add", "+=", np.add, elementwise.add, operator.add, short_axes.add),
    ("sub", "-=", np.subtract, elementwise.subtract, operator.sub, short_axes.subtract),
    ("mul", "*=", np.multiply, elementwise.multiply, operator.mul, short_axes.multiply),
    ("truediv", "/=", np.divide, elementwise.divide, operator.truediv, short_axes.divide),
    ("pow", "**=", np.power, elementwise.power, operator.pow, operator.pow),
    ("matmul", "@=", np.matmul, any_product, pyblasops.matmul, pyblasops.matmul),
):
    _operate = _OPERATORS[_ufunc] = binary(_general, Traced, *_on_host)
    setattr(Traced, f"__{_name}__", _operate)
    setattr(Traced, f"__r{_name}__", _reflected(_operate))
    setattr(Traced, f"__i{_name}__", _in_place(_symbol, _operate))

# For an array of objects, these ufuncs call each element's method of the same name.
for (
    _name
) in """arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cos cosh deg2rad degrees exp
exp2 expm1 fabs hypot log log10 log1p log2 rad2deg radians sin sinh sqrt tan tanh""".split():  # noqa: SIM905
    setattr(Traced, _name, OVERRIDES[getattr(np, _name)])


class _Overwritten(Traced):
    """A value that shares memory with one that has since been changed in place."""

    __slots__ = ()

    @property
    def _value(self) -> NoReturn:
        raise TypeError(
            "a traced value was used after an operator such as += changed a view of it, or what "
            "it is a view of; write x = x + y, or take a copy() of the view first"
        )
