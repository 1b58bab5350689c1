"""Families of the matrices that people really bring. Each maker takes (rng, rows, columns).

The differential test and `bench/sweep.py` both draw from them.
"""

import numpy as np
from matrices import orthonormal, with_eigenvalues, with_singular_values


def units(rng, count, decades=6):
    """Scales as of quantities in unrelated units."""
    return 10.0 ** rng.uniform(-decades, decades, count)


def steps(count, decades=8):
    return np.logspace(-decades / 2, decades / 2, count)


def gaussian(rng, m, n):
    return rng.standard_normal((m, n))


def small_integers(rng, m, n):
    """Often singular while they are small."""
    return rng.integers(-3, 4, (m, n)).astype(float)


def low_rank_integers(rng, m, n):
    rank = max(min(m, n) - rng.integers(1, 3), 1)
    return small_integers(rng, m, rank) @ small_integers(rng, rank, n)


def low_rank(rng, m, n):
    """Deficient but for rounding."""
    rank = max(min(m, n) // 2, 1)
    return gaussian(rng, m, rank) @ gaussian(rng, rank, n)


def ill_conditioned(rng, m, n):
    values = np.geomspace(1, 10.0 ** -rng.uniform(6, 12), min(m, n))
    return with_singular_values(rng, (m, n), "float64", values)


def scaled_rows(rng, m, n):
    return gaussian(rng, m, n) * units(rng, m)[:, None]


def scaled_columns(rng, m, n):
    return gaussian(rng, m, n) * units(rng, n)


def rising(rng, m, n):
    return gaussian(rng, m, n) * steps(m)[:, None] * steps(n)


def falling(rng, m, n):
    return rising(rng, m, n)[::-1, ::-1]


def design(rng, m, n):
    """A regression: an intercept, dummies that leave out one level, and measurements in units."""
    levels = n // 2 + 1
    dummies = np.eye(levels)[rng.permutation(m) % levels]
    dummies[:, 0] = 1
    measurements = (gaussian(rng, m, n - levels) + 3) * units(rng, n - levels, 3)
    return np.hstack([dummies, measurements])


def dummy_trap(rng, m, n):
    """An intercept and a dummy for every level, so that the columns are dependent."""
    levels = max(n - 1, 1)
    return np.hstack([np.ones((m, 1)), np.eye(levels)[np.arange(m) % levels]])[:, :n]


def polynomial(rng, m, n):
    return np.vander(np.sort(rng.uniform(0, 1, m)), n, increasing=True)


def bidiagonal(rng, m, n):
    """Its small singular values are as well determined as its elements."""
    return gaussian(rng, m, n) * units(rng, (m, n), 4) * (np.eye(m, n) + np.eye(m, n, 1))


def pose(rng, m, n):
    """A rotation and a translation in millimetres, in homogeneous coordinates."""
    side = max(m, n)
    a = np.eye(side)
    a[:-1, :-1] = orthonormal(rng, (side - 1, side - 1), "float64")
    a[:-1, -1] = rng.standard_normal(side - 1) * 10.0 ** rng.uniform(0, 6, side - 1)
    return a[:m, :n]


def correlation(rng, _, n):
    return np.atleast_2d(np.corrcoef(gaussian(rng, n, 2 * n + 2)))


def scaled_by(a, scales):
    return a * np.outer(scales, scales)


def covariance(rng, _, n):
    """Of quantities in mixed units."""
    return scaled_by(correlation(rng, n, n), units(rng, n, 4))


def rising_covariance(rng, _, n):
    return scaled_by(correlation(rng, n, n), steps(n))


def falling_covariance(rng, _, n):
    return rising_covariance(rng, n, n)[::-1, ::-1]


def block_covariance(rng, _, n):
    """Of two independent groups, each in mixed units."""
    group = rng.integers(2, size=n)
    return covariance(rng, n, n) * (group == group[:, None])


def springs(rng, _, n):
    """The tridiagonal matrix of a chain of very unequal masses."""
    stiffness = 2.5 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    return scaled_by(stiffness, units(rng, n, 3))


def kernel(rng, _, n):
    """A Gaussian process's, with the usual jitter."""
    t = rng.uniform(0, 1, n)
    return np.exp(-10 * (t - t[:, None]) ** 2) + 10.0 ** -rng.uniform(4, 9) * np.eye(n)


def clustered(rng, _, n):
    values = rng.choice([1.0, 2.0], n) + rng.choice([0, 1e-10], n) * rng.standard_normal(n)
    return with_eigenvalues(rng, (n, n), "float64", values)


def laplacian(rng, _, n):
    """Of a graph, and so exactly singular."""
    edges = np.triu(rng.integers(0, 3, (n, n)), 1).astype(float)
    edges += edges.T
    return np.diag(edges.sum(axis=0)) - edges


def collinear_gram(rng, _, n):
    """The normal equations of a design with two equal columns."""
    x = gaussian(rng, 3 * n, n)
    order = np.arange(n)
    order[rng.integers(min(1, n - 1), n)] = 0
    return (x.T @ x)[np.ix_(order, order)]


def by_name(*makers):
    return {maker.__name__: maker for maker in makers}


RECTANGULAR = by_name(
    gaussian,
    small_integers,
    low_rank_integers,
    low_rank,
    ill_conditioned,
    scaled_rows,
    scaled_columns,
    rising,
    falling,
    design,
    dummy_trap,
    polynomial,
    bidiagonal,
    pose,
)
DEFINITE = by_name(
    correlation,
    covariance,
    rising_covariance,
    falling_covariance,
    block_covariance,
    springs,
    kernel,
    clustered,
)
SYMMETRIC = DEFINITE | by_name(laplacian, collinear_gram)
FAMILIES = RECTANGULAR | SYMMETRIC


def draw(family, rng, shape, dtype):
    """A stack of the family. Complex ones differ by phases of their rows and columns."""
    *batch, m, n = shape
    a = np.reshape([FAMILIES[family](rng, m, n) for _ in np.ndindex(*batch)], shape)
    if np.dtype(dtype).kind == "c":
        # Scaling by these is exact, so that singular matrices stay singular.
        phases = rng.choice([1, -1, 1j, -1j, 1 + 1j, 1 - 1j], (*batch, max(m, n)))
        a = a * (phases[..., :m, None] * phases[..., None, :n].conj())
    return a.astype(dtype)
