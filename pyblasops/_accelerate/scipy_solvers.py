"""The takers of scipy.linalg's solvers. Operands are checked to be finite by hooks, or here."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs

from pyblasops._bindings.python import solvers

from . import guarded
from .factors import restore_other_triangle
from .guarded import EPSILON, Array, adjoint, doubt
from .inspection import (
    FINITE_OPERANDS,
    LARGE_SIDE,
    SMALL_SIDE,
    is_conditioned_within,
    is_faster,
    one_norm,
    precision_for,
    screen,
)
from .reasons import IN_PLACE, KEYWORD, NO_FASTER, SHAPE
from .scipy_models import keeps_other_triangle, like_scipy, widens_determinants

_INVERTED_SIDE = 16  # up to here, an inverse is the quickest way to a condition number
_HERMITIAN_SIDE = 160  # up to here, our LU is faster than LAPACK's Hermitian factorisations
_GENERAL = (None, "gen")
# SciPy warns from 1 / eps, by an estimate that rounding can move severalfold there.
_MARGIN = 16
_SAFE_CONDITION = {np.dtype(code): 1 / (_MARGIN * epsilon) for code, epsilon in EPSILON.items()}


@functools.cache
def lapack_routine(name: str, dtype: np.dtype[Any]) -> Any:
    return get_lapack_funcs(name, dtype=dtype)


def can_be_overwritten(array: Array) -> bool:
    """SciPy then leaves the result there, on which some libraries rely. Others it copies."""
    return array.flags.f_contiguous or array.ndim > 2


def may_have_structure(a: Array, hermitian_side: float = _HERMITIAN_SIDE) -> bool:
    """SciPy finds triangular, banded and Hermitian matrices, and does less work on them."""
    if a.shape[-1] <= LARGE_SIDE:
        return False
    first = a[(0,) * (a.ndim - 2)]
    upper, lower = abs(first[0, -1]), abs(first[-1, 0])
    return bool(upper == 0 or lower == 0 or (upper == lower and len(first) > hermitian_side))


def _inverse(a: Array, precision: Any) -> Array:
    """SciPy warns by the condition number as it is, and we by that of the equilibrated matrix."""
    inverse = solvers.inv(a, precision=precision)
    if not is_conditioned_within(a, inverse, _SAFE_CONDITION[a.dtype]):
        doubt()
    return inverse


def _check_condition(estimator: str, factor: Array, norm: float) -> None:
    reciprocal, _ = lapack_routine(estimator, factor.dtype)(factor, norm)
    if not reciprocal * _SAFE_CONDITION[factor.dtype] > 1:
        doubt()


def inv(a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    if overwrite_a and can_be_overwritten(a):
        return IN_PLACE
    if may_have_structure(a):
        return NO_FASTER
    return like_scipy("inv", a.dtype, a.ndim)(_inverse(a, precision_for(a)))


def solve(
    a: Array,
    b: Array,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: Any = None,
    transposed: bool = False,
) -> Any:
    if (overwrite_a and can_be_overwritten(a)) or (overwrite_b and can_be_overwritten(b)):
        return IN_PLACE
    if b.ndim > a.ndim:
        return SHAPE
    if transposed:
        if "c" in (a.dtype.kind, b.dtype.kind) or assume_a not in _GENERAL:
            return KEYWORD
        a = a.mT
    if a.dtype is not b.dtype:
        a = a.astype(np.promote_types(a.dtype, b.dtype), copy=False)
    # With `lower`, older versions of SciPy estimate the condition from the wrong triangle.
    if assume_a == "pos" and a.ndim == 2 and not lower:
        factor = solvers.cholesky(adjoint(a), precision=precision_for(a))
        _check_condition("pocon", factor.T, one_norm(a) + one_norm(a.T))  # if a is a triangle
        x = solvers.cho_solve(factor, b, upper=False)
    elif assume_a != "gen" and a.ndim == 2 and may_have_structure(a):
        return NO_FASTER
    elif not (assume_a in _GENERAL or _is_as_assumed(a, assume_a)):
        return KEYWORD
    elif a.shape[-1] <= _INVERTED_SIDE or a.ndim > 2:
        precision = precision_for(a)
        _inverse(a, precision)
        x = solvers.solve(a, b, precision=precision)
    else:
        factors = solvers.lu_factor(a)
        _check_condition("gecon", factors[0], one_norm(a))
        x = solvers.lu_solve(factors, b)
    return like_scipy("solve", x.dtype, a.ndim, b.ndim)(x)


def _is_as_assumed(a: Array, structure: Any) -> bool:
    """Then it does not matter that SciPy reads one triangle."""
    mirror = a.mT if structure == "sym" else adjoint(a) if structure == "her" else None
    return mirror is not None and np.array_equal(a, mirror)


def det(a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    if overwrite_a:
        return IN_PLACE
    if a.shape[-1] == 1:
        return NO_FASTER
    return like_scipy("det", a.dtype, a.ndim)(guarded.det(a, "input", widens_determinants()))


def cholesky(
    a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Any:
    if overwrite_a and (can_be_overwritten(a) or can_be_overwritten(a.T)):
        return IN_PLACE
    return like_scipy("cholesky", a.dtype, a.ndim)(guarded.cholesky(a, not lower, "input"))


def cho_factor(
    a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Any:
    if overwrite_a and (can_be_overwritten(a) or can_be_overwritten(a.T)):
        return IN_PLACE
    if type(lower) is not bool:  # it is returned
        return KEYWORD
    factor = guarded.cholesky(a, not lower, "input")
    if keeps_other_triangle():
        restore_other_triangle(factor, a, lower)
    triangles = np.full(a.shape[:-2], lower) if a.ndim > 2 else lower
    return like_scipy("cho_factor", a.dtype, a.ndim)((factor, triangles))


def lu_factor(a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    if overwrite_a and can_be_overwritten(a):
        return IN_PLACE
    if a.shape[-2] != a.shape[-1]:  # no pivot would show the noise beside the square part
        return SHAPE
    return like_scipy("lu_factor", a.dtype, a.ndim)(guarded.lu_factor(a, "input"))


def _screen_system(factor: Any, b: Any, check_finite: bool) -> str | None:
    """A look at a large factor costs as much as the solution, in which a NaN would show anyway."""
    reason = screen(FINITE_OPERANDS if check_finite else 0, factor, b)
    if reason or b.ndim > factor.ndim:
        return reason or SHAPE
    has_few_columns = b.ndim == 1 or b.shape[-1] <= SMALL_SIDE
    return None if has_few_columns or is_faster(factor, False) else NO_FASTER


def _solution(name: str, factor: Array, b: Array, x: Array, overwrite_b: bool) -> Any:
    if not (overwrite_b and can_be_overwritten(b)):
        return like_scipy(name, x.dtype, factor.ndim, b.ndim)(x)
    if factor.ndim > 2 or b.dtype != x.dtype or not b.flags.writeable:
        return IN_PLACE
    if reason := screen(FINITE_OPERANDS, x):  # while the original can still have b
        return reason
    b[...] = x
    return b


def cho_solve(
    c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    if type(c_and_lower) not in (tuple, list):
        return KEYWORD
    factor, lower = c_and_lower
    return _screen_system(factor, b, check_finite) or _solution(
        "cho_solve", factor, b, solvers.cho_solve(factor, b, upper=not lower), overwrite_b
    )


def lu_solve(
    lu_and_piv: Any, b: Any, trans: Any = 0, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    if type(lu_and_piv) not in (tuple, list) or trans not in (0, 1, 2):
        return KEYWORD
    lu, pivots = lu_and_piv
    if reason := _screen_system(lu, b, False):  # SciPy checks only b, which shows in the solution
        return reason
    if type(pivots) is not np.ndarray or pivots.ndim != lu.ndim - 1:
        return SHAPE
    return _solution("lu_solve", lu, b, solvers.lu_solve(lu_and_piv, b, trans), overwrite_b)


def solve_triangular(
    a: Array,
    b: Array,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    if reason := _screen_system(a, b, check_finite):
        return reason
    x = solvers.solve_triangular(a, b, lower=lower, trans=trans, unit_diagonal=unit_diagonal)
    return _solution("solve_triangular", a, b, x, overwrite_b)
