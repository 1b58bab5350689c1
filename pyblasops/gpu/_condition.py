"""Whether the large matrices that a library has factored are singular to working precision.

A screen that costs no further solve passes most. Only after it has found a doubt are the matrices
equilibrated, so that units alone cause no warning, and their condition estimated.
"""

from __future__ import annotations

import numpy as np

from pyblasops._operations.failures import Status

from ._device import OP_C, OP_N, Array, cupy
from ._passes import fill_probes, largest, transfer
from ._routines import Systems, column_major
from ._stacks import Stack

# As on the host: one solve bounds the condition from below, so it must clear 1 / eps by far.
_PASSING_GROWTH = {"f": 1e5, "d": 1e11}
_ILL_FROM = 0.5  # times 1 / eps


def judge_lu(stack: Stack, a: Array, pivots: Array, solved: Array) -> None:
    """Record the statuses. `solved` is the inverse, or the solution for a probe."""
    lu, n = stack.matrices, a.shape[-1]
    limit = _ILL_FROM / float(np.finfo(lu.dtype).eps)
    # A norm is at most n times the largest element. A probe meets a direction by 1 / sqrt(n).
    is_inverse = solved.shape[-1] == n
    bound = limit / n**2 if is_inverse else _PASSING_GROWTH[lu.dtype.char.lower()] / n**1.5
    statuses, _ = stack.judge(Status.SINGULAR, largest(solved), bound)
    if not stack.outcome.may_have_failed():
        return
    scaled = cupy.ndarray(lu.shape, lu.dtype)
    transfer(a, scaled, stack.sizes, None, None, scale=stack.scale(1), is_result=False)
    sizes = cupy.abs(scaled)
    for rows_first in (False, True):
        is_doubtful = statuses == Status.ILL_CONDITIONED.value
        if is_doubtful.any():
            is_fine = _condition(sizes, lu, pivots, rows_first) < limit
            statuses[...] = cupy.where(is_doubtful & is_fine, Status.OK.value, statuses)


def _condition(sizes: Array, lu: Array, pivots: Array, rows_first: bool) -> Array:
    """That of the equilibrated matrices, from below, by one step of Hager's method."""
    columns = (sizes / sizes.max(-1, keepdims=True) if rows_first else sizes).max(-2, keepdims=True)
    rows = (sizes / columns).sum(-1, keepdims=True)
    probes = column_major(rows.shape, lu.dtype)
    systems = Systems(lu, probes)
    fill_probes(probes[..., 0])
    probes *= columns.mT
    systems.getrs(pivots, OP_C)
    lengths = cupy.abs(probes)
    probes[...] = cupy.where(lengths > 0, probes / lengths, 1) * rows
    systems.getrs(pivots, OP_N)
    return largest(probes * columns.mT)
