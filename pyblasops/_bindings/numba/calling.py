"""Calls the C API on Numba's arrays, and turns its statuses into exceptions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable
from scipy.linalg import LinAlgWarning

from pyblasops._operations.failures import CAUSES, Status
from pyblasops.capi import run_address, run_in_double_address

from .raising import must_raise_address

DTYPES = (types.float32, types.float64, types.complex64, types.complex128)
INT, SIZE, POINTER = ir.IntType(32), cgutils.intp_t, cgutils.voidptr_t
OPERAND = ir.LiteralStructType([POINTER, SIZE, SIZE, SIZE])
CALL = ir.LiteralStructType([INT, INT, SIZE, SIZE, SIZE, INT, POINTER, POINTER, *[OPERAND] * 4])
RUN = ir.FunctionType(INT, [POINTER, POINTER])
STACK = ir.LiteralStructType([SIZE, POINTER, POINTER, SIZE, INT])


# Names, unlike addresses, stay valid in Numba's cache.
binding.add_symbol("pyblasops_run", run_address)
binding.add_symbol("pyblasops_run_in_double", run_in_double_address)
binding.add_symbol("pyblasops_must_raise", must_raise_address)
must_raise = types.ExternalFunction("pyblasops_must_raise", types.intc(types.uintp, types.intc))


def filled(builder: Any, struct: Any, fields: dict[int, Any]) -> Any:
    """The address of a struct on the stack, whose other fields are zero."""
    value = struct(None)
    for index, field in fields.items():
        value = builder.insert_value(value, field, index)
    return builder.bitcast(cgutils.alloca_once_value(builder, value), POINTER)


def as_operand(context: Any, builder: Any, array_type: Any, value: Any) -> Any:
    array = context.make_array(array_type)(context, builder, value)
    size = SIZE(array_type.dtype.bitwidth // 8)
    strides = [builder.sdiv(x, size) for x in cgutils.unpack_tuple(builder, array.strides)]
    data = builder.bitcast(array.data, POINTER)
    step = strides[0] if array_type.ndim == 3 else SIZE(0)
    return cgutils.make_anonymous_struct(builder, [data, *strides[-2:], step])


@intrinsic
def run_once(_: Any, problem: Any, arrays: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        routine, m, n, k, flag, widens = cgutils.unpack_tuple(builder, arguments[0])
        values = cgutils.unpack_tuple(builder, arguments[1])
        dtype = INT(DTYPES.index(arrays[0].dtype))
        fields = dict(enumerate([builder.trunc(routine, INT), dtype, m, n, k]))
        fields[5] = builder.trunc(flag, INT)
        for index, (array_type, value) in enumerate(zip(arrays, values, strict=True), 8):
            fields[index] = as_operand(context, builder, array_type, value)
        stack = POINTER(None)
        if arrays[0].ndim == 3:
            shape = context.make_array(arrays[0])(context, builder, values[0]).shape
            stack = filled(builder, STACK, {0: builder.extract_value(shape, 0)})
        in_double, as_given = (
            cgutils.get_or_insert_function(builder.module, RUN, name)
            for name in ("pyblasops_run_in_double", "pyblasops_run")
        )
        function = builder.select(cgutils.is_true(builder, widens), in_double, as_given)
        return builder.call(function, [filled(builder, CALL, fields), stack])

    return types.intc(types.UniTuple(types.intp, 6), arrays), generate


@intrinsic
def each_at(typing_context: Any, arrays: Any, index: Any) -> Any:
    """`tuple(array[index] for array in arrays)`, which Numba cannot compile."""
    parts = [array.copy(ndim=array.ndim - 1, layout="A") for array in arrays]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            context.compile_internal(
                builder, lambda array, i: array[i], part(array, index), [value, arguments[1]]
            )
            for part, array, value in zip(
                parts, arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True
            )
        ]
        return context.make_tuple(builder, signature.return_type, values)

    return types.BaseTuple.from_types(parts)(arrays, index), generate


@intrinsic
def fill_with_nan(_: Any, arrays: Any) -> Any:
    """For views of new arrays, whose elements fill their memory. All bits set is a NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for kind, value in zip(arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
            array = context.make_array(kind)(context, builder, value)
            cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), 0xFF)
        return context.get_dummy_value()

    return types.none(arrays), generate


def run(problem: tuple[int, ...], arrays: tuple[Any, ...]) -> int:
    """The gravest status of `(routine, m, n, k, flag, widens)`. Batch axes must be equal."""
    raise NotImplementedError("only for compiled code")


@overload(run, strict=False)
def choose_run(problem: Any, arrays: Any) -> Any:
    def run_each(problem: Any, arrays: Any) -> Any:
        status = 0
        for index in range(len(arrays[0])):
            status = max(status, run(problem, each_at(arrays, index)))
        return status

    return run_each if arrays[0].ndim > 3 else lambda problem, arrays: run_once(problem, arrays)


def c_strings(*texts: str) -> Any:
    """A row of bytes for each. Numba keeps such a constant in the code, and so in its cache."""
    return (
        np.array([text.encode() + b"\0" for text in texts]).view(np.uint8).reshape(len(texts), -1)
    )


@functools.cache  # so that Numba compiles each once
def checker(kind: type[Exception], message: str) -> Callable[[bool], bool]:
    """A compiled function that raises unless its argument is true, or in `prange` gives it back."""
    text = c_strings(message)

    def check(holds: bool) -> bool:
        if not holds and must_raise(text.ctypes.data, False):
            raise kind(message)
        return holds

    compiled: Callable[[bool], bool] = register_jitable(check)
    return compiled


@functools.cache
def reporter(operation: str, raises: bool) -> Callable[[int], None]:
    """A compiled function that raises or warns for a bad status. In `prange` it only warns."""
    messages = [f"{operation}: {cause}" for cause in CAUSES.values()]
    doubtful, singular, indefinite, not_finite, diverged, no_memory, too_large = messages
    texts = c_strings("", *messages)  # by status
    width, last = texts.shape[1], len(messages)

    def report(status: int) -> None:
        is_doubtful = status == Status.ILL_CONDITIONED
        if not (raises or is_doubtful or status >= Status.NO_MEMORY):
            return
        if not must_raise(np.intp(texts.ctypes.data) + min(status, last) * width, is_doubtful):
            return
        if is_doubtful:
            raise LinAlgWarning(doubtful)
        if status == Status.SINGULAR:
            raise np.linalg.LinAlgError(singular)
        if status == Status.NOT_POSITIVE_DEFINITE:
            raise np.linalg.LinAlgError(indefinite)
        if status == Status.NOT_FINITE:
            raise np.linalg.LinAlgError(not_finite)
        if status == Status.NO_CONVERGENCE:
            raise np.linalg.LinAlgError(diverged)
        if status == Status.NO_MEMORY:
            raise MemoryError(no_memory)
        raise ValueError(too_large)

    compiled: Callable[[int], None] = register_jitable(report)
    return compiled
