"""The takers of numpy.linalg's solvers and of its factorisations whose signs are fixed."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops._bindings.python import reductions, solvers, tensors
from pyblasops._operations.namesakes import NO_VALUE

from . import guarded
from .factors import hermitian_from_lower
from .guarded import DOUBLE_NOISE, EPSILON, NUMBER, PINV_CUTOFF, TIE, Array
from .inspection import SMALL_SIDE, is_faster, largest, with_small_values
from .numpy_spectral import svdvals
from .reasons import KEYWORD, LAYOUT, NO_FASTER, SHAPE, SINGULAR


def solve_gufunc(a: Array, b: Array, /, *, signature: Any) -> Any:
    """array-api-compat calls NumPy's gufuncs itself. This one takes b as matrices."""
    if signature != f"{a.dtype.char}{b.dtype.char}->{a.dtype.char}" or signature[0] not in "dD":
        return KEYWORD
    return solvers.solve(a, b) if b.ndim > 1 else SHAPE


def solve1_gufunc(a: Array, b: Array, /, *, signature: Any) -> Any:
    x = solve_gufunc(a, b[..., None], signature=signature)
    return x if type(x) is str else x[..., 0]


def det(a: Array) -> Any:
    return guarded.det(a, "double")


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
        rcond = PINV_CUTOFF if rcond is None else rcond
    elif rcond is None:
        rcond = max(a.shape[-2:]) * EPSILON[a.dtype.char] if rtol is None else rtol
    else:
        return KEYWORD
    if not isinstance(rcond, NUMBER):
        return KEYWORD
    return guarded.pinv(hermitian_from_lower(a) if hermitian else a, float(rcond), "double")


def lstsq(a: Array, b: Array, rcond: Any = None) -> Any:
    if a.ndim != 2 or b.ndim > 2:
        return SHAPE
    if rcond is None:
        rcond = max(a.shape) * EPSILON["d"]
    if not isinstance(rcond, NUMBER):
        return KEYWORD
    return guarded.lstsq(a, b, float(rcond), "double") if is_faster(a) else NO_FASTER


def tensorinv(a: Array, ind: Any = 2) -> Any:
    return tensors.tensorinv(a, ind)


def tensorsolve(a: Array, b: Array, axes: Any = None) -> Any:
    return tensors.tensorsolve(a, b) if axes is None else KEYWORD


def cond(x: Array, p: Any = None) -> Any:
    # With the last two, older versions of NumPy give complex matrices a complex number.
    if p not in (None, 2) and (p not in (1, np.inf) or x.dtype.kind == "c"):
        return KEYWORD
    if not is_faster(x):
        return NO_FASTER
    numbers = reductions.cond(x, p)
    return numbers if largest(np.asarray(numbers)) < 1 / DOUBLE_NOISE else SINGULAR


def matrix_rank(A: Array, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    if hermitian or rtol is not None or not (tol is None or type(tol) is float):
        return KEYWORD
    values = svdvals(A)
    if type(values) is str:
        return values
    if tol is None:
        side = max(A.shape[-2:])
        cutoff = side * EPSILON[A.dtype.char]
        above, below = cutoff * (1 + TIE), cutoff * (1 - TIE)
        if side > SMALL_SIDE and with_small_values(values, above, below):
            return SINGULAR
        tol = values[..., :1] * cutoff
    return np.add.reduce(values > np.asarray(tol), -1, np.intp)
