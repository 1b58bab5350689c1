"""The plans of eigenvalues, singular values and matrix functions, in the manner of `_tasks`."""

from __future__ import annotations

import enum
import math
from typing import Any

import numpy as np

from pyblasops._operations.dtypes import real_type

from ._launching import Job, Operand, Setting, Struct, outcome, task
from ._teams import Area, optional_area, residues_area, teams

_SINGLE_DEGREE, _DOUBLE_DEGREE = 8, 16  # of the exponential's series
# The first term that the exponential's series leaves out is so many times below a rounding.
_TRUNCATION_MARGIN = 8


class Function(enum.IntEnum):
    SQUARE_ROOT = 0
    LOGARITHM = 1
    POWER = 2


@task
def eigh(
    a: Operand,
    values: Operand,
    vectors: Operand,
    sizes: Operand,
    only_nan: Operand,
    statuses: Operand,
    failure_flag: Operand,
    *,
    working: Any,
    lower: bool,
) -> Job:
    batch, n, real = a.shape[:-2], a.shape[-1], real_type(working)
    pairs = (n + 1) // 2
    work = Struct(
        "Eigh",
        conjugates=not lower,
        source=(a if lower else a.mT).view(batch),
        eigenvalues=values.column.view(batch),
        eigenvectors=vectors.view(batch),
        sizes=sizes.element.view(batch),
        couplings=Area(working, n, n),
        basis=optional_area(vectors, working, n, n),
        sines=Area(working, pairs),
        diagonal=Area(real, n),
        cosines=Area(real, pairs),
        sorted=Area(real, n),
        order=Area(np.int32, n),
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams(
        "eigh.cu", work, working, batch, (n,), length=2 * n, lines=pairs, only_nan=only_nan
    )


@task
def svd(
    a: Operand,
    u: Operand,
    values: Operand,
    vh: Operand,
    sizes: Operand,
    statuses: Operand,
    failure_flag: Operand,
    *,
    working: Any,
    hermitian: bool,
) -> Job:
    is_wide = a.shape[-2] < a.shape[-1]
    a, longer, shorter = (a.mT, vh.mT, u) if is_wide else (a, u, vh.mT)
    batch, (m, n), real = a.shape[:-2], a.shape[-2:], real_type(working)
    work = Struct(
        "Svd",
        is_hermitian=hermitian,
        is_transposed=is_wide,
        source=a.view(batch),
        longer_vectors=longer.view(batch),
        singular_values=values.column.view(batch),
        shorter_vectors=shorter.view(batch),
        sizes=sizes.element.view(batch),
        packed=Area(working, m, n),
        taus=Area(working, n),
        triangle=Area(working, n, n),
        turned=optional_area(u, working, n, n),
        longer=Area(working, m, longer.shape[-1] if u else 0),
        lengths=Area(real, n),
        sorted=Area(real, n),
        row_pivots=Area(np.int32, n),
        column_pivots=Area(np.int32, n),
        order=Area(np.int32, n),
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("svd.cu", work, working, batch, (m, n), length=m + n, lines=(n + 1) // 2)


@task
def orient(lefts: Operand, rights: Operand, values: Operand) -> Job:
    """In place, the rows of `lefts`. Those of `rights` follow them, unless their value is zero."""
    batch, length, dtype = lefts.shape[:-1], lefts.shape[-1], lefts.dtype
    other = rights.shape[-1] if rights else length
    work = Struct(
        "Orient",
        lefts=lefts.column.view(batch),
        rights=rights.column.view(batch),
        values=values.element.view(batch),
        left=Area(dtype, length),
        right=optional_area(rights, dtype, other, 1),
    )
    return teams("signs.cuh", work, dtype, batch, (length, other), length=length, lines=1)


@task
def map_eigenvalues(
    a: Operand,
    sizes: Operand,
    exponents: Operand,
    values: Operand,
    statuses: Operand,
    failure_flag: Operand,
    *,
    working: Any,
    function: Function,
    epsilon: float,
) -> Job:
    batch, n = values.shape[:-1], a.shape[-1]
    work = Struct(
        "MapEigenvalues",
        function=function,
        source=a.view(batch),
        sizes=sizes.element.view(batch),
        exponents=exponents.element.view(batch),
        eigenvalues=values.column.view(batch),
        input_epsilon=epsilon,
        values=Area(values.dtype, n),
        residues=residues_area(n),
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("hermitian_functions.cu", work, working, batch, (n,), length=1, lines=n)


def series_of(working: Any) -> tuple[int, float]:
    """The degree of the exponential's series, and the norm up to which that suffices."""
    degree = _SINGLE_DEGREE if working.char in "fF" else _DOUBLE_DEGREE
    left_out = float(np.finfo(working).eps) / _TRUNCATION_MARGIN
    return degree, (left_out * math.factorial(degree + 1)) ** (1 / (degree + 1))


@task
def exponential(
    a: Operand, result: Operand, statuses: Operand, failure_flag: Operand, *, working: Any
) -> Job:
    batch, n, (degree, reach) = a.shape[:-2], a.shape[-1], series_of(working)
    matrices = "first", "second", "third", "fourth", "total", "spare"
    work = Struct(
        "Exponential",
        degree=Setting(degree),
        reach=reach,
        source=a.view(batch),
        result=result.view(batch),
        **{name: Area(working, n, n) for name in matrices},
        **{name: Area(working, n) for name in ("diagonal", "excess", "given")},
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("exponential.cu", work, working, batch, (n,), length=2 * n, lines=n)


def _schur(a: Operand, has_basis: bool, working: Any) -> Struct:
    n = a.shape[-1]
    return Struct(
        source=a.view(a.shape[:-2]),
        triangle=Area(working, n, n),
        basis=Area(working, n * has_basis, n * has_basis),
        origins=Area(np.int32, n),
        shifts=Area(np.int32, n),
    )


def _eigenpairs(values: Operand, vectors: Operand, is_real: bool, working: Any) -> Struct:
    batch, n = values.shape[:-1], values.shape[-1]
    return Struct(
        is_real=is_real,
        eigenvalues=values.column.view(batch),
        eigenvectors=vectors.view(batch),
        values=Area(working, n),
        sorted_values=Area(working, n),
        sorted_vectors=optional_area(vectors, working, n, n),
        order=Area(np.int32, n),
    )


@task
def eig(
    a: Operand,
    values: Operand,
    vectors: Operand,
    statuses: Operand,
    failure_flag: Operand,
    *,
    working: Any,
) -> Job:
    batch, n = a.shape[:-2], a.shape[-1]
    work = Struct(
        "Eig",
        schur=_schur(a, bool(vectors), working),
        pairs=_eigenpairs(values, vectors, a.dtype.kind != "c", working),
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("eig.cu", work, working, batch, (n,), length=1, lines=n)


@task
def arrange_eigenpairs(values: Operand, vectors: Operand, *, is_real: bool) -> Job:
    n, dtype = values.shape[-1], values.dtype
    pairs = _eigenpairs(values, vectors, is_real, dtype)
    work = Struct("ArrangeEigenpairs", vectors=optional_area(vectors, dtype, n, n), pairs=pairs)
    return teams("eig.cu", work, dtype, values.shape[:-1], (n,), length=n, lines=n)


@task
def schur_function(
    a: Operand,
    result: Operand,
    is_complex: Operand,
    statuses: Operand,
    failure_flag: Operand,
    *,
    working: Any,
    function: Function,
) -> Job:
    batch, n = a.shape[:-2], a.shape[-1]
    is_logarithm = function is Function.LOGARITHM
    work = Struct(
        "SchurFunction",
        is_logarithm=is_logarithm,
        is_real=a.dtype.kind != "c",
        input_epsilon=float(np.finfo(a.dtype).eps),
        schur=_schur(a, True, working),
        result=result.view(batch),
        is_complex=is_complex.element.view(()),
        other=Area(working, n, n),
        spare=Area(working, n, n),
        residues=residues_area(n),
        squared_residues=residues_area(0 if is_logarithm else n),
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("schur_functions.cu", work, working, batch, (n,), length=1, lines=n)
