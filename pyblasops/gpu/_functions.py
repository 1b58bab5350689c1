"""Square roots, logarithms and powers of matrices, and the polar decomposition."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops._operations import functions
from pyblasops._operations.dtypes import real_type

from . import _spectral_tasks
from ._device import Array, cupy
from ._eigenproblems import find_eigenpairs
from ._multiply import product
from ._passes import Part, converted
from ._records import Call, implements, new
from ._solvers import find_determinants
from ._spectral_tasks import Function
from ._svd import Triplets

_HERMITIAN = Part.hermitian(lower=True)


def _rebuilt(name: str, vectors: Array, values: Array) -> Array:
    return product(name, vectors * values[..., None, :], vectors.conj().mT)


def _of_hermitian(call: Call, a: Array, function: Function, exponents: Array = None) -> Array:
    """f(A) = V f(values) V^H."""
    outcome, shape, working = call.outcome, call.specs.shape, call.working(a.dtype)
    if not a.shape[-1]:
        return new(call.specs)
    values, vectors = cupy.ndarray(a.shape[:-1], real_type(working)), cupy.ndarray(a.shape, working)
    sizes = find_eigenpairs(outcome, a, values, vectors, working, keeps_scale=True)
    if shape != a.shape:
        values = cupy.broadcast_to(values, shape[:-1]).copy()
    settings = {"working": working, "function": function, "epsilon": float(np.finfo(a.dtype).eps)}
    _spectral_tasks.map_eigenvalues(
        a, sizes, exponents, values, *outcome.slots(shape[:-2]), **settings
    )
    return converted(_rebuilt(outcome.operation, vectors, values), a.dtype, _HERMITIAN)


def _of_general(call: Call, a: Array, function: Function) -> Array:
    """Only the values show whether a real stack has a real result, so that waits for the device."""
    complex_type = np.promote_types(a.dtype, np.complex64)
    slots = call.outcome.slots(a.shape[:-2])
    settings = {"working": call.working(complex_type), "function": function}
    if a.dtype.kind != "c":
        result, is_complex = new(call.specs), cupy.zeros((), np.int32)
        _spectral_tasks.schur_function(a, result, is_complex, *slots, **settings)
        if not is_complex.item():
            return result
    result = cupy.ndarray(a.shape, complex_type)
    _spectral_tasks.schur_function(a, result, None, *slots, **settings)
    return result


@implements(functions.sqrtm)
def sqrtm(call: Call, a: Array, hermitian: bool) -> Array:
    return (_of_hermitian if hermitian else _of_general)(call, a, Function.SQUARE_ROOT)


@implements(functions.logm)
def logm(call: Call, a: Array, hermitian: bool) -> Array:
    return (_of_hermitian if hermitian else _of_general)(call, a, Function.LOGARITHM)


@implements(functions.powm, "t")
def powm(call: Call, a: Array, t: Any) -> Array:
    is_array = isinstance(t, cupy.ndarray)
    exponents = t.astype(np.float64, copy=False) if is_array else cupy.full((), t, np.float64)
    return _of_hermitian(call, a, Function.POWER, exponents)


@implements(functions.polar)
def polar(call: Call, a: Array, side: str, proper: bool) -> Any:
    """From A = W S V^H: U = W V^H, and P = V S V^H or W S W^H."""
    triplets = Triplets.of(call, a, a.dtype)
    w, values, vh, _ = triplets
    if proper and a.size:  # in a reflection, the smallest value changes its sign
        signs, logarithms = (cupy.ndarray(a.shape[:-2], w.dtype) for _ in range(2))
        find_determinants(call.outcome, product("polar", w, vh), signs, logarithms, w.dtype)
        values[..., -1] *= signs
        w[..., -1] *= signs[..., None]
    unitary = product("polar", w, vh)
    if unitary.dtype != a.dtype:
        unitary = converted(unitary, a.dtype)
    hermitian = _rebuilt("polar", w if side == "left" else vh.conj().mT, values)
    return unitary, triplets.store(hermitian, new(call.specs[1]), 1, _HERMITIAN)
