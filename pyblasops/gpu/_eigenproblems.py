"""Eigenvalues and eigenvectors: of Hermitian matrices, of Hermitian pencils, and of any matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops._operations import decompositions
from pyblasops._operations.failures import Status
from pyblasops._operations.namesakes import EighResult, EigResult

from . import _routines, _spectral_tasks
from ._device import OP_C, OP_N, Array, cupy
from ._factorisations import find_cholesky
from ._given_factors import Reading, substitute
from ._multiply import product
from ._outcome import Outcome
from ._passes import Allowed, Part, converted, transfer
from ._records import Call, implements, new
from ._routes import suits_teams
from ._stacks import Stack
from ._tasks import Form


def find_eigenpairs(
    outcome: Outcome,
    a: Array,
    values: Array,
    vectors: Array,
    working: Any,
    lower: bool = True,
    keeps_scale: bool = False,
) -> Array:
    """Of Hermitian matrices. `vectors` may be None.

    With `keeps_scale`, the values are those of matrices scaled to about 1, and the largest
    magnitudes that chose the scales are returned.
    """
    batch = a.shape[:-2]
    if suits_teams("eigh", a.shape):
        sizes = cupy.ndarray(batch, np.float64) if keeps_scale else None
        slots = outcome.slots(batch)
        _spectral_tasks.eigh(a, values, vectors, sizes, None, *slots, working=working, lower=lower)
        return sizes
    stack = Stack(outcome, a, working, Allowed.FINITE, Part.hermitian(lower), squares=True)
    found = _routines.syev(stack.matrices, vectors is not None, stack.info)
    stack.store(found, values, 0 if keeps_scale else 1)
    if vectors is not None:
        _spectral_tasks.orient(stack.matrices.mT, None, None)
        stack.store(stack.matrices, vectors, 0)
    slots, sizes = stack.judge(Status.NO_CONVERGENCE), stack.sizes if keeps_scale else None
    if stack.info.size > 1:  # a team does again those on which cuSOLVER's Jacobi iteration failed
        lost = values[..., 0].copy()
        _spectral_tasks.eigh(a, values, vectors, sizes, lost, *slots, working=working, lower=lower)
    return sizes


def _find_pencil_pairs(
    outcome: Outcome, a: Array, b: Array, problem: int, lower: bool, results: Any, working: Any
) -> None:
    """Reduces the problem to a standard one with b = L L^H, as LAPACK's sygv does."""
    (values, vectors), name = results, outcome.operation
    shape, quiet = (*values.shape, a.shape[-1]), Outcome(name, raises=False)
    factor = find_cholesky(outcome, b, cupy.ndarray(b.shape, working), working, not lower)
    factor = factor if lower else factor.conj().mT

    def solved(x: Array, op: int) -> Array:
        how = Reading(Form.TRIANGULAR, op, is_lower=True)
        return substitute(quiet, factor, None, x, cupy.ndarray(shape, working), working, how)

    a = converted(a, working, Part.hermitian(lower))
    if problem == 1:
        standard = solved(solved(a, OP_N).conj().mT, OP_N)
    else:
        standard = product(name, factor.mT, product(name, a, factor), conjugate=True)
    own = None if vectors is None else cupy.ndarray(shape, working)
    find_eigenpairs(outcome, standard, values, own, working)
    if vectors is not None:
        own = product(name, factor, own) if problem == 3 else solved(own, OP_C)
        _spectral_tasks.orient(own.mT, None, None)
        transfer(own, vectors, None, None, None)


def _hermitian(call: Call, a: Array, uplo: str, b: Array, problem: int, results: Any) -> None:
    dtype = a.dtype if b is None else np.promote_types(a.dtype, b.dtype)
    working, lower = call.working(dtype), uplo in "Ll"
    if b is None:
        find_eigenpairs(call.outcome, a, results[0], results[1], working, lower)
    else:
        _find_pencil_pairs(call.outcome, a, b, problem, lower, results, working)


@implements(decompositions.eigh)
def eigh(call: Call, a: Array, UPLO: str, b: Array, type: int) -> Any:
    results = EighResult(*map(new, call.specs))
    _hermitian(call, a, UPLO, b, type, results)
    return results


@implements(decompositions.eigvalsh)
def eigvalsh(call: Call, a: Array, UPLO: str, b: Array, type: int) -> Array:
    values = new(call.specs)
    _hermitian(call, a, UPLO, b, type, (values, None))
    return values


def _general(call: Call, a: Array, values: Array, vectors: Array) -> None:
    outcome = call.outcome
    if suits_teams("eig", a.shape):
        slots = outcome.slots(a.shape[:-2])
        _spectral_tasks.eig(a, values, vectors, *slots, working=call.working(values.dtype))
        return
    stack = Stack(outcome, a, call.working(a.dtype), Allowed.FINITE, squares=True)
    if vectors is None:
        found = cupy.linalg.eigvals(stack.matrices), None
    else:
        found = cupy.linalg.eig(stack.matrices)
    _spectral_tasks.arrange_eigenpairs(*found, is_real=a.dtype.kind != "c")
    stack.store(found[0], values, 1)
    if vectors is not None:
        stack.store(found[1], vectors, 0)
    stack.judge(Status.NO_CONVERGENCE)


@implements(decompositions.eig)
def eig(call: Call, a: Array) -> Any:
    results = EigResult(*map(new, call.specs))
    _general(call, a, *results)
    return results


@implements(decompositions.eigvals)
def eigvals(call: Call, a: Array) -> Array:
    values = new(call.specs)
    _general(call, a, values, None)
    return values
