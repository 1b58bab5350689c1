"""The plans of LU, Cholesky, QR and the solvers. Each takes a stack from operands to results.

`working` is the type in which a task computes. `statuses` and `failure_flag` are `Outcome.slots`.
"""

from __future__ import annotations

import enum
import math
from typing import Any

import numpy as np

from ._launching import Job, Operand, Setting, Struct, outcome, task
from ._strides import Sizes, merge_axes
from ._teams import LONE_SIDE, Area, optional_area, residues_area, teams

# A team solves for this many right-hand sides at a time, or more if they have fewer elements.
_CHUNK_COLUMNS, _CHUNK_ELEMENTS = 64, 2048


class Form(enum.IntEnum):
    """Of given factors."""

    TRIANGULAR = 0
    CHOLESKY = 1
    LU = 2


def _factors(a: Operand, batch: Sizes, working: Any) -> Struct:
    n = a.shape[-1]
    return Struct(
        source=a.view(batch),
        lu=Area(working, n, n),
        probe=Area(working, n),
        pivots=Area(np.int32, n),
        row_shifts=Area(np.int32, n),
        column_shifts=Area(np.int32, n),
        residues=residues_area(n),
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
        residues=residues_area(n if m == n else 0),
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
        pivots=optional_area(piv, np.int32, n, 1),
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
        residues=residues_area(n),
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
