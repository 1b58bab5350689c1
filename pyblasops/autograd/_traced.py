"""The array that a differentiated function sees, and what NumPy's functions do with it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from . import (
    _composites,
    _determinants,
    _elementwise,
    _least_squares,
    _products,
    _rearranging,
    _reductions,
    _solvers,
    _spectral,
    _triangular,
)
from ._engine import Function, Recorded, plain
from ._indexing import select


def _namesakes(library: Any, module: Any, names: str) -> dict[Any, Function]:
    # NumPy has matvec only from 2.2 on.
    return {getattr(library, n): getattr(module, n) for n in names.split() if hasattr(library, n)}


def _on_values(function: Function) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*map(plain, args), **{name: plain(x) for name, x in kwargs.items()})

    return call


# Their results do not change with a small change of their arguments, so there is nothing to drop.
_LOCALLY_CONSTANT = """
    all allclose any argmax argmin argsort ceil empty_like equal floor floor_divide greater
    greater_equal isclose iscomplexobj isfinite isinf isnan isrealobj less less_equal ndim not_equal
    ones_like result_type rint shape size zeros_like
"""


def _sign(x: Any) -> Any:
    return _elementwise.div_no_nan(x, abs(x)) if x.dtype.kind == "c" else np.sign(plain(x))


_NUMPY: dict[Any, Function] = {
    **{f: _on_values(f) for f in _namesakes(np, np, _LOCALLY_CONSTANT)},
    **_namesakes(
        np, _composites, "clip diag expand_dims moveaxis outer prod ravel remainder squeeze std var"
    ),
    **_namesakes(
        np,
        _elementwise,
        """abs add conj cos divide exp expm1 imag linspace log log1p maximum minimum multiply
        negative power real sin sqrt square subtract tanh where""",
    ),
    **_namesakes(np, _products, "dot matmul matvec vecdot"),
    **_namesakes(
        np,
        _rearranging,
        "astype broadcast_to concatenate diagonal reshape stack swapaxes trace transpose tril triu",
    ),
    **_namesakes(np, _reductions, "max mean min sum"),
    **_namesakes(np.linalg, _composites, "norm"),
    **_namesakes(np.linalg, _determinants, "det slogdet"),
    **_namesakes(np.linalg, _least_squares, "lstsq pinv"),
    **_namesakes(np.linalg, _products, "matmul vecdot"),
    **_namesakes(np.linalg, _solvers, "inv solve"),
    **_namesakes(np.linalg, _spectral, "eigh eigvalsh svd svdvals"),
    **_namesakes(np.linalg, _triangular, "cholesky qr"),
    np.amax: _reductions.max,
    np.amin: _reductions.min,
    np.matrix_transpose: lambda x: x.mT,
    np.sign: _sign,
}


def _unsupported(what: str) -> TypeError:
    return TypeError(
        f"{what} cannot be differentiated; write it with the functions of pyblasops.autograd, "
        "or apply it to stop_gradient(value)"
    )


def _reflected(function: Function) -> Function:
    return lambda self, other: function(other, self)


def _refusal(what: str) -> Any:
    def refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise _unsupported(f"converting a traced value to {what}")

    return refuse


class Traced(Recorded):
    """An array inside a differentiated function. It cannot be changed in place."""

    __slots__ = ()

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
    __floordiv__ = _on_values(np.floor_divide)
    __rfloordiv__ = _reflected(__floordiv__)
    __neg__ = _elementwise.negative
    __abs__ = _elementwise.abs

    __lt__ = _on_values(np.less)
    __le__ = _on_values(np.less_equal)
    __gt__ = _on_values(np.greater)
    __ge__ = _on_values(np.greater_equal)
    __eq__ = _on_values(np.equal)
    __ne__ = _on_values(np.not_equal)

    __array__ = _refusal("a NumPy array")
    __float__ = __complex__ = __int__ = item = tolist = _refusal("a Python number")
    __reduce_ex__ = _refusal("bytes")

    all = _reductions.all
    any = _reductions.any
    astype = _rearranging.astype
    clip = _composites.clip
    diagonal = _rearranging.diagonal
    dot = _products.dot
    flatten = ravel = _composites.ravel
    max = _reductions.max
    mean = _reductions.mean
    min = _reductions.min
    prod = _composites.prod
    squeeze = _composites.squeeze
    std = _composites.std
    sum = _reductions.sum
    swapaxes = _rearranging.swapaxes
    trace = _rearranging.trace
    var = _composites.var
    argmax = _on_values(np.argmax)
    argmin = _on_values(np.argmin)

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

    def copy(self) -> Traced:
        return self

    __copy__ = __pos__ = copy

    def __deepcopy__(self, memo: Any) -> Traced:
        return self

    def reshape(self, *shape: Any) -> Any:
        return _rearranging.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Any:
        return _rearranging.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def __getitem__(self, index: Any) -> Any:
        return select(self, index=index)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError("a traced value cannot be changed in place; use where or concatenate")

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
        if method != "__call__" or ufunc not in _NUMPY:
            suffix = "" if method == "__call__" else f".{method}"
            raise _unsupported(f"the ufunc {ufunc.__name__}{suffix}")
        if keywords and (not ufunc.signature or keywords.keys() - {"axis", "dtype"}):
            raise _unsupported(
                f"the ufunc {ufunc.__name__} with {', '.join(keywords)}=, or in place,"
            )
        return _NUMPY[ufunc](*inputs, **keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in _NUMPY:
            raise _unsupported(f"{function.__module__}.{function.__name__}")
        return _NUMPY[function](*args, **kwargs)
