"""The array that a differentiated function sees."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from . import _composites, _elementwise, _magnitudes, _products, _rearranging, _reductions
from ._engine import Function, Recorded, plain
from ._in_place import update
from ._indexing import select
from ._numpy import OVERRIDES, call_override, on_values, unsupported


def _reflected(function: Function) -> Function:
    return lambda self, other: function(other, self)


def _in_place(symbol: str, function: Function) -> Function:
    return lambda self, other: update(symbol, function, self, other, _Overwritten)


def _refusal(what: str) -> Any:
    def refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported(f"converting a traced value to {what}")

    return refuse


class Traced(Recorded):
    """An array inside a differentiated function. Its elements cannot be assigned to."""

    # What `_in_place` remembers of a view that it changed.
    __slots__ = ("_original",)

    _assemble = staticmethod(_rearranging.assemble)

    __add__ = _elementwise.add
    __sub__ = _elementwise.subtract
    __mul__ = _elementwise.multiply
    __truediv__ = _elementwise.divide
    __pow__ = _elementwise.power
    __matmul__ = _products.product
    __radd__ = _elementwise.add
    __rsub__ = _reflected(_elementwise.subtract)
    __rmul__ = _elementwise.multiply
    __rtruediv__ = _reflected(_elementwise.divide)
    __rpow__ = _reflected(_elementwise.power)
    __rmatmul__ = _reflected(_products.product)
    __mod__ = _composites.remainder
    __rmod__ = _reflected(_composites.remainder)
    __floordiv__ = on_values(np.floor_divide)
    __rfloordiv__ = _reflected(__floordiv__)
    __neg__ = _elementwise.negative
    __abs__ = _magnitudes.abs

    __iadd__ = _in_place("+=", __add__)
    __isub__ = _in_place("-=", __sub__)
    __imul__ = _in_place("*=", __mul__)
    __itruediv__ = _in_place("/=", __truediv__)
    __ipow__ = _in_place("**=", __pow__)
    __imatmul__ = _in_place("@=", __matmul__)
    __imod__ = _in_place("%=", __mod__)
    __ifloordiv__ = _in_place("//=", __floordiv__)

    __lt__ = on_values(np.less)
    __le__ = on_values(np.less_equal)
    __gt__ = on_values(np.greater)
    __ge__ = on_values(np.greater_equal)
    __eq__ = on_values(np.equal)
    __ne__ = on_values(np.not_equal)

    __array__ = _refusal("a NumPy array")
    __float__ = __complex__ = __int__ = item = tolist = _refusal("a Python number")
    __reduce_ex__ = _refusal("bytes")

    all = _reductions.all
    any = _reductions.any
    astype = _composites.astype
    clip = _composites.clip
    diagonal = _rearranging.diagonal
    dot = _products.dot
    max = _reductions.max
    mean = _reductions.mean
    min = _reductions.min
    prod = _composites.prod
    ravel = _composites.ravel
    squeeze = _composites.squeeze
    std = _composites.std
    sum = _reductions.sum
    swapaxes = _composites.swapaxes
    trace = _rearranging.trace
    var = _composites.var
    argmax = on_values(np.argmax)
    argmin = on_values(np.argmin)

    real = property(_elementwise.real)
    imag = property(_elementwise.imag)
    T = property(_rearranging.transpose)

    @property
    def mT(self) -> Any:
        if len(self.shape) < 2:
            raise ValueError(f"mT needs at least 2 axes, but the value has shape {self.shape}")
        return _rearranging.swapaxes(self, -1, -2)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def conjugate(self) -> Any:
        return _elementwise.conj(self) if self.dtype.kind == "c" else self

    conj = conjugate

    def copy(self, order: str = "C") -> Any:
        return _composites.copy(self, order)

    __copy__ = __pos__ = _composites.copy

    def __deepcopy__(self, memo: Any) -> Any:
        return _composites.copy(self)

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        return _composites.reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> Any:
        return _rearranging.transpose(self, axes[0] if len(axes) == 1 else axes or None)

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

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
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


class _Overwritten(Traced):
    """A value that shares memory with one that has since been changed in place."""

    __slots__ = ()

    @property
    def _value(self) -> NoReturn:
        raise TypeError(
            "a traced value was used after an operator such as += changed a view of it, or what "
            "it is a view of; write x = x + y, or take a copy() of the view first"
        )
