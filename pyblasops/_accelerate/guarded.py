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

from pyblasops._bindings.python import decompositions, products, reductions, solvers
from pyblasops._operations.namesakes import SlogdetResult
from pyblasops._platform.threads import get_num_threads

from .factors import by_columns, determinants
from .inspection import (
    MIDDLE_SIDE,
    SMALL_SIDE,
    has_doubtful_reflector,
    has_large_solution,
    has_small_pivot,
    is_conditioned_within,
    is_faster,
    is_surely_regular,
    largest,
    precision_for,
    smallest,
    with_small_values,
)
from .reasons import NO_FASTER, SIGNS

Array = NDArray[Any]
NUMBER = float | int | np.float32

signs = SimpleNamespace(are_canonical=False)  # `switch` sets it

# A value or pivot so far below the largest of its matrix may be nothing but rounding errors.
DOUBLE_NOISE = 2e-13
NOISE = {"f": 1e-5, "F": 1e-5, "d": DOUBLE_NOISE, "D": DOUBLE_NOISE}
EPSILON = {code: float(np.finfo(code).eps) for code in NOISE}
TINY = {code: float(np.finfo(code).tiny) for code in NOISE}
_DOUBLE = {"f": np.dtype(float), "c": np.dtype(complex)}  # by the kind of the type
PINV_CUTOFF = 1e-15  # NumPy's, which other libraries have copied
TIE = 1 / 8  # a singular value this near a cutoff may be rounded across it
_NEARLY_SQUARE = 3  # the most that the sides of such a matrix differ by, as a factor
_PIECE_ELEMENTS = 2**16  # of a stack, that stay in one thread's cache
_LEAST_SHARE = 16  # the fewest matrices of a piece that keep a thread busy
_CLEAR_GAP = 500  # a spectrum that steps down so far has a definite rank
_SIGN_MARGIN = 1e-9  # a reflector's error is the noise times the condition of the columns before it
_HADAMARD_SIDE = 12  # beyond it, his bound seldom shows that a matrix is regular
_COMPLEX_QR_SIDE = 40  # beyond it, the test of the signs costs all that we gain on AVX2


def doubt() -> NoReturn:
    raise np.linalg.LinAlgError("rounding would decide the outcome")


def adjoint(a: Array) -> Array:
    return a.mT.conj() if a.dtype.kind == "c" else a.mT


def noise_in(a: Array, precision: Any) -> float:
    return DOUBLE_NOISE if precision == "double" else NOISE[a.dtype.char]


def epsilon_in(a: Array, precision: Any) -> float:
    return EPSILON["d" if precision == "double" else a.dtype.char]


def widened(a: Array) -> Array:
    return a if a.dtype.char in "dD" else a.astype(_DOUBLE[a.dtype.kind])


def _is_suspect(triangle: Array, a: Array, noise: float, root: float = 1) -> bool:
    """Whether `_probe` must judge a matrix, given a triangle with that root of its pivots.

    A pivot exceeds the least singular value, and the more so the larger the matrix.
    """
    if not has_small_pivot(triangle, a, noise ** (root / 2)):
        return False
    if has_small_pivot(triangle, a, noise**root):
        doubt()
    return bool(min(a.shape[-2:]) > SMALL_SIDE)


def _probe(solve: Callable[..., Any], factors: Any, a: Array, noise: float, **options: Any) -> None:
    """Solve for irregular numbers near 1, to which hardly any null vector is orthogonal."""
    steps = np.arange(1, min(a.shape[-2:]) + 1, dtype=a.real.dtype)
    if has_large_solution(solve(factors, np.sin(steps**2)[:, None], **options), a, 1 / noise):
        doubt()


def lu_factor(a: Array, precision: Any) -> tuple[Array, Array]:
    factors = solvers.lu_factor(a, precision=precision_for(a, precision))
    noise = noise_in(a, precision)
    if _is_suspect(factors[0], a, noise):
        _probe(solvers.lu_solve, factors, a, noise)
    return factors


def _from_factors(a: Array, precision: Any, dtype: np.dtype[Any], as_logarithms: bool) -> Any:
    """The factors that show a small pivot give the determinant too."""
    lu, pivots = lu_factor(widened(a) if precision == "double" else a, precision)
    result = determinants(lu, pivots, dtype, as_logarithms)
    return doubt() if result is None else result


def det(a: Array, precision: Any, has_double_range: bool = False) -> Any:
    if a.shape[-1] > _HADAMARD_SIDE:
        dtype = _DOUBLE[a.dtype.kind] if has_double_range else a.dtype
        value = _from_factors(a, precision, dtype, False)
    else:
        value = solvers.det(a)
        if is_surely_regular(a, value, noise_in(a, precision)):
            return value
        lu_factor(a, precision)
    return doubt() if smallest(value) < TINY[value.dtype.char] else value


def slogdet(a: Array) -> Any:
    if a.shape[-1] > SMALL_SIDE:
        return SlogdetResult._make(_from_factors(a, "double", a.dtype, True))
    lu_factor(a, "double")
    return solvers.slogdet(a)


def cholesky(a: Array, upper: bool, precision: Any) -> Array:
    factor = solvers.cholesky(a, upper=upper, precision=precision_for(a, precision))
    noise = noise_in(a, precision)
    if _is_suspect(factor, factor, noise, 0.5):
        _probe(solvers.cho_solve, factor, a, noise, upper=upper)
    return factor


def _taus_of(q: Array, count: int) -> Any:
    """Those of the first reflectors whose product is Q, or None if they cannot be told from it.

    Q is I - V T V^H, where V is unit lower triangular and T has the taus on its diagonal. So they
    are the pivots of I - Q, if no rows are swapped.
    """
    corner = np.eye(count, dtype=q.dtype) - q[..., :count, :count]
    lu, pivots = solvers.lu_factor(corner, precision="input")
    return None if np.count_nonzero(pivots != np.arange(count)) else lu.diagonal(0, -2, -1)


def qr(a: Array, mode: Any, precision: Any) -> Any:
    """Its signs are LAPACK's, unless rounding chooses them. It may decline, as a taker does."""
    if not is_faster(a, False):
        return NO_FASTER
    m, n = a.shape[-2:]
    reflectors, noise, taus = min(m - 1, n), noise_in(a, precision), None
    checks_signs = reflectors > 1 and not signs.are_canonical
    is_complex_double = a.dtype.kind == "c" and noise == DOUBLE_NOISE
    if checks_signs and is_complex_double and reflectors > _COMPLEX_QR_SIDE:
        return SIGNS
    # The signs need the taus. For a small matrix, a second factorisation is the quickest way.
    shares_work = checks_signs and m * n > MIDDLE_SIDE**2
    precision, margin = precision_for(a, precision), max(noise, _SIGN_MARGIN)
    if shares_work and mode == "r":
        raw, taus = decompositions.qr(a, "raw", precision=precision)
        result = np.ascontiguousarray(np.triu(raw.mT[..., :n, :]))
    else:
        result = decompositions.qr(a, mode, precision=precision)
    r = result if mode == "r" else result[1]
    if _is_suspect(r, a, noise):
        _probe(solvers.solve_triangular, r[..., :n, :m], a, noise)
    if not checks_signs:
        return result
    if shares_work and mode != "r":
        taus, margin = _taus_of(result[0], reflectors), max(margin, NOISE[a.dtype.char])
    if taus is None:
        _, taus = decompositions.qr(a, "raw", precision=precision)
    return SIGNS if has_doubtful_reflector(taus, reflectors, margin) else result


def _doubtful_range(a: Array, cutoff: float, precision: Any) -> tuple[float, float]:
    """Singular values within these shares of the largest might be kept or dropped by rounding.

    Noise stays well under the customary cutoff of eps times the longer side. A lower one drops
    nothing for certain, so the range then begins at 0.
    """
    customary = max(*a.shape[-2:], SMALL_SIDE) * epsilon_in(a, precision)
    margin = max(customary / 2, cutoff * TIE)
    least = cutoff - margin if customary <= cutoff < 1 else 0
    return least, max(cutoff + margin, 2 * noise_in(a, precision))


def _foresee_doubt(a: Array, least: float, most: float, precision: Any) -> None:
    """The pivots of an LU, at a tenth of the cost, mostly show values that sink into the noise."""
    (short, long), noise = sorted(a.shape[-2:]), noise_in(a, precision)
    if short > MIDDLE_SIDE and long <= _NEARLY_SQUARE * short and most < _CLEAR_GAP * noise:
        pivots = solvers.lu_factor(a, precision=precision)[0].diagonal(0, -2, -1)
        sinking = with_small_values(pivots, noise)
        if sinking and not (least and sinking == with_small_values(pivots, noise, 0, _CLEAR_GAP)):
            doubt()


def _fit(a: Array, b: Array, cutoff: float, least: float, most: float, precision: Any) -> Any:
    _foresee_doubt(a, least, most, precision)
    result = decompositions.lstsq(a, b, cutoff, precision=precision_for(a, precision))
    return doubt() if with_small_values(result[3], most, least) else result


def lstsq(a: Array, b: Array, cutoff: float, precision: Any) -> Any:
    """Of matrices with no singular value near the relative cutoff."""
    return _fit(a, b, cutoff, *_doubtful_range(a, cutoff, precision), precision)


def _inverse_within(a: Array, limit: float) -> Array:
    """Of matrices whose condition numbers in the 2-norm are below the limit, by either bound."""
    inverse = solvers.inv(a)
    if not is_conditioned_within(a, inverse, limit / a.shape[-1]):
        a_norms, inverse_norms = (reductions.matrix_norm(x) for x in (a, inverse))
        if not largest(np.asarray(a_norms * inverse_norms)) < limit:
            doubt()
    return inverse


def _pinv_in_pieces(a: Array, piece: int, *arguments: Any) -> Array:
    """Fresh pages for the Q of a whole stack would double the time."""
    m, n = a.shape[-2:]
    stack = a.reshape(-1, m, n)
    result = np.empty(stack.mT.shape, a.dtype)
    for start in range(0, len(stack), piece):
        result[start : start + piece] = pinv(stack[start : start + piece], *arguments)
    return result.reshape(a.mT.shape)


def pinv(a: Array, cutoff: float, precision: Any, may_drop: bool = True) -> Array:
    """Likewise. Only a matrix with values below the cutoff needs an SVD."""
    m, n = a.shape[-2:]
    if m < n:
        return by_columns(pinv(a.mT, cutoff, precision, may_drop)).mT
    if m > n and a.size > _PIECE_ELEMENTS:
        share = _PIECE_ELEMENTS // (m * n)
        if share >= _LEAST_SHARE and a.size > (piece := share * get_num_threads()) * m * n:
            return _pinv_in_pieces(a, piece, cutoff, precision, may_drop)
    q, square = None, a
    if m > n:  # in double throughout, or the errors of Q and R would grow with the condition
        q, square = decompositions.qr(widened(a))
    try:
        inverse = _inverse_within(square, 1 / max(cutoff, noise_in(a, precision)))
    except np.linalg.LinAlgError:
        least, most = _doubtful_range(a, cutoff, precision)
        if not (may_drop and least):
            raise
        if precision != "double":
            square = square.astype(a.dtype, copy=False)
        inverse = _fit(square, np.eye(n, dtype=a.dtype), cutoff, least, most, precision)[0]
    if q is None:
        return inverse
    return np.asarray(products.matmul(inverse, adjoint(q)), a.dtype)


def with_visible_noise(a: Array, values: Array, noise: float, is_eigvalsh: bool) -> list[int]:
    """The matrices on which a program may tell the noise in our values from that in LAPACK's.

    On a small matrix, programs test its sign and size. On a larger one LAPACK's own noise changes
    with the CPU, and ours is like it. Only noise that passes the cutoff of a pseudo-inverse, where
    the rank is otherwise definite, would show; and nobody builds one from `eigvalsh`.
    """
    if max(a.shape[-2:]) <= SMALL_SIDE:
        return with_small_values(values, noise)
    return [] if is_eigvalsh else with_small_values(values, DOUBLE_NOISE, PINV_CUTOFF, _CLEAR_GAP)


def redone(a: Array, results: Any, doubtful: list[int], by_lapack: Callable[[Array], Any]) -> Any:
    """Our results of a spectral decomposition, but LAPACK's for the doubtful matrices.

    `by_lapack` returns a string if it cannot take them.
    """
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
