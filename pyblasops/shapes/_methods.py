"""What makes a Spec behave as an array. All of it goes through NumPy's two protocols."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# The rule of each of NumPy's functions, of `np.ufunc` for all ufuncs, and of indexing.
# `_overrides.py` fills it in, since the rules need the class.
RULES: dict[Any, Callable[..., Any]] = {}


def _method(function: Callable[..., Any]) -> Any:
    return lambda self, *args, **kwargs: RULES[function](self, *args, **kwargs)


def no_rule(what: str) -> TypeError:
    return TypeError(f"{what} has no shape rule, so it cannot take a Spec")


class ArrayMethods(NDArrayOperatorsMixin):
    __slots__ = ()

    shape: tuple[Any, ...]
    dtype: np.dtype[Any]

    all = _method(np.all)
    any = _method(np.any)
    argmax = _method(np.argmax)
    argmin = _method(np.argmin)
    argsort = _method(np.argsort)
    astype = _method(np.astype)
    clip = _method(np.clip)
    conj = conjugate = _method(np.conj)
    copy = _method(np.copy)
    cumsum = _method(np.cumsum)
    diagonal = _method(np.diagonal)
    dot = _method(np.dot)
    flatten = ravel = _method(np.ravel)
    max = _method(np.max)
    mean = _method(np.mean)
    min = _method(np.min)
    prod = _method(np.prod)
    squeeze = _method(np.squeeze)
    std = _method(np.std)
    sum = _method(np.sum)
    swapaxes = _method(np.swapaxes)
    take = _method(np.take)
    trace = _method(np.trace)
    var = _method(np.var)

    real = property(_method(np.real))
    imag = property(_method(np.imag))
    T = property(_method(np.transpose))
    mT = property(_method(np.matrix_transpose))

    def reshape(self, *shape: Any) -> Any:
        return RULES[np.reshape](self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Any:
        return RULES[np.transpose](self, axes[0] if len(axes) == 1 else axes or None)

    def __getitem__(self, index: Any) -> Any:
        return RULES[operator.getitem](self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        """Only checks that the value fits."""
        RULES[operator.setitem](self, index, value)

    def __len__(self) -> int:
        if not self.shape or not isinstance(self.shape[0], int):
            raise TypeError(f"{self} has no known length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __bool__(self) -> bool:
        if self.dtype.kind == "b":
            raise TypeError(f"{self} has no values, so it cannot decide a branch")
        return True

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("a Spec has no values, so it cannot be made an array; use shapes.array")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method != "__call__":
            raise no_rule(f"{ufunc.__name__}.{method}")
        return RULES[np.ufunc](ufunc, *inputs, **keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in RULES:
            raise no_rule(f"{function.__module__}.{function.__name__}")
        return RULES[function](*args, **kwargs)
