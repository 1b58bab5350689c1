"""One matrix beyond the kernels: the reductions, Sturm's counts, and divide and conquer."""

import itertools

import families
import hard_bands
import numpy as np
import pytest
import residuals
from matrices import FLOATS, adjoint, general, orthonormal
from numpy.testing import assert_allclose, assert_array_equal
from support import ISAS, assert_identical, each_float, tuned

import pyblasops as la

EPSILON = np.finfo(float).eps
each_kind = pytest.mark.parametrize("kind", hard_bands.KINDS, ids=lambda kind: kind.__name__)


@pytest.fixture(params=["default", *(f"threaded-blocks/{isa}" for isa in ISAS)])
def way(request):
    """Small blocks make deep trees, and shared and delayed passes, on small matrices."""
    with tuned(*request.param.split("/")):
        yield


def check(name, *operands, **keywords):
    result = getattr(la, name)(*operands, precision="input", **keywords)
    residuals.check(name, result, *operands, **keywords)
    return result


def assert_as_orthonormal_as_lapacks(vectors):
    """Far stricter than the residual ratios, which allow an error in proportion to the side."""
    assert abs(adjoint(vectors) @ vectors - np.eye(vectors.shape[1])).max() < 40 * EPSILON


@each_kind
def test_hard_tridiagonal_matrices(kind, way, rng):
    for n in rng.integers(26, 110, 3):
        a = hard_bands.tridiagonal(*kind(rng, n))
        q = orthonormal(rng, (n, n), rng.choice(["float64", "complex128"]))
        for matrix in (a, a * 2.0 ** rng.choice([-700, 700]), q @ a @ adjoint(q)):
            values, vectors = check("eigh", matrix)
            assert_as_orthonormal_as_lapacks(vectors)
            assert_allclose(la.eigvalsh(matrix), values, 0, 20 * EPSILON * abs(values).max())


@each_kind
def test_hard_bidiagonal_matrices(kind, way, rng):
    for n in rng.integers(26, 110, 3):
        a = hard_bands.bidiagonal(*kind(rng, n))
        q = orthonormal(rng, (n + 3, n), rng.choice(["float64", "complex128"]))
        for matrix in (a, a.T, a * 2.0 ** rng.choice([-700, 700]), q @ a @ adjoint(q)):
            u, _, vh = check("svd", matrix)
            assert_as_orthonormal_as_lapacks(u)
            assert_as_orthonormal_as_lapacks(vh)
            check("svdvals", matrix)


@each_kind
def test_a_bidiagonal_matrix_keeps_every_value(kind, way, rng):
    a = hard_bands.bidiagonal(*kind(rng, 70))
    expected = residuals.lapacks_singular_values(a)
    assert_allclose(la.svdvals(a), expected, rtol=100 * EPSILON, atol=1e-280)
    assert_allclose(la.svd(a).S, expected, rtol=1e-9, atol=1e-280)


@pytest.mark.parametrize("kind", hard_bands.GRADED, ids=lambda kind: kind.__name__)
def test_a_graded_tridiagonal_matrix_keeps_every_value(kind, way, rng):
    d, e = kind(rng, 70)
    a = hard_bands.tridiagonal(d, e)
    expected = np.linalg.svdvals(np.linalg.cholesky(a, upper=True))[::-1] ** 2
    assert_allclose(la.eigvalsh(a), expected, rtol=100 * EPSILON)
    assert_allclose(la.eigh(a).eigenvalues, expected, rtol=1e-9)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    "family", ["covariance", "rising_covariance", "falling_covariance", "block_covariance"]
)
def test_a_graded_matrix_keeps_its_small_values_and_their_vectors(family, dtype, way, rng):
    """They are the large ones of its inverse, which its grading does not harm."""
    a = families.draw(family, rng, (90, 90), dtype)
    scales = np.sqrt(np.outer(*[a.diagonal().real] * 2))
    inverse = np.linalg.inv(a / scales) / scales
    inverse_values, inverse_vectors = np.linalg.eigh(inverse)
    smallest, vector = 1 / inverse_values[-1], inverse_vectors[:, -1]
    (values, vectors), (u, s, vh) = la.eigh(a), la.svd(a)
    assert_allclose([values[0], s[-1], la.eigvalsh(a)[0], la.svdvals(a)[-1]], smallest, rtol=1e-10)
    for found in (vectors[:, 0], u[:, -1], vh[-1].conj()):
        assert_allclose(found, vector * np.vdot(vector, found), rtol=0, atol=1e-9)
    assert abs((la.pinv(a, 0) - inverse) * scales).max() < 1e-9


@each_float
def test_every_side_around_the_vector_widths(dtype, way, rng):
    for n in [26, 31, 32, 33, 47, 49, 66]:
        a = general(rng, (n + rng.integers(20), n), dtype)
        if n % 2:  # which makes the reductions pivot
            a *= np.outer(*(rng.permutation(np.geomspace(0.02, 1, side)) for side in a.shape))
        check("eigh", a[:n])
        check("eigvalsh", a[:n], UPLO="U")
        for matrix in (a, a.T):
            check("svd", matrix, full_matrices=bool(n % 3))
            check("svdvals", matrix)
            check("pinv", matrix)
            check("lstsq", matrix, general(rng, (len(matrix), rng.choice([1, 3, 50])), dtype))


@pytest.mark.parametrize("family", families.FAMILIES)
def test_realistic_matrices(family, rng):
    for dtype, way in zip(rng.permutation(FLOATS), ["default", "threaded-blocks"], strict=False):
        a = families.draw(family, rng, (75, 75), dtype)
        with tuned(way):
            for name in ("eigh", "eigvalsh", "svd", "svdvals"):
                check(name, a)


@each_float
def test_deficient_rank(dtype, way, rng):
    for (m, n), rank in itertools.product([(60, 45), (45, 60), (120, 40)], [0, 1, 20, 39]):
        a = general(rng, (m, rank), dtype) @ general(rng, (rank, n), dtype)
        check("pinv", a, rcond=1e-5)
        assert check("lstsq", a, general(rng, (m, 2), dtype), rcond=1e-5)[2] == rank


def test_a_small_value_that_the_diagonal_hides(way, rng):
    a = hard_bands.bidiagonal(*hard_bands.one_tiny_value(rng, 60))
    check("pinv", a, rcond=1e-12)
    assert check("lstsq", a, general(rng, 60, "float64"), rcond=1e-12)[2] == 59


@each_float
def test_scales_next_to_overflow_and_underflow(dtype, way, rng):
    a, b = general(rng, (50, 40), dtype), general(rng, 50, dtype)
    functions = [la.eigvalsh, la.svdvals, lambda x, **keywords: la.svd(x, **keywords).S]
    exponent, tolerance = np.finfo(dtype).maxexp, 100 * np.finfo(dtype).eps
    for power in (exponent - 6, exponent * 3 // 4, -exponent * 3 // 4, 12 - exponent):
        scale = 2.0**power
        for function in functions:
            expected = function(a[:40])
            found = function(a[:40] * scale, precision="input") / scale
            assert_allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max())
        x = la.lstsq(a * scale, b * scale, precision="input")[0]
        assert_allclose(x, la.lstsq(a, b)[0], rtol=0, atol=10 * tolerance)
        inverse = la.pinv(a * scale, precision="input") * scale
        assert_allclose(inverse, la.pinv(a), rtol=0, atol=10 * tolerance)


def test_a_diagonal_matrix_is_exact(way, rng):
    d = rng.standard_normal(80) * rng.choice([0, 1, 1e-200, 1e200], 80)
    values, vectors = la.eigh(np.diag(d))
    u, s, vh = la.svd(np.diag(d))
    assert_array_equal([values, la.eigvalsh(np.diag(d))], [np.sort(d)] * 2)
    assert_array_equal([s, la.svdvals(np.diag(d))], [np.sort(abs(d))[::-1]] * 2)
    assert_array_equal([vectors * values @ vectors.T, u * s @ vh], [np.diag(d)] * 2)


def test_a_lower_bidiagonal_matrix_keeps_every_value(rng):
    a = hard_bands.bidiagonal(*hard_bands.scattered_scales(rng, 40))
    assert_array_equal(la.svdvals(a.T), la.svdvals(a))


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_a_result_does_not_depend_on_the_threads_timing(threads, rng):
    a = general(rng, (130, 130), "complex128")
    la.set_num_threads(threads)
    try:
        with tuned("threaded"):
            for name in ("eigh", "eigvalsh", "svd", "pinv"):
                assert_identical(check(name, a), check(name, a))
    finally:
        la.set_num_threads(None)
