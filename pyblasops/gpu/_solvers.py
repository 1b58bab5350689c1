"""The public functions that rest on LU or on triangular factors."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from pyblasops._operations import solvers
from pyblasops._operations.dtypes import real_type
from pyblasops._operations.failures import Status
from pyblasops._operations.namesakes import SlogdetResult
from pyblasops._operations.solvers import TRANSPOSITIONS, wrong_triangle

from ..shapes import Spec
from . import _routines
from ._call import DeviceCall
from ._condition import Equilibration
from ._device import OP_C, OP_N, OP_T, Array, cupy, launch
from ._records import implements
from ._routines import Systems
from ._stacks import (
    PACKED_FACTORS,
    Allowed,
    Part,
    RightSides,
    Rule,
    Stack,
    largest,
    readable,
    spread,
)

_OPS = {"N": OP_N, "T": OP_T, "C": OP_C}


@implements(solvers.inv)
def inv(call: DeviceCall, spec: Spec, a: Array, errors: str, precision: str) -> Array:
    stack = Stack("inv", a, spec.dtype, precision, Allowed.INFINITE)
    scales = Equilibration.if_needed(stack.matrices, errors)
    inverses = _routines.getri(stack.matrices, _routines.getrf(stack.matrices, stack.info))
    result = call.target(spec)
    stack.store(inverses, result, -1)
    stack.report(errors, Status.SINGULAR, scales.norms(inverses) if scales else None)
    return call.deliver(result)


def _determinants(operation: str, spec: Spec, a: Array, precision: str) -> tuple[Array, Array]:
    stack = Stack(operation, a.mT, spec.dtype, precision, Allowed.INFINITE)
    pivots = _routines.getrf(stack.matrices, stack.info)
    dtype = stack.matrices.dtype
    values = cupy.empty(spec.shape, dtype)
    logarithms = None if operation == "det" else cupy.empty(spec.shape, real_type(dtype))
    fields = *readable(stack.matrices), a.shape[-1], pivots, *stack.scale(-1), values
    launch("Determinant", dtype.char, values.size, *fields, 0 if logarithms is None else logarithms)
    if logarithms is not None:
        logarithms = logarithms.astype(real_type(spec.dtype), copy=False)
    return values.astype(spec.dtype, copy=False), logarithms


@implements(solvers.det)
def det(call: DeviceCall, spec: Spec, a: Array, precision: str) -> Array:
    return _determinants("det", spec, a, precision)[0]


@implements(solvers.slogdet)
def slogdet(call: DeviceCall, specs: Any, a: Array, precision: str) -> Any:
    return SlogdetResult(*_determinants("slogdet", specs.sign, a, precision))


@implements(solvers.lu_factor)
def lu_factor(call: DeviceCall, specs: Any, a: Array, precision: str) -> Any:
    lu_spec, pivot_spec = specs
    stack = Stack("lu_factor", a, lu_spec.dtype, precision, Allowed.INFINITE)
    # A singular matrix has factors like any other.
    pivots = _routines.getrf(stack.matrices, cupy.empty_like(stack.info))
    pivots -= 1
    return stack.result(stack.matrices, 1, PACKED_FACTORS), pivots.reshape(pivot_spec.shape)


class _Solution(NamedTuple):
    """The right-hand sides of a solver on their way to becoming its result."""

    matrix: Stack
    sides: RightSides
    systems: Systems
    result: Array
    is_vector: bool

    @classmethod
    def begin(cls, call: DeviceCall, spec: Spec, matrix: Stack, b: Array) -> _Solution:
        result, is_vector = call.target(spec), b.ndim == 1
        shape = (*result.shape, 1) if is_vector else result.shape
        b = cupy.broadcast_to(b[:, None] if is_vector else b, shape)
        sides = RightSides(call.operation, b, matrix.matrices.dtype, Allowed.ANYTHING)
        systems = Systems(matrix.matrices, matrix.batch, sides.matrices, sides.batch)
        return cls(matrix, sides, systems, result, is_vector)

    def store(self, degree: int = -1) -> None:
        target = self.result[..., None] if self.is_vector else self.result
        self.sides.store(self.matrix, self.sides.matrices, target, degree)


@implements(solvers.solve)
def solve(call: DeviceCall, spec: Spec, a: Array, b: Array, errors: str, precision: str) -> Array:
    stack = Stack("solve", a, spec.dtype, precision, Allowed.INFINITE)
    scales = Equilibration.if_needed(stack.matrices, errors)
    pivots = _routines.getrf(stack.matrices, stack.info)
    solution = _Solution.begin(call, spec, stack, b)
    solution.systems.getrs(pivots, OP_N)
    solution.store()
    norms = scales.estimated_norms(stack.matrices, pivots) if scales else None
    stack.report(errors, Status.SINGULAR, norms, solution.sides.batch)
    return call.deliver(solution.result)


def _factors(operation: str, factors: Array, spec: Spec, precision: str, part: Part) -> Stack:
    """Factors that the caller made. Those with a zero on the diagonal have failed."""
    stack = Stack(operation, factors, spec.dtype, precision, Allowed.INFINITE, part)
    count, side, _ = stack.matrices.shape
    fields = *readable(stack.matrices), side, stack.info
    launch("ZeroPivots", stack.matrices.dtype.char, count * side, *fields)
    return stack


def _refuse(stack: Stack, unusable: Array, errors: str, cause: str) -> None:
    """Refuse factors that are malformed, or make their results NaN where nothing may wait."""
    if errors == "nan":
        stack.info |= unusable.astype(np.int32)
    elif unusable.any():
        raise ValueError(f"{stack.operation}: {cause}")


@implements(solvers.lu_solve)
def lu_solve(
    call: DeviceCall,
    spec: Spec,
    lu: Array,
    piv: Array,
    b: Array,
    trans: int | str,
    errors: str,
    precision: str,
) -> Array:
    side, batch = lu.shape[-1], np.broadcast_shapes(lu.shape[:-2], piv.shape[:-1])
    stack = _factors(
        "lu_solve", cupy.broadcast_to(lu, (*batch, side, side)), spec, precision, PACKED_FACTORS
    )
    pivots = piv.astype(np.int64, order="C").reshape(math.prod(piv.shape[:-1]), side)
    pivots = spread(pivots, piv.shape[:-1], batch)
    outside = (pivots < cupy.arange(side)) | (pivots >= side)
    cause = f"piv is out of range: piv[i] must lie between i and {side - 1}"
    _refuse(stack, outside.any(axis=1), errors, cause)
    solution = _Solution.begin(call, spec, stack, b)
    solution.systems.getrs(
        cupy.where(outside, side, pivots + 1).astype(np.int32), _OPS[TRANSPOSITIONS[trans]]
    )
    solution.store()
    stack.report(errors, Status.SINGULAR, batch=solution.sides.batch)
    return call.deliver(solution.result)


@implements(solvers.solve_triangular)
def solve_triangular(
    call: DeviceCall,
    spec: Spec,
    a: Array,
    b: Array,
    lower: bool,
    trans: int | str,
    unit_diagonal: bool,
    errors: str,
    precision: str,
) -> Array:
    part = Part.triangle(lower, Rule.ONE if unit_diagonal else Rule.SCALE)
    stack = _factors("solve_triangular", a, spec, precision, part)
    solution = _Solution.begin(call, spec, stack, b)
    solution.systems.trsm(lower, _OPS[TRANSPOSITIONS[trans]])
    solution.store()
    stack.report(errors, Status.SINGULAR, batch=solution.sides.batch)
    return call.deliver(solution.result)


@implements(solvers.cho_solve)
def cho_solve(
    call: DeviceCall,
    spec: Spec,
    factor: Array,
    b: Array,
    upper: bool | None,
    errors: str,
    precision: str,
) -> Array:
    factor = factor.astype(spec.dtype, copy=False)
    stack = _factors("cho_solve", factor, spec, precision, Part.triangle(not upper))
    own, other = (largest(factor, Part.triangle(x, Rule.ZERO)) for x in (not upper, bool(upper)))
    _refuse(stack, (own == 0) & (other > 0), errors, wrong_triangle(upper, in_both=False))
    if upper is None:
        _refuse(stack, other > 0, errors, wrong_triangle(upper, in_both=True))
    solution = _Solution.begin(call, spec, stack, b)
    for op in (OP_C, OP_N) if upper else (OP_N, OP_C):
        solution.systems.trsm(not upper, op)
    solution.store(-2)
    stack.report(errors, Status.SINGULAR, batch=solution.sides.batch)
    return call.deliver(solution.result)
