"""The functions of `pyblasops` on CuPy arrays, by our own kernels, cuBLAS and cuSOLVER.

Names, keywords, types and errors are those of the host functions. Importing this module needs
neither CuPy nor a driver; `is_available()` says whether calling it will work.
"""

from numpy.linalg import LinAlgError

from ._contractions import einsum, matrix_power, multi_dot, tensordot
from ._device import is_available
from ._eigenproblems import eig, eigh, eigvals, eigvalsh
from ._exponential import expm
from ._factorisations import cholesky, qr
from ._functions import logm, polar, powm, sqrtm
from ._given_factors import cho_solve, lu_solve, solve_triangular
from ._least_squares import lstsq, pinv
from ._norms import cond, matrix_norm, matrix_rank, norm, vector_norm
from ._products import addmm, batched_matmul, bilinear, dot, matmul, matvec, vecdot, vecmat
from ._solvers import det, inv, lu_factor, slogdet, solve
from ._svd import svd, svdvals
from ._tensors import cross, diagonal, matrix_transpose, outer, tensorinv, tensorsolve, trace

__all__ = [
    "LinAlgError",
    "addmm",
    "batched_matmul",
    "bilinear",
    "cho_solve",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "dot",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "einsum",
    "expm",
    "inv",
    "is_available",
    "logm",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "matvec",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "polar",
    "powm",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "sqrtm",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vecmat",
    "vector_norm",
]
