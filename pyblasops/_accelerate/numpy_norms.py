"""The takers of NumPy's norms and traces, and of SciPy's norm."""

from __future__ import annotations

import math
from typing import Any

from pyblasops._bindings.python import reductions

from .guarded import Array
from .reasons import KEYWORD

# With any other order NumPy takes powers, or singular values, which we take in their turn.
_VECTOR_ORDERS = (None, 2, 1, math.inf)
_MATRIX_ORDERS = (None, "fro", 1, math.inf)


def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = x.ndim if axis is None else len(axis) if type(axis) is tuple else 1
    if ord not in (_VECTOR_ORDERS if axes == 1 else _MATRIX_ORDERS):
        return KEYWORD
    return reductions.norm(x, ord, axis, keepdims)


def vector_norm(x: Array, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    if ord not in _VECTOR_ORDERS or type(axis) is tuple:  # NumPy then copies into C order
        return KEYWORD
    return reductions.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


def scipy_norm(
    a: Array, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True
) -> Any:
    """A NaN or inf shows in each of these norms, and then its hook lets SciPy complain."""
    if axis is None and not keepdims:
        # SciPy gets these from the BLAS and LAPACK, as Python's numbers.
        if a.ndim == 1 and ord in (None, 2):
            return float(reductions.norm(a))
        if a.ndim == 2 and ord in (1, math.inf):
            return KEYWORD
    return norm(a, ord, axis, keepdims)


def trace(a: Array, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None) -> Any:
    if dtype is not None or (axis1, axis2) not in ((a.ndim - 2, a.ndim - 1), (-2, -1)):
        return KEYWORD
    return reductions.trace(a, offset=offset)
