"""Gradients, Jacobians and derivatives of any order, for NumPy and CuPy arrays.

The products, solvers and factorisations of `pyblasops` are here under the same names, with the
elementwise functions and reductions that a loss needs. They all work on plain arrays too.

>>> import numpy as np
>>> from pyblasops import autograd as ag
>>> ag.grad(ag.det)(np.array([[1.0, 3.0], [2.0, 6.0]]))
array([[ 6., -2.],
       [-3.,  1.]])
"""

from pyblasops._free_threading.constants import make_globals_immortal as _make_globals_immortal

from . import linalg as linalg
from ._checking import check_grads
from ._custom import custom_vjp
from ._jacobians import hessian, jacobian, jvp
from ._rules.bilinear import bilinear
from ._rules.building import array, block, cumsum, hstack, kron, sort, take, vstack
from ._rules.contractions import einsum, matrix_power, multi_dot, tensordot
from ._rules.elementwise import (
    add,
    conj,
    cos,
    div_no_nan,
    divide,
    exp,
    expm1,
    imag,
    less,
    linspace,
    log,
    log1p,
    maximum,
    minimum,
    multiply,
    negative,
    power,
    real,
    sin,
    sqrt,
    square,
    subtract,
    tanh,
    where,
)
from ._rules.linalg.determinants import det, slogdet
from ._rules.linalg.factorisations import cholesky, lu_factor, qr
from ._rules.linalg.functions.matrix_functions import expm, logm, powm, sqrtm
from ._rules.linalg.functions.polar import polar
from ._rules.linalg.given_factors import cho_solve, lu_solve, solve_triangular
from ._rules.linalg.least_squares import lstsq, pinv
from ._rules.linalg.norms import cond, matrix_norm, matrix_rank, norm, vector_norm
from ._rules.linalg.solvers import inv, solve
from ._rules.linalg.spectral.eig import eig, eigvals
from ._rules.linalg.spectral.eigh_svd import eigh, eigvalsh, svd, svdvals
from ._rules.linalg.tensors import cross, matrix_transpose, outer, tensorinv, tensorsolve
from ._rules.magnitudes import abs
from ._rules.products import addmm, batched_matmul, dot, matmul, matvec, vecdot, vecmat
from ._rules.rearranging import (
    astype,
    broadcast_to,
    concatenate,
    diagonal,
    reshape,
    stack,
    trace,
    transpose,
)
from ._rules.reductions import all, any, max, mean, min, sum
from ._rules.transcendental import (
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctan2,
    arctanh,
    cosh,
    logaddexp,
    sinh,
    tan,
)
from ._tracing.traced import Traced
from ._transforms import grad, stop_gradient, value_and_grad, vjp

__all__ = [
    "Traced",
    "abs",
    "add",
    "addmm",
    "all",
    "any",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "array",
    "astype",
    "batched_matmul",
    "bilinear",
    "block",
    "broadcast_to",
    "check_grads",
    "cho_solve",
    "cholesky",
    "concatenate",
    "cond",
    "conj",
    "cos",
    "cosh",
    "cross",
    "cumsum",
    "custom_vjp",
    "det",
    "diagonal",
    "div_no_nan",
    "divide",
    "dot",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "einsum",
    "exp",
    "expm",
    "expm1",
    "grad",
    "hessian",
    "hstack",
    "imag",
    "inv",
    "jacobian",
    "jvp",
    "kron",
    "less",
    "linspace",
    "log",
    "log1p",
    "logaddexp",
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
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "multi_dot",
    "multiply",
    "negative",
    "norm",
    "outer",
    "pinv",
    "polar",
    "power",
    "powm",
    "qr",
    "real",
    "reshape",
    "sin",
    "sinh",
    "slogdet",
    "solve",
    "solve_triangular",
    "sort",
    "sqrt",
    "sqrtm",
    "square",
    "stack",
    "stop_gradient",
    "subtract",
    "sum",
    "svd",
    "svdvals",
    "take",
    "tan",
    "tanh",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "transpose",
    "value_and_grad",
    "vecdot",
    "vecmat",
    "vector_norm",
    "vjp",
    "vstack",
    "where",
]

_make_globals_immortal(__name__)
