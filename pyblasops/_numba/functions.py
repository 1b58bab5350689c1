"""The functions that Numba can compile. Each runs on the argument types, and returns the code."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numba.core.errors import TypingError
from numba.extending import overload, register_jitable
from numpy.linalg._linalg import EighResult, SVDResult

import pyblasops

from .calling import Routine, reporter, run
from .operands import (
    adjoint,
    array_dtype,
    broadcast_pair,
    column,
    constant,
    converter,
    floating_dtype,
    plain_pair,
    row,
    same,
    scalar,
    swapped,
)

compiles = partial(overload, strict=False, prefer_literal=True)
BOOLEANS = (False, True)


def runner(routine: Routine, errors: Any = "raise") -> Any:
    """A compiled function of `(m, n, k, flag, arrays)` that runs the routine and reports on it."""
    report = reporter(routine, constant(routine.name, "errors", errors, ("raise", "nan")) != "nan")
    number = routine.value

    def compute(m: int, n: int, k: int, flag: int, arrays: Any) -> None:
        report(run((number, m, n, k, flag), arrays))

    return register_jitable(compute)


def square_reader(name: str, a: Any, dtype: np.dtype[Any]) -> Any:
    convert, message = converter(a, dtype), f"{name}: the last two axes of a must be equal"

    def read(a: Any) -> Any:
        if a.shape[-1] != a.shape[-2]:
            raise np.linalg.LinAlgError(message)
        return convert(a)

    return register_jitable(read)


@compiles(pyblasops.matmul)
def matmul(a: Any, b: Any, transpose_a: Any = False, transpose_b: Any = False) -> Any:
    swap_a = constant("matmul", "transpose_a", transpose_a, BOOLEANS)
    swap_b = constant("matmul", "transpose_b", transpose_b, BOOLEANS)
    dtype = np.result_type(
        array_dtype("matmul", "a", a, 1 + swap_a), array_dtype("matmul", "b", b, 1 + swap_b)
    )
    if dtype.kind not in "fc":
        raise TypingError("matmul: under Numba, a or b must be floating; convert one with astype")
    read_a, read_b, element = converter(a, dtype), converter(b, dtype), dtype.type
    left = row if a.ndim == 1 else swapped if swap_a else same
    right = column if b.ndim == 1 else swapped if swap_b else same
    pair = broadcast_pair if max(a.ndim, b.ndim) > 2 else plain_pair
    has_rows, has_columns, compute = a.ndim > 1, b.ndim > 1, runner(Routine.matmul)

    def code(a: Any, b: Any, transpose_a: Any = False, transpose_b: Any = False) -> Any:
        x, y = pair(left(read_a(a)), right(read_b(b)))
        m, n, k = x.shape[-2], y.shape[-1], x.shape[-1]
        if k != y.shape[-2]:
            raise ValueError("matmul: the inner axes of a and b differ in length")
        c = np.empty(x.shape[:-1] + y.shape[-1:], element)
        compute(m, n, k, 0, (x, y, c))
        if has_rows:
            return c if has_columns else c.reshape(c.shape[:-1])
        return c.reshape(c.shape[:-2] + c.shape[-1:]) if has_columns else c[0, 0]

    return code


def square_result(routine: Routine, a: Any, errors: Any, turn: Any = same) -> Any:
    dtype = floating_dtype(routine.name, "a", a)
    read, compute, element = (
        square_reader(routine.name, a, dtype),
        runner(routine, errors),
        dtype.type,
    )

    def code(a: Any) -> Any:
        result = np.empty(a.shape, element)
        compute(0, a.shape[-1], 0, 0, (turn(read(a)), turn(result)))
        return result

    return register_jitable(code)


@compiles(pyblasops.inv)
def inv(a: Any, errors: Any = "raise") -> Any:
    code = square_result(Routine.inv, a, errors)
    return lambda a, errors="raise": code(a)


@compiles(pyblasops.cholesky)
def cholesky(a: Any, upper: Any = False, errors: Any = "raise") -> Any:
    turn = swapped if constant("cholesky", "upper", upper, BOOLEANS) else same
    code = square_result(Routine.cholesky, a, errors, turn)
    return lambda a, upper=False, errors="raise": code(a)


@compiles(pyblasops.solve)
def solve(a: Any, b: Any, errors: Any = "raise") -> Any:
    dtype = np.result_type(floating_dtype("solve", "a", a), floating_dtype("solve", "b", b, 1))
    read_a, read_b, element = square_reader("solve", a, dtype), converter(b, dtype), dtype.type
    pair = broadcast_pair if max(a.ndim, b.ndim) > 2 else plain_pair
    is_vector, compute = b.ndim == 1, runner(Routine.solve, errors)
    right = column if is_vector else same

    def code(a: Any, b: Any, errors: Any = "raise") -> Any:
        matrices, columns = pair(read_a(a), right(read_b(b)))
        if columns.shape[-2] != a.shape[-1]:
            raise ValueError("solve: b must have as many rows as a")
        x = np.empty(columns.shape, element)
        compute(0, a.shape[-1], x.shape[-1], 0, (matrices, columns, x))
        return x.reshape(x.shape[:-1]) if is_vector else x

    return code


@compiles(pyblasops.det)
def det(a: Any) -> Any:
    dtype = floating_dtype("det", "a", a)
    read, compute, element = square_reader("det", a, dtype), runner(Routine.det), dtype.type
    unwrap = scalar if a.ndim == 2 else same

    def code(a: Any) -> Any:
        result = np.empty(a.shape[:-2], element)
        compute(0, a.shape[-1], 0, 0, (read(a), result.reshape(a.shape[:-2] + (1, 1))))
        return unwrap(result)

    return code


@compiles(pyblasops.eigh)
def eigh(a: Any, UPLO: Any = "L", errors: Any = "raise") -> Any:
    dtype = floating_dtype("eigh", "a", a)
    read, compute = square_reader("eigh", a, dtype), runner(Routine.eigh, errors)
    element, real = dtype.type, np.finfo(dtype).dtype.type
    turn = same if constant("eigh", "UPLO", UPLO, tuple("LUlu")) in "Ll" else adjoint

    def code(a: Any, UPLO: Any = "L", errors: Any = "raise") -> Any:
        values, vectors = np.empty(a.shape[:-1], real), np.empty(a.shape, element)
        compute(0, a.shape[-1], 0, 0, (turn(read(a)), column(values), vectors))
        return EighResult(values, vectors)

    return code


@compiles(pyblasops.svd)
def svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, errors: Any = "raise") -> Any:
    dtype = floating_dtype("svd", "a", a)
    read, compute = converter(a, dtype), runner(Routine.svd, errors)
    element, real = dtype.type, np.finfo(dtype).dtype.type
    has_vectors = constant("svd", "compute_uv", compute_uv, BOOLEANS)

    def code(
        a: Any, full_matrices: Any = True, compute_uv: Any = True, errors: Any = "raise"
    ) -> Any:
        batch, (m, n) = a.shape[:-2], a.shape[-2:]
        values = np.empty(batch + (min(m, n),), real)
        if not has_vectors:
            compute(m, n, 0, 0, (read(a), column(values)))
            return values
        u = np.empty(batch + (m, m if full_matrices else min(m, n)), element)
        vh = np.empty(batch + (n if full_matrices else min(m, n), n), element)
        compute(m, n, 0, 1 if full_matrices else 0, (read(a), column(values), u, vh))
        return SVDResult(u, values, vh)

    return code
