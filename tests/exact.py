"""Results in 80-digit arithmetic, rounded to double precision, for one matrix each."""

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 80
NOISE = 1e-60  # of this arithmetic, relative to the largest value


def exactly(a):
    return mp.matrix(np.asarray(a, np.promote_types(a.dtype, float)).tolist())


def rounded(matrix, like):
    return np.array(matrix.tolist(), np.promote_types(like.dtype, float))


def cleaned(values):
    values = np.array([float(mp.re(value)) for value in values])
    return np.where(abs(values) > NOISE * abs(values).max(), values, 0)


def svd(a):
    """Thin, as (U, S, Vh)."""
    u, s, vh = mp.svd(exactly(a))
    return rounded(u, a), cleaned(s), rounded(vh, a)


def eigh(a):
    values, vectors = mp.eigh(exactly(a))
    return cleaned(values), rounded(vectors, a)


def inv(a):
    return rounded(mp.inverse(exactly(a)), a)


def solve(a, b):
    return rounded(mp.inverse(exactly(a)) * exactly(b), a)


def det(a):
    return complex(mp.det(exactly(a)))


def cholesky(a):
    return rounded(mp.cholesky(exactly(a), tol=0), a)


def triangle(a):
    """The magnitudes of QR's R, for independent columns."""
    return abs(rounded(mp.cholesky(exactly(a).H * exactly(a), tol=0), a).T)


def eig(a):
    """Values and vectors, not rounded. A change far below rounding splits defective values."""
    nudge = mp.matrix(np.random.default_rng(0).standard_normal(a.shape).tolist())
    return mp.eig(exactly(a) + nudge * mp.mnorm(exactly(a), 1) * mp.mpf(NOISE) ** 0.7)


def of_eigenvalues(function, pairs):
    """The function of the matrix that has these pairs. A real value is exactly real."""
    values, vectors = pairs
    values = [x.real if abs(x.imag) < 1e-25 * abs(x) else x for x in values]
    result = vectors * mp.diag([function(x) for x in values]) * mp.inverse(vectors)
    return np.array(result.tolist(), complex)


def generalised_values(a, b):
    inverse = mp.inverse(mp.cholesky(exactly(b), tol=0))
    return cleaned(mp.eigh(inverse * exactly(a) * inverse.H, eigvals_only=True))
