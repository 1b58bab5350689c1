"""Products with a constant sparse matrix of SciPy's."""

from __future__ import annotations

import functools
import sys
from typing import Any

from pyblasops.autograd._engine.tape import Backward, Function, Sources, primitive

from .products import product


def _is_sparse(x: Any) -> bool:
    # Nothing can be sparse unless its module has been imported.
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(x))


def _compute(x: Any, *arrays: Any, shape: tuple[int, int], by_rows: bool) -> Any:
    sparse = sys.modules["scipy.sparse"]
    return (sparse.csr_array if by_rows else sparse.csc_array)(arrays, shape) @ x


def _rule(
    sources: Sources, result: Any, x: Any, data: Any, *places: Any, shape: Any, by_rows: bool
) -> Backward:
    return lambda g: (
        _product(g, data.conjugate(), *places, shape=shape[::-1], by_rows=not by_rows),
    )


# The matrix comes as its three arrays, which the tape then protects like any other constants.
_product: Function = primitive("matmul", _compute, _rule)


def _sparse_product(matrix: Any, x: Any) -> Any:
    """`matrix @ x`."""
    if matrix.ndim != 2 or x.ndim not in (1, 2):
        raise ValueError(
            "matmul: a sparse factor needs 2 axes and a traced one 1 or 2, but they have shapes "
            f"{matrix.shape} and {x.shape}"
        )
    matrix = matrix if matrix.format == "csc" else matrix.tocsr()
    arrays = matrix.data, matrix.indices, matrix.indptr
    return _product(x, *arrays, shape=matrix.shape, by_rows=matrix.format == "csr")


@functools.wraps(product, assigned=())
def any_product(a: Any, b: Any) -> Any:
    """`a @ b`, of which one is traced. The other may be sparse."""
    if _is_sparse(b):
        return _sparse_product(b.T, a.T).T
    return _sparse_product(a, b) if _is_sparse(a) else product(a, b)
