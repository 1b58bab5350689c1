"""The array functions in plain NumPy and SciPy: the oracle for shapes, types and easy values."""

import functools

import numpy as np
import scipy.linalg
from matrices import adjoint
from numpy.linalg import (  # noqa: F401
    cholesky,
    cond,
    cross,
    det,
    diagonal,
    eigh,
    eigvalsh,
    inv,
    matrix_transpose,
    outer,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
    tensorinv,
    tensorsolve,
    trace,
    vector_norm,
)


def matmul(a, b, *, transpose_a=False, transpose_b=False):
    return np.matmul(a.mT if transpose_a else a, b.mT if transpose_b else b)


batched_matmul = matmul
vecdot = np.vecdot


def dot(a, b, *, broadcast=False):
    return np.dot(*(np.broadcast_arrays(a, b) if broadcast else (a, b)))


def matvec(x1, x2):
    return (x1 @ x2[..., None])[..., 0][()]


def vecmat(x1, x2):
    return (x1.conj()[..., None, :] @ x2)[..., 0, :]


def addmm(input, x, y, *, beta=1, alpha=1):
    product = x @ y
    dtype = np.result_type(input, product, beta, alpha)
    return beta * np.asarray(input, dtype) + alpha * np.asarray(product, dtype)


def bilinear(x, y, weight, bias=None):
    result = np.einsum("...i,oij,...j->...o", x, weight, y)
    return result if bias is None else result + bias.reshape(weight.shape[0])


def matrix_norm(x, **keywords):
    if 0 in x.shape[-2:]:  # which NumPy refuses before 2.3
        x = np.zeros((*x.shape[:-2], 1, 1), x.dtype)
    return np.linalg.matrix_norm(x, **keywords)


def matrix_rank(a):
    if 0 in a.shape[-2:]:  # which older NumPy refuses
        a = np.zeros((*a.shape[:-2], 1, 1), a.dtype)
    return np.linalg.matrix_rank(a)


norm = np.linalg.norm


def einsum(subscripts, *operands):
    promoted = [x.astype(np.result_type(*operands)) for x in operands]
    is_large = min(x.size for x in operands) > 0 and max(x.size for x in operands) > 500
    result = np.einsum(subscripts, *promoted, optimize=is_large)
    return result[()] if isinstance(result, np.ndarray) else result


tensordot = np.tensordot


def matrix_power(a, n):
    return functools.reduce(np.matmul, [a] * int(n))  # NumPy's refuses a stack of objects


def multi_dot(arrays):
    arrays = [x.astype(np.result_type(*arrays)) for x in arrays]
    if max(x.ndim for x in arrays) > 2:
        return functools.reduce(np.matmul, arrays)
    return np.linalg.multi_dot(arrays)


def lu_factor(a):
    lu = np.empty(a.shape, a.dtype.type if a.dtype.kind in "fc" else float)
    piv = np.empty((*a.shape[:-2], min(a.shape[-2:])), np.int32)
    getrf = scipy.linalg.get_lapack_funcs("getrf", dtype=lu.dtype)
    for index in np.ndindex(a.shape[:-2]) if a.size else ():
        lu[index], piv[index], _ = getrf(a[index])
    return lu, piv


def lu_product(lu, piv):
    """The matrices of which these are the factors."""
    rows, columns = lu.shape[-2:]
    steps = min(rows, columns)
    lower = np.tril(lu[..., :steps], -1) + np.eye(rows, steps, dtype=lu.dtype)
    a = lower @ np.triu(lu[..., :steps, :])
    stack = np.indices(a.shape[:-2], sparse=True)
    for step in reversed(range(steps)):
        other = (*stack, piv[..., step])
        a[other], a[..., step, :] = a[..., step, :].copy(), a[other].copy()
    return a


def transposed(a, trans):
    return {"N": a, "T": a.mT, "C": adjoint(a)}["NTC"[trans] if trans in (0, 1, 2) else trans]


def triangle(a, *, lower, trans="N", unit_diagonal=False):
    """The matrix of a triangular system."""
    a = np.tril(a) if lower else np.triu(a)
    if unit_diagonal:
        a = np.where(np.eye(a.shape[-1], dtype=bool), np.ones((), a.dtype), a)
    return transposed(a, trans)


def cholesky_product(factor, upper=False):
    lower = adjoint(np.triu(factor)) if upper else np.tril(factor)
    return lower @ adjoint(lower)


def lu_solve(lu_and_piv, b, trans=0):
    return solve(transposed(lu_product(*lu_and_piv), trans), b)


def solve_triangular(a, b, **keywords):
    return solve(triangle(a, **keywords), b)


def cho_solve(factor, b, *, upper=False):
    return solve(cholesky_product(factor, upper), b)


def lstsq(a, b, rcond=None):
    if a.ndim == 2 and b.ndim <= 2:
        return np.linalg.lstsq(a, b, rcond)
    columns = b[:, None] if b.ndim == 1 else b
    batch = np.broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    a, columns = (np.broadcast_to(x, batch + x.shape[-2:]) for x in (a, columns))
    dtype = np.result_type(*(x.dtype if x.dtype.kind in "fc" else float for x in (a, b)))
    x = np.empty((*batch, a.shape[-1], columns.shape[-1]), dtype)
    residuals = np.full((*batch, columns.shape[-1]), np.nan, x.real.dtype)
    rank = np.empty(batch, np.int32)
    values = np.empty((*batch, min(a.shape[-2:])), x.real.dtype)
    for i in np.ndindex(batch):
        x[i], squares, rank[i], values[i] = np.linalg.lstsq(a[i], columns[i], rcond)
        if squares.size:
            residuals[i] = squares
    return x[..., 0] if b.ndim == 1 else x, residuals, rank, values


def eig(a):
    pairs = np.linalg.eig(a)
    dtype = np.promote_types(pairs.eigenvalues.dtype, np.complex64)
    return type(pairs)(*(part.astype(dtype) for part in pairs))


def eigvals(a):
    values = np.linalg.eigvals(a)
    return values.astype(np.promote_types(values.dtype, np.complex64))


def of_values(function, a, hermitian=True):
    """For a well-conditioned basis of eigenvectors, and no negative eigenvalue."""
    values, vectors = eigh(a) if hermitian else np.linalg.eig(a)
    inverse = adjoint(vectors) if hermitian else inv(vectors)
    result = (vectors * function(values)[..., None, :]) @ inverse
    return result if a.dtype.kind == "c" else result.real


def expm(a):
    """By Taylor's series. SciPy's own can be off by 100 roundings, even at small norms."""
    x = a.astype(np.promote_types(a.dtype, float))
    squarings = np.frexp(np.abs(x).sum(axis=-1).max(axis=-1, initial=0))[1][..., None, None]
    x /= 2.0 ** np.maximum(squarings, 0)
    result = identity = np.eye(a.shape[-1])
    for k in range(18, 0, -1):
        result = identity + x @ result / k
    for k in range(squarings.max(initial=0)):
        result = np.where(k < squarings, result @ result, result)
    return result.astype(a.dtype.type if a.dtype.kind in "fc" else float)


def sqrtm(a, *, hermitian=False):
    return of_values(np.sqrt, a, hermitian)


def logm(a, *, hermitian=False):
    return of_values(np.log, a, hermitian)


def powm(a, t):
    return of_values(lambda values: values**t, a)


def polar(a, side="right"):
    u, values, vh = svd(a, full_matrices=False)
    vectors = u if side == "left" else adjoint(vh)
    return u @ vh, (vectors * values[..., None, :]) @ adjoint(vectors)
