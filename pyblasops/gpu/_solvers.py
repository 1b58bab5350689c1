"""The functions that rest on LU."""

from __future__ import annotations

from typing import Any

from pyblasops._operations import solvers
from pyblasops._operations.namesakes import SlogdetResult

from . import _passes, _routines, _tasks
from ._condition import judge_lu
from ._device import OP_N, Array
from ._outcome import Outcome
from ._passes import PACKED_FACTORS, Allowed
from ._records import Call, implements, new
from ._routes import suits_teams
from ._stacks import RightSides, Stack


def find_inverse(outcome: Outcome, a: Array, result: Array, working: Any) -> Array:
    if suits_teams("lu", a.shape):
        _tasks.solve(a, None, result, *outcome.slots(a.shape[:-2]), working=working)
        return result
    stack = Stack(outcome, a, working, Allowed.INFINITE)
    pivots = _routines.getrf(stack.matrices, stack.info)
    inverses = _routines.getri(stack.matrices, pivots)
    stack.store(inverses, result, -1)
    if outcome.raises:
        judge_lu(stack, a, pivots, inverses)
    return result


def as_columns(outcome: Outcome, b: Array, result: Array) -> tuple[Array, Array]:
    """Views of right-hand sides and their solutions in which a vector is a column."""
    b, x = (b[:, None], result[..., None]) if b.ndim == 1 else (b, result)
    outcome.batch = x.shape[:-2]
    return b, x


def find_solution(outcome: Outcome, a: Array, b: Array, result: Array, working: Any) -> Array:
    b, x = as_columns(outcome, b, result)
    if suits_teams("lu", a.shape) or 0 in outcome.batch:
        _tasks.solve(a, b, x, *outcome.slots(a.shape[:-2]), working=working)
        return result
    stack = Stack(outcome, a, working, Allowed.INFINITE)
    pivots = _routines.getrf(stack.matrices, stack.info)
    sides = RightSides(stack, b, x.shape, outcome.raises)
    _routines.Systems(stack.matrices, sides.packed).getrs(pivots, OP_N)
    sides.store(x, -1)
    if outcome.raises:
        judge_lu(stack, a, pivots, sides.probe)
    return result


def find_determinants(
    outcome: Outcome, a: Array, values: Array, logarithms: Array, working: Any
) -> None:
    """With `logarithms`, `values` gets the signs."""
    if suits_teams("lu", a.shape):
        _tasks.determinant(a, values, logarithms, working=working)
        return
    stack = Stack(outcome, a.mT, working, Allowed.INFINITE)
    factors = stack.matrices, _routines.getrf(stack.matrices, stack.info), stack.info
    _passes.determinants(*factors, stack.sizes, values, logarithms, scale=stack.scale(-1))


@implements(solvers.inv)
def inv(call: Call, a: Array) -> Array:
    return find_inverse(call.outcome, a, call.target(), call.working(call.specs.dtype))


@implements(solvers.solve)
def solve(call: Call, a: Array, b: Array) -> Array:
    return find_solution(call.outcome, a, b, call.target(), call.working(call.specs.dtype))


@implements(solvers.det)
def det(call: Call, a: Array) -> Array:
    values = new(call.specs)
    find_determinants(call.outcome, a, values, None, call.working(values.dtype))
    return values


@implements(solvers.slogdet)
def slogdet(call: Call, a: Array) -> Any:
    signs, logarithms = map(new, call.specs)
    find_determinants(call.outcome, a, signs, logarithms, call.working(signs.dtype))
    return SlogdetResult(signs, logarithms)


@implements(solvers.lu_factor)
def lu_factor(call: Call, a: Array) -> Any:
    (lu, piv), lost = map(new, call.specs), None
    working = call.working(lu.dtype)
    if not suits_teams("lu", a.shape):
        stack = Stack(call.outcome, a, working, Allowed.INFINITE)
        # A singular matrix has factors like any other, so `info` is of no interest.
        piv = _routines.getrf(stack.matrices, stack.info.copy()) - 1
        stack.store(stack.matrices, lu, 1, PACKED_FACTORS)
        # But cuSOLVER may have divided by its zero pivot. A team does such a matrix again.
        lost = _passes.largest(stack.matrices)
    _tasks.packed_lu(a, lu, piv, lost, working=working)
    return lu, piv
