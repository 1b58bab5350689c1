"""Rules for factorisations and solvers."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops._operations import decompositions, functions, solvers
from pyblasops._operations.namesakes import NO_VALUE

from ._rules import Inference, rule
from ._spec import Spec, between, bounds, describe


def real_spec(call: Inference, name: str) -> Spec:
    value = call.arguments[name]
    spec = describe(value)
    if spec.dtype.kind not in "biuf":
        raise TypeError(f"{call.operation}: {name} must be real, but has type {spec.dtype}")
    is_on_host = isinstance(value, np.ndarray | np.generic) or not hasattr(value, "shape")
    if is_on_host and np.isnan(value).any():
        raise ValueError(f"{call.operation}: {name} is NaN")
    return spec


def _pinv(call: Inference) -> Any:
    """`rcond` or `rtol` broadcasts to the batch."""
    batch, dtype = call.match(), call.dtype()
    name = "rcond" if call.arguments["rtol"] is NO_VALUE else "rtol"
    if name == "rtol" and call.arguments["rcond"] is not None:
        raise ValueError("pinv: rcond and rtol cannot both be set")
    if call.arguments[name] is not None:
        call.operands[name] = real_spec(call, name)
        batch = call.broadcast_to(name, batch, "the batch shape")
    return call.results(batch, dtype)


def _lstsq(call: Inference) -> Any:
    """A single problem has residuals only if it is tall and of full rank, which the data decide."""
    x, residuals, rank, values = call.follow()
    rcond = call.arguments["rcond"]
    if rcond is not None:
        if shape := describe(rcond).shape:
            raise TypeError(f"lstsq: rcond must be a number, but has shape {shape}")
        real_spec(call, "rcond")
    if not rank.shape:
        most_rows = bounds(call.sizes["m"])[1]
        may_be_tall = most_rows is None or most_rows > bounds(call.sizes["n"])[0]
        length = between(0, bounds(residuals.shape[0])[1]) if may_be_tall else 0
        residuals = Spec((length,), residuals.dtype)
    return x, residuals, rank, values


def _powm(call: Inference) -> Any:
    call.match()
    call.operands["t"] = real_spec(call, "t")
    return call.results(call.broadcast(a=2, t=0), call.dtype())


def _polar(call: Inference) -> Any:
    results = call.follow()
    if call.arguments["proper"] and results[0].dtype.kind == "c":
        raise TypeError(f"polar: proper=True needs a real a, but it has type {results[0].dtype}")
    return results


cho_solve = rule(solvers.cho_solve)
cholesky = rule(solvers.cholesky)
det = rule(solvers.det)
eig = rule(decompositions.eig)
eigh = rule(decompositions.eigh)
eigvals = rule(decompositions.eigvals)
eigvalsh = rule(decompositions.eigvalsh)
expm = rule(functions.expm)
inv = rule(solvers.inv)
logm = rule(functions.logm)
lstsq = rule(decompositions.lstsq, _lstsq)
lu_factor = rule(solvers.lu_factor)
lu_solve = rule(solvers.lu_solve)
pinv = rule(decompositions.pinv, _pinv)
polar = rule(functions.polar, _polar)
powm = rule(functions.powm, _powm)
qr = rule(decompositions.qr)
slogdet = rule(solvers.slogdet)
solve = rule(solvers.solve)
solve_triangular = rule(solvers.solve_triangular)
sqrtm = rule(functions.sqrtm)
svd = rule(decompositions.svd)
svdvals = rule(decompositions.svdvals)
