"""The takers of numpy.linalg's solvers and of its factorisations whose signs are fixed."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops._bindings.python import reductions, solvers, tensors
from pyblasops._operations.namesakes import NO_VALUE, SlogdetResult

from . import guarded
from .guarded import DOUBLE_NOISE, EPSILON, NUMBER, Array
from .inspection import LARGE_SIDE, MIDDLE_SIDE, is_much_faster, largest
from .numpy_spectral import svdvals
from .reasons import KEYWORD, LAYOUT, NO_FASTER, SHAPE, SINGULAR

_PINV_CUTOFF = 1e-15


def solve_gufunc(a: Array, b: Array, /, *, signature: Any) -> Any:
    """array-api-compat calls NumPy's gufuncs itself. This one takes b as matrices."""
    if signature != f"{a.dtype.char}{b.dtype.char}->{a.dtype.char}" or signature[0] not in "dD":
        return KEYWORD
    return solvers.solve(a, b) if b.ndim > 1 else SHAPE


def solve1_gufunc(a: Array, b: Array, /, *, signature: Any) -> Any:
    x = solve_gufunc(a, b[..., None], signature=signature)
    return x if type(x) is str else x[..., 0]


def det(a: Array) -> Any:
    return guarded.det(a, "double") if is_much_faster(a, MIDDLE_SIDE) else NO_FASTER


def slogdet(a: Array) -> Any:
    if is_much_faster(a, MIDDLE_SIDE):
        guarded.lu_factor(a, "double")
        return solvers.slogdet(a)
    if a.shape != (len(a), len(a)) or len(a) <= LARGE_SIDE or a.dtype != float:
        return NO_FASTER
    # Likelihoods take this of large matrices, where the test's own factors must serve.
    lu, pivots = guarded.lu_factor(a, "double")
    turns = np.count_nonzero(pivots != np.arange(len(a))) + np.count_nonzero(lu.diagonal() < 0)
    return SlogdetResult(np.float64(-1) ** turns, np.log(np.abs(lu.diagonal())).sum())


def cholesky(a: Array, /, *, upper: bool = False) -> Any:
    return guarded.cholesky(a, upper, "double")


def qr(a: Array, mode: Any = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        return KEYWORD
    if a.ndim > 2 and abs(a.strides[-3]) < max(map(abs, a.strides[-2:])):  # as is NumPy's R, then
        return LAYOUT
    return guarded.qr(a, mode, "double")


def pinv(a: Array, rcond: Any = None, hermitian: bool = False, *, rtol: Any = NO_VALUE) -> Any:
    if rtol is NO_VALUE:
        rcond = _PINV_CUTOFF if rcond is None else rcond
    elif rcond is None:
        rcond = max(a.shape[-2:]) * EPSILON[a.dtype.char] if rtol is None else rtol
    else:
        return KEYWORD
    if not isinstance(rcond, NUMBER):
        return KEYWORD
    if not hermitian:
        return guarded.pinv(a, rcond)
    return guarded.hermitian_pinv(a, rcond) if is_much_faster(a) else NO_FASTER


def lstsq(a: Array, b: Array, rcond: Any = None) -> Any:
    if a.ndim != 2 or b.ndim > 2:
        return SHAPE
    if rcond is None:
        rcond = max(a.shape) * EPSILON["d"]
    if not isinstance(rcond, NUMBER):
        return KEYWORD
    return guarded.lstsq(a, b, float(rcond)) if is_much_faster(a) else NO_FASTER


def tensorinv(a: Array, ind: Any = 2) -> Any:
    return tensors.tensorinv(a, ind)


def tensorsolve(a: Array, b: Array, axes: Any = None) -> Any:
    return tensors.tensorsolve(a, b) if axes is None else KEYWORD


def cond(x: Array, p: Any = None) -> Any:
    # With the last two, older versions of NumPy give complex matrices a complex number.
    if p not in (None, 2) and (p not in (1, np.inf) or x.dtype.kind == "c"):
        return KEYWORD
    if not is_much_faster(x):
        return NO_FASTER
    numbers = reductions.cond(x, p)
    return numbers if largest(np.asarray(numbers)) < 1 / DOUBLE_NOISE else SINGULAR


def matrix_rank(A: Array, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    if hermitian or rtol is not None or not (tol is None or type(tol) is float):
        return KEYWORD
    values = svdvals(A)  # those that are only noise are LAPACK's
    if type(values) is str:
        return values
    if tol is None:
        tol = values[..., :1] * (max(A.shape[-2:]) * EPSILON[A.dtype.char])
    return np.add.reduce(values > np.asarray(tol), -1, np.intp)
