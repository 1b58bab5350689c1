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
from pyblasops._operations.solvers import TRANSPOSITIONS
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
    in_precision,
    is_journaled,
    operand,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import finite, ignoring_nan, replaced
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.products import product, summed_product
from pyblasops.autograd._rules.rearranging import adjoint

# From this side on, factoring again in the backward pass costs more than keeping the factors.
_KEEP_FACTORS_FROM = 96
_LARGEST_ERROR = 0.1  # the estimated condition times epsilon, beyond which `solve` may warn

plain_lu_factor = linalg("lu_factor")
plain_lu_solve = linalg("lu_solve")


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


def solver_backward(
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
    trans = TRANSPOSITIONS[trans]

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


def outer_cotangent(left: Any, right: Any, sources: Sources) -> Any:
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
    return solver_backward(
        sources,
        x,
        is_vector,
        "N",
        lambda g, _: _solve(adjoint(a), g, **keywords),
        lambda left, right: outer_cotangent(left, right, sources),
    )(g)


def _solve_rule(sources: Sources, x: Any, a: Any, b: Any, **keywords: Any) -> Backward:
    return functools.partial(_solve_cotangents, sources, x, a, len(b.shape) == 1, keywords)


def _solve_factored_rule(
    sources: Sources, x: Any, a: Any, b: Any, trans: int | str, out: None, **keywords: Any
) -> Backward:
    return solver_backward(
        sources,
        x,
        len(b.shape) == 1,
        trans,
        lambda g, trans: solve_factored(a, g, trans=trans, out=None, **keywords),
        lambda left, right: outer_cotangent(left, right, sources),
    )


_solve = primitive("solve", linalg("solve"), _solve_rule)
# Solves with constant `factors` of `a`. It takes `a` only so that the gradient goes there.
solve_factored = primitive(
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
    return factors if (condition * np.finfo(a.dtype).eps < _LARGEST_ERROR).all() else None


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
            x = solve_factored(a, b, factors=factors, trans=0, errors=errors, out=None)
            return x if x.dtype == dtype else x.astype(dtype)
    return _solve(a, b, errors=errors, out=out, **precision_keyword(precision))
