"""Checks arguments while Numba compiles, and views arrays as the C API's matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import register_jitable
from numba.np.numpy_support import as_dtype
from numpy.lib.stride_tricks import as_strided

from pyblasops._operations.dtypes import operation_type
from pyblasops._operations.record import Operation

from .calling import checker


def constant(record: Operation[...], name: str, value: Any) -> Any:
    """The value of a keyword that selects the code to compile."""
    choices = record.choices.get(name, (False, True))
    if isinstance(value, types.Omitted):
        value = value.value
    value = getattr(value, "literal_value", value)
    if value not in choices:
        raise TypingError(f"{record.name}: {name} must be one of the constants {choices}")
    return value


def _array_dtype(operation: str, name: str, array: Any, least_axes: int) -> np.dtype[Any]:
    if not isinstance(array, types.Array) or array.ndim < least_axes:
        raise TypingError(f"{operation}: {name} must be an array of {least_axes} or more axes")
    if not isinstance(array.dtype, types.Number | types.Boolean):
        raise TypingError(f"{operation}: {name} must hold numbers, but has type {array.dtype}")
    dtype: np.dtype[Any] = as_dtype(array.dtype)
    return dtype


def operation_dtype(record: Operation[...], *arrays: Any, **keywords: Any) -> np.dtype[Any]:
    """The type to compute in. The arrays must have the axes of the record's core signature."""
    core = record.core(**keywords)
    dtypes = [
        _array_dtype(record.name, operand.name, array, operand.least_axes)
        for operand, array in zip(core.inputs, arrays, strict=True)
    ]
    dtype = operation_type(record, core, dtypes)
    if dtype.kind not in "fc":
        names = " or ".join(operand.name for operand in core.inputs)
        raise TypingError(
            f"{record.name}: under Numba, {names} must be floating; convert one with astype"
        )
    return dtype


def converter(array: Any, dtype: np.dtype[Any]) -> Any:
    """A compiled function that gives such an array in this type, with whole elements as strides."""
    scalar, size, alignment = dtype.type, dtype.itemsize, dtype.alignment

    def convert(a: Any) -> Any:
        return a.astype(scalar)

    def align(a: Any) -> Any:
        spare = np.intp(a.ctypes.data) % alignment
        for stride in a.strides:
            spare |= stride % size
        return a.copy() if spare else a

    return register_jitable(align if as_dtype(array.dtype) == dtype else convert)


@register_jitable
def same(a: Any) -> Any:
    return a


@register_jitable
def column(a: Any) -> Any:
    return as_strided(a, a.shape + (1,), a.strides + (a.itemsize,))


@register_jitable
def swapped(a: Any) -> Any:
    shape, strides = a.shape[:-2] + a.shape[:-3:-1], a.strides[:-2] + a.strides[:-3:-1]
    return as_strided(a, shape, strides)


@register_jitable
def row(a: Any) -> Any:
    return swapped(column(a))


@register_jitable
def adjoint(a: Any) -> Any:
    return swapped(np.conj(a))


@register_jitable
def plain_pair(a: Any, b: Any) -> Any:
    return a, b, True


def broadcaster(operation: str, a_ndim: int, b_ndim: int) -> Any:
    """A compiled function that gives two stacks the same batch axes, and says if it could."""
    if max(a_ndim, b_ndim) <= 2:
        return plain_pair
    check = checker(ValueError, f"{operation}: the batch axes do not broadcast")
    shared_ndim, ones = min(a_ndim, b_ndim), (1,) * (b_ndim - 2)

    def pair(a: Any, b: Any) -> Any:
        fits = True
        for axis in range(-shared_ndim, -2):
            lengths = a.shape[axis], b.shape[axis]
            fits &= lengths[0] == lengths[1] or lengths[0] == 1 or lengths[1] == 1
        # Where the check returns, nothing is read, and the result of NaN gets a's batch.
        y = as_strided(b, b.shape if check(fits) else ones + b.shape[-2:], b.strides)
        batch = np.broadcast_shapes(a.shape[:-2], y.shape[:-2])
        a_shape, b_shape = batch + a.shape[-2:], batch + b.shape[-2:]
        return np.broadcast_to(a, a_shape), np.broadcast_to(y, b_shape), fits

    return register_jitable(pair)


@register_jitable
def scalar(a: Any) -> Any:
    return a[()]
