"""The plans of the tasks that teams run: each takes a stack from its operands to its results.

`working` is the type in which a task computes. `statuses` and `failure_flag` are `Outcome.slots`.
"""

from __future__ import annotations

import enum
import math
from typing import Any

import numpy as np

from pyblasops._operations.dtypes import real_type

from ._launching import Job, Operand, Setting, Struct, outcome, task
from ._strides import Sizes, merge_axes
from ._teams import LONE_SIDE, Area, teams

# Up to this side, as on the host, singularity is decided exactly.
EXACT_SIDE = 48
# A team solves for this many right-hand sides at a time, or more if they have fewer elements.
_CHUNK_COLUMNS, _CHUNK_ELEMENTS = 64, 2048
# The first term that the exponential's series leaves out is so many times below a rounding.
_TRUNCATION_MARGIN = 8


class Form(enum.IntEnum):
    """Of given factors."""

    TRIANGULAR = 0
    CHOLESKY = 1
    LU = 2


class Function(enum.IntEnum):
    SQUARE_ROOT = 0
    LOGARITHM = 1
    POWER = 2


def _residues(n: int) -> Area:
    side = n if n <= EXACT_SIDE else 0
    return Area(np.uint32, side, side)


def _optional(operand: Operand, dtype: Any, rows: int, columns: int) -> Area:
    return Area(dtype, rows, columns) if operand else Area(dtype, 0, 0)


def _factors(a: Operand, batch: Sizes, working: Any) -> Struct:
    n = a.shape[-1]
    return Struct(
        source=a.view(batch),
        lu=Area(working, n, n),
        probe=Area(working, n),
        pivots=Area(np.int32, n),
        row_shifts=Area(np.int32, n),
        column_shifts=Area(np.int32, n),
        residues=_residues(n),
    )


def _folded(factors: Sizes, b: Operand, x: Operand) -> tuple[Operand, Operand]:
    """A stack of single columns for one large matrix, as the columns of one right-hand side."""
    if math.prod(factors) > 1 or not b or x.shape[-1] > 1 or x.shape[-2] <= LONE_SIDE:
        return b, x
    axes = merge_axes(x.shape[:-2], b.strides[:-2], x.strides[:-2]) if b.shape == x.shape else []
    if len(axes) != 1:
        return b, x
    (count, steps), ones = axes[0], (1,) * len(factors)
    b, x = (
        Operand(v.name, (*ones, x.shape[-2], count), (*ones, v.strides[-2], step), v.dtype)
        for v, step in zip((b, x), steps, strict=True)
    )
    return b, x


def _systems(b: Operand, x: Operand, working: Any) -> tuple[Struct, dict[str, Any]]:
    """The kernels' Systems, and the arguments of `teams` that follow from them."""
    batch, (n, k) = x.shape[:-2], x.shape[-2:]
    chunk = min(k, max(_CHUNK_COLUMNS, _CHUNK_ELEMENTS // max(n, 1)))
    systems = Struct(b=b.view(batch), x=x.view(batch), chunk=Area(working, n, chunk))
    shape = {"sides": (n, k), "length": n, "lines": chunk, "chunks": -(-k // max(chunk, 1))}
    return systems, shape


@task
def solve(
    a: Operand, b: Operand, x: Operand, statuses: Operand, failure_flag: Operand, *, working: Any
) -> Job:
    """Without `b`, the inverse."""
    b, x = _folded(a.shape[:-2], b, x)
    batch, (systems, shape) = x.shape[:-2], _systems(b, x, working)
    work = Struct(
        "Solve",
        factors=_factors(a, batch, working),
        systems=systems,
        outcome=outcome(statuses, failure_flag, batch),
    )
    shape["lines"] = max(shape["lines"], a.shape[-1])
    return teams("lu.cu", work, working, batch, **shape)


@task
def determinant(a: Operand, values: Operand, logarithms: Operand, *, working: Any) -> Job:
    batch, n = values.shape, a.shape[-1]
    results = Struct(values=values.element.view(batch), logarithms=logarithms.element.view(batch))
    work = Struct("Determinant", factors=_factors(a, batch, working), results=results)
    return teams("lu.cu", work, working, batch, (n,), length=n, lines=n)


@task
def packed_lu(a: Operand, lu: Operand, piv: Operand, only_nan: Operand, *, working: Any) -> Job:
    batch, (m, n) = a.shape[:-2], a.shape[-2:]
    work = Struct(
        "PackedLu",
        source=a.view(batch),
        result=lu.view(batch),
        interchanges=piv.column.view(batch),
        lu=Area(working, m, n),
        probe=Area(working, n),
        pivots=Area(np.int32, min(m, n)),
        residues=_residues(n if m == n else 0),
    )
    return teams("lu.cu", work, working, batch, (m, n), length=m, lines=n, only_nan=only_nan)


@task
def substitute(
    a: Operand,
    piv: Operand,
    b: Operand,
    x: Operand,
    statuses: Operand,
    failure_flag: Operand,
    *,
    working: Any,
    form: Form,
    transposition: int,
    is_lower: bool,
    is_unit: bool,
    refuses_both: bool,
) -> Job:
    b, x = _folded(np.broadcast_shapes(a.shape[:-2], piv.shape[:-1]), b, x)
    batch, n, (systems, shape) = x.shape[:-2], a.shape[-1], _systems(b, x, working)
    work = Struct(
        "Substitution",
        form=form,
        transposition=Setting(transposition),
        is_lower=is_lower,
        is_unit=is_unit,
        refuses_both=refuses_both,
        source=a.view(batch),
        interchanges=piv.column.view(batch),
        factors=Area(working, n, n),
        pivots=_optional(piv, np.int32, n, 1),
        systems=systems,
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("given_factors.cu", work, working, batch, **shape)


@task
def cholesky(
    a: Operand,
    factor: Operand,
    statuses: Operand,
    failure_flag: Operand,
    *,
    working: Any,
    upper: bool,
) -> Job:
    if upper:  # the factor of the transpose is the transposed factor
        a, factor = a.mT, factor.mT
    batch, n = factor.shape[:-2], a.shape[-1]
    work = Struct(
        "Cholesky",
        source=a.view(batch),
        result=factor.view(batch),
        factor=Area(working, n, n),
        residues=_residues(n),
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("cholesky.cu", work, working, batch, (n,), length=n, lines=n)


@task
def qr(a: Operand, q: Operand, r: Operand, tau: Operand, *, working: Any) -> Job:
    batch, (m, n) = a.shape[:-2], a.shape[-2:]
    width = q.shape[-1] if q else 0
    work = Struct(
        "Qr",
        source=a.view(batch),
        q=q.view(batch),
        r=r.view(batch),
        scales=tau.column.view(batch),
        packed=Area(working, m, n),
        basis=Area(working, m, width),
        taus=Area(working, min(m, n)),
    )
    return teams("qr.cu", work, working, batch, (m, n), length=m, lines=max(n, width))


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
        basis=_optional(vectors, working, n, n),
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
        turned=_optional(u, working, n, n),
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
        right=_optional(rights, dtype, other, 1),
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
        residues=_residues(n),
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("hermitian_functions.cu", work, working, batch, (n,), length=1, lines=n)


def series_of(working: Any) -> tuple[int, float]:
    """The degree of the exponential's series, and the norm up to which that suffices."""
    degree = 8 if working.char in "fF" else 16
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
        sorted_vectors=_optional(vectors, working, n, n),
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
    work = Struct("ArrangeEigenpairs", vectors=_optional(vectors, dtype, n, n), pairs=pairs)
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
        residues=_residues(n),
        squared_residues=_residues(0 if is_logarithm else n),
        outcome=outcome(statuses, failure_flag, batch),
    )
    return teams("schur_functions.cu", work, working, batch, (n,), length=1, lines=n)
