"""Norms, condition numbers and ranks."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from pyblasops import shapes
from pyblasops._operations.orders import Norm, Of, find_norm
from pyblasops.autograd._engine.backend import (
    DOUBLE,
    linalg,
    namespace,
    precision_keyword,
)
from pyblasops.autograd._engine.tape import (
    Backward,
    Recorded,
    Sources,
    first_recorded,
    in_precision,
    operand,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import finite, replaced
from pyblasops.autograd._rules import reductions
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.elementwise import div_no_nan, sign, values_of, where
from pyblasops.autograd._rules.magnitudes import length
from pyblasops.autograd._rules.rearranging import identity_where
from pyblasops.autograd._rules.reductions import keep_axes

from .factorisations import lu_factor
from .given_factors import lu_solve
from .spectral.eigh_svd import thin_svd

_MATRIX_AXES = (-2, -1)
_REDUCTIONS = {1: reductions.sum, inf: reductions.max, -inf: reductions.min}
# For the docstrings: when the backward pass fails.
_AT_TIES = "if the norm picks one of several equal singular values, or has a kink at repeated zeros"

_plain_cond = linalg("cond")
_plain_matrix_norm = linalg("matrix_norm")
_plain_matrix_rank = linalg("matrix_rank")
_plain_norm = linalg("norm")
_plain_vector_norm = linalg("vector_norm")


def _power_norm_rule(
    sources: Sources, result: Any, x: Any, ord: float, axis: tuple[int, ...], keepdims: bool
) -> Backward:
    def backward(g: Any) -> tuple[Any]:
        terms, size = finite(x), keep_axes(finite(result), x.shape, axis)
        is_zero = (plain(terms) == 0) | (plain(size) == 0)
        if isinstance(x, Recorded) and (is_zero if ord < 2 else plain(size) == 0).any():
            raise np.linalg.LinAlgError(
                f"norm: the norm of order {ord:g} has no second derivative at these zeros"
            )
        shares = abs(div_no_nan(terms, size))
        slopes = (shares if ord > 1 else where(is_zero, 1, shares)) ** (ord - 1)
        return (keep_axes(g, x.shape, axis) * where(is_zero, 0, sign(terms) * slopes),)

    return backward


_power_norm = primitive("norm", _plain_vector_norm, _power_norm_rule)


def _vector_norm(x: Any, order: float, axes: tuple[int, ...], keepdims: bool) -> Any:
    if order == 0 or not x.size:
        return _plain_vector_norm(plain(x), ord=order, axis=axes, keepdims=keepdims)
    if order == 2:
        return length(x, axis=axes, keepdims=keepdims)
    if order in _REDUCTIONS:
        return _REDUCTIONS[order](abs(x), axes, keepdims=keepdims)
    return _power_norm(x, ord=order, axis=axes, keepdims=keepdims)


def _traced_norm(operation: str, x: Any, kind: Norm, keepdims: bool, **keywords: Any) -> Any:
    of, order, axes = kind
    if of is Of.ELEMENTS:
        return _vector_norm(x, order, axes, keepdims)
    if of is Of.SUMS:
        return _vector_norm(abs(x).sum(axes[0], keepdims=True), order, axes, keepdims)
    rest = [axis for axis in range(x.ndim) if axis not in axes]
    values = thin_svd(operation, x.transpose(*rest, *axes), **keywords)[1]
    if not x.size:
        result = _vector_norm(values, order, (-1,), False)
    else:
        batch = (slice(None),) * len(rest)
        result = values.sum(-1) if order == 1 else values[(*batch, 0 if order == inf else -1)]
    return keep_axes(result, x.shape, axes) if keepdims else result


def _checked(operation: str, x: Any, errors: str, precision: str) -> Any:
    """`x` as one operand. Most norms ignore the keywords, which must still be valid."""
    x = operand(operation, x)
    if errors != "raise" or precision is not DOUBLE:
        getattr(shapes, operation)(x, errors=errors, precision=precision)
    return x


@documented_linalg(_AT_TIES)
def norm(
    x: Any,
    ord: Any = None,
    axis: Any = None,
    keepdims: bool = False,
    *,
    errors: str = "raise",
    precision: str = DOUBLE,
) -> Any:
    """`pyblasops.norm`, differentiable. Its gradient is 0 for an element that is 0.

    Examples
    --------
    >>> ag.grad(ag.norm)(np.array([3.0, 4.0]))
    array([0.6, 0.8])
    """
    keywords = {"errors": errors, **precision_keyword(precision)}
    if first_recorded((x,)) is None:
        return _plain_norm(x, ord, axis, keepdims, **keywords)
    x = _checked("norm", x, errors, precision)
    return _traced_norm("norm", x, find_norm("norm", x.ndim, ord, axis), keepdims, **keywords)


@documented_linalg("for a second derivative at 0, unless `ord` is 2")
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    """`pyblasops.vector_norm`, differentiable. Its gradient is 0 for an element that is 0.

    Examples
    --------
    >>> ag.grad(lambda x: ag.vector_norm(x, ord=1))(np.array([3.0, 0.0, -4.0]))
    array([ 1.,  0., -1.])
    """
    if first_recorded((x,)) is None:
        return _plain_vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    x = operand("vector_norm", x)
    return _traced_norm("vector_norm", x, find_norm("vector_norm", x.ndim, ord, axis), keepdims)


@documented_linalg(_AT_TIES)
def matrix_norm(
    x: Any,
    /,
    *,
    keepdims: bool = False,
    ord: Any = "fro",
    errors: str = "raise",
    precision: str = DOUBLE,
) -> Any:
    """`pyblasops.matrix_norm`, differentiable.

    Examples
    --------
    >>> ag.grad(lambda x: ag.matrix_norm(x, ord="nuc"))(np.eye(2))
    array([[1., 0.],
           [0., 1.]])
    """
    keywords = {"errors": errors, **precision_keyword(precision)}
    if first_recorded((x,)) is None:
        return _plain_matrix_norm(x, keepdims=keepdims, ord=ord, **keywords)
    x = _checked("matrix_norm", x, errors, precision)
    kind = find_norm("matrix_norm", x.ndim, ord, _MATRIX_AXES)
    return _traced_norm("matrix_norm", x, kind, keepdims, **keywords)


# inf has no gradient: the matrices that it marks get NaN, unless the loss does not use them.
_infinite_where = primitive(
    "cond",
    lambda x, marks: namespace(x).where(marks, inf, x)[()],
    lambda sources, y, x, marks: lambda g: (replaced(g, marks & (plain(g) != 0), np.nan), None),
)


@documented_linalg(_AT_TIES)
def cond(x: Any, p: Any = None, *, errors: str = "raise", precision: str = DOUBLE) -> Any:
    """`pyblasops.cond`, differentiable. Where it is inf, its gradient is NaN.

    Examples
    --------
    >>> ag.grad(ag.cond)(np.diag([2.0, 1.0])) + 0
    array([[ 1.,  0.],
           [ 0., -2.]])
    """
    keywords = {"errors": errors, **precision_keyword(precision)}
    if first_recorded((x,)) is None:
        return _plain_cond(x, p, **keywords)
    x = operand("cond", x)
    value = _plain_cond(plain(x), p, **keywords)
    is_infinite = value == inf
    # A stand-in with distinct singular values and sums, so that no rule refuses it.
    steps = namespace(value).arange(1, x.shape[-1] + 1, dtype=value.dtype)
    if is_infinite.any():
        x = where(is_infinite[..., None, None], x * 0 + identity_where(is_infinite, x) * steps, x)
    kind = find_norm("cond", x.ndim, 2 if p is None else p, _MATRIX_AXES)
    if kind.of is Of.SINGULAR_VALUES and kind.order != 1:
        values = thin_svd("cond", x, **keywords)[1]
        first, last = values[..., 0], values[..., -1]
        result = first / last if kind.order == inf else div_no_nan(last, first)
    else:
        x = in_precision(x, precision)
        eye = namespace(value).eye(x.shape[-1], dtype=x.dtype)
        inverse = lu_solve(lu_factor(x), eye, errors="nan")  # Unlike inv, it never warns.
        first, last = (_traced_norm("cond", y, kind, False, **keywords) for y in (x, inverse))
        result = (first * last).astype(value.dtype)
    return _infinite_where(result, is_infinite)


@documented_linalg()
def matrix_rank(
    A: Any,
    tol: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = None,
    errors: str = "raise",
    precision: str = DOUBLE,
) -> Any:
    """`pyblasops.matrix_rank`, as a plain array or number, which has no gradient.

    Examples
    --------
    >>> ag.grad(lambda a: a.sum() * ag.matrix_rank(a))(np.eye(2))
    array([[2., 2.],
           [2., 2.]])
    """
    if first_recorded((A, tol, rtol)) is not None:
        A, tol, rtol = (x if x is None else values_of("matrix_rank", x) for x in (A, tol, rtol))
    keywords = {"errors": errors, **precision_keyword(precision)}
    return _plain_matrix_rank(A, tol, hermitian, rtol=rtol, **keywords)
