"""Residual ratios in the manner of LAPACK's tests: errors in units of the rounding to expect.

There is one function per operation. It takes the result and the call's arguments, all in double
precision, and yields (what is measured, error, the size that the error is relative to).
"""

import numpy as np
import reference
import scipy.linalg
from matrices import adjoint

THRESHOLD = 30


def norm(a):
    """The 1-norm of each matrix, which squares nothing and so suits extreme scales."""
    return np.abs(a).sum(axis=-2).max(axis=-1, initial=0)


def side(a):
    return max(*a.shape[-2:], 1)


def identity(a):
    return np.eye(a.shape[-1])


def filled(a, lower):
    """The Hermitian matrix that one triangle stands for."""
    strict = np.tril(a, -1) if lower else np.triu(a, 1)
    return strict + adjoint(strict) + a.real * identity(a)


def exactly(what, violations):
    return what, np.abs(violations), 0


def rebuilds(a, product):
    return "reconstruction", norm(a - product), side(a) * norm(a)


def orthonormal(what, q):
    return f"orthonormal {what}", norm(adjoint(q) @ q - identity(q)), side(q)


def values_match(values, expected, a):
    return "values", np.abs(values - expected).max(axis=-1, initial=0), side(a) * norm(a)


def as_columns(x, b):
    return (x[..., None], b[..., None]) if b.ndim == 1 else (x, b)


def product(formula):
    """Each element's error, relative to the sum of the magnitudes of its terms."""

    def residuals(result, *operands, **keywords):
        magnitudes = {k: abs(v) if k in ("alpha", "beta") else v for k, v in keywords.items()}
        terms = formula(*map(np.abs, operands), **magnitudes)
        yield "elements", np.abs(result - formula(*operands, **keywords)), terms

    return residuals


matmul = batched_matmul = product(reference.matmul)
dot = product(reference.dot)
matvec = product(reference.matvec)
vecmat = product(reference.vecmat)
vecdot = product(reference.vecdot)
addmm = product(reference.addmm)
bilinear = product(reference.bilinear)
tensordot = product(reference.tensordot)


def einsum(result, subscripts, *operands):
    return product(lambda *x: reference.einsum(subscripts.item(), *x))(result, *operands)


def matrix_power(result, a, n):
    return product(lambda x: reference.matrix_power(x, n))(result, a)


def multi_dot(result, arrays):
    return product(lambda *x: reference.multi_dot(x))(result, *arrays)


def inv(x, a):
    # A stable inverse promises a small residual on one side only.
    error = np.minimum(norm(x @ a - identity(a)), norm(a @ x - identity(a)))
    yield "inverse", error, norm(a) * norm(x) * side(a)


def solve(x, a, b):
    x, b = as_columns(x, b)
    yield "solution", np.abs(b - a @ x).sum(axis=-2), norm(a)[..., None] * np.abs(x).sum(axis=-2)


def lu_solve(x, lu_and_piv, b, trans=0):
    return solve(x, reference.transposed(reference.lu_product(*lu_and_piv), trans), b)


def solve_triangular(x, a, b, **keywords):
    return solve(x, reference.triangle(a, **keywords), b)


def cho_solve(x, factor, b, upper=False):
    return solve(x, reference.cholesky_product(factor, upper), b)


def lu_factor(result, a):
    lu, piv = result
    yield exactly("pivots in range", (piv < np.arange(piv.shape[-1])) | (piv >= a.shape[-2]))
    # LAPACK picks complex pivots by |re| + |im|, which lets multipliers reach the root of 2.
    yield exactly("partial pivoting", np.abs(np.tril(lu, -1)) > (1.42 if a.dtype == complex else 1))
    yield rebuilds(a, reference.lu_product(lu, piv))


def determinant_sensitivity(a):
    return side(a) * (np.linalg.cond(a) if a.size else 1)


def det(value, a):
    sign, logarithm = np.linalg.slogdet(a)
    size = np.exp(logarithm)
    yield "value", abs(value - sign * size), size * (determinant_sensitivity(a) + abs(logarithm))


def slogdet(result, a):
    sign, logarithm = np.linalg.slogdet(a)
    sensitivity = determinant_sensitivity(a)
    yield "sign", abs(result[0] - sign), sensitivity
    yield "logarithm", abs(result[1] - logarithm), sensitivity + abs(logarithm)


def cholesky(factor, a, upper=False):
    diagonal = np.diagonal(factor, axis1=-2, axis2=-1)
    yield exactly("triangular", np.tril(factor, -1) if upper else np.triu(factor, 1))
    yield exactly("positive diagonal", (diagonal.real <= 0) | (diagonal.imag != 0))
    yield rebuilds(filled(a, not upper), reference.cholesky_product(factor, upper))


def from_reflectors(h, tau):
    """Q and R of the raw form."""
    packed, steps = h.mT, tau.shape[-1]
    vectors = np.tril(packed[..., :steps], -1) + np.eye(packed.shape[-2], steps)
    q = np.eye(packed.shape[-2], steps) + 0 * vectors
    for step in reversed(range(steps)):
        v = vectors[..., step, None]
        q = q - tau[..., step, None, None] * v * (adjoint(v) @ q)
    return q, np.triu(packed[..., :steps, :])


def qr(result, a, mode="reduced"):
    if mode == "r":
        scale = np.where(norm(a) > 0, norm(a), 1)[..., None, None]
        a, r = a / scale, result / scale
        yield rebuilds(adjoint(a) @ a, adjoint(r) @ r)
    else:
        q, r = from_reflectors(*result) if mode == "raw" else result
        yield rebuilds(a, q @ r)
        yield orthonormal("Q", q)
    yield exactly("triangular", np.tril(r, -1))


def eigvalsh(values, a, UPLO="L"):
    a = filled(a, UPLO == "L")
    yield exactly("ascending", np.diff(values) < 0)
    yield values_match(values, np.linalg.eigh(a)[0], a)  # its eigvalsh can underflow


def eigh(result, a, UPLO="L"):
    values, vectors = result
    yield exactly("ascending", np.diff(values) < 0)
    yield rebuilds(filled(a, UPLO == "L"), (vectors * values[..., None, :]) @ adjoint(vectors))
    yield orthonormal("vectors", vectors)


def eigvals(values, a):
    sizes = np.abs(values)
    yield "descending", np.diff(sizes).max(axis=-1, initial=0), sizes.max(axis=-1, initial=0)
    if a.size:
        expected, vectors = np.linalg.eig(a)
        distances = np.abs(values[..., None] - expected[..., None, :])
        error = np.maximum(distances.min(axis=-1), distances.min(axis=-2)).max(axis=-1)
        yield "values", error, side(a) * norm(a) * np.linalg.cond(vectors)


def eig(result, a):
    values, vectors = result
    yield from eigvals(values, a)
    yield "vectors", norm(a @ vectors - vectors * values[..., None, :]), side(a) * norm(a)
    yield "unit length", np.abs(np.linalg.norm(vectors, axis=-2) - 1), side(a)


def expm(x, a):
    expected = reference.expm(a)
    yield "exponential", norm(x - expected), side(a) * (1 + norm(a)) * norm(expected)


def sqrtm(x, a, hermitian=False):
    if hermitian:
        yield exactly("Hermitian", x != adjoint(x))
    yield rebuilds(filled(a, True) if hermitian else a, x @ x)


def logm(x, a, hermitian=False):
    if hermitian:
        yield exactly("Hermitian", x != adjoint(x))
    yield rebuilds(filled(a, True) if hermitian else a, reference.expm(x))


def powm(x, a, t):
    yield exactly("Hermitian", x != adjoint(x))
    yield rebuilds(reference.powm(filled(a, True), t), x)


def polar(result, a, side="right"):
    u, p = result
    yield rebuilds(a, u @ p if side == "right" else p @ u)
    yield orthonormal("u", u if u.shape[-2] >= u.shape[-1] else adjoint(u))
    yield exactly("Hermitian", p != adjoint(p))
    yield (
        "semidefinite",
        -np.linalg.eigvalsh(p).min(axis=-1, initial=0),
        max(a.shape[-2:]) * norm(a),
    )


def lapacks_singular_values(a):
    """By dqds, which is accurate down to underflow; or by QR where, on ARM, that gives NaN."""
    values = np.linalg.svdvals(a)
    if a.ndim == 2 and np.isnan(values).any():
        return scipy.linalg.svd(a, lapack_driver="gesvd")[1]
    return values


def svd(result, a, full_matrices=True, compute_uv=True, hermitian=False):
    values = result[1] if compute_uv else result
    yield exactly("descending to zero", np.diff(values, append=0) > 0)
    if compute_uv:
        u, vh, count = result[0], result[2], values.shape[-1]
        yield rebuilds(a, (u[..., :count] * values[..., None, :]) @ vh[..., :count, :])
        yield orthonormal("U", u)
        yield orthonormal("V", adjoint(vh))
    else:
        yield values_match(values, lapacks_singular_values(a), a)


def svdvals(values, a):
    return svd(values, a, compute_uv=False)


def pinv(x, a, **keywords):
    expected = np.linalg.pinv(a, **keywords)
    condition = norm(a) * norm(expected)
    yield "pseudo-inverse", norm(x - expected), side(a) * condition * norm(expected)


def lstsq(result, a, b, rcond=None):
    expected = reference.lstsq(a, b, rcond)
    yield exactly("rank", result[2] != expected[2])
    yield values_match(result[3], expected[3], a)
    cutoff = np.finfo(float).eps * side(a) if rcond is None else rcond
    inverse_norm = norm(np.linalg.pinv(a, cutoff))
    sensitivity = side(a) * (1 + norm(a) * inverse_norm)
    difference, b = as_columns(result[0] - expected[0], b)
    yield "solution", norm(difference), sensitivity * inverse_norm * norm(b)
    yield exactly("undefined residuals", np.isnan(result[1]) != np.isnan(expected[1]))
    error = np.nan_to_num(np.abs(result[1] - expected[1])).max(axis=-1, initial=0)
    yield "residuals", error, sensitivity * norm(b) ** 2


def relative(formula):
    """Each norm's error, relative to that norm."""

    def residuals(result, x, **keywords):
        if keywords.get("ord") != "nuc":  # NumPy's long sums drift by more than the threshold
            x = x.astype(np.promote_types(x.dtype, np.longdouble))
        expected = formula(x, **keywords)
        yield "norms", np.abs(result - expected), expected

    return residuals


vector_norm = relative(reference.vector_norm)
matrix_norm = relative(reference.matrix_norm)
outer = product(reference.outer)
trace = product(reference.trace)


def cond(value, a):
    expected = np.linalg.cond(a)
    yield "condition", np.abs(value - expected), side(a) * expected**2


def matrix_rank(rank, a):
    yield exactly("rank", rank != reference.matrix_rank(a))


def cross(result, a, b):
    terms = np.abs(a).max(axis=-1) * np.abs(b).max(axis=-1)
    yield "elements", np.abs(result - np.cross(a, b)).max(axis=-1), terms


def diagonal(result, a):
    yield exactly("elements", result != reference.diagonal(a))


def matrix_transpose(result, a):
    yield exactly("elements", result != a.mT)


def tensorinv(x, a, ind):
    return inv(x, a)


tensorsolve = solve
# `norm` here is the measure of the errors.
RENAMED = {"norm": relative(reference.norm)}


def widened(value):
    if isinstance(value, tuple | list):
        return tuple(map(widened, value))
    value = np.asarray(value)
    return value.astype(np.promote_types(value.dtype, "d")) if value.dtype.kind in "fc" else value


def ratios(function, result, *arguments, **keywords):
    """Yields (what is measured, its worst ratio) for `result = function(*arguments)`."""
    dtype = (result[0] if isinstance(result, tuple) else result).dtype
    eps = np.finfo(float if function == "matrix_rank" else dtype).eps
    residuals = RENAMED.get(function) or globals()[function]
    for what, error, size in residuals(widened(result), *widened(arguments), **keywords):
        if dtype == np.float16:  # small products are subnormal, and so are rounded absolutely
            size = np.maximum(size, float(np.finfo(dtype).tiny))
        with np.errstate(all="ignore"):
            ratio = np.max(np.where(error == 0, 0, np.divide(error, size) / float(eps)), initial=0)
        yield what, ratio


def check(function, result, *arguments, **keywords):
    for what, ratio in ratios(function, result, *arguments, **keywords):
        assert ratio < THRESHOLD, f"{function}: {what}: residual ratio {ratio:.3g}"
