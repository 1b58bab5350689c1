"""Small singular values and eigenvalues, the ranks that follow from them, and single precision."""

import itertools

import families
import numpy as np
import pytest
from matrices import conditioned
from numpy.testing import assert_allclose, assert_array_equal

import pyblasops as la

EPSILON = np.finfo(float).eps


def test_the_pseudo_inverse_of_ones(route):
    for m, n in itertools.product([*range(2, 140, 9), 65, 600, 1024], [2, 3, 7, 18, 44]):
        for shape in ((m, n), (n, m), (8, m, n)):
            assert_allclose(la.pinv(np.ones(shape)), 1 / (m * n), rtol=1e-12)


@pytest.mark.parametrize("rows", [60, 600, 1023, 6000, 100_000])
def test_a_design_with_a_dummy_for_every_level(rows, rng):
    a = families.dummy_trap(rng, rows, 4)
    inverse = np.linalg.pinv(a.T @ a, 1e-10) @ a.T
    assert_allclose(la.pinv(a), inverse, atol=1e-12 / rows)
    assert_allclose(la.pinv([a] * 2), [inverse] * 2, atol=1e-12 / rows)
    assert_array_equal(la.lstsq([a] * 5, a[:, :1])[2], 3)
    values = la.svdvals([a] * 5)
    assert (values[:, -1] < 4 * EPSILON * values[:, 0]).all()


@pytest.mark.parametrize("shape", [(3, 3), (200, 200), (100_000, 3)], ids=str)
def test_pinv_keeps_full_rank_at_a_condition_of_1e12(shape, rng):
    a = conditioned(rng, shape, "float64", 1e12)
    assert np.linalg.norm(la.pinv(a), 2) == pytest.approx(0.5e12, rel=1e-2)


def test_small_eigenvalues_that_are_exactly_zero(everywhere):
    for a, values in [([[1, 1], [1, 1]], [0, 2]), ([[1, 2], [2, 4]], [0, 5])]:
        assert_array_equal(la.eigvalsh(a), values)
        assert_array_equal(la.eigh([a] * 9).eigenvalues, [values] * 9)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_a_graded_matrix_in_any_order(order):
    d = np.array([1e-5, 1, 1e5])[list(order)]
    a = (np.eye(3) + 1) / 2 * d * d[:, None]
    expected = np.array([1e-10 * 2 / 3, 0.75, 1e10])
    for stack, triangle in itertools.product([a, [a] * 9], "LU"):
        assert_allclose(la.eigvalsh(stack, triangle) / expected, 1, rtol=1e-9)
        assert_allclose(la.svdvals(stack) / expected[::-1], 1, rtol=1e-9)


@pytest.mark.parametrize("triangle", "LU")
def test_a_large_graded_matrix_in_either_order(triangle, route, rng):
    a = families.falling_covariance(rng, 80, 80)
    expected = np.linalg.eigvalsh(a)  # from its large end, LAPACK keeps every value
    for ordered in (a, a[::-1, ::-1]):
        assert_allclose(la.eigvalsh(ordered, triangle), expected, rtol=1e-9)


def test_the_inverse_has_a_small_residual_on_the_right(route):
    t = np.linspace(0, 1, 100)
    for side in (12, 30, 100):
        kernel = np.exp(-10 * (t[:side] - t[:side, None]) ** 2) + 1e-8 * np.eye(side)
        assert abs(kernel @ la.inv(kernel) - np.eye(side)).max() < 2e-6


def test_a_homography_from_raw_pixels_in_single_precision(route, rng):
    true = np.array([[1.1, 0.1, 30], [-0.05, 0.95, 20], [1e-5, 2e-5, 1]])
    points = np.c_[rng.uniform(0, 4000, (12, 2)), np.ones(12)]
    images = points @ true.T
    images /= images[:, 2:]
    rows = [
        np.kron(weights, point)
        for point, (u, v, _) in zip(points, images, strict=True)
        for weights in ([1, 0, -u], [0, 1, -v])
    ]
    found = points @ la.svd(np.float32(rows)).Vh[-1].reshape(3, 3).T
    assert abs(found / found[:, 2:] - images).max() < 2e-3


def test_a_kernel_matrix_in_single_precision():
    t = np.linspace(0, 1, 1000)
    kernel = np.float32(np.exp(-2 * (t - t[:, None]) ** 2) + 1e-5 * np.eye(1000))
    assert_allclose(la.cholesky(kernel), np.linalg.cholesky(kernel), atol=1e-7, strict=True)
