"""The products, solvers and factorisations of `pyblasops` on CuPy arrays, by cuBLAS and cuSOLVER.

Names, keywords, types and errors are those of the host functions. Importing this module needs
neither CuPy nor a driver; `is_available()` says whether calling it will work.
"""

from numpy.linalg import LinAlgError

from ._device import is_available
from ._factorisations import cholesky, eigh, eigvalsh, qr, svd, svdvals
from ._least_squares import lstsq, pinv
from ._products import addmm, batched_matmul, bilinear, dot, matmul, matvec, vecdot, vecmat
from ._solvers import cho_solve, det, inv, lu_factor, lu_solve, slogdet, solve, solve_triangular

__all__ = [
    "LinAlgError",
    "addmm",
    "batched_matmul",
    "bilinear",
    "cho_solve",
    "cholesky",
    "det",
    "dot",
    "eigh",
    "eigvalsh",
    "inv",
    "is_available",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matvec",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "vecdot",
    "vecmat",
]
