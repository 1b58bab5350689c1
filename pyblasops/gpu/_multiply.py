"""Products of stacks of matrices in every type: which arithmetic gives the result's exactly."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops._bindings.python.arguments import check_range

from . import _passes, _routes
from ._device import Array, cupy
from ._gemm import gemm
from ._launching import Launch
from ._plan import Plan
from ._strides import without_repeats

# The most int8 terms whose sum is sure to fit in int32, rounded down to keep chunks aligned.
_INT8_TERMS = 2**17 - 16
# Every whole number up to these is exact.
_EXACT_IN_SINGLE, _EXACT_IN_DOUBLE = 2**24, 2**53
# cuBLAS needs int8 sizes and addresses in multiples of the first, and is fastest on the second.
_NEEDED_MULTIPLE, _FASTEST_MULTIPLE = 4, 16
_FULLY_PADDED_FROM = 64


def multiply(
    operation: str,
    a: Array,
    b: Array,
    c: Array,
    alpha: complex = 1,
    beta: complex = 0,
    conjugate: bool = False,
) -> Plan | Launch | None:
    """`c = alpha * a @ b + beta * c` in the type of `c`, which overlaps neither factor.

    `alpha` and `beta` are for floating types only. `conjugate` applies to `a`. Returns the one
    routine or kernel that did all, if that took the factors as they are.
    """
    dtype = c.dtype
    if not c.size:
        return None
    if not a.shape[-1] or alpha == 0:
        if beta == 0:
            c.fill(0)
        elif beta != 1:
            c *= dtype.type(beta)
    elif _routes.is_small_product(a, b, c):
        settings = {"conjugates": conjugate, "is_scaled": alpha != 1, "accumulates": beta != 0}
        return _passes.small_product(a, b, c, complex(alpha), complex(beta), **settings)
    elif dtype.kind in "fc" and a.dtype == b.dtype == dtype:
        return gemm(a, b, c, alpha, beta, conjugate and dtype.kind == "c")
    elif dtype.kind in "fc":
        # float16 factors keep their type for a float32 result, to stay on the tensor cores.
        if not (dtype.char == "f" and a.dtype.char == b.dtype.char == "e"):
            a, b = _converted(a, dtype), _converted(b, dtype)
        gemm(a, b, c, alpha, beta, conjugate and a.dtype.kind == "c")
    elif a.dtype.char == b.dtype.char == "b":
        _int8_product(operation, a, b, c)
    else:
        _wrapping_product(a, b, c)
    return None


def product(operation: str, a: Array, b: Array, conjugate: bool = False) -> Array:
    """As `multiply`, into a new array of the type of `a`."""
    batch = a.shape[:-2]
    if batch != b.shape[:-2]:
        batch = np.broadcast_shapes(batch, b.shape[:-2])
    c = cupy.ndarray((*batch, a.shape[-2], b.shape[-1]), a.dtype)
    multiply(operation, a, b, c, conjugate=conjugate)
    return c


def check_fit(operation: str, sums: Array, dtype: np.dtype[Any]) -> None:
    """Refuse exact integer sums that `dtype` cannot hold. This waits for the device."""
    if dtype.kind == "i" and dtype.itemsize < sums.itemsize and sums.size:
        check_range(operation, cupy.stack([sums.min(), sums.max()]).get(), dtype)


def _converted(stack: Array, dtype: np.dtype[Any]) -> Array:
    return stack if stack.dtype == dtype else _passes.converted(without_repeats(stack), dtype)


def _largest(dtype: np.dtype[Any]) -> int:
    return 1 if dtype.kind == "b" else 1 << 8 * dtype.itemsize


def _wrapping_product(a: Array, b: Array, c: Array) -> None:
    """Integers and bool: in floating point where the types prove that exact, else by CuPy."""
    bound = _largest(a.dtype) * _largest(b.dtype) * a.shape[-1]
    if bound > _EXACT_IN_DOUBLE:
        c[...] = cupy.matmul(_converted(a, c.dtype), _converted(b, c.dtype))
        return
    sums = cupy.empty(c.shape, np.float32 if bound <= _EXACT_IN_SINGLE else np.float64)
    gemm(_converted(a, sums.dtype), _converted(b, sums.dtype), sums)
    c[...] = sums.astype(np.int64)  # only a cast between integers wraps


def _padded_size(size: int) -> int:
    multiple = _NEEDED_MULTIPLE if size < _FULLY_PADDED_FROM else _FASTEST_MULTIPLE
    return -(-size // multiple) * multiple


def _padded(stack: Array, rows: int, columns: int) -> Array:
    """int8 matrices of this size whose rows are contiguous and aligned, filled out with zeros."""
    axes = zip(stack.shape[:-1], stack.strides[:-1], strict=True)
    if (
        stack.shape[-2:] == (rows, columns)
        and stack.strides[-1] == 1
        and (rows == 1 or stack.strides[-2] >= columns)
        and stack.data.ptr % _NEEDED_MULTIPLE == 0
        and all(
            size == 1 or (stride >= 0 and stride % _NEEDED_MULTIPLE == 0) for size, stride in axes
        )
    ):
        return stack
    stack = without_repeats(stack)
    allocate = cupy.empty if stack.shape[-2:] == (rows, columns) else cupy.zeros
    padded = allocate((*stack.shape[:-2], rows, columns), stack.dtype)
    padded[..., : stack.shape[-2], : stack.shape[-1]] = stack
    return padded


def _int8_product(operation: str, a: Array, b: Array, c: Array) -> None:
    inner, columns = b.shape[-2:]
    if inner > _INT8_TERMS:
        sums, part = cupy.zeros(c.shape, np.int64), cupy.empty(c.shape, np.int32)
        for start in range(0, inner, _INT8_TERMS):
            terms = slice(start, start + _INT8_TERMS)
            _int8_product(operation, a[..., terms], b[..., terms, :], part)
            sums += part
    else:
        inner, width = _padded_size(inner), _padded_size(columns)
        a, b = _padded(a, a.shape[-2], inner), _padded(b.mT, width, inner).mT
        if (
            width == columns
            and c.dtype == np.int32
            and c.flags.c_contiguous
            and c.data.ptr % _FASTEST_MULTIPLE == 0
        ):
            gemm(a, b, c)
            return
        sums = cupy.empty((*c.shape[:-1], width), np.int32)
        gemm(a, b, sums)
        sums = sums[..., :columns]
    check_fit(operation, sums, c.dtype)
    c[...] = sums
