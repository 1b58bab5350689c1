"""Fast dense linear algebra with NumPy's interface."""

import os

from numpy.lib import add_docstring as _add_docstring
from numpy.linalg import LinAlgError

try:
    from ._simd.table import use_default_isa
except ModuleNotFoundError:
    raise ImportError(
        f"pyblasops is not built in {os.path.dirname(__file__)}. Run `pip install .` in the "
        "checkout and import it from another folder, or run `pip install -e .` to work on it."
    ) from None

from ._accelerate.switch import accelerate
from ._bindings.python.bilinear import bilinear
from ._bindings.python.contractions import einsum, multi_dot, tensordot
from ._bindings.python.decompositions import lstsq, pinv, qr, svd, svdvals
from ._bindings.python.eigenproblems import eig, eigh, eigvals, eigvalsh
from ._bindings.python.explanation import explain
from ._bindings.python.functions import expm, logm, polar, powm, sqrtm
from ._bindings.python.plan import Plan
from ._bindings.python.powers import matrix_power
from ._bindings.python.products import addmm, batched_matmul, dot, matmul, matvec, vecdot, vecmat
from ._bindings.python.reductions import cond, matrix_norm, matrix_rank, norm, trace, vector_norm
from ._bindings.python.solvers import (
    cho_solve,
    cholesky,
    det,
    inv,
    lu_factor,
    lu_solve,
    slogdet,
    solve,
    solve_triangular,
)
from ._bindings.python.tensors import (
    cross,
    diagonal,
    matrix_transpose,
    outer,
    tensorinv,
    tensorsolve,
)
from ._config import get_include, get_num_threads, set_num_threads, show_config
from ._free_threading.constants import make_globals_immortal as _make_globals_immortal
from ._operations import OPERATIONS as _OPERATIONS
from ._operations import docstrings as _docstrings

__version__ = "0.1.0"
__all__ = [
    "LinAlgError",
    "Plan",
    "accelerate",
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
    "explain",
    "expm",
    "get_include",
    "get_num_threads",
    "inv",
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
    "set_num_threads",
    "show_config",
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

for _record in _OPERATIONS.values():
    _add_docstring(globals()[_record.name], _docstrings.for_compiled(_record))
use_default_isa()
_make_globals_immortal(__name__)
