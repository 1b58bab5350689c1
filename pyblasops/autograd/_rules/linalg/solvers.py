"""The inverse, and the solvers of square systems.

The rules follow Giles, "An extended collection of matrix derivative results for forward and
reverse mode algorithmic differentiation" (2008).
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

import pyblasops
from pyblasops import shapes
from pyblasops._operations.solvers import refuse_scipy_pair
from pyblasops.autograd._engine.backend import (
    DOUBLE,
    INPUT,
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
    is_journaled,
    operand,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import finite, ignoring_nan, replaced
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.products import product, summed_product
from pyblasops.autograd._rules.rearranging import adjoint, concatenate, lower_mask, tril, triu

# From this side on, factoring again in the backward pass costs more than keeping the factors.
_KEEP_FACTORS_FROM = 96
_TRANS_LETTERS: dict[int | str, str] = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}

plain_lu_factor = linalg("lu_factor")
plain_lu_solve = linalg("lu_solve")


class Factors(tuple[Any, Any]):
    """The pair from `lu_factor` of a traced matrix.

    It remembers the matrix, so that `lu_solve` can pass the gradient to it without going through
    the rule of the factorisation.
    """

    matrix: Any = None
    # The factors' source on the tape. If they have another, they have been changed in place.
    source: Any = None


def _inv_rule(sources: Sources, result: Any, a: Any, **_: Any) -> Backward:
    def backward(g: Any) -> tuple[Any]:
        inverse = finite(result).conjugate()
        return (-product(product(inverse, g, transpose_a=True), inverse, transpose_b=True),)

    return backward


_inv = primitive("inv", linalg("inv"), _inv_rule)


@documented_linalg()
def inv(a: Any, *, out: Any = None, errors: str = "raise", precision: str = DOUBLE) -> Any:
    """`pyblasops.inv`, differentiable.

    Examples
    --------
    >>> ag.grad(lambda a: ag.inv(a).sum())(np.diag([1.0, 2.0]))
    array([[-1.  , -0.5 ],
           [-0.5 , -0.25]])
    """
    return _inv(a, out=out, errors=errors, **precision_keyword(precision))


def _solver_backward(
    sources: Sources,
    x: Any,
    is_vector: bool,
    trans: int | str,
    solve: Callable[[Any, str], Any],
    to_matrix: Callable[[Any, Any], Any],
) -> Backward:
    """The backward pass of `x = solve(b, trans)`, whose operands start with a matrix and end in b.

    The cotangent of the system's matrix is `left @ right.mT`. `to_matrix(left, right)` turns that
    into the cotangent of the first operand.
    """
    trans = _TRANS_LETTERS[trans]

    def backward(g: Any) -> tuple[Any, ...]:
        g, columns = (g[..., None], x[..., None]) if is_vector else (g, x)
        if trans == "T":
            to_b = solve(g.conjugate(), "N").conjugate()
        else:
            to_b = solve(g, "C" if trans == "N" else "N")
        if ignoring_nan.get():
            has_failed = np.isnan(plain(columns)).any(-2, keepdims=True)
            to_b, columns = replaced(to_b, has_failed, 0), replaced(columns, has_failed, 0)
        to_first = None
        if sources[0] and trans == "C":
            to_first = to_matrix(-columns, to_b.conjugate())
        elif sources[0]:
            factors = -to_b, columns.conjugate()
            to_first = to_matrix(*(factors if trans == "N" else factors[::-1]))
        between = (None,) * (len(sources) - 2)
        return to_first, *between, sources[-1] and (to_b[..., 0] if is_vector else to_b)

    return backward


def _outer(left: Any, right: Any, sources: Sources) -> Any:
    return summed_product(left, right, sources[0][1], False, True)


def _solve_cotangents(
    sources: Sources, x: Any, a: Any, is_vector: bool, keywords: dict[str, Any], g: Any
) -> Sequence[Any]:
    """Real host matrices that were not broadcast take a short way, which loops need."""
    is_host = type(g) is ndarray and type(a) is ndarray and type(x) is ndarray
    if is_host and g.dtype.kind == "f" and a.shape[:-2] == x.shape[:-2] and not ignoring_nan.get():
        if not is_vector:
            to_b = pyblasops.solve(a.mT, g, **keywords)
            return sources[0] and pyblasops.matmul(-to_b, x.mT), to_b
        if a.ndim == 2:
            to_b = pyblasops.solve(a.T, g, **keywords)
            return sources[0] and pyblasops.outer(-to_b, x), to_b
    return _solver_backward(
        sources,
        x,
        is_vector,
        "N",
        lambda g, _: _solve(adjoint(a), g, **keywords),
        lambda left, right: _outer(left, right, sources),
    )(g)


def _solve_rule(sources: Sources, x: Any, a: Any, b: Any, **keywords: Any) -> Backward:
    return functools.partial(_solve_cotangents, sources, x, a, len(b.shape) == 1, keywords)


def _solve_factored_rule(
    sources: Sources, x: Any, a: Any, b: Any, trans: int | str, out: None, **keywords: Any
) -> Backward:
    return _solver_backward(
        sources,
        x,
        len(b.shape) == 1,
        trans,
        lambda g, trans: _solve_factored(a, g, trans=trans, out=None, **keywords),
        lambda left, right: _outer(left, right, sources),
    )


_solve = primitive("solve", linalg("solve"), _solve_rule)
# Solves with constant `factors` of `a`. It takes `a` only so that the gradient goes there.
_solve_factored = primitive(
    "lu_solve",
    lambda a, b, factors, **keywords: plain_lu_solve(factors, b, **keywords),
    _solve_factored_rule,
    reads_operands=False,
)


def _well_conditioned_factors(a: Any) -> Any:
    """The LU factors of `a`, or None if it may be near singular, for which `solve` must warn."""
    xp = namespace(a)
    factors = plain_lu_factor(a)
    # An irregular vector is unlikely to be orthogonal to the smallest singular vector.
    probe = xp.cos(xp.arange(a.shape[-1], dtype=float) ** 2).astype(a.dtype)
    with np.errstate(all="ignore"):
        inverse_norm = abs(plain_lu_solve(factors, probe, errors="nan")).sum(-1)
        condition = abs(a).sum(-2).max(-1) * inverse_norm
    return factors if (condition * np.finfo(a.dtype).eps < 0.1).all() else None


@documented_linalg()
def solve(
    a: Any, b: Any, *, out: Any = None, errors: str = "raise", precision: str = DOUBLE
) -> Any:
    """`pyblasops.solve`, differentiable in `a` and `b`.

    The factors of a large matrix are kept for the backward pass.

    Examples
    --------
    >>> ag.grad(lambda b: ag.solve(np.diag([2.0, 4.0]), b).sum())(np.ones(2))
    array([0.5 , 0.25])
    """
    shape = getattr(a, "shape", ())
    is_traced = isinstance(a, Recorded) or isinstance(b, Recorded)
    is_large = is_traced and shape and shape[-1] >= _KEEP_FACTORS_FROM
    if is_large and out is None and precision in (DOUBLE, INPUT) and not is_journaled(a):
        a, b = operand("solve", a), operand("solve", b)
        dtype = shapes.solve(a, b, errors=errors).dtype
        factors = _well_conditioned_factors(
            in_precision(plain(a).astype(dtype, copy=False), precision)
        )
        if factors is not None:
            x = _solve_factored(a, b, factors=factors, trans=0, errors=errors, out=None)
            return x if x.dtype == dtype else x.astype(dtype)
    return _solve(a, b, errors=errors, out=out, **precision_keyword(precision))


def row_order(pivots: Any, rows: int) -> Any:
    """For each row of `L @ U`, the row of the factored matrix that it is."""
    xp = namespace(pivots)
    count = int(np.prod(pivots.shape[:-1]))
    swaps = pivots.reshape(count, pivots.shape[-1])
    each = xp.arange(count)
    order = xp.tile(xp.arange(rows), (count, 1))
    for step in range(swaps.shape[1]):
        other = (each, swaps[:, step])
        order[:, step], order[other] = order[other], order[:, step].copy()
    return order.reshape(*pivots.shape[:-1], rows)


def take_rows(a: Any, order: Any) -> Any:
    xp = namespace(order)
    batch = [xp.arange(n).reshape([n] + [1] * (a.ndim - 2 - i)) for i, n in enumerate(a.shape[:-2])]
    return a[(*batch, order)]


def _lu_solve_rule(
    sources: Sources, x: Any, lu: Any, piv: Any, b: Any, trans: int | str, **keywords: Any
) -> Backward:
    def to_lu(left: Any, right: Any) -> Any:
        left = take_rows(left, row_order(piv, lu.shape[-1]))
        conjugate = finite(lu).conjugate()
        to_lower = _outer(left, product(triu(conjugate), right), sources)
        to_upper = _outer(
            left + product(tril(conjugate, -1), left, transpose_a=True), right, sources
        )
        return where(lower_mask(lu, -1), to_lower, to_upper)

    return _solver_backward(
        sources,
        x,
        len(b.shape) == 1,
        trans,
        lambda g, trans: _lu_solve(lu, piv, g, trans=trans, **keywords),
        to_lu,
    )


_lu_solve = primitive(
    "lu_solve",
    lambda lu, piv, b, **keywords: plain_lu_solve((lu, piv), b, **keywords),
    _lu_solve_rule,
)


@documented_linalg()
def lu_solve(
    lu_and_piv: Any,
    b: Any,
    trans: int | str = 0,
    *,
    out: Any = None,
    errors: str = "raise",
    precision: str = INPUT,
) -> Any:
    """`pyblasops.lu_solve`, differentiable in the factors and `b`.

    Given the very pair that `lu_factor` returned, the gradient goes straight to the matrix.

    Examples
    --------
    >>> factors = ag.lu_factor(np.diag([2.0, 4.0]))
    >>> ag.grad(lambda b: ag.lu_solve(factors, b).sum())(np.ones(2))
    array([0.5 , 0.25])
    """
    keywords = {"trans": trans, "errors": errors, "out": out, **precision_keyword(precision)}
    if first_recorded((lu_and_piv, b)) is None:
        return plain_lu_solve(lu_and_piv, b, **keywords)
    if not isinstance(lu_and_piv, tuple | list) or len(lu_and_piv) != 2:
        shapes.lu_solve(lu_and_piv, b)
    lu, piv = lu_and_piv
    if isinstance(lu_and_piv, Factors) and lu._source is lu_and_piv.source and not is_journaled(lu):
        factors = plain(lu), piv.copy()
        return _solve_factored(lu_and_piv.matrix, b, factors=factors, **keywords)
    return _lu_solve(lu, piv, b, **keywords)


def _solve_triangular_rule(
    sources: Sources, x: Any, a: Any, b: Any, trans: int | str, **keywords: Any
) -> Backward:
    skipped = int(bool(keywords["unit_diagonal"]))

    def to_triangle(left: Any, right: Any) -> Any:
        full = _outer(left, right, sources)
        return tril(full, -skipped) if keywords["lower"] else triu(full, skipped)

    return _solver_backward(
        sources,
        x,
        len(b.shape) == 1,
        trans,
        lambda g, trans: _solve_triangular(a, g, trans=trans, **keywords),
        to_triangle,
    )


_solve_triangular = primitive(
    "solve_triangular", linalg("solve_triangular"), _solve_triangular_rule
)


@documented_linalg()
def solve_triangular(
    a: Any,
    b: Any,
    *,
    lower: bool,
    trans: int | str = "N",
    unit_diagonal: bool = False,
    out: Any = None,
    errors: str = "raise",
    precision: str = INPUT,
) -> Any:
    """`pyblasops.solve_triangular`, differentiable in `a` and `b`.

    The gradient is 0 for the elements of `a` that are not read.

    Examples
    --------
    >>> ag.grad(lambda a: ag.solve_triangular(a, np.ones(2), lower=True).sum())(np.eye(2))
    array([[-1.,  0.],
           [-1., -1.]])
    """
    return _solve_triangular(
        a,
        b,
        lower=lower,
        trans=trans,
        unit_diagonal=unit_diagonal,
        out=out,
        errors=errors,
        **precision_keyword(precision),
    )


def _cho_solve_rule(
    sources: Sources, x: Any, factor: Any, b: Any, upper: bool | None = None, **keywords: Any
) -> Backward:
    # Without `upper`, the function has checked that the other triangle is 0.
    is_triangular = upper is None and not isinstance(factor, Recorded)
    upper = bool(upper)

    def to_factor(left: Any, right: Any) -> Any:
        lower = finite(adjoint(factor) if upper else factor)
        # The cotangent of the whole matrix is `left @ right.mT`, and that and its adjoint count.
        pair = concatenate([left, right.conjugate()], -1)
        swapped = concatenate([right, left.conjugate()], -1)
        turned = product(lower if is_triangular else tril(lower), swapped, transpose_a=True)
        to_lower = tril(_outer(pair, turned, sources))
        return adjoint(to_lower) if upper else to_lower

    return _solver_backward(
        sources,
        x,
        len(b.shape) == 1,
        "N",
        lambda g, _: _cho_solve(factor, g, upper=upper, **keywords),
        to_factor,
    )


_cho_solve = primitive("cho_solve", linalg("cho_solve"), _cho_solve_rule)


@documented_linalg()
def cho_solve(
    factor: Any,
    b: Any,
    *,
    upper: bool | None = None,
    out: Any = None,
    errors: str = "raise",
    precision: str = INPUT,
) -> Any:
    """`pyblasops.cho_solve`, differentiable in the factor's triangle and `b`.

    The gradient is 0 in the triangle that is not read.

    Examples
    --------
    >>> ag.grad(lambda b: ag.cho_solve(np.diag([1.0, 2.0]), b).sum())(np.ones(2))
    array([1.  , 0.25])
    """
    refuse_scipy_pair(factor)  # Otherwise the pair would be stacked into an array.
    return _cho_solve(
        factor, b, upper=upper, out=out, errors=errors, **precision_keyword(precision)
    )
