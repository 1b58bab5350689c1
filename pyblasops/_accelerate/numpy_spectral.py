"""The takers of numpy.linalg's eigenvalues and singular values.

Signs, phases and the order of `eig`'s values come from the algorithm, so by default NumPy's own
LAPACK computes them. That still saves NumPy's Python, and shares a stack among our threads.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from pyblasops._bindings.python import decompositions, eigenproblems
from pyblasops._operations.namesakes import EighResult, EigResult, SVDResult

from .guarded import DOUBLE_NOISE, Array, redone, signs, with_visible_noise
from .hooks import with_lapack_signs
from .inspection import is_faster, with_small_values
from .internals import find_gufunc, run_gufunc
from .reasons import KEYWORD, NO_FASTER, SIGNS

# On larger matrices the BLAS starts threads of its own, which several callers must not do at once.
_UNTHREADED_ELEMENTS = {"f": 25 * 25, "c": 16 * 16}  # by the kind of the type
_LONE_ELEMENTS = 2**14  # beyond this, the Python that we save is nothing beside LAPACK
_GRADED = 1e-5  # LAPACK may keep more digits of eigenvalues that lie so far below the largest
_EIG_SIDE = 100  # soon after, our `eig` is LAPACK's too
_SINGLE = {"d": "f", "D": "F"}

# Quicker than their constructors, which are written in Python.
_as_eigh_result = functools.partial(tuple.__new__, EighResult)
_as_svd_result = functools.partial(tuple.__new__, SVDResult)

_EIG, _EIGVALS = find_gufunc("eig"), find_gufunc("eigvals")
_EIGH = {"L": find_gufunc("eigh_lo"), "U": find_gufunc("eigh_up")}
_EIGVALSH = {"L": find_gufunc("eigvalsh_lo"), "U": find_gufunc("eigvalsh_up")}
# By what is computed, and whether the matrix is wide, for which NumPy 2.0 has gufuncs apart.
_SVD = {
    (job, is_wide): find_gufunc(f"svd{job}", f"svd_{'m' if is_wide else 'n'}{job}")
    for job in ("", "_s", "_f")
    for is_wide in (False, True)
}


def _by_lapack(gufunc: Any, a: Array, is_full: bool = False) -> Any:
    """The gufunc's result, or the list of them."""
    m, n = a.shape[-2:]
    limit = _UNTHREADED_ELEMENTS[a.dtype.kind] if a.ndim > 2 else _LONE_ELEMENTS
    if (max(m, n) ** 2 if is_full else m * n) > limit:
        return NO_FASTER
    results = run_gufunc(gufunc, a)
    if a.dtype.char in "fF":
        results = [x.astype(_SINGLE[x.dtype.char]) for x in results]
    return results if len(results) > 1 else results[0]


def with_signs(results: Any, pack: Any, could_be_faster: bool) -> Any:
    """What to return of LAPACK's results, or of the reason why there are none."""
    if type(results) is str:
        return SIGNS if could_be_faster else results
    return with_lapack_signs(pack(results)) if could_be_faster else pack(results)


def eigvalsh(a: Array, UPLO: Any = "L") -> Any:
    if UPLO not in _EIGVALSH:
        return KEYWORD
    if not is_faster(a):
        return _by_lapack(_EIGVALSH[UPLO], a)
    values = eigenproblems.eigvalsh(a, UPLO)
    doubtful = with_visible_noise(a, values, DOUBLE_NOISE, True)
    return redone(a, values, doubtful, lambda x: _by_lapack(_EIGVALSH[UPLO], x))


def eigh(a: Array, UPLO: Any = "L") -> Any:
    if UPLO not in _EIGH:
        return KEYWORD
    if not (signs.are_canonical and is_faster(a)):
        return with_signs(_by_lapack(_EIGH[UPLO], a), _as_eigh_result, is_faster(a))
    pairs = eigenproblems.eigh(a, UPLO)
    doubtful = with_visible_noise(a, pairs[0], DOUBLE_NOISE, False)
    return redone(a, pairs, doubtful, lambda x: _by_lapack(_EIGH[UPLO], x))


@functools.cache
def _gives_real_results() -> bool:
    """Before 2.6, NumPy does if all the eigenvalues of real matrices are real."""
    return not np.iscomplexobj(np.linalg.eigvals(np.eye(1)))


def _in_numpy_types(a: Array, results: Any) -> Any:
    has_vectors = type(results) is not np.ndarray
    values = results[0] if has_vectors else results
    if a.dtype.kind == "f" and _gives_real_results() and not np.count_nonzero(values.imag):
        values = values.real.copy()
        return EigResult(values, results[1].real.copy()) if has_vectors else values
    return EigResult._make(results) if has_vectors else values


def _general_problem(a: Array, ours: Any, gufunc: Any) -> Any:
    pack = functools.partial(_in_numpy_types, a)
    could_be_faster = a.shape[-1] <= _EIG_SIDE and is_faster(a, False)
    if not (could_be_faster and signs.are_canonical):
        return with_signs(_by_lapack(gufunc, a), pack, could_be_faster)
    results = ours(a)
    doubtful = with_small_values(results[0] if gufunc is _EIG else results, _GRADED)
    return pack(redone(a, results, doubtful, lambda x: _by_lapack(gufunc, x)))


def eig(a: Array) -> Any:
    return _general_problem(a, eigenproblems.eig, _EIG)


def eigvals(a: Array) -> Any:
    return _general_problem(a, eigenproblems.eigvals, _EIGVALS)


def svdvals(x: Array, /) -> Any:
    gufunc = _SVD["", x.shape[-2] < x.shape[-1]]
    if not is_faster(x):
        return _by_lapack(gufunc, x)
    values = decompositions.svdvals(x)
    doubtful = with_visible_noise(x, values, DOUBLE_NOISE, False)
    return redone(x, values, doubtful, lambda a: _by_lapack(gufunc, a))


def svd(
    a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    if hermitian:  # NumPy calls eigh or eigvalsh, which we take
        return KEYWORD
    if not compute_uv:
        return svdvals(a)
    gufunc = _SVD["_f" if full_matrices else "_s", a.shape[-2] < a.shape[-1]]
    if not (signs.are_canonical and is_faster(a)):
        return with_signs(_by_lapack(gufunc, a, full_matrices), _as_svd_result, is_faster(a))
    triplets = decompositions.svd(a, full_matrices)
    doubtful = with_visible_noise(a, triplets[1], DOUBLE_NOISE, False)
    return redone(a, triplets, doubtful, lambda x: _by_lapack(gufunc, x, full_matrices))
