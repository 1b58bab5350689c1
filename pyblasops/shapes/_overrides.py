"""The rules that NumPy's functions and the operators follow on Specs. The types are NumPy's."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import (
    _building,
    _contractions,
    _elementwise,
    _factorisations,
    _indexing,
    _norms,
    _products,
    _rearranging,
    _tensors,
    linalg,
)
from ._checks import Operands
from ._methods import RULES, no_rule
from ._spec import Dim, Spec, describe, may_be, total


def _namesakes(library: Any, module: Any, names: str) -> dict[Any, Callable[..., Any]]:
    return {getattr(library, name): getattr(module, name) for name in names.split()}


def _product(name: str, *operands: Any, **keywords: Any) -> Spec:
    """Unlike ours, NumPy's products of int8 are int8."""
    found: Spec = getattr(_products, name)(*operands, **keywords)
    is_int8 = all(describe(x).dtype == np.int8 for x in operands) and "dtype" not in keywords
    return Spec(found.shape, np.int8) if is_int8 else found


def _ufunc(ufunc: Any, *inputs: Any, out: Any = None, **keywords: Any) -> Spec:
    name = ufunc.__name__
    if ufunc.nout != 1 or (ufunc.signature and not hasattr(_products, name)):
        raise no_rule(name)
    if ufunc.signature:
        found = _product(name, *inputs, **keywords)
    else:
        operands = {f"x{i + 1}": x for i, x in enumerate(inputs)}
        found = _elementwise.elementwise(name, functools.partial(ufunc, **keywords), **operands)
    if out is None:
        return found
    target = describe(out[0])
    if not np.can_cast(found.dtype, target.dtype, "same_kind"):
        raise TypeError(f"{name}: the result has type {found.dtype}, but its target {target.dtype}")
    shape = Operands(name, result=found).broadcast_to("result", target.shape, "its target")
    return Spec(shape, target.dtype)


def _numbered(a: Spec) -> Any:
    """An array without memory whose axis i has length i + 2, so that each can be followed."""
    return np.broadcast_to(False, range(2, a.ndim + 2))


def _moving_axes(function: Callable[..., Any]) -> Callable[..., Spec]:
    """For a function that only reorders axes, or adds some of length 1."""

    def rule(a: Spec, *args: Any, **kwargs: Any) -> Spec:
        lengths = function(_numbered(a), *args, **kwargs).shape
        return Spec([1 if n == 1 else a.shape[n - 2] for n in lengths], a.dtype)

    return rule


def _squeeze(a: Spec, axis: Any = None) -> Spec:
    call = Operands("squeeze", a=a)
    if axis is None:
        if any(isinstance(n, Dim) and 1 in n for n in a.shape):
            raise call.error("the sizes do not say which axes have length 1, so axis must")
        axis = tuple(i for i, n in enumerate(a.shape) if n == 1)
    axes = [call.axis(i, a.ndim, "a") for i in (axis if np.iterable(axis) else [axis])]
    if not all(may_be(a.shape[i], 1) for i in axes):
        raise call.error(f"axis {axis} does not have length 1")
    return Spec([n for i, n in enumerate(a.shape) if i not in axes], a.dtype)


def _reducing(name: str) -> Callable[..., Spec]:
    def rule(
        a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, ddof: float = 0
    ) -> Spec:
        keywords = {} if dtype is None else {"dtype": dtype}
        return _elementwise.reduction(name, a, axis, keepdims, **keywords)

    return rule


def _like(a: Spec, dtype: Any = None) -> Spec:
    return _building.array(a, dtype)


def _clip(
    a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Spec:
    limits = [x for x in (a_min, a_max, min, max) if x is not None]
    return functools.reduce(_elementwise.maximum, limits, describe(a))


def _diag(v: Spec, k: int = 0) -> Spec:
    if v.ndim == 1:
        return Spec((total([v.shape[0], abs(k)]),) * 2, v.dtype)
    if v.ndim != 2:
        raise ValueError(f"diag: v must have 1 or 2 axes, but has shape {v.shape}")
    return _rearranging.diagonal(v, k)


def _triangle(m: Spec, k: int = 0) -> Spec:
    Operands("tril", m=m).need_axes("m", 1)
    return Spec(m.shape * 2, m.dtype) if m.ndim == 1 else m


def _ravel(a: Any) -> Spec:
    spec = describe(a)
    return Spec((spec.size,), spec.dtype)


RULES.update(
    {
        **_namesakes(np, _building, "array block cumsum hstack kron sort take vstack"),
        **_namesakes(np, _contractions, "einsum tensordot"),
        **_namesakes(np, _elementwise, "all any conj imag linspace max mean min real sum where"),
        **_namesakes(np, _rearranging, "broadcast_to concatenate diagonal reshape stack trace"),
        **_namesakes(np, _tensors, "cross matrix_transpose"),
        **_namesakes(np.linalg, _contractions, "matrix_power multi_dot tensordot"),
        **_namesakes(
            np.linalg,
            _factorisations,
            "cholesky det eigh eigvalsh inv lstsq pinv qr slogdet solve svd svdvals",
        ),
        **_namesakes(np.linalg, _norms, "cond matrix_norm matrix_rank norm vector_norm"),
        **_namesakes(np.linalg, _tensors, "cross matrix_transpose outer tensorinv tensorsolve"),
        **_namesakes(np.linalg, linalg, "diagonal trace"),
        **{f: _moving_axes(f) for f in (np.expand_dims, np.flip, np.moveaxis, np.swapaxes)},
        **{f: _reducing(f.__name__) for f in (np.argmax, np.argmin, np.prod, np.std, np.var)},
        np.empty_like: _like,
        np.ones_like: _like,
        np.zeros_like: _like,
        **dict.fromkeys([np.tril, np.triu], _triangle),
        np.amax: _elementwise.max,
        np.amin: _elementwise.min,
        np.argsort: lambda a, axis=-1: Spec(_building.sort(a, axis).shape, np.intp),
        np.astype: lambda x, dtype, copy=True: _rearranging.astype(x, dtype),
        np.clip: _clip,
        np.copy: lambda a, order="K": describe(a),
        np.diag: _diag,
        np.dot: functools.partial(_product, "dot"),
        np.linalg.matmul: functools.partial(_product, "matmul"),
        np.linalg.vecdot: functools.partial(_product, "vecdot"),
        np.ndim: lambda a: a.ndim,
        np.outer: lambda a, b: _tensors.outer(_ravel(a), _ravel(b)),
        np.ravel: _ravel,
        np.shape: lambda a: a.shape,
        np.squeeze: _squeeze,
        np.transpose: _rearranging.transpose,
        np.ufunc: _ufunc,
        operator.getitem: _indexing.index,
        operator.setitem: _indexing.check_assignment,
    }
)
