"""Rules for norms, condition numbers and ranks."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from pyblasops._operations import norms
from pyblasops._operations.dtypes import factorisation_type, need_numbers, real_type
from pyblasops._operations.namesakes import is_foreign_dtype
from pyblasops._operations.orders import Of, find_norm

from ._checks import Operands
from ._factorisations import real_spec
from ._rules import Inference, rule
from ._spec import Spec

_MATRIX_AXES = (-2, -1)


def _norm(call: Inference) -> Spec:
    (x,) = call.operands.values()
    need_numbers(call.operation, x=x.dtype)
    axis = call.arguments.get("axis", _MATRIX_AXES)
    of, order, axes = find_norm(call.operation, x.ndim, call.arguments["ord"], axis)
    if of is Of.SINGULAR_VALUES or is_foreign_dtype(x.dtype):
        dtype = real_type(factorisation_type(call.operation, x=x.dtype))
    elif x.dtype.kind in "fc":
        dtype = np.finfo(x.dtype.type).dtype
    else:
        dtype = np.dtype(object if x.dtype.kind == "O" else float)
    for index in (axes[1:] if of is Of.SUMS else axes) if order == -inf else ():
        if x.shape[index] == 0:
            raise call.error(f"axis {index} of x is empty, so it has no smallest value")
    keepdims = call.arguments["keepdims"]
    return Spec(
        [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes], dtype
    )


def _cond(call: Inference) -> Any:
    batch, dtype, p = call.match(), call.dtype(), call.arguments["p"]
    of, order, _ = find_norm("cond", len(batch) + 2, 2 if p is None else p, _MATRIX_AXES)
    if of is not Of.SINGULAR_VALUES or abs(order) != inf:
        cause = "x must be square unless p is 2 or -2"
        call.sizes["p"] = call.agree(cause, ("x", -2), ("x", -1), kind=LinAlgError)
    if call.sizes["p"] == 0:
        raise call.error("an empty matrix has no condition number", LinAlgError)
    return call.results(batch, dtype)


def _matrix_rank(call: Inference) -> Spec:
    """The cutoff broadcasts with the batch. A vector may have any numeric type."""
    given = [name for name in ("tol", "rtol") if call.arguments[name] is not None]
    if len(given) > 1:
        raise ValueError("matrix_rank: `tol` and `rtol` can't be both set.")
    if call.operands["A"].ndim > 1:
        call.match()
        call.dtype()
    else:
        need_numbers("matrix_rank", A=call.operands["A"].dtype)
    cutoffs = {name: real_spec(call, name) for name in given}
    operands = Operands("matrix_rank", **call.operands, **cutoffs)
    return Spec(operands.broadcast(A=2, **dict.fromkeys(cutoffs, 0)), np.intp)


cond = rule(norms.cond, _cond)
matrix_norm = rule(norms.matrix_norm, _norm)
matrix_rank = rule(norms.matrix_rank, _matrix_rank)
norm = rule(norms.norm, _norm)
vector_norm = rule(norms.vector_norm, _norm)
