"""Tridiagonal and bidiagonal matrices of the kinds that have broken solvers.

Every maker takes (rng, n) and returns the diagonal and the couplings. The kinds follow the
STCollection of Marques, Vömel, Demmel and Parlett.
"""

import numpy as np

EPSILON = np.finfo(float).eps


def gaussian(rng, n):
    return rng.standard_normal(n), rng.standard_normal(n - 1)


def one_two_one(rng, n):
    return np.full(n, 2.0), np.ones(n - 1)


def wilkinson(rng, n):
    """Its large values are pairs that agree to many digits."""
    return abs(np.arange(n) - (n - 1) / 2), np.ones(n - 1)


def glued_wilkinson(rng, n):
    """Copies of one block, so that every value is a tight cluster."""
    size, glue = rng.choice([5, 11, 21]), rng.choice([1e-2, 1e-4, 1e-8, 1e-14])
    steps = np.arange(n)
    return abs(steps % size - size // 2) + 1.0, np.where(steps[1:] % size, 1, glue)


def clement(rng, n):
    steps = np.arange(1, n)
    return np.zeros(n), np.sqrt(steps * (n - steps))


def laguerre(rng, n):
    return 2.0 * np.arange(n) + 1, np.arange(1.0, n)


def near_identity(rng, n):
    noise = EPSILON * 10.0 ** rng.uniform(0, 4)
    return 1 + noise * rng.standard_normal(n), noise * rng.standard_normal(n - 1)


def weakly_coupled_pairs(rng, n):
    return np.zeros(n), np.where(np.arange(n - 1) % 2, 10.0 ** -rng.uniform(2, 18), 1)


def falling(rng, n):
    scales = np.geomspace(1, 10.0 ** -rng.choice([8, 30, 100]), 2 * n - 1)
    return scales[::2] * rng.uniform(1, 2, n), scales[1::2] * rng.uniform(-0.4, 0.4, n - 1)


def rising(rng, n):
    return tuple(band[::-1] for band in falling(rng, n))


def valley(rng, n):
    (d, e), (more_d, more_e) = falling(rng, n // 2), rising(rng, n - n // 2)
    return np.r_[d, more_d], np.r_[e, min(d[-1], more_d[0]) / 4, more_e]


def scattered_scales(rng, n):
    return tuple(band * 10.0 ** rng.uniform(-15, 15, len(band)) for band in gaussian(rng, n))


def whole_range(rng, n):
    return tuple(band * 10.0 ** rng.uniform(-320, 0, len(band)) for band in gaussian(rng, n))


def with_zeros(rng, n):
    return tuple(rng.integers(-1, 3, size).astype(float) for size in (n, n - 1))


def one_tiny_value(rng, n):
    """As a bidiagonal matrix, it has a singular value near 2^-n."""
    return np.ones(n), np.full(n - 1, 2.0)


GRADED = [falling, rising, valley]
KINDS = [
    gaussian,
    one_two_one,
    wilkinson,
    glued_wilkinson,
    clement,
    laguerre,
    near_identity,
    weakly_coupled_pairs,
    *GRADED,
    scattered_scales,
    whole_range,
    with_zeros,
    one_tiny_value,
]


def tridiagonal(d, e):
    return np.diag(d) + np.diag(e, 1) + np.diag(e, -1)


def bidiagonal(d, e):
    return np.diag(d) + np.diag(e, 1)
