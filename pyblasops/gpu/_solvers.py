"""The public functions that rest on LU or on triangular factors."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg._linalg import SlogdetResult

from pyblasops._operations.failures import Status

from .. import shapes
from ..shapes import Spec
from ..shapes._dtypes import real_type
from ..shapes._factorisations import refuse_scipy_pair, wrong_triangle
from . import _routines
from ._call import Call
from ._condition import Equilibration
from ._device import OP_C, OP_N, OP_T, Array, cupy, launch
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

_OPS = {"N": OP_N, "T": OP_T, "C": OP_C, 0: OP_N, 1: OP_T, 2: OP_C}


def inv(a: Array, *, out: Array = None, errors: str = "raise", precision: str = "input") -> Array:
    """The inverse of each matrix."""
    call = Call("inv", out, a=a)
    spec = shapes.inv(*call.inputs, out=call.out, errors=errors, precision=precision)
    with call as (a,):
        stack = Stack("inv", a, spec.dtype, precision, Allowed.INFINITE)
        scales = Equilibration.if_needed(stack.matrices, errors)
        inverses = _routines.getri(stack.matrices, _routines.getrf(stack.matrices, stack.info))
        result = call.target(spec)
        stack.store(inverses, result, -1)
        stack.report(errors, Status.SINGULAR, scales.norms(inverses) if scales else None)
        return call.deliver(result)


def _determinants(operation: str, a: Array, precision: str) -> tuple[Array, Array]:
    call = Call(operation, a=a)
    spec = getattr(shapes, operation)(*call.inputs, precision=precision)
    spec = spec if operation == "det" else spec.sign
    with call as (a,):
        stack = Stack(operation, a.mT, spec.dtype, precision, Allowed.INFINITE)
        pivots = _routines.getrf(stack.matrices, stack.info)
        dtype = stack.matrices.dtype
        values = cupy.empty(spec.shape, dtype)
        logarithms = None if operation == "det" else cupy.empty(spec.shape, real_type(dtype))
        fields = *readable(stack.matrices), a.shape[-1], pivots, *stack.scale(-1), values
        launch(
            "Determinant", dtype.char, values.size, *fields, 0 if logarithms is None else logarithms
        )
        if logarithms is not None:
            logarithms = logarithms.astype(real_type(spec.dtype), copy=False)
        return values.astype(spec.dtype, copy=False), logarithms


def det(a: Array, *, precision: str = "input") -> Array:
    """The determinant of each matrix."""
    return _determinants("det", a, precision)[0]


def slogdet(a: Array, *, precision: str = "input") -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*_determinants("slogdet", a, precision))


def lu_factor(a: Array, *, precision: str = "input") -> tuple[Array, Array]:
    """The packed LU factors of each matrix, and its row interchanges, counted from 0."""
    call = Call("lu_factor", a=a)
    lu_spec, pivot_spec = shapes.lu_factor(*call.inputs, precision=precision)
    with call as (a,):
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
    def begin(cls, call: Call, spec: Spec, matrix: Stack, b: Array) -> _Solution:
        result, is_vector = call.target(spec), b.ndim == 1
        shape = (*result.shape, 1) if is_vector else result.shape
        b = cupy.broadcast_to(b[:, None] if is_vector else b, shape)
        sides = RightSides(call.operation, b, matrix.matrices.dtype, Allowed.ANYTHING)
        systems = Systems(matrix.matrices, matrix.batch, sides.matrices, sides.batch)
        return cls(matrix, sides, systems, result, is_vector)

    def store(self, degree: int = -1) -> None:
        target = self.result[..., None] if self.is_vector else self.result
        self.sides.store(self.matrix, self.sides.matrices, target, degree)


def solve(
    a: Array, b: Array, *, out: Array = None, errors: str = "raise", precision: str = "input"
) -> Array:
    """The `x` of `a @ x = b`. A matrix that is broadcast is factored once."""
    call = Call("solve", out, a=a, b=b)
    spec = shapes.solve(*call.inputs, out=call.out, errors=errors, precision=precision)
    with call as (a, b):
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


def lu_solve(
    lu_and_piv: Any,
    b: Array,
    trans: int | str = 0,
    *,
    out: Array = None,
    errors: str = "raise",
    precision: str = "input",
) -> Array:
    """Solve with what `lu_factor` gave, for the matrix, its transpose (1) or its adjoint (2)."""
    if not isinstance(lu_and_piv, tuple | list) or len(lu_and_piv) != 2:
        shapes.lu_solve(lu_and_piv, b)  # words the refusal
    call = Call("lu_solve", out, lu=lu_and_piv[0], piv=lu_and_piv[1], b=b)
    spec = shapes.lu_solve(
        call.inputs[:2], call.inputs[2], trans, out=call.out, errors=errors, precision=precision
    )
    with call as (lu, piv, b):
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
        solution.systems.getrs(cupy.where(outside, side, pivots + 1).astype(np.int32), _OPS[trans])
        solution.store()
        stack.report(errors, Status.SINGULAR, batch=solution.sides.batch)
        return call.deliver(solution.result)


def solve_triangular(
    a: Array,
    b: Array,
    *,
    lower: bool,
    trans: int | str = "N",
    unit_diagonal: bool = False,
    out: Array = None,
    errors: str = "raise",
    precision: str = "input",
) -> Array:
    """Solve with one triangle of `a`. The other is not read."""
    call = Call("solve_triangular", out, a=a, b=b)
    spec = shapes.solve_triangular(
        *call.inputs, lower=lower, trans=trans, out=call.out, errors=errors, precision=precision
    )
    with call as (a, b):
        part = Part.triangle(lower, Rule.ONE if unit_diagonal else Rule.SCALE)
        stack = _factors("solve_triangular", a, spec, precision, part)
        solution = _Solution.begin(call, spec, stack, b)
        solution.systems.trsm(lower, _OPS[trans])
        solution.store()
        stack.report(errors, Status.SINGULAR, batch=solution.sides.batch)
        return call.deliver(solution.result)


def cho_solve(
    factor: Array,
    b: Array,
    *,
    upper: bool | None = None,
    out: Array = None,
    errors: str = "raise",
    precision: str = "input",
) -> Array:
    """Solve `a @ x = b`, given `factor = cholesky(a, upper=upper)`."""
    refuse_scipy_pair(factor)
    call = Call("cho_solve", out, factor=factor, b=b)
    spec = shapes.cho_solve(*call.inputs, out=call.out, errors=errors, precision=precision)
    with call as (factor, b):
        factor = factor.astype(spec.dtype, copy=False)
        stack = _factors("cho_solve", factor, spec, precision, Part.triangle(not upper))
        own, other = (
            largest(factor, Part.triangle(x, Rule.ZERO)) for x in (not upper, bool(upper))
        )
        _refuse(stack, (own == 0) & (other > 0), errors, wrong_triangle(upper, in_both=False))
        if upper is None:
            _refuse(stack, other > 0, errors, wrong_triangle(upper, in_both=True))
        solution = _Solution.begin(call, spec, stack, b)
        for op in (OP_C, OP_N) if upper else (OP_N, OP_C):
            solution.systems.trsm(not upper, op)
        solution.store(-2)
        stack.report(errors, Status.SINGULAR, batch=solution.sides.batch)
        return call.deliver(solution.result)
