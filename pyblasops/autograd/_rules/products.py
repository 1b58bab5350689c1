"""Products of matrices and vectors."""

from __future__ import annotations

import functools
import math
from typing import Any

from numpy import ndarray

from pyblasops import matmul as host_matmul
from pyblasops.autograd._engine.backend import linalg
from pyblasops.autograd._engine.tape import Backward, Recorded, Shape, Sources, primitive
from pyblasops.autograd._engine.unused_nan import conjugate_factor, ignoring_nan

from .docstrings import documented_linalg
from .rearranging import broadcast_to, move_axis


def summed_product(
    left: Any, right: Any, shape: Shape, transpose_left: bool, transpose_right: bool
) -> Any:
    """The product of two stacks, summed over the batch axes that `shape` was broadcast along.

    Those axes become part of the inner one, so a shared matrix's gradient is one gemm. Both
    factors must have them in full.
    """
    ndim = max(len(left.shape), len(right.shape))
    if ndim > 2 and not left.shape[:-2] == right.shape[:-2] == shape[:-2]:
        padded_left, padded_right, padded = (
            (1,) * (ndim - len(x)) + x for x in (left.shape, right.shape, shape)
        )
        summed = [i for i in range(ndim - 2) if padded[i] == 1 != padded_left[i]]
        if summed:
            left = _fold(left.reshape(padded_left), summed, transpose_left)
            right = _fold(right.reshape(padded_right), summed, not transpose_right)
            return product(left, right, transpose_a=True).reshape(shape)
    return product(left, right, transpose_a=transpose_left, transpose_b=transpose_right)


def _fold(x: Any, summed: list[int], inner_is_rows: bool) -> Any:
    """`x` with its inner axis as the rows, and the `summed` batch axes merged into those."""
    kept = [i for i in range(x.ndim - 2) if i not in summed]
    inner, outer = (x.ndim - 2, x.ndim - 1) if inner_is_rows else (x.ndim - 1, x.ndim - 2)
    rows = math.prod(x.shape[i] for i in (*summed, inner))
    shape = (*(x.shape[i] for i in kept), rows, x.shape[outer])
    return x.transpose((*kept, *summed, inner, outer)).reshape(shape)


def _factor_cotangents(
    sources: Sources, g: Any, a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False
) -> tuple[Any, Any]:
    """The cotangents of the factors of a matmul, under its rules for vectors."""
    if len(a.shape) == len(b.shape) == 1:
        return sources[0] and g * conjugate_factor(b), sources[1] and g * conjugate_factor(a)
    if len(b.shape) == 1:
        to_a, to_b = _factor_cotangents(sources, g[..., None], a, b[:, None], transpose_a)
        return to_a, sources[1] and to_b[:, 0]
    if len(a.shape) == 1:
        to_a, to_b = _factor_cotangents(sources, g[..., None, :], a[None], b, False, transpose_b)
        return sources[0] and to_a[0], to_b
    to_a = to_b = None
    if sources[0] and transpose_a:
        to_a = summed_product(conjugate_factor(b), g, a.shape, transpose_b, True)
    elif sources[0]:
        to_a = summed_product(g, conjugate_factor(b), a.shape, False, not transpose_b)
    if sources[1] and transpose_b:
        to_b = summed_product(g, conjugate_factor(a), b.shape, True, transpose_a)
    elif sources[1]:
        to_b = summed_product(conjugate_factor(a), g, b.shape, not transpose_a, False)
    return to_a, to_b


def _untransposed_cotangents(sources: Sources, a: Any, b: Any, g: Any) -> tuple[Any, Any]:
    """One real host matrix takes a short way, since a small product costs less than a call."""
    is_host = type(g) is ndarray and type(a) is ndarray and type(b) is ndarray
    if is_host and a.ndim == 2 and g.dtype.kind == "f" and not ignoring_nan.get():
        if b.ndim == 2:
            return sources[0] and host_matmul(g, b.T), sources[1] and host_matmul(a.T, g)
        if b.ndim == 1:
            return sources[0] and host_matmul(g[:, None], b[None]), sources[1] and host_matmul(g, a)
    return _factor_cotangents(sources, g, a, b)


def _matmul_rule(
    sources: Sources,
    result: Any,
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    out: None = None,
    dtype: Any = None,
) -> Backward:
    if transpose_a or transpose_b:
        return lambda g: _factor_cotangents(sources, g, a, b, transpose_a, transpose_b)
    return functools.partial(_untransposed_cotangents, sources, a, b)


def _dot_rule(sources: Sources, result: Any, a: Any, b: Any, **_: Any) -> Backward:
    a_shape, b_shape = getattr(a, "shape", ()), getattr(b, "shape", ())
    both_vectors = len(a_shape) == len(b_shape) == 1
    if both_vectors and a_shape != b_shape:
        shape = a_shape if b_shape == (1,) else b_shape
        a, b = broadcast_to(a, shape), broadcast_to(b, shape)
    if both_vectors or not (a_shape and b_shape):
        return lambda g: (
            sources[0] and g * conjugate_factor(b),
            sources[1] and g * conjugate_factor(a),
        )
    if len(b_shape) <= 2:
        return lambda g: _factor_cotangents(sources, g, a, b)

    def backward(g: Any) -> tuple[Any, Any]:
        inner_first = move_axis(b, -2, 0)
        columns = math.prod(inner_first.shape[1:])
        g = g.reshape((*a_shape[:-1], columns))
        to_a, to_b = _factor_cotangents(sources, g, a, inner_first.reshape(b_shape[-2], columns))
        return to_a, sources[1] and move_axis(to_b.reshape(inner_first.shape), 0, -2)

    return backward


def _matvec_rule(sources: Sources, result: Any, x1: Any, x2: Any, **_: Any) -> Backward:
    def backward(g: Any) -> tuple[Any, Any]:
        to_x1, to_x2 = _factor_cotangents(sources, g[..., None], x1, x2[..., None])
        return to_x1, sources[1] and to_x2[..., 0]

    return backward


def _vecmat_rule(sources: Sources, result: Any, x1: Any, x2: Any, **_: Any) -> Backward:
    def backward(g: Any) -> tuple[Any, Any]:
        rows = x1.conjugate()[..., None, :]
        to_rows, to_x2 = _factor_cotangents(sources, g[..., None, :], rows, x2)
        return sources[0] and to_rows[..., 0, :].conjugate(), to_x2

    return backward


def _vecdot_rule(sources: Sources, result: Any, x1: Any, x2: Any, axis: int, **_: Any) -> Backward:
    def backward(g: Any) -> tuple[Any, Any]:
        rows = move_axis(x1, axis, -1).conjugate()[..., None, :]
        columns = move_axis(x2, axis, -1)[..., None]
        to_rows, to_columns = _factor_cotangents(sources, g[..., None, None], rows, columns)
        return (
            sources[0] and move_axis(to_rows[..., 0, :].conjugate(), -1, axis),
            sources[1] and move_axis(to_columns[..., 0], -1, axis),
        )

    return backward


def _scaled(g: Any, factor: Any) -> Any:
    """The cotangent of a term of addmm, or None if its factor of zero means it was never read."""
    if isinstance(factor, Recorded) or (factor != 0 and factor != 1):
        return g * factor.conjugate()
    return g if factor == 1 else None


def _addmm_rule(
    sources: Sources, result: Any, input: Any, x: Any, y: Any, beta: Any, alpha: Any, out: None
) -> Backward:
    def backward(g: Any) -> tuple[Any, ...]:
        to_product = (sources[1] or sources[2]) and _scaled(g, alpha)
        factors = (None, None)
        if to_product is not None:
            factors = _factor_cotangents(sources[1:], to_product, x, y)
        return (
            sources[0] and _scaled(g, beta),
            *factors,
            sources[3] and g * conjugate_factor(input),
            sources[4] and g * conjugate_factor(product(x, y)),
        )

    return backward


def _compute_addmm(input: Any, x: Any, y: Any, beta: Any, alpha: Any, out: Any) -> Any:
    return _plain_addmm(input, x, y, beta=beta, alpha=alpha, out=out)


_plain_addmm = linalg("addmm")
_addmm = primitive("addmm", _compute_addmm, _addmm_rule)
_batched_matmul = primitive("batched_matmul", linalg("batched_matmul"), _matmul_rule)
_dot = primitive("dot", linalg("dot"), _dot_rule)
# The rules and the @ operator call this one directly, to skip passing every default.
product = primitive("matmul", linalg("matmul"), _matmul_rule)
_matvec = primitive("matvec", linalg("matvec"), _matvec_rule)
_vecdot = primitive("vecdot", linalg("vecdot"), _vecdot_rule)
_vecmat = primitive("vecmat", linalg("vecmat"), _vecmat_rule)


@documented_linalg()
def matmul(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: Any = None,
) -> Any:
    """`pyblasops.matmul`, differentiable in both factors.

    The gradient of a factor that is broadcast over a stack is summed within one product.

    Examples
    --------
    >>> a, b = np.ones((1, 2)), np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> ag.grad(lambda a: ag.matmul(a, b).sum())(a)
    array([[3., 7.]])
    """
    return product(a, b, out=out, transpose_a=transpose_a, transpose_b=transpose_b, dtype=dtype)


@documented_linalg()
def batched_matmul(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: Any = None,
) -> Any:
    """`pyblasops.batched_matmul`, differentiable in both factors.

    Examples
    --------
    >>> a, b = np.ones((2, 1, 1)), np.array([[[2.0]], [[3.0]]])
    >>> ag.grad(lambda a: ag.batched_matmul(a, b).sum())(a).ravel()
    array([2., 3.])
    """
    return _batched_matmul(
        a, b, out=out, transpose_a=transpose_a, transpose_b=transpose_b, dtype=dtype
    )


@documented_linalg()
def dot(a: Any, b: Any, out: Any = None, *, broadcast: bool = False) -> Any:
    """`pyblasops.dot`, differentiable in both factors.

    Examples
    --------
    >>> ag.grad(ag.dot, (0, 1))(np.array([1.0, 2.0]), np.array([3.0, 4.0]))
    (array([3., 4.]), array([1., 2.]))
    """
    return _dot(a, b, out=out, broadcast=broadcast)


@documented_linalg()
def matvec(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    """`pyblasops.matvec`, differentiable in both factors.

    Examples
    --------
    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> ag.grad(lambda x: ag.matvec(a, x).sum())(np.ones(2))
    array([4., 6.])
    """
    return _matvec(x1, x2, out=out, dtype=dtype)


@documented_linalg()
def vecmat(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    """`pyblasops.vecmat`, differentiable in both factors.

    Examples
    --------
    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> ag.grad(lambda x: ag.vecmat(x, a).sum())(np.ones(2))
    array([3., 7.])
    """
    return _vecmat(x1, x2, out=out, dtype=dtype)


@documented_linalg()
def vecdot(x1: Any, x2: Any, /, out: Any = None, *, axis: int = -1, dtype: Any = None) -> Any:
    """`pyblasops.vecdot`, differentiable in both factors.

    Examples
    --------
    >>> ag.grad(lambda x: ag.vecdot(x, x))(np.array([1.0, 2.0]))
    array([2., 4.])
    """
    return _vecdot(x1, x2, out=out, axis=axis, dtype=dtype)


@documented_linalg()
def addmm(input: Any, x: Any, y: Any, *, beta: Any = 1, alpha: Any = 1, out: Any = None) -> Any:
    """`pyblasops.addmm`, differentiable in all three arrays and in `beta` and `alpha`.

    A term whose factor is a constant 0 is not read, and its arrays get the gradient 0.

    Examples
    --------
    >>> a = np.ones((2, 2))
    >>> print(ag.grad(lambda alpha: ag.addmm(a, a, a, alpha=alpha).sum())(1.0))
    8.0
    """
    return _addmm(input, x, y, beta, alpha, out=out)
