"""Our forward errors beside NumPy's, on families of realistic matrices, judged by mpmath.

A small residual does not show lost small values, a wrong rank or a missed singular matrix. These
tests do. PYBLASOPS_SIDES=12,20 runs them on other sides.
"""

import os
import warnings
import zlib
from functools import cached_property

import exact
import families
import numpy as np
import pytest
from matrices import general
from scipy.linalg import LinAlgWarning
from support import ISAS, ignoring_condition, tuned

import pyblasops as la

SIDES = [int(side) for side in os.environ.get("PYBLASOPS_SIDES", "3,6").split(",")]
COUNT = 16
LARGER_COUNT = 128
MOST_OVER_NUMPY = 4
# Near a cutoff of pinv or lstsq, the libraries may rightly keep different ranks.
AMBIGUOUS = 3e-16, 1e-12


# NumPy warns when it rounds a huge result to single precision.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in cast:RuntimeWarning")


def alone(function):
    return lambda *stacks: [function(*operands) for operands in zip(*stacks, strict=True)]


def relative(result, truth):
    return np.abs(result - truth).max() / (np.abs(truth).max() or 1)


def by_value(values, truth):
    """Each value against itself, and a zero against the largest."""
    return (abs(values - truth) / np.where(truth, abs(truth), abs(truth).max() or 1)).max()


def by_vector(vectors, truth):
    """Of the vectors whose values are distinct, whatever their phases."""
    true_vectors, values = truth
    gaps = abs(values - values[:, None]) + np.eye(len(values)) * abs(values).max()
    distinct = (gaps.min(axis=0) > 1e-3 * abs(values)) & (values != 0)
    overlaps = np.vecdot(true_vectors, vectors, axis=0)
    return abs(vectors - true_vectors * overlaps)[:, distinct].max(initial=0)


class Sample:
    """A stack of one family, and what is true of it."""

    def __init__(self, family, shape, dtype, count=COUNT):
        rng = np.random.default_rng(zlib.crc32(f"{family}{shape}".encode()))
        self.a = families.draw(family, rng, (count, *shape), dtype)
        self.b = general(rng, (count, shape[0], 2), dtype)
        self.is_hermitian = family in families.SYMMETRIC

    @cached_property
    def triplets(self):
        return alone(exact.svd)(self.a)

    @cached_property
    def spans(self):
        """Each matrix's singular values, relative to its largest."""
        return np.array([s / (s[0] or 1) for _, s, _ in self.triplets])

    def pseudo_inverses(self, chosen):
        for (u, s, vh), span, is_chosen in zip(self.triplets, self.spans, chosen, strict=True):
            if is_chosen:
                kept = span > AMBIGUOUS[0]
                yield (vh[kept].conj().T / s[kept]) @ u[:, kept].conj().T

    def comparisons(self):
        """(name, function of a library and the operands, operands, truths, measure of error)."""
        a, b = self.a, self.b
        m, n = a.shape[1:]
        values = [s for _, s, _ in self.triplets]
        yield "svdvals", lambda lib, a: lib.svdvals(a), (a,), values, by_value
        yield "svd.S", lambda lib, a: lib.svd(a).S, (a,), values, by_value
        left = [(u, s) for u, s, _ in self.triplets]
        yield "svd.U", lambda lib, a: lib.svd(a, False).U, (a,), left, by_vector
        right = [(vh.T, s) for _, s, vh in self.triplets]
        yield "svd.Vh", lambda lib, a: lib.svd(a, False).Vh.mT, (a,), right, by_vector

        clear = ~((AMBIGUOUS[0] < self.spans) & (self.spans < AMBIGUOUS[1])).any(axis=1)
        inverses = list(self.pseudo_inverses(clear))
        yield "pinv", lambda lib, a: lib.pinv(a), (a[clear],), inverses, relative
        fits = [inverse @ x for inverse, x in zip(inverses, b[clear], strict=True)]
        yield "lstsq", lambda lib, a, b: lib.lstsq(a, b)[0], (a[clear], b[clear]), fits, relative

        if self.is_hermitian:
            pairs = alone(exact.eigh)(a)
            values, vectors = [w for w, _ in pairs], [(v, w) for w, v in pairs]
            for t in "LU":
                yield (
                    f"eigvalsh {t}",
                    lambda lib, a, t=t: lib.eigvalsh(a, t),
                    (a,),
                    values,
                    by_value,
                )
            yield "eigh.w", lambda lib, a: lib.eigh(a)[0], (a,), values, by_value
            yield "eigh.v", lambda lib, a: lib.eigh(a)[1], (a,), vectors, by_vector

        usable = self.spans[:, -1] > 0
        usable &= np.array([is_solved_by_numpy(x) for x in a]) if m == n else m > n
        a, b = a[usable], b[usable]
        triangles = alone(exact.triangle)(a)
        yield "qr", lambda lib, a: abs(lib.qr(a, "r")), (a,), triangles, relative
        if m == n:
            yield "inv", lambda lib, a: lib.inv(a), (a,), alone(exact.inv)(a), relative
            yield (
                "solve",
                lambda lib, a, b: lib.solve(a, b),
                (a, b),
                alone(exact.solve)(a, b),
                relative,
            )
            yield "det", lambda lib, a: lib.det(a), (a,), alone(exact.det)(a), relative
        if self.is_hermitian:
            a = self.a[[w[0] > 0 for w in values]]
            yield (
                "cholesky",
                lambda lib, a: lib.cholesky(a),
                (a,),
                alone(exact.cholesky)(a),
                relative,
            )


def is_solved_by_numpy(a):
    try:
        np.linalg.inv(a)
    except np.linalg.LinAlgError:
        return False
    return True


def typical(measure, results, truths, dtype):
    """The geometric mean of the errors. None counts as less than one rounding, or more than 1."""
    errors = [measure(result, truth) for result, truth in zip(results, truths, strict=True)]
    return np.exp(np.log(np.clip(errors, np.finfo(dtype).eps, 1)).mean())


def our_results(function, operands):
    """(way, results) for each way to compute them."""
    available = la.show_config("dicts")["available_isas"]
    for isa in filter(available.__contains__, ISAS):
        with tuned("kernels", isa):
            yield f"lanes/{isa}", function(la, *operands)
    for route in ("default", "lapack", "blocked"):
        with tuned(route):
            yield route, alone(lambda *each: function(la, *each))(*operands)


def cases():
    for family in families.FAMILIES:
        for side in SIDES:
            yield family, (side, side), "float64"
        side = SIDES[0]
        yield family, (side, side), "float32"
        yield family, (side + 1, side + 1), "complex128"
        if family in families.RECTANGULAR:
            yield family, (4 * side, side), "float64"
            yield family, (side, side + 2), "complex64"


def worse_than_numpy(sample):
    worse, dtype = [], sample.a.dtype
    for name, function, operands, truths, measure in sample.comparisons():
        if len(truths) < COUNT // 2:
            continue
        results = alone(lambda *each, f=function: f(np.linalg, *each))(*operands)
        theirs = typical(measure, results, truths, dtype)
        for way, results in our_results(function, operands):
            ours = typical(measure, results, truths, dtype)
            if not ours <= MOST_OVER_NUMPY * theirs:
                worse.append(f"{name} by {way}: {ours:.1e}, NumPy {theirs:.1e}")
    return worse


@ignoring_condition
@pytest.mark.parametrize(("family", "shape", "dtype"), list(cases()), ids=str)
def test_errors_are_typically_no_larger_than_numpys(family, shape, dtype):
    """Errors scatter so widely that a small sample may mislead. A larger one then decides."""
    if worse_than_numpy(Sample(family, shape, dtype)):
        assert not worse_than_numpy(Sample(family, shape, dtype, LARGER_COUNT))


def complaints(function, *operands):
    """The indices of the matrices for which a call fails or warns."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LinAlgWarning)
        result = function(*operands, errors="nan")
    failed = np.isnan(result).any(axis=(-2, -1))
    warned = np.zeros_like(failed)
    for warning in caught:
        for index in warning.message.indices:
            warned[index] = True
    return failed, warned


@pytest.mark.parametrize("family", families.FAMILIES)
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_never_silent_where_numpy_raises(rng, route, family, dtype):
    for side in (2, 3, 4, 7, 24):
        a = families.draw(family, rng, (400 // side, side, side), dtype)
        failed, warned = complaints(la.inv, a)
        raises = np.array([not is_solved_by_numpy(x) for x in a])
        assert not (raises & ~failed & ~warned).any()
        np.testing.assert_array_equal(complaints(la.solve, a, a[..., :1]), (failed, warned))
        np.testing.assert_array_equal(la.slogdet(a).sign[failed], 0)
