"""Solving with triangular, Cholesky or LU factors that the caller made."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pyblasops._operations import solvers
from pyblasops._operations.failures import Status
from pyblasops._operations.solvers import TRANSPOSITIONS, wrong_triangle

from . import _passes, _tasks
from ._device import OP_C, OP_N, OP_T, Array, cupy
from ._outcome import Fault, Outcome
from ._passes import PACKED_FACTORS, Allowed, Part, Rule, largest
from ._records import Call, implements, new
from ._routes import suits_teams
from ._routines import Systems
from ._solvers import as_columns
from ._stacks import RightSides, Stack
from ._tasks import Form

_OPS = {"N": OP_N, "T": OP_T, "C": OP_C}


class Reading(NamedTuple):
    """How to take the factors."""

    form: Form
    transposition: int = OP_N
    is_lower: bool = False
    is_unit: bool = False
    refuses_both: bool = False  # entries in both triangles


def substitute(
    outcome: Outcome, a: Array, piv: Array, b: Array, result: Array, working: Any, how: Reading
) -> Array:
    b, x = as_columns(outcome, b, result)
    if piv is not None and piv.shape[:-1] != a.shape[:-2]:
        batch = np.broadcast_shapes(a.shape[:-2], piv.shape[:-1])
        a = cupy.broadcast_to(a, batch + a.shape[-2:])
    if suits_teams("triangular", a.shape) or 0 in outcome.batch:
        slots = outcome.slots(a.shape[:-2])
        _tasks.substitute(a, piv, b, x, *slots, working=working, **how._asdict())
    else:
        _substitute_by_library(outcome, a, piv, b, x, working, how)
    return result


def _substitute_by_library(
    outcome: Outcome, a: Array, piv: Array, b: Array, x: Array, working: Any, how: Reading
) -> None:
    part = Part.triangle(how.is_lower, Rule.ONE if how.is_unit else Rule.SCALE)
    part = PACKED_FACTORS if how.form is Form.LU else part
    stack = Stack(outcome, a, working, Allowed.INFINITE, part)
    _passes.mark_zero_pivots(stack.matrices, stack.info)
    sides = RightSides(stack, b, x.shape)
    systems, faults = Systems(stack.matrices, sides.packed), None
    if how.form is Form.TRIANGULAR:
        systems.trsm(how.is_lower, how.transposition)
    elif how.form is Form.CHOLESKY:
        faults = _faults_of_triangles(a, how)
        for op in (OP_N, OP_C) if how.is_lower else (OP_C, OP_N):
            systems.trsm(how.is_lower, op)
    else:
        side = a.shape[-1]
        is_outside = (piv < cupy.arange(side)) | (piv >= side)
        faults = is_outside.any(axis=-1) * Fault.PIVOT_OUT_OF_RANGE.value
        pivots = cupy.where(is_outside, side, piv + 1).astype(np.int32, order="C")
        systems.getrs(pivots, how.transposition)
    if faults is not None:
        stack.info[...] = cupy.maximum(stack.info, faults)
    sides.store(x, -2 if how.form is Form.CHOLESKY else -1)
    statuses, _ = stack.judge(Status.SINGULAR)
    if faults is not None and outcome.raises:
        statuses[...] = cupy.maximum(statuses, faults)


def _faults_of_triangles(a: Array, how: Reading) -> Array:
    own, other = (largest(a, Part.triangle(x, Rule.ZERO)) for x in (how.is_lower, not how.is_lower))
    in_both = Fault.IN_BOTH_TRIANGLES.value if how.refuses_both else 0
    return (other > 0) * cupy.where(own == 0, Fault.IN_OTHER_TRIANGLE.value, in_both)


def _solve(call: Call, a: Array, piv: Array, b: Array, how: Reading) -> Array:
    """Malformed factors are refused before `out` is written, or give NaN where nothing may wait."""
    outcome = call.outcome
    may_refuse = outcome.raises and how.form is not Form.TRIANGULAR
    result = new(call.specs) if may_refuse else call.target()
    substitute(outcome, a, piv, b, result, call.working(result.dtype), how)
    if may_refuse and outcome.may_have_failed():
        codes, upper = outcome.fetch(), None if how.refuses_both else not how.is_lower
        causes = {
            Fault.PIVOT_OUT_OF_RANGE: "piv is out of range: "
            f"piv[i] must lie between i and {a.shape[-1] - 1}",
            Fault.IN_OTHER_TRIANGLE: wrong_triangle(upper, in_both=False),
            Fault.IN_BOTH_TRIANGLES: wrong_triangle(upper, in_both=True),
        }
        for fault, cause in causes.items():
            if fault in codes:
                raise ValueError(f"{outcome.operation}: {cause}")
        if not call.device.out_overlaps_input():
            call.device.deliver(result)  # before the failure is raised
    return result


@implements(solvers.lu_solve)
def lu_solve(call: Call, lu: Array, piv: Array, b: Array, trans: int | str) -> Array:
    return _solve(call, lu, piv, b, Reading(Form.LU, _OPS[TRANSPOSITIONS[trans]]))


@implements(solvers.solve_triangular)
def solve_triangular(
    call: Call, a: Array, b: Array, lower: bool, trans: int | str, unit_diagonal: bool
) -> Array:
    how = Reading(Form.TRIANGULAR, _OPS[TRANSPOSITIONS[trans]], bool(lower), bool(unit_diagonal))
    return _solve(call, a, None, b, how)


@implements(solvers.cho_solve)
def cho_solve(call: Call, factor: Array, b: Array, upper: bool | None) -> Array:
    how = Reading(Form.CHOLESKY, is_lower=not upper, refuses_both=upper is None)
    return _solve(call, factor, None, b, how)
