"""Cholesky and QR."""

from __future__ import annotations

from typing import Any

from pyblasops._operations import decompositions, solvers
from pyblasops._operations.failures import Status
from pyblasops._operations.namesakes import QRResult

from . import _routines, _tasks
from ._device import Array, cupy
from ._outcome import Outcome
from ._passes import Allowed, Part, Rule
from ._records import Call, implements, new
from ._routes import suits_teams
from ._stacks import Stack

_LOWER = Part.triangle(True, Rule.REAL)


def find_cholesky(outcome: Outcome, a: Array, factor: Array, working: Any, upper: bool) -> Array:
    if suits_teams("cholesky", a.shape):
        _tasks.cholesky(a, factor, *outcome.slots(a.shape[:-2]), working=working, upper=upper)
        return factor
    # The factor of the transpose is the transposed factor.
    stack = Stack(outcome, a.mT if upper else a, working, Allowed.FINITE, _LOWER)
    _routines.potrf(stack.matrices, stack.info)
    stack.store(stack.matrices, factor.mT if upper else factor, 0.5, _LOWER)
    stack.judge(Status.NOT_POSITIVE_DEFINITE)
    return factor


@implements(solvers.cholesky)
def cholesky(call: Call, a: Array, upper: bool) -> Array:
    working = call.working(call.specs.dtype)
    return find_cholesky(call.outcome, a, call.target(), working, bool(upper))


@implements(decompositions.qr)
def qr(call: Call, a: Array, mode: str) -> Any:
    specs = (call.specs,) if mode == "r" else call.specs
    results, working = [new(spec) for spec in specs], call.working(specs[0].dtype)
    if suits_teams("qr", a.shape, a.shape[-2] if mode == "complete" else 0):
        first, last = results[0], results[-1]
        places = {"r": (None, first, None), "raw": (None, first.mT, last)}
        _tasks.qr(a, *places.get(mode, (first, last, None)), working=working)
    else:
        stack = Stack(call.outcome, a, working, Allowed.INFINITE, squares=True)
        factors = cupy.linalg.qr(stack.matrices, mode)
        if mode == "raw":
            stack.store(factors[0], results[0], 1, Part(above=Rule.KEEP))
            stack.store(factors[1], results[1], 0)
        else:
            stack.store(factors if mode == "r" else factors[1], results[-1], 1)
            if mode != "r":
                stack.store(factors[0], results[0], 0)
    return results[0] if mode == "r" else tuple(results) if mode == "raw" else QRResult(*results)
