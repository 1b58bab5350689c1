"""Our factorisations, with tests for the matrices on which rounding would decide the outcome.

NumPy's takers and SciPy's share them. Each raises LinAlgError for such a matrix, which sends the
call to the original. `precision` is the one in which the original computes.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from pyblasops._bindings.python import decompositions, eigenproblems, products, solvers

from .inspection import (
    MIDDLE_SIDE,
    has_doubtful_reflector,
    has_small_pivot,
    is_conditioned_within,
    is_much_faster,
    is_surely_regular,
    precision_for,
    smallest,
    with_small_values,
)
from .reasons import SIGNS

Array = NDArray[Any]
NUMBER = (float, int)

signs = SimpleNamespace(are_canonical=False)  # `switch` sets it

# A value or pivot so far below the largest of its matrix may be nothing but rounding errors.
DOUBLE_NOISE = 2e-13
NOISE = {"f": 1e-5, "F": 1e-5, "d": DOUBLE_NOISE, "D": DOUBLE_NOISE}
EPSILON = {code: float(np.finfo(code).eps) for code in NOISE}
TINY = {code: float(np.finfo(code).tiny) for code in NOISE}


def doubt() -> NoReturn:
    raise np.linalg.LinAlgError("rounding would decide the outcome")


def adjoint(a: Array) -> Array:
    return a.mT.conj() if a.dtype.kind == "c" else a.mT


def noise_in(a: Array, precision: Any) -> float:
    return DOUBLE_NOISE if precision == "double" else NOISE[a.dtype.char]


def lu_factor(a: Array, precision: Any) -> tuple[Array, Array]:
    factors = solvers.lu_factor(a, precision=precision_for(a, precision))
    if has_small_pivot(factors[0], a, noise_in(a, precision)):
        doubt()
    return factors


def det(a: Array, precision: Any) -> Any:
    value = solvers.det(a, precision=precision_for(a, precision))
    if not is_surely_regular(a, value, noise_in(a, precision)):
        if smallest(value) < TINY[a.dtype.char]:
            doubt()
        lu_factor(a, precision)
    return value


def cholesky(a: Array, upper: bool, precision: Any) -> Array:
    factor = solvers.cholesky(a, upper=upper, precision=precision_for(a, precision))
    if has_small_pivot(factor, factor, noise_in(a, precision) ** 0.5):
        doubt()
    return factor


def qr(a: Array, mode: Any, precision: Any) -> Any:
    """Its signs are LAPACK's, unless rounding chooses them. It may decline, as a taker does."""
    if not (signs.are_canonical or is_much_faster(a, MIDDLE_SIDE)):
        return SIGNS
    result = decompositions.qr(a, mode, precision=precision_for(a, precision))
    if has_small_pivot(result if mode == "r" else result[1], a, noise_in(a, precision)):
        doubt()
    m, n = a.shape[-2:]
    reflectors = min(m - 1, n)
    if reflectors > 1 and not signs.are_canonical:
        _, taus = decompositions.qr(a, "raw", precision=precision_for(a, precision))
        if has_doubtful_reflector(taus, reflectors, noise_in(a, precision)):
            return SIGNS
    return result


def pinv(a: Array, cutoff: float) -> Array:
    """Of matrices with no singular value near the relative cutoff, which need no SVD."""
    m, n = a.shape[-2:]
    if m < n:
        return np.ascontiguousarray(pinv(a.mT, cutoff).mT)
    q, square = None, a
    if m > n:  # in double throughout, or the errors of Q and R would grow with the condition
        q, square = decompositions.qr(a.astype(np.promote_types(a.dtype, float), copy=False))
    inverse = solvers.inv(square)
    # The condition number in the 2-norm is at most n times that in the 1-norm.
    if not is_conditioned_within(square, inverse, 1 / (n * max(cutoff, DOUBLE_NOISE))):
        doubt()
    if q is None:
        return inverse
    return np.asarray(products.matmul(inverse, adjoint(q)), a.dtype)


def hermitian_pinv(a: Array, cutoff: float) -> Array:
    """Likewise, from the lower triangle."""
    check_values(eigenproblems.eigvalsh(a), cutoff)
    return decompositions.pinv(a, 0.0, True)


def check_values(values: Array, cutoff: float) -> None:
    """All singular values or eigenvalues must clear the relative cutoff beyond doubt."""
    if with_small_values(values, 2 * max(cutoff, DOUBLE_NOISE)):
        doubt()


def lstsq(a: Array, b: Array, cutoff: float) -> Any:
    result = decompositions.lstsq(a, b, cutoff)
    check_values(result[3], cutoff)
    return result


def without_noise(
    a: Array, results: Any, values: Array, noise: float, by_lapack: Callable[[Array], Any]
) -> Any:
    """Our results of a spectral decomposition, but LAPACK's for the matrices of deficient rank.

    Programs count the values above a cutoff near the noise, or test their signs. `by_lapack`
    returns a string if it cannot take the matrices.
    """
    doubtful = with_small_values(values, noise)
    if not doubtful:
        return results
    index = np.unravel_index(doubtful, a.shape[:-2]) if a.ndim > 2 else ...
    again = by_lapack(a[index])
    if type(again) is str:
        doubt()
    pairs = zip(results, again, strict=True) if isinstance(results, tuple) else [(results, again)]
    for ours, lapacks in pairs:
        ours[index] = lapacks
    return results
