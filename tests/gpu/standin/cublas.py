"""cuBLAS on host memory."""

import numpy as np
import scipy.linalg

from .runtime import (
    Library,
    device_view,
    handles,
    host_view,
    listed,
    log,
    long,
    matrix,
    pointer,
    require,
    require_disjoint,
    require_distinct,
)

library = Library(_name="cublas")
bind = library.bind

N, T, C = 0, 1, 2
DATA_TYPES = {0: "f", 1: "d", 2: "e", 3: "b", 4: "F", 5: "D", 10: "i"}
# (factors, result, compute type) -> the type of sums, alpha and beta. None here allows TF32.
MIXED = {("e", "e", 68): "f", ("e", "f", 68): "f", ("b", "i", 72): "i"}
DISALLOW_REDUCED_PRECISION_REDUCTION = 16


@bind("setStream")
def set_stream(handle: pointer, stream: pointer):
    handles[handle].stream = stream


@bind("getPointerMode")
def get_pointer_mode(handle: pointer):
    return handles[handle].pointer_mode


@bind("setPointerMode")
def set_pointer_mode(handle: pointer, mode):
    require(mode in (0, 1), "an unknown pointer mode")
    handles[handle].pointer_mode = mode


@bind("getMathMode")
def get_math_mode(handle: pointer):
    return handles[handle].math_mode


@bind("setMathMode")
def set_math_mode(handle: pointer, mode):
    require(mode & ~DISALLOW_REDUCED_PRECISION_REDUCTION in (0, 1, 2, 3), "an unknown math mode")
    handles[handle].math_mode = mode


def scalar(handle, at, dtype):
    return device_view(at, dtype, (1,)) if handles[handle].pointer_mode else host_view(at, dtype)


def vector(at, dtype, length, increment):
    require(length > 0 and increment > 0, "a length or increment that is not positive")
    return device_view(at, dtype, (length,), (increment,))


def stored(op, rows, columns):
    require(op in (N, T, C), "an unknown operation")
    return (rows, columns) if op == N else (columns, rows)


def applied(op, a):
    return a if op == N else a.mT if op == T else a.conj().mT


def accumulate(handle, alpha, a, b, beta, c, sums):
    require_disjoint(c, a, b)
    alpha, beta = (scalar(handle, at, sums)[0] for at in (alpha, beta))
    # einsum keeps the NaN of 0 * NaN, which a host BLAS may skip.
    product = alpha * np.einsum("...ik,...kj->...ij", a.astype(sums), b.astype(sums))
    c[...] = product if beta == 0 else product + beta * c.astype(sums)


def strided(handle, ops, m, n, k, alpha, a, b, beta, c, count, sums):
    """Each of a, b and c is (address, type, leading dimension, batch stride)."""
    shapes = stored(ops[0], m, k), stored(ops[1], k, n), (m, n)
    a, b, c = (
        matrix(at, dtype, *shape, ld, count, stride)
        for (at, dtype, ld, stride), shape in zip((a, b, c), shapes, strict=True)
    )
    require_distinct(c)
    require_disjoint(c, a, b)
    accumulate(handle, alpha, applied(ops[0], a), applied(ops[1], b), beta, c, sums)


# fmt: off
@bind("?gemmStridedBatched")
def gemm_strided(
    dtype, handle: pointer, transa, transb, m, n, k, alpha: pointer, A: pointer, lda, strideA: long,
    B: pointer, ldb, strideB: long, beta: pointer, C: pointer, ldc, strideC: long, batchCount,
):
    a, b, c = (A, dtype, lda, strideA), (B, dtype, ldb, strideB), (C, dtype, ldc, strideC)
    strided(handle, (transa, transb), m, n, k, alpha, a, b, beta, c, batchCount, dtype)


@bind("?gemm")
def gemm(
    dtype, handle: pointer, transa, transb, m, n, k, alpha: pointer, A: pointer, lda, B: pointer,
    ldb, beta: pointer, C: pointer, ldc,
):
    a, b, c = (A, dtype, lda, 0), (B, dtype, ldb, 0), (C, dtype, ldc, 0)
    strided(handle, (transa, transb), m, n, k, alpha, a, b, beta, c, 1, dtype)


@bind("?gemmBatched")
def gemm_listed(
    dtype, handle: pointer, transa, transb, m, n, k, alpha: pointer, Aarray: pointer, lda,
    Barray: pointer, ldb, beta: pointer, Carray: pointer, ldc, batchCount,
):
    left = listed(Aarray, dtype, *stored(transa, m, k), lda, batchCount)
    right = listed(Barray, dtype, *stored(transb, k, n), ldb, batchCount)
    results = listed(Carray, dtype, m, n, ldc, batchCount)
    require_distinct(results)
    for a, b, c in zip(left, right, results, strict=True):
        accumulate(handle, alpha, applied(transa, a), applied(transb, b), beta, c, dtype)


@bind("gemmStridedBatchedEx")
def gemm_strided_mixed(
    handle: pointer, transa, transb, m, n, k, alpha: pointer, A: pointer, Atype, lda, strideA: long,
    B: pointer, Btype, ldb, strideB: long, beta: pointer, C: pointer, Ctype, ldc, strideC: long,
    batchCount, computeType, algo,
):
    types = DATA_TYPES.get(Atype), DATA_TYPES.get(Ctype), computeType
    require(Atype == Btype and types in MIXED, "unsupported types")
    require(algo == -1, "an algorithm that may lower the precision")
    if types[1] == "e":
        require(handles[handle].math_mode & DISALLOW_REDUCED_PRECISION_REDUCTION, "float16 sums")
    if types[0] == "b":
        require((transa, transb) == (T, N), "int8 in another form than T, N")
        multiples = A, B, m, k, lda, ldb, ldc, strideA, strideB
        require(all(x % 4 == 0 for x in multiples), "int8 that is not in multiples of 4")
    a, b, c = (A, types[0], lda, strideA), (B, types[0], ldb, strideB), (C, types[1], ldc, strideC)
    strided(handle, (transa, transb), m, n, k, alpha, a, b, beta, c, batchCount, MIXED[types])


@bind("gemmEx")
def gemm_mixed(
    handle: pointer, transa, transb, m, n, k, alpha: pointer, A: pointer, Atype, lda, B: pointer,
    Btype, ldb, beta: pointer, C: pointer, Ctype, ldc, computeType, algo,
):
    gemm_strided_mixed(
        handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb, 0, beta, C, Ctype,
        ldc, 0, 1, computeType, algo,
    )


@bind("?gemv")
def gemv(
    dtype, handle: pointer, trans, m, n, alpha: pointer, A: pointer, lda, x: pointer, incx,
    beta: pointer, y: pointer, incy,
):
    rows, columns = stored(trans, m, n)
    x, y = vector(x, dtype, columns, incx), vector(y, dtype, rows, incy)
    a = applied(trans, matrix(A, dtype, m, n, lda))
    accumulate(handle, alpha, a, x[:, None], beta, y[:, None], dtype)


@bind("sdot", "ddot", "cdotu", "zdotu")
def dot(dtype, handle: pointer, n, x: pointer, incx, y: pointer, incy, result: pointer):
    log().waits += not handles[handle].pointer_mode
    terms = vector(x, dtype, n, incx) * vector(y, dtype, n, incy)
    scalar(handle, result, dtype)[0] = np.cumsum(terms)[-1]  # no order of summation is promised


@bind("cdotc")
@bind("zdotc", rebinds_stream=False)
def dotc(dtype, handle: pointer, n, x: pointer, incx, y: pointer, incy, result: pointer):
    log().waits += not handles[handle].pointer_mode
    scalar(handle, result, dtype)[0] = np.vdot(vector(x, dtype, n, incx), vector(y, dtype, n, incy))


@bind("?trsm")
def trsm(
    dtype, handle: pointer, side, uplo, trans, diag, m, n, alpha: pointer, Aarray: pointer, lda,
    Barray: pointer, ldb,
):
    a, b = matrix(Aarray, dtype, m, m, lda), matrix(Barray, dtype, m, n, ldb)
    substitute(side, uplo, trans, diag, scalar(handle, alpha, dtype)[0], a, b)


@bind("?trsmBatched")
def trsm_listed(
    dtype, handle: pointer, side, uplo, trans, diag, m, n, alpha: pointer, Aarray: pointer, lda,
    Barray: pointer, ldb, batchCount,
):
    for a, b in systems(dtype, m, n, Aarray, lda, Barray, ldb, batchCount):
        substitute(side, uplo, trans, diag, scalar(handle, alpha, dtype)[0], a, b)


@bind("?getrfBatched")
def getrf_listed(
    dtype, handle: pointer, n, Aarray: pointer, lda, PivotArray: pointer, infoArray: pointer,
    batchSize,
):
    require_short(batchSize)
    matrices = listed(Aarray, dtype, n, n, lda, batchSize)
    require_distinct(matrices)
    pivots, info = integers(PivotArray, batchSize, n), integers(infoArray, batchSize)
    for i, a in enumerate(matrices):
        pivots[i], info[i] = factor(a)


@bind("?getriBatched")
def getri_listed(
    dtype, handle: pointer, n, Aarray: pointer, lda, PivotArray: pointer, Carray: pointer, ldc,
    infoArray: pointer, batchSize,
):
    pivots, identity = integers(PivotArray, batchSize, n), np.eye(n)
    integers(infoArray, batchSize)[:] = 0
    for i, (lu, x) in enumerate(systems(dtype, n, n, Aarray, lda, Carray, ldc, batchSize)):
        x[...] = identity
        solve_factored(N, lu, pivots[i], x)


@bind("?getrsBatched")
def getrs_listed(
    dtype, handle: pointer, trans, n, nrhs, Aarray: pointer, lda, devIpiv: pointer, Barray: pointer,
    ldb, info: pointer, batchSize,
):
    pivots = integers(devIpiv, batchSize, n)
    host_view(info, np.int32)[0] = 0
    for i, (lu, b) in enumerate(systems(dtype, n, nrhs, Aarray, lda, Barray, ldb, batchSize)):
        solve_factored(trans, lu, pivots[i], b)
# fmt: on


def integers(at, *shape):
    return device_view(at, np.int32, shape)


def require_short(count):
    require(count < 2**16, "a batch that may not fit in a grid")


def systems(dtype, n, columns, a, lda, b, ldb, count):
    require_short(count)
    sides = listed(b, dtype, n, columns, ldb, count)
    require_distinct(sides)
    return zip(listed(a, dtype, n, n, lda, count), sides, strict=True)


def substitute(side, uplo, trans, diag, alpha, a, b):
    require(side == 0 and uplo in (0, 1) and trans in (N, T, C) and diag in (0, 1), "a bad flag")
    require_disjoint(b, a)
    routine = scipy.linalg.get_blas_funcs("trsm", dtype=a.dtype)
    b[...] = routine(alpha, a, b, lower=uplo == 0, trans_a=trans, diag=diag)


def lapack(name, a):
    return scipy.linalg.get_lapack_funcs(name, dtype=a.dtype)


def factor(a):
    a[...], pivots, info = lapack("getrf", a)(a)
    return pivots + 1, info


def solve_factored(trans, lu, pivots, b):
    require(trans in (N, T, C), "an unknown operation")
    require(all(i < p <= len(lu) for i, p in enumerate(pivots)), "a pivot out of range")
    require_disjoint(b, lu)
    b[...], _ = lapack("getrs", lu)(lu, pivots - 1, b, trans=trans)
