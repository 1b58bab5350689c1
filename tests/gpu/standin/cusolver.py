"""cuSOLVER on host memory. Whatever a routine may destroy is left as NaN."""

import numpy as np

from . import runtime
from .cublas import DATA_TYPES, factor, integers, lapack, require_short, solve_factored
from .runtime import Library, char, device_view, listed, long, matrix, pointer, require

library = Library(_name="cusolver")
bind = library.bind


def converges(routine, a):
    """As is reported of it, Jacobi's iteration fails on float32 matrices of rank one."""
    return routine != "syevj" or a.dtype.char not in "fF" or np.linalg.matrix_rank(a) != 1


def workspace_size(*sizes):
    return 1 + sum(sizes)


def use_workspace(at, dtype, given, *sizes):
    require(given >= workspace_size(*sizes), "too small a workspace")
    device_view(at, dtype, (given,))[:] = np.nan


def real_vectors(at, dtype, *shape):
    return device_view(at, dtype.lower(), shape)


def require_tame(a):
    """The iterations may never end on NaN or inf, and they square elements."""
    require(np.isfinite(a).all(), "NaN or inf in an iteration")
    size = np.abs(a).max(axis=(-2, -1))
    require(np.isfinite(size**2).all() and np.all((size**2 > 0) | (size == 0)), "an extreme scale")


@bind("createSyevjInfo", "createParams")
def create_parameters():
    runtime.parameters.add(number := next(runtime.numbers))
    return number


@bind("destroySyevjInfo")
def destroy_jacobi_parameters(info: pointer):
    runtime.parameters.remove(info)


@bind("destroyParams")
def destroy_parameters(params: pointer):
    runtime.parameters.remove(params)


def cholesky(uplo, a):
    require(uplo in (0, 1), "an unknown triangle")
    result, info = lapack("potrf", a)(a, lower=uplo == 0, clean=False)
    triangle = np.tri(len(a), dtype=bool)
    a[...] = np.where(triangle if uplo == 0 else triangle.T, result, np.nan)
    return info


def eigenpairs(routine, jobz, uplo, a, values, info):
    require(jobz in (0, 1) and uplo in (0, 1), "a bad flag")
    require_tame(np.tril(a) if uplo == 0 else np.triu(a))
    info[:] = [not converges(routine, x) for x in a]
    values[...], vectors = np.linalg.eigh(a, "LU"[uplo])
    a[...] = vectors if jobz else np.nan
    a[info != 0] = values[info != 0] = 0


def singular_triplets(routine, a, full, values, info):
    require_tame(a)
    info[:] = [not converges(routine, x) for x in a]
    u, values[...], vh = np.linalg.svd(a, full)
    a[...] = u[info != 0] = values[info != 0] = np.nan
    return u, vh


# fmt: off
@bind("?getrf_bufferSize")
def getrf_size(dtype, handle: pointer, m, n, A: pointer, lda):
    return workspace_size(*matrix(A, dtype, m, n, lda).shape)


@bind("?getrf")
def getrf(
    dtype, handle: pointer, m, n, A: pointer, lda, work: pointer, devIpiv: pointer,
    devInfo: pointer,
):
    use_workspace(work, dtype, workspace_size(m, n), m, n)
    pivots, info = integers(devIpiv, min(m, n)), integers(devInfo, 1)
    a = matrix(A, dtype, m, n, lda)
    pivots[:], info[0] = factor(a)
    if info[0]:  # as is reported of it, it divides by a zero pivot
        a[info[0] :, info[0] - 1 :] = np.nan


@bind("?getrs")
def getrs(
    dtype, handle: pointer, trans, n, nrhs, A: pointer, lda, devIpiv: pointer, B: pointer, ldb,
    devInfo: pointer,
):
    lu, b = matrix(A, dtype, n, n, lda), matrix(B, dtype, n, nrhs, ldb)
    solve_factored(trans, lu, integers(devIpiv, n), b)
    integers(devInfo, 1)[0] = 0


@bind("?potrf_bufferSize")
def potrf_size(dtype, handle: pointer, uplo, n, A: pointer, lda):
    return workspace_size(len(matrix(A, dtype, n, n, lda)))


@bind("?potrf")
def potrf(dtype, handle: pointer, uplo, n, A: pointer, lda, work: pointer, lwork, devInfo: pointer):
    use_workspace(work, dtype, lwork, n)
    integers(devInfo, 1)[0] = cholesky(uplo, matrix(A, dtype, n, n, lda))


@bind("?potrfBatched")
def potrf_listed(
    dtype, handle: pointer, uplo, n, Aarray: pointer, lda, infoArray: pointer, batchSize,
):
    require_short(batchSize)
    matrices = listed(Aarray, dtype, n, n, lda, batchSize)
    integers(infoArray, batchSize)[:] = [cholesky(uplo, a) for a in matrices]


@bind("xsyevd_bufferSize")
def syevd_size(
    handle: pointer, params: pointer, jobz, uplo, n: long, dataTypeA, A: pointer, lda: long,
    dataTypeW, W: pointer, computeType,
):
    return workspace_size(n, jobz), workspace_size(n)


@bind("xsyevd")
def syevd(
    handle: pointer, params: pointer, jobz, uplo, n: long, dataTypeA, A: pointer, lda: long,
    dataTypeW, W: pointer, computeType, bufferOnDevice: pointer, workspaceInBytesOnDevice: pointer,
    bufferOnHost: pointer, workspaceInBytesOnHost: pointer, info: pointer,
):
    dtype = DATA_TYPES[dataTypeA]
    require(params in runtime.parameters, "parameters that do not exist")
    require((dataTypeA, dtype.lower()) == (computeType, DATA_TYPES[dataTypeW]), "unsupported types")
    require(workspaceInBytesOnDevice >= workspace_size(n, jobz), "too small a workspace")
    require(workspaceInBytesOnHost >= workspace_size(n), "too small a workspace")
    device_view(bufferOnDevice, "B", (workspaceInBytesOnDevice,))[:] = runtime.UNWRITTEN
    runtime.host_view(bufferOnHost, "B")[0] = runtime.UNWRITTEN
    a, values = matrix(A, dtype, n, n, lda, 1), real_vectors(W, dtype, 1, n)
    eigenpairs("syevd", jobz, uplo, a, values, integers(info, 1))


JACOBI = ["ssyevjBatched", "dsyevjBatched", "cheevjBatched", "zheevjBatched"]


@bind(*(name + "_bufferSize" for name in JACOBI))
def syevj_size(
    dtype, handle: pointer, jobz, uplo, n, A: pointer, lda, W: pointer, params: pointer, batchSize,
):
    return workspace_size(n, jobz, batchSize)


@bind(*JACOBI)
def syevj(
    dtype, handle: pointer, jobz, uplo, n, A: pointer, lda, W: pointer, work: pointer, lwork,
    info: pointer, params: pointer, batchSize,
):
    require(params in runtime.parameters, "parameters that do not exist")
    require_short(batchSize)
    use_workspace(work, dtype, lwork, n, jobz, batchSize)
    a = matrix(A, dtype, n, n, lda, batchSize, lda * n)
    values = real_vectors(W, dtype, batchSize, n)
    eigenpairs("syevj", jobz, uplo, a, values, integers(info, batchSize))


@bind("?gesvd_bufferSize")
def gesvd_size(dtype, handle: pointer, m, n):
    return workspace_size(m, n)


@bind("?gesvd")
def gesvd(
    dtype, handle: pointer, jobu: char, jobvt: char, m, n, A: pointer, lda, S: pointer, U: pointer,
    ldu, VT: pointer, ldvt, Work: pointer, lwork, rwork: pointer, devInfo: pointer,
):
    require(m >= n, "gesvd of a wide matrix")
    require(chr(jobu) in "ASN" and chr(jobvt) in "ASN" and ldu >= m and ldvt >= n, "a bad argument")
    use_workspace(Work, dtype, lwork, m, n)
    a, values = matrix(A, dtype, m, n, lda, 1), real_vectors(S, dtype, 1, n)
    (u,), (vh,) = singular_triplets("gesvd", a, chr(jobu) == "A", values, integers(devInfo, 1))
    if chr(jobu) != "N":
        matrix(U, dtype, *u.shape, ldu)[...] = u
    if chr(jobvt) != "N":
        matrix(VT, dtype, n, n, ldvt)[...] = vh
# fmt: on
