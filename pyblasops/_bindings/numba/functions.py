"""The functions that Numba can compile. Each runs on the argument types, and returns the code."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

import pyblasops
from pyblasops._operations import decompositions, products, solvers
from pyblasops._operations.dtypes import real_type
from pyblasops._operations.failures import Status
from pyblasops._operations.namesakes import EighResult, SVDResult
from pyblasops._operations.record import Operation

from .calling import checker, fill_with_nan, reporter, run
from .operands import (
    adjoint,
    broadcaster,
    column,
    constant,
    converter,
    operation_dtype,
    row,
    same,
    scalar,
    swapped,
)

compiles = partial(overload, strict=False, prefer_literal=True)


def runner(record: Operation[...], precision: Any = None, errors: Any = None) -> Any:
    """A compiled function that runs the record's C routine, if the shapes fit, and reports on it.

    It gets shapes that do not fit only in `prange`, where their check could not raise.
    """
    assert record.routine is not None
    raises = "errors" not in record.choices or constant(record, "errors", errors) == "raise"
    widens = int(
        "precision" in record.choices and constant(record, "precision", precision) == "double"
    )
    report, number = reporter(record.name, raises), record.routine.value

    def compute(fits: bool, m: int, n: int, k: int, flag: int, inputs: Any, results: Any) -> None:
        status = run((number, m, n, k, flag, widens), inputs + results) if fits else 0
        if not fits or status >= Status.NO_MEMORY:
            fill_with_nan(results)
        if status != Status.OK:
            report(status)

    return register_jitable(compute)


def square_checker(name: str) -> Any:
    return checker(np.linalg.LinAlgError, f"{name}: the last two axes of a must be equal")


@compiles(pyblasops.matmul)
def matmul(a: Any, b: Any, transpose_a: Any = False, transpose_b: Any = False) -> Any:
    swap_a = constant(products.matmul, "transpose_a", transpose_a)
    swap_b = constant(products.matmul, "transpose_b", transpose_b)
    dtype = operation_dtype(products.matmul, a, b, transpose_a=swap_a, transpose_b=swap_b)
    read_a, read_b, element = converter(a, dtype), converter(b, dtype), dtype.type
    left = row if a.ndim == 1 else swapped if swap_a else same
    right = column if b.ndim == 1 else swapped if swap_b else same
    pair = broadcaster("matmul", a.ndim, b.ndim)
    check = checker(ValueError, "matmul: the inner axes of a and b differ in length")
    has_rows, has_columns, compute = a.ndim > 1, b.ndim > 1, runner(products.matmul)

    def code(a: Any, b: Any, transpose_a: Any = False, transpose_b: Any = False) -> Any:
        x, y, fits = pair(left(read_a(a)), right(read_b(b)))
        m, n, k = x.shape[-2], y.shape[-1], x.shape[-1]
        fits &= check(k == y.shape[-2])
        c = np.empty(x.shape[:-1] + y.shape[-1:], element)
        compute(fits, m, n, k, 0, (x, y), (c,))
        if has_rows:
            return c if has_columns else c.reshape(c.shape[:-1])
        return c.reshape(c.shape[:-2] + c.shape[-1:]) if has_columns else c[0, 0]

    return code


@compiles(pyblasops.vecmat)
def vecmat(x1: Any, x2: Any) -> Any:
    dtype = operation_dtype(products.vecmat, x1, x2)
    read_x1, read_x2, element = converter(x1, dtype), converter(x2, dtype), dtype.type
    pair, compute = broadcaster("vecmat", x1.ndim + 1, x2.ndim), runner(products.vecmat)
    check = checker(ValueError, "vecmat: the inner axes of x1 and x2 differ in length")
    left = adjoint if dtype.kind == "c" else swapped

    def code(x1: Any, x2: Any) -> Any:
        rows, matrices, fits = pair(left(column(read_x1(x1))), read_x2(x2))
        m, n = matrices.shape[-2:]
        fits &= check(m == rows.shape[-1])
        y = np.empty(matrices.shape[:-2] + (n,), element)
        compute(fits, 1, n, m, 0, (rows, matrices), (row(y),))
        return y

    return code


def square_result(
    record: Operation[...], a: Any, precision: Any, errors: Any, turn: Any = same
) -> Any:
    dtype = operation_dtype(record, a)
    read, check, element = converter(a, dtype), square_checker(record.name), dtype.type
    compute = runner(record, precision, errors)

    def code(a: Any) -> Any:
        fits = check(a.shape[-1] == a.shape[-2])
        result = np.empty(a.shape, element)
        compute(fits, 0, a.shape[-1], 0, 0, (turn(read(a)),), (turn(result),))
        return result

    return register_jitable(code)


@compiles(pyblasops.inv)
def inv(a: Any, errors: Any = "raise", precision: Any = "double") -> Any:
    code = square_result(solvers.inv, a, precision, errors)
    return lambda a, errors="raise", precision="double": code(a)


@compiles(pyblasops.cholesky)
def cholesky(a: Any, upper: Any = False, errors: Any = "raise", precision: Any = "double") -> Any:
    turn = swapped if constant(solvers.cholesky, "upper", upper) else same
    code = square_result(solvers.cholesky, a, precision, errors, turn)
    return lambda a, upper=False, errors="raise", precision="double": code(a)


@compiles(pyblasops.solve)
def solve(a: Any, b: Any, errors: Any = "raise", precision: Any = "double") -> Any:
    dtype = operation_dtype(solvers.solve, a, b)
    read_a, read_b, element = converter(a, dtype), converter(b, dtype), dtype.type
    pair, check_square = broadcaster("solve", a.ndim, b.ndim), square_checker("solve")
    check_rows = checker(ValueError, "solve: b must have as many rows as a")
    is_vector, compute = b.ndim == 1, runner(solvers.solve, precision, errors)
    right = column if is_vector else same

    def code(a: Any, b: Any, errors: Any = "raise", precision: Any = "double") -> Any:
        is_square = check_square(a.shape[-1] == a.shape[-2])
        matrices, columns, fits = pair(read_a(a), right(read_b(b)))
        fits &= is_square and check_rows(columns.shape[-2] == a.shape[-1])
        x = np.empty(columns.shape, element)
        compute(fits, 0, a.shape[-1], x.shape[-1], 0, (matrices, columns), (x,))
        return x.reshape(x.shape[:-1]) if is_vector else x

    return code


@compiles(pyblasops.det)
def det(a: Any, precision: Any = "double") -> Any:
    dtype = operation_dtype(solvers.det, a)
    read, check, element = converter(a, dtype), square_checker("det"), dtype.type
    compute, unwrap = runner(solvers.det, precision), scalar if a.ndim == 2 else same

    def code(a: Any, precision: Any = "double") -> Any:
        fits = check(a.shape[-1] == a.shape[-2])
        result = np.empty(a.shape[:-2], element)
        compute(fits, 0, a.shape[-1], 0, 0, (read(a),), (result.reshape(a.shape[:-2] + (1, 1)),))
        return unwrap(result)

    return code


@compiles(pyblasops.eigh)
def eigh(a: Any, UPLO: Any = "L", errors: Any = "raise", precision: Any = "double") -> Any:
    dtype = operation_dtype(decompositions.eigh, a)
    read, check = converter(a, dtype), square_checker("eigh")
    compute = runner(decompositions.eigh, precision, errors)
    element, real = dtype.type, real_type(dtype).type
    turn = same if constant(decompositions.eigh, "UPLO", UPLO) in "Ll" else adjoint

    def code(a: Any, UPLO: Any = "L", errors: Any = "raise", precision: Any = "double") -> Any:
        fits = check(a.shape[-1] == a.shape[-2])
        values, vectors = np.empty(a.shape[:-1], real), np.empty(a.shape, element)
        compute(fits, 0, a.shape[-1], 0, 0, (turn(read(a)),), (column(values), vectors))
        return EighResult(values, vectors)

    return code


@compiles(pyblasops.svd)
def svd(
    a: Any,
    full_matrices: Any = True,
    compute_uv: Any = True,
    errors: Any = "raise",
    precision: Any = "double",
) -> Any:
    dtype = operation_dtype(decompositions.svd, a)
    read, compute = converter(a, dtype), runner(decompositions.svd, precision, errors)
    element, real = dtype.type, real_type(dtype).type
    has_vectors = constant(decompositions.svd, "compute_uv", compute_uv)

    def code(
        a: Any,
        full_matrices: Any = True,
        compute_uv: Any = True,
        errors: Any = "raise",
        precision: Any = "double",
    ) -> Any:
        batch, (m, n) = a.shape[:-2], a.shape[-2:]
        values = np.empty(batch + (min(m, n),), real)
        if not has_vectors:
            compute(True, m, n, 0, 0, (read(a),), (column(values),))
            return values
        u = np.empty(batch + (m, m if full_matrices else min(m, n)), element)
        vh = np.empty(batch + (n if full_matrices else min(m, n), n), element)
        compute(True, m, n, 0, 1 if full_matrices else 0, (read(a),), (column(values), u, vh))
        return SVDResult(u, values, vh)

    return code
