"""Cholesky, QR, eigenvalues and singular values."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops._operations import decompositions, solvers
from pyblasops._operations.dtypes import factorisation_type
from pyblasops._operations.failures import Status
from pyblasops._operations.namesakes import EighResult, QRResult, SVDResult

from ..shapes import Spec
from . import _routines
from ._call import DeviceCall
from ._device import Array, cupy
from ._records import implements
from ._signs import oriented, oriented_pairs
from ._stacks import WHOLE, Allowed, Part, Rule, Stack, check_size


@implements(solvers.cholesky)
def cholesky(
    call: DeviceCall, spec: Spec, a: Array, upper: bool, errors: str, precision: str
) -> Array:
    # The factor of the transpose is the transposed factor, in the other triangle.
    stack = Stack(
        "cholesky", a.mT, spec.dtype, precision, Allowed.FINITE, Part.triangle(upper, Rule.REAL)
    )
    _routines.potrf(stack.matrices, upper, stack.info)
    result = call.target(spec)
    stack.store(stack.matrices.mT, result, 0.5, Part.triangle(not upper, Rule.REAL))
    stack.report(errors, Status.NOT_POSITIVE_DEFINITE)
    return call.deliver(result)


@implements(decompositions.qr)
def qr(call: DeviceCall, specs: Any, a: Array, mode: str, precision: str) -> Any:
    first = specs if mode == "r" else specs[0]
    check_size("qr", *first.shape[-2:])
    stack = Stack("qr", a, first.dtype, precision, Allowed.INFINITE, squares=True)
    factors = cupy.linalg.qr(stack.matrices, mode)
    if mode == "r":
        return stack.result(factors, 1)
    if mode == "raw":
        return stack.result(factors[0], 1, Part(above=Rule.KEEP)), stack.result(factors[1], 0)
    return QRResult(stack.result(factors[0], 0), stack.result(factors[1], 1))


def _eigenpairs(operation: str, a: Array, uplo: str, errors: str, precision: str) -> Any:
    part = Part.hermitian(lower=uplo.upper() == "L")
    dtype = factorisation_type(operation, a=a.dtype)
    stack = Stack(operation, a, dtype, precision, Allowed.FINITE, part, squares=True)
    result = stack.result(_routines.syev(stack.matrices, operation == "eigh", stack.info), 1)
    if operation == "eigh":
        result = EighResult(result, stack.result(oriented(stack.matrices)[0], 0))
    stack.report(errors, Status.NO_CONVERGENCE)
    return result


@implements(decompositions.eigh)
def eigh(call: DeviceCall, specs: Any, a: Array, UPLO: str, errors: str, precision: str) -> Any:
    return _eigenpairs("eigh", a, UPLO, errors, precision)


@implements(decompositions.eigvalsh)
def eigvalsh(call: DeviceCall, specs: Any, a: Array, UPLO: str, errors: str, precision: str) -> Any:
    return _eigenpairs("eigvalsh", a, UPLO, errors, precision)


def decompose(
    operation: str, a: Array, dtype: Any, job: str, hermitian: bool, errors: str, precision: str
) -> tuple[Stack, Array, Array, Array]:
    """The stack of `a`, and U, S and Vh of its scaled matrices."""
    is_wide = a.shape[-2] < a.shape[-1]
    if job == "A":
        check_size(operation, max(a.shape[-2:]), max(a.shape[-2:]))
    part = Part.hermitian(lower=True) if hermitian else WHOLE
    stack = Stack(
        operation, a.mT if is_wide else a, dtype, precision, Allowed.FINITE, part, squares=True
    )
    if _routines.suits_jacobi(stack.matrices):
        factors = _routines.gesvdj(stack.matrices, job, stack.info)
        if errors == "raise" and stack.info.any():
            _retry_without_jacobi(stack, job, factors)
    else:
        factors = _routines.gesvd(stack.matrices, job, stack.info)
    u, values, vh = factors
    return (stack, vh.mT, values, u.mT) if is_wide else (stack, u, values, vh)


def _retry_without_jacobi(stack: Stack, job: str, factors: tuple[Array, ...]) -> None:
    intact = stack.load()
    for index in np.flatnonzero(stack.info.get()).tolist():
        one = slice(index, index + 1)
        retried = _routines.gesvd(intact[one], job, stack.info[one])
        for factor, replacement in zip(factors, retried, strict=True):
            factor[one] = replacement


def _svd(operation: str, a: Array, job: str, hermitian: bool, errors: str, precision: str) -> Any:
    dtype = factorisation_type(operation, a=a.dtype)
    stack, u, values, vh = decompose(operation, a, dtype, job, hermitian, errors, precision)
    result = stack.result(values, 1)
    if job != "N":
        u, vh = oriented_pairs(u, values, vh)
        result = SVDResult(stack.result(u, 0), result, stack.result(vh, 0))
    stack.report(errors, Status.NO_CONVERGENCE)
    return result


@implements(decompositions.svd)
def svd(
    call: DeviceCall,
    specs: Any,
    a: Array,
    full_matrices: bool,
    compute_uv: bool,
    hermitian: bool,
    errors: str,
    precision: str,
) -> Any:
    job = "N" if not compute_uv else "A" if full_matrices else "S"
    return _svd("svd", a, job, hermitian, errors, precision)


@implements(decompositions.svdvals)
def svdvals(call: DeviceCall, spec: Spec, x: Array, errors: str, precision: str) -> Array:
    return _svd("svdvals", x, "N", False, errors, precision)
