"""The solvers that are given LU factors, a Cholesky factor or a triangle."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops import shapes
from pyblasops._operations.solvers import refuse_scipy_pair
from pyblasops.autograd._engine.backend import (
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
    is_journaled,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import finite
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import adjoint, concatenate, lower_mask, tril, triu

from .solvers import outer_cotangent, plain_lu_solve, solve_factored, solver_backward


class Factors(tuple[Any, Any]):
    """The pair from `lu_factor` of a traced matrix.

    It remembers the matrix, so that `lu_solve` can pass the gradient to it without going through
    the rule of the factorisation.
    """

    matrix: Any = None
    # The factors' source on the tape. If they have another, they have been changed in place.
    source: Any = None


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
        to_lower = outer_cotangent(left, product(triu(conjugate), right), sources)
        to_upper = outer_cotangent(
            left + product(tril(conjugate, -1), left, transpose_a=True), right, sources
        )
        return where(lower_mask(lu, -1), to_lower, to_upper)

    return solver_backward(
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
        return solve_factored(lu_and_piv.matrix, b, factors=factors, **keywords)
    return _lu_solve(lu, piv, b, **keywords)


def _solve_triangular_rule(
    sources: Sources, x: Any, a: Any, b: Any, trans: int | str, **keywords: Any
) -> Backward:
    skipped = int(bool(keywords["unit_diagonal"]))

    def to_triangle(left: Any, right: Any) -> Any:
        full = outer_cotangent(left, right, sources)
        return tril(full, -skipped) if keywords["lower"] else triu(full, skipped)

    return solver_backward(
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
        to_lower = tril(outer_cotangent(pair, turned, sources))
        return adjoint(to_lower) if upper else to_lower

    return solver_backward(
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
