"""The takers of scipy.linalg's decompositions, and of the functions that rest on them."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import scipy.linalg

from pyblasops._bindings.python import decompositions, eigenproblems, functions

from . import guarded
from .factors import hermitian_from_lower
from .guarded import EPSILON, NOISE, NUMBER, TINY, Array, adjoint, doubt, signs
from .inspection import FINITE_OPERANDS, is_faster, largest, precision_for, screen, smallest
from .numpy_spectral import with_signs
from .reasons import ERRSTATE, IN_PLACE, KEYWORD, NO_FASTER, SHAPE, TYPE
from .scipy_models import like_scipy, omits_residuals
from .scipy_solvers import can_be_overwritten, lapack_routine, may_have_structure

_QUICK_ELEMENTS = 1024  # beyond this, LAPACK takes far longer than the Python around it
# By the kind of the type: SciPy's defaults without and with b, and the workspaces of the first.
_EIGH_DRIVERS = {
    "f": ("syevr", "sygvd", "lwork", "liwork"),
    "c": ("heevr", "hegvd", "lwork", "lrwork", "liwork"),
}
_QR_MODES = {"full": "complete", "economic": "reduced", "r": "r"}


def _cutoff(a: Array, atol: Any, rtol: Any) -> float:
    """Relative to the largest singular value. With `atol`, it is only no lower than SciPy's."""
    atol = 0 if atol is None else atol
    rtol = max(a.shape[-2:]) * EPSILON[a.dtype.char] if rtol is None else rtol
    if not (isinstance(atol, NUMBER) and isinstance(rtol, NUMBER)):
        raise TypeError("the cutoffs are not plain numbers")
    if not (atol >= 0 and rtol >= 0) or (atol and a.ndim > 2):
        raise TypeError("the cutoffs are not ours to judge")
    return float(rtol + (atol / largest(a) if atol else 0))


def _pinv(name: str, a: Array, atol: Any, rtol: Any, return_rank: bool) -> Any:
    inverse = guarded.pinv(a, _cutoff(a, atol, rtol), "input", not (atol or return_rank))
    if not return_rank:
        return like_scipy(name, a.dtype, a.ndim)(inverse)
    rank = np.full(a.shape[:-2], min(a.shape[-2:]))
    return like_scipy(name, a.dtype, a.ndim, return_rank=True)((inverse, rank))


def pinv(
    a: Array,
    *,
    atol: Any = None,
    rtol: Any = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    return _pinv("pinv", a, atol, rtol, return_rank)


def pinvh(
    a: Array,
    atol: Any = None,
    rtol: Any = None,
    lower: bool = True,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    return _pinv("pinvh", hermitian_from_lower(a if lower else adjoint(a)), atol, rtol, return_rank)


def lstsq(
    a: Array,
    b: Array,
    cond: Any = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: Any = None,
) -> Any:
    if (overwrite_a and can_be_overwritten(a)) or (overwrite_b and can_be_overwritten(b)):
        return IN_PLACE
    if a.ndim != 2 or b.ndim > 2:
        return SHAPE
    if (lapack_driver or scipy.linalg.lstsq.default_lapack_driver) != "gelsd":
        return KEYWORD
    if not is_faster(a):
        return NO_FASTER
    cutoff = _cutoff(a, None, EPSILON[a.dtype.char] if cond is None else cond)
    x, residuals, rank, values = guarded.lstsq(a, b, cutoff, "input")
    is_tall = a.shape[0] > a.shape[1]
    if is_tall and rank < a.shape[1]:
        if not omits_residuals():
            doubt()
        is_tall = False
    if is_tall and smallest(residuals) < TINY[x.dtype.char]:  # SciPy squares them with NumPy
        return ERRSTATE
    if is_tall and b.ndim == 1:
        residuals = residuals[0]
    return like_scipy("lstsq", x.dtype, 2, b.ndim, is_tall)((x, residuals, rank, values))


def qr(
    a: Array,
    overwrite_a: bool = False,
    *,
    mode: Any = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> Any:
    if overwrite_a and can_be_overwritten(a):
        return IN_PLACE
    if pivoting or mode not in _QR_MODES or (mode == "r" and a.ndim > 2):
        return KEYWORD
    factors = guarded.qr(a, _QR_MODES[mode], "input")
    if type(factors) is str:
        return factors
    if mode == "r":  # SciPy's has the shape of a
        r = np.zeros(a.shape, a.dtype)
        r[: len(factors)] = factors
        factors = (r,)
    return like_scipy("qr", a.dtype, a.ndim, mode=mode)(factors)


@functools.lru_cache(maxsize=256)
def _workspace(name: str, dtype: np.dtype[Any], *arguments: Any) -> list[int]:
    """The sizes that SciPy would ask for, since they can choose between LAPACK's paths."""
    *sizes, _ = lapack_routine(f"{name}_lwork", dtype)(*arguments)
    return [int(size.real) for size in sizes]


def _is_mostly_overhead(a: Array) -> bool:
    return a.ndim == 2 and a.size <= _QUICK_ELEMENTS


def _svd_by_lapack(a: Array, driver: str, compute_uv: bool, full_matrices: bool) -> Any:
    if not _is_mostly_overhead(a):
        return NO_FASTER
    (size,) = _workspace(driver, a.dtype, *a.shape, compute_uv, full_matrices)
    u, values, vh, failed = lapack_routine(driver, a.dtype)(a, compute_uv, full_matrices, size)
    if failed:
        doubt()
    return (u, values, vh) if compute_uv else values


def _decompose(name: str, a: Array, has_vectors: bool, ours: Any, by_lapack: Any) -> Any:
    """For eigh and svd. `name` is that of the SciPy function whose result is the model."""
    convert = like_scipy(name, a.dtype, a.ndim)
    if not is_faster(a) or (has_vectors and not signs.are_canonical):
        return with_signs(by_lapack(a), convert, has_vectors and is_faster(a))
    results = ours()
    values = results[name == "svd"] if has_vectors else results
    doubtful = guarded.with_visible_noise(a, values, NOISE[a.dtype.char], name == "eigvalsh")
    return convert(guarded.redone(a, results, doubtful, by_lapack))


def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: Any = "gesdd",
) -> Any:
    if overwrite_a and can_be_overwritten(a):
        return IN_PLACE
    if lapack_driver not in ("gesdd", "gesvd"):
        return KEYWORD
    return _decompose(
        "svd" if compute_uv else "svdvals",
        a,
        compute_uv,
        lambda: decompositions.svd(a, full_matrices, compute_uv, precision=precision_for(a)),
        lambda x: _svd_by_lapack(x, lapack_driver, bool(compute_uv), bool(full_matrices)),
    )


def svdvals(a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    return svd(a, True, False, overwrite_a)


def _eigh_by_lapack(a: Array, b: Any, problem_type: int, lower: bool, has_vectors: bool) -> Any:
    if not _is_mostly_overhead(a):
        return NO_FASTER
    name, generalised_name, *keywords = _EIGH_DRIVERS[a.dtype.kind]
    if b is None:
        sizes = dict(zip(keywords, _workspace(name, a.dtype, len(a), lower), strict=True))
        results = lapack_routine(name, a.dtype)(a, has_vectors, lower=lower, **sizes)
    else:
        options = problem_type, "V" if has_vectors else "N", "L" if lower else "U"
        results = lapack_routine(generalised_name, a.dtype)(a, b, *options)
    if results[-1]:
        doubt()
    return results[:2] if has_vectors else results[0]


def eigh(
    a: Array,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: Any = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: Any = None,
) -> Any:
    if not (subset_by_index is subset_by_value is None and type in (1, 2, 3)):
        return KEYWORD
    if driver is not None and (b is not None or driver not in ("ev", "evd", "evr")):
        return KEYWORD
    if driver == "evd" and a.shape[-1] == 1:  # on which SciPy 1.13.0 fails
        return KEYWORD
    if b is not None and (reason := screen(FINITE_OPERANDS, b) or (b.dtype != a.dtype and TYPE)):
        return reason
    if a.shape[-2] != a.shape[-1] or (b is not None and b.shape[-2:] != a.shape[-2:]):
        return SHAPE
    if (overwrite_a and can_be_overwritten(a)) or (overwrite_b and b is not None):
        return IN_PLACE
    if b is not None and b.shape != a.shape:
        a, b = np.broadcast_arrays(a, b)

    def ours() -> Any:
        if b is not None:
            guarded.cholesky(b, not lower, "input")  # SciPy may fail on a nearly singular b
        function = eigenproblems.eigvalsh if eigvals_only else eigenproblems.eigh
        return function(a, "L" if lower else "U", b=b, type=type, precision=precision_for(a))

    return _decompose(
        "eigvalsh" if eigvals_only else "eigh",
        a,
        not eigvals_only,
        ours,
        lambda x: KEYWORD if driver else _eigh_by_lapack(x, b, type, bool(lower), not eigvals_only),
    )


def eigvalsh(a: Array, b: Any = None, **options: Any) -> Any:
    return eigh(a, b, eigvals_only=True, **options)


def expm(A: Array) -> Any:
    if A.shape[-1] == 1 or not is_faster(A) or may_have_structure(A, math.inf):
        return NO_FASTER
    return like_scipy("expm", A.dtype, A.ndim)(functions.expm(A, precision=precision_for(A)))
