"""The forward errors of `eig` and the matrix functions beside NumPy's and SciPy's, by mpmath.

PYBLASOPS_SIDES=12,20 runs these tests on other sides.
"""

import os
import warnings
import zlib
from functools import partial

import exact
import families
import numpy as np
import pytest
import scipy.linalg
from matrices import general, orthonormal
from scipy.optimize import linear_sum_assignment
from support import ON_ARM
from test_against_numpy import MOST_OVER_NUMPY, alone, by_value, our_results, relative, typical

import pyblasops as la

SIDES = [int(side) for side in os.environ.get("PYBLASOPS_SIDES", "4").split(",")]
COUNT = 8
LARGEST_EXPONENT = 60  # of the real parts of the eigenvalues, to stay within single precision


def markov(rng, n):
    """The generator of a stiff chain."""
    rates = families.units(rng, (n, n), 3) * (1 - np.eye(n))
    return rates - np.diag(rates.sum(axis=1))


def decay_chain(rng, n):
    rates = families.units(rng, n, 3)
    return np.diag(rates[:-1], -1) - np.diag(rates)


def non_normal(rng, n):
    q = orthonormal(rng, (n, n), "float64")
    return q @ (np.triu(30 * families.gaussian(rng, n, n), 1) + np.diag(rng.uniform(1, 2, n))) @ q.T


def triangular(rng, n):
    return np.triu(families.gaussian(rng, n, n) * families.units(rng, (n, n), 4))


def oscillator(rng, n):
    x = 50 * families.gaussian(rng, n, n)
    return x - x.T - np.eye(n) / 10


def rotation(rng, n):
    x = families.gaussian(rng, n, n)
    return scipy.linalg.expm((x - x.T) * 10.0 ** rng.uniform(-6, 0))


def companion(rng, n):
    return scipy.linalg.companion(np.poly(-families.units(rng, n, 2)))


def in_units(rng, n):
    """A system whose states have unrelated units."""
    scales = families.units(rng, n, 4)
    return families.gaussian(rng, n, n) * scales[:, None] / scales


def short_step(rng, n):
    return families.gaussian(rng, n, n) * 1e-3


def from_families(name):
    return lambda rng, n: families.FAMILIES[name](rng, n, n)


GENERAL = "gaussian small_integers ill_conditioned scaled_rows rising falling pose polynomial"
DEFINITE = "correlation covariance rising_covariance springs kernel clustered"
MAKERS = {name: from_families(name) for name in f"{GENERAL} {DEFINITE}".split()}
MAKERS |= families.by_name(markov, decay_chain, non_normal, triangular, oscillator)
MAKERS |= families.by_name(rotation, companion, in_units, short_step)


def by_eigenvalue(values, truth):
    distances = abs(values[:, None] - truth) / np.where(abs(truth) > 1e-20, abs(truth), 1)
    return distances[linear_sum_assignment(distances)].max()


def by_eigenvector(pairs, truth):
    """Of the vectors whose values are distinct, whatever their phases."""
    (values, vectors), (true_values, true_vectors) = pairs, truth
    order = linear_sum_assignment(abs(true_values[:, None] - values))[1]
    gaps = abs(true_values - true_values[:, None]) + np.diag(np.full(len(values), np.inf))
    distinct = gaps.min(axis=0) > 1e-3 * abs(true_values) + 1e-12 * abs(true_values).max()
    overlaps = np.vecdot(true_vectors, vectors[:, order], axis=0)
    return abs(vectors[:, order] - true_vectors * overlaps)[:, distinct].max(initial=0)


def eigenpairs(library, a):
    values, vectors = library.eig(a)
    return (values, vectors) if a.ndim == 2 else list(zip(values, vectors, strict=True))


def by_eigh(function, a):
    """What a user of SciPy writes for a Hermitian matrix."""
    values, vectors = scipy.linalg.eigh(a, driver="evd")
    return (vectors * function(values)) @ vectors.conj().T


def scipys_expm(a):
    """On ARM it squares 2**31 times if one of the powers that it looks at, up to 27, overflows."""
    if ON_ARM and not np.isfinite(np.linalg.matrix_power(abs(a), 27)).all():
        return np.full_like(a, np.nan)
    return scipy.linalg.expm(a)


def generalised_values(a, b):
    return la.eigvalsh(a, b=b)


def comparisons(family, rng, side, dtype):
    """(name, our function, the peer's, operands, truths, measure of error)."""
    a = np.array([MAKERS[family](rng, side) for _ in range(COUNT)])
    if np.dtype(dtype).kind == "c":
        phases = rng.choice([1, 1j, -1, -1j], (COUNT, side))
        a = a * phases[:, :, None] * phases[:, None].conj()
        a = a if family in DEFINITE else a * np.exp(0.3j)
    a = a.astype(dtype)
    pairs = alone(exact.eig)(a)
    values = np.array([[complex(x) for x in w] for w, _ in pairs])
    vectors = np.array([v.tolist() for _, v in pairs], complex)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    yield "eigvals", la.eigvals, np.linalg.eigvals, (a,), values, by_eigenvalue
    truths = list(zip(values, vectors, strict=True))
    yield "eig", lambda a: eigenpairs(la, a), np.linalg.eig, (a,), truths, by_eigenvector

    def applied(function, chosen):
        truths = [exact.of_eigenvalues(function, pairs[i]) for i in np.flatnonzero(chosen)]
        return (a[chosen],), truths, relative

    in_range = abs(values.real.max(axis=1)) < LARGEST_EXPONENT
    yield "expm", la.expm, scipys_expm, *applied(exact.mp.exp, in_range)
    regular = abs(values).min(axis=1) > 100 * np.finfo(dtype).eps * abs(values).max(axis=1)
    roots, logarithms = applied(exact.mp.sqrt, regular), applied(exact.mp.log, regular)
    yield "sqrtm", la.sqrtm, scipy.linalg.sqrtm, *roots
    yield "logm", la.logm, scipy.linalg.logm, *logarithms
    truths = [u @ vh for u, _, vh in alone(exact.svd)(a[regular])]
    ours, theirs = lambda a: la.polar(a)[0], lambda a: scipy.linalg.polar(a)[0]
    yield "polar", ours, theirs, (a[regular],), truths, relative
    if family in DEFINITE:
        for name, function, rest in (("sqrtm", np.sqrt, roots), ("logm", np.log, logarithms)):
            ours = partial(getattr(la, name), hermitian=True)
            yield f"hermitian {name}", ours, partial(by_eigh, function), *rest
        powers = applied(lambda x: x**-0.3, regular)
        yield "powm", partial(la.powm, t=-0.3), partial(by_eigh, lambda x: x**-0.3), *powers
        b = a[regular]
        a = general(rng, b.shape, dtype)
        a += a.conj().mT
        truths = alone(exact.generalised_values)(a, b)
        yield "generalised", generalised_values, scipy.linalg.eigvalsh, (a, b), truths, by_value


def cases():
    for family in MAKERS:
        for side in SIDES:
            yield family, side, "float64"
        yield family, SIDES[0] - 1, "float32"
        yield family, SIDES[0] - 1, "complex128"


def errors(family, side, dtype):
    """(function, way to compute it, our typical error, the peer's)."""
    rng = np.random.default_rng(zlib.crc32(f"{family}{side}".encode()))
    for name, ours, peer, operands, truths, measure in comparisons(family, rng, side, dtype):
        if len(truths) < COUNT // 2:
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = alone(peer)(*operands)
            theirs = np.nan_to_num(typical(measure, results, truths, dtype), nan=1)
        for way, results in our_results(lambda _, *each, f=ours: f(*each), operands):
            yield name, way, typical(measure, results, truths, dtype), theirs


@pytest.mark.parametrize(("family", "side", "dtype"), list(cases()), ids=str)
def test_errors_are_typically_no_larger_than_the_peers(family, side, dtype):
    worse = [
        f"{name} by {way}: {ours:.1e}, the peer {theirs:.1e}"
        for name, way, ours, theirs in errors(family, side, dtype)
        if not ours <= MOST_OVER_NUMPY * theirs
    ]
    assert not worse, "\n".join(worse)
