"""The functions that we take, a row each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pyblasops._bindings.python import products, reductions, solvers

from . import (
    guarded,
    numpy_linalg,
    numpy_norms,
    numpy_products,
    numpy_spectral,
    scipy_decompositions,
    scipy_solvers,
)
from .inspection import (
    ANY_ORDER,
    DOT,
    ERRSTATE,
    FACTORED,
    FINITE_OPERANDS,
    FINITE_RESULTS,
    PRODUCT,
    SQUARES,
    TRIED_ONCE,
    VECTORS,
)
from .internals import GUFUNCS


class Row(NamedTuple):
    name: str
    sample: tuple[Any, ...]  # arguments on which the taker must agree with the original
    checks: int  # that the hook makes, from inspection.pxd
    taker: Callable[..., Any] | None
    bare: Callable[..., Any] | None = None  # takes the calls that have only their operands
    keywords: dict[str, Any] = {}  # of the sample  # noqa: RUF012

    @property
    def operands(self) -> int:
        """How many of the first arguments are arrays. The hook checks those, the taker the rest."""
        return next(
            (i for i, x in enumerate(self.sample) if type(x) is not np.ndarray), len(self.sample)
        )


A = np.array([[6.0, 1.0, 2.0], [1.0, 5.0, 3.0], [2.0, 3.0, 4.0]])
B = np.array([[1.0, 2.0], [-3.0, 4.0], [5.0, 7.0]])
V = np.array([1.0, -2.0, 3.0])
PIVOTS = np.arange(3, dtype=np.int32)

FINITE = FINITE_OPERANDS | FINITE_RESULTS
SOLVER = FINITE | FACTORED
NORM = ERRSTATE | SQUARES | ANY_ORDER
TENSOR = FINITE | ANY_ORDER | TRIED_ONCE
DOUBLES = {"signature": "dd->d"}

ROWS = [
    Row("numpy.matmul", (A, B), ERRSTATE | PRODUCT, numpy_products.matmul, products.matmul),
    Row("numpy.dot", (A, B), ERRSTATE | PRODUCT | DOT, numpy_products.dot, products.dot),
    Row("numpy.ndarray.dot", (A, B), ERRSTATE | PRODUCT | DOT, numpy_products.dot, products.dot),
    Row("numpy.vecdot", (A, V), ERRSTATE | VECTORS, numpy_products.vecdot, products.vecdot),
    Row("numpy.outer", (V, V), ERRSTATE | ANY_ORDER, numpy_products.outer),
    Row("numpy.cross", (V.tolist(), A), ERRSTATE, numpy_products.cross),
    Row("numpy.einsum", ("ij,jk", A, B), ERRSTATE, numpy_products.einsum),
    Row("numpy.tensordot", (A, B, 1), ERRSTATE | ANY_ORDER, numpy_products.tensordot),
    Row("numpy.linalg.multi_dot", ([A, A, B],), ERRSTATE | FINITE, numpy_products.multi_dot),
    Row("numpy.linalg.matrix_power", (A, 3), ERRSTATE | FINITE, numpy_products.matrix_power),
    Row("numpy.trace", (A,), ERRSTATE, numpy_norms.trace),
    Row("numpy.linalg.norm", (B,), NORM, numpy_norms.norm, reductions.norm),
    Row("numpy.linalg.vector_norm", (B,), NORM, numpy_norms.vector_norm, reductions.vector_norm),
    Row("numpy.linalg.matrix_norm", (B,), NORM, numpy_norms.matrix_norm),
    Row("numpy.linalg.cond", (A,), FINITE | TRIED_ONCE, numpy_linalg.cond),
    Row("numpy.linalg.matrix_rank", (B,), FINITE_OPERANDS | TRIED_ONCE, numpy_linalg.matrix_rank),
    Row("numpy.linalg.tensorinv", (A, 1), TENSOR, numpy_linalg.tensorinv),
    Row("numpy.linalg.tensorsolve", (A, V), TENSOR, numpy_linalg.tensorsolve),
    Row("numpy.linalg.inv", (A,), SOLVER, None, solvers.inv),
    Row("numpy.linalg.solve", (A, B), SOLVER | TRIED_ONCE, None, solvers.solve),
    Row("numpy.linalg.det", (A,), SOLVER, numpy_linalg.det),
    Row("numpy.linalg.slogdet", (A,), SOLVER, guarded.slogdet),
    Row("numpy.linalg.cholesky", (A,), SOLVER, numpy_linalg.cholesky),
    Row("numpy.linalg.qr", (B,), FINITE, numpy_linalg.qr),
    Row("numpy.linalg.pinv", (B,), FINITE, numpy_linalg.pinv),
    Row("numpy.linalg.lstsq", (B, V), FINITE, numpy_linalg.lstsq),
    Row("numpy.linalg.eig", (A,), FINITE, numpy_spectral.eig),
    Row("numpy.linalg.eigvals", (A,), FINITE, numpy_spectral.eigvals),
    Row("numpy.linalg.eigh", (A,), FINITE, numpy_spectral.eigh),
    Row("numpy.linalg.eigvalsh", (A,), FINITE, numpy_spectral.eigvalsh),
    Row("numpy.linalg.svd", (B,), FINITE, numpy_spectral.svd),
    Row("numpy.linalg.svdvals", (B,), FINITE, numpy_spectral.svdvals),
    Row(f"{GUFUNCS}.solve", (A, B), SOLVER, numpy_linalg.solve_gufunc, None, DOUBLES),
    Row(f"{GUFUNCS}.solve1", (A, V), SOLVER | VECTORS, numpy_linalg.solve1_gufunc, None, DOUBLES),
    Row("scipy.linalg.norm", (V,), NORM, numpy_norms.scipy_norm),
    Row("scipy.linalg.inv", (A,), SOLVER, scipy_solvers.inv),
    Row("scipy.linalg.solve", (A, B), SOLVER, scipy_solvers.solve),
    Row("scipy.linalg.det", (A,), SOLVER, scipy_solvers.det),
    Row("scipy.linalg.cholesky", (A,), SOLVER, scipy_solvers.cholesky),
    Row("scipy.linalg.cho_factor", (A,), SOLVER, scipy_solvers.cho_factor),
    Row("scipy.linalg.lu_factor", (A,), SOLVER, scipy_solvers.lu_factor),
    Row("scipy.linalg.cho_solve", ((A, True), B), FINITE_RESULTS, scipy_solvers.cho_solve),
    Row("scipy.linalg.lu_solve", ((A, PIVOTS), B), FINITE_RESULTS, scipy_solvers.lu_solve),
    Row("scipy.linalg.solve_triangular", (A, B), FINITE_RESULTS, scipy_solvers.solve_triangular),
    Row("scipy.linalg.pinv", (B,), FINITE, scipy_decompositions.pinv),
    Row("scipy.linalg.pinvh", (A,), FINITE, scipy_decompositions.pinvh),
    Row("scipy.linalg.lstsq", (B, V), FINITE, scipy_decompositions.lstsq),
    Row("scipy.linalg.qr", (B,), FINITE, scipy_decompositions.qr),
    Row("scipy.linalg.svd", (B,), FINITE, scipy_decompositions.svd),
    Row("scipy.linalg.svdvals", (B,), FINITE, scipy_decompositions.svdvals),
    Row("scipy.linalg.eigh", (A,), FINITE, scipy_decompositions.eigh),
    Row("scipy.linalg.eigvalsh", (A,), FINITE, scipy_decompositions.eigvalsh),
    Row("scipy.linalg.expm", (-A,), ERRSTATE | FINITE, scipy_decompositions.expm),
]
if hasattr(np, "matvec"):  # from NumPy 2.2
    ROWS += [
        Row("numpy.matvec", (A, V), ERRSTATE | VECTORS, numpy_products.matvec, products.matvec),
        Row("numpy.vecmat", (V, B), ERRSTATE | VECTORS, numpy_products.vecmat, products.vecmat),
    ]
