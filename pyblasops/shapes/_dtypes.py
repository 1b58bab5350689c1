"""The result types of products and factorisations. All are in native byte order."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

_INT32 = np.dtype(np.int32)
_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)
_MULTIPLIABLE_KINDS = "biufcO"


def product_type(
    operation: str, dtype: DTypeLike | None = None, /, **factors: np.dtype[Any]
) -> np.dtype[Any]:
    """NumPy's promotion of the named factors, except that int8 factors give int32.

    A `dtype` overrides it, provided that every factor can be cast to it within its kind.
    """
    # NumPy's dot, alone among its products, also scales time differences.
    kinds = _MULTIPLIABLE_KINDS + "m" if operation == "dot" else _MULTIPLIABLE_KINDS
    result = None
    all_int8 = True
    for name, factor in factors.items():
        if factor.kind not in kinds:
            raise TypeError(f"{operation}: {name} has type {factor}, which cannot be multiplied")
        all_int8 = all_int8 and factor.char == "b"
        result = np.promote_types(factor if result is None else result, factor)
    assert result is not None
    if dtype is None:
        return _INT32 if all_int8 else result

    wanted = np.dtype(dtype)
    if wanted.kind not in kinds:
        raise TypeError(f"{operation}: dtype must be a numeric type, got {wanted}")
    for name, factor in factors.items():
        if not np.can_cast(factor, wanted, "same_kind"):
            raise TypeError(
                f"{operation}: {name} has type {factor}, which cannot be cast to dtype {wanted} "
                "by the same_kind rule"
            )
    return wanted.newbyteorder("=")


def sum_type(operation: str, product: np.dtype[Any], /, **terms: Any) -> np.dtype[Any]:
    """The type of a product after scaling and adding: each term is a dtype or a Python scalar.

    Python scalars are weak, as in NumPy 2.
    """
    for name, term in terms.items():
        if isinstance(term, np.dtype) and term.kind not in _MULTIPLIABLE_KINDS:
            raise TypeError(f"{operation}: {name} has type {term}, which is not numeric")
    return np.result_type(product, *terms.values())


def factorisation_type(operation: str, /, **operands: np.dtype[Any]) -> np.dtype[Any]:
    """The type of `numpy.linalg`'s results: integers and bool count as float64."""
    result: np.dtype[Any] = _FLOAT32
    for name, operand in operands.items():
        if operand.kind in "biu":
            operand = _FLOAT64
        elif operand.char not in "fdFD":
            raise TypeError(
                f"{operation}: {name} has type {operand}, which is unsupported in factorisations; "
                "convert it to float32, float64, complex64 or complex128"
            )
        result = np.promote_types(result, operand)
    return result


def real_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type of singular values and eigenvalues, for a factorisation's type."""
    return _FLOAT32 if dtype.char in "fF" else _FLOAT64


def is_weak(operand: object) -> bool:
    """Whether `operand` is a Python scalar, which takes the precision of what it meets."""
    return type(operand) in (bool, int, float, complex)
