"""The result types of products and factorisations. All are in native byte order."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .namesakes import NAMESAKES, is_foreign_dtype, refusal
from .record import Operation, Types
from .signatures import Core, Operand

_INT32 = np.dtype(np.int32)
_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)
_MULTIPLIABLE_KINDS = "biufcO"


def _numpys_type(
    operation: str, operands: dict[str, np.dtype[Any]], dtype: DTypeLike | None = None
) -> np.dtype[Any] | None:
    """The type that NumPy's namesake gives, if another library's dtype leaves the call to it."""
    for name, operand in operands.items():
        if is_foreign_dtype(operand):
            _need_namesake(operation, name, operand)
            # Only that library knows its rules, so ask with the smallest arrays.
            samples = [np.ones((1, 1), x) for x in operands.values()]
            result = NAMESAKES[operation](*samples, **({} if dtype is None else {"dtype": dtype}))
            if operation == "eigh":  # whose first part is real for any type
                result = result.eigenvectors
            found: np.dtype[Any] = (result[0] if isinstance(result, tuple) else result).dtype
            return found
    return None


def _need_namesake(operation: str, name: str, dtype: np.dtype[Any]) -> None:
    if operation not in NAMESAKES:
        raise refusal(operation, name, dtype, f"NumPy has no {operation}")


def need_numbers(operation: str, /, **operands: np.dtype[Any]) -> None:
    for name, dtype in operands.items():
        if dtype.kind not in _MULTIPLIABLE_KINDS and not is_foreign_dtype(dtype):
            raise TypeError(f"{operation}: {name} has type {dtype}, which is not numeric")


def product_type(
    operation: str, dtype: DTypeLike | None = None, /, **factors: np.dtype[Any]
) -> np.dtype[Any]:
    """NumPy's promotion of the named factors, except that int8 factors give int32.

    A `dtype` overrides it, provided that every factor can be cast to it within its kind.
    """
    if (foreign := _numpys_type(operation, factors, dtype)) is not None:
        return foreign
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
    if wanted.kind not in kinds or is_foreign_dtype(wanted):
        raise TypeError(f"{operation}: dtype must be a numeric type of NumPy's, got {wanted}")
    for name, factor in factors.items():
        if not np.can_cast(factor, wanted, "same_kind"):
            raise TypeError(
                f"{operation}: {name} has type {factor}, which cannot be cast to dtype {wanted} "
                "by the same_kind rule"
            )
    return wanted.newbyteorder("=")


def promoted_type(operation: str, factors: dict[str, np.dtype[Any]], like: str) -> np.dtype[Any]:
    """NumPy's promotion of the named factors, which its namesake multiplies with `like`."""
    if any(map(is_foreign_dtype, factors.values())):
        samples = [np.ones((1, 1), x) for x in factors.values()]
        found: np.dtype[Any] = functools.reduce(NAMESAKES[like], samples, samples[0]).dtype
        return found
    need_numbers(operation, **factors)
    return np.result_type(*factors.values()).newbyteorder("=")


def einsum_type(
    factors: dict[str, np.dtype[Any]], out: np.dtype[Any] | None, dtype: Any, casting: Any
) -> np.dtype[Any]:
    """What `einsum` computes in. As in NumPy, `out` counts as an operand that is read too."""
    operands = factors if out is None else factors | {"out": out}
    common = promoted_type("einsum", operands, "add")
    if dtype is not None:
        common = promoted_type("einsum", {"dtype": np.dtype(dtype)}, "add")
    casts = [(name, given, common) for name, given in operands.items()]
    for name, source, target in casts if out is None else [*casts, ("out", common, out)]:
        if source != target and not np.can_cast(source, target, casting):
            raise TypeError(
                f"einsum: {name} needs a cast from {source} to {target}, which "
                f"casting={casting!r} does not allow"
            )
    return common


def sum_type(operation: str, product: np.dtype[Any], /, **terms: Any) -> np.dtype[Any]:
    """The type of a product after scaling and adding: each term is a dtype or a Python scalar.

    Python scalars are weak, as in NumPy 2.
    """
    for name, term in terms.items():
        if is_foreign_dtype(term):
            _need_namesake(operation, name, term)
        if isinstance(term, np.dtype):
            need_numbers(operation, **{name: term})
    return np.result_type(product, *terms.values())


def factorisation_type(operation: str, /, **operands: np.dtype[Any]) -> np.dtype[Any]:
    """The type of `numpy.linalg`'s results: integers and bool count as float64."""
    if (foreign := _numpys_type(operation, operands)) is not None:
        return foreign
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


def operation_type(
    record: Operation[...], core: Core, inputs: list[np.dtype[Any]], dtype: DTypeLike | None = None
) -> np.dtype[Any]:
    """The type that the record's policy gives, for the types of the core signature's inputs."""
    numbers = {}
    for operand, given in zip(core.inputs, inputs, strict=True):
        if operand.kind != "integer":
            numbers[operand.name] = given
        elif given.kind not in "iu":
            raise TypeError(
                f"{record.name}: {operand.name} must hold integers, but has type {given}"
            )
    if record.types is Types.PRODUCT:
        return product_type(record.name, dtype, **numbers)
    return factorisation_type(record.name, **numbers)


def result_type(result: Operand, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type of one result, for the operation's type."""
    if result.kind == "integer":
        return _INT32
    if result.kind == "complex":
        return np.promote_types(dtype, np.complex64)
    return real_type(dtype) if result.kind == "real" else dtype


def is_weak(operand: object) -> bool:
    """Whether `operand` is a Python scalar, which takes the precision of what it meets."""
    return type(operand) in (bool, int, float, complex)
