"""Exactly singular matrices fail on every route. Regular ones do not, however they are scaled."""

import itertools
from fractions import Fraction

import families
import numpy as np
import pytest
from matrices import adjoint, general
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning, hilbert
from support import each_float, ignoring_condition

import pyblasops as la

each_precision = pytest.mark.parametrize("precision", ["double", "input"])
LARGEST_EXACT_SIDE = 48


def whole_numbers(rng, shape, dtype):
    a = rng.integers(-9, 10, shape)
    return a + 1j * rng.integers(-9, 10, shape) if np.dtype(dtype).kind == "c" else a


def singular_matrices(rng, count, side, dtype):
    """Products of thinner factors, whose lines are then scaled by powers of two."""
    a = whole_numbers(rng, (count, side, side - 1), dtype)
    a = a @ whole_numbers(rng, (count, side - 1, side), dtype)
    rows, columns = 2.0 ** rng.integers(-12, 13, (2, count // 2, side))
    a = a.astype(dtype)
    a[: count // 2] *= rows[:, :, None] * columns[:, None, :]
    return a


def assert_all_singular(a, precision="double"):
    b = np.ones((a.shape[-1], 1), a.dtype)
    assert np.isnan(la.inv(a, errors="nan", precision=precision)).all()
    assert np.isnan(la.solve(a, b, errors="nan", precision=precision)).all()
    assert_array_equal(la.det(a, precision=precision), 0)
    sign, logarithm = la.slogdet(a, precision=precision)
    assert_array_equal(sign, 0)
    assert_array_equal(logarithm, -np.inf)


def test_every_singular_matrix_of_two_by_two_digits(everywhere):
    a = np.reshape(list(itertools.product(range(1, 10), repeat=4)), (-1, 2, 2))
    singular = a[:, 0, 0] * a[:, 1, 1] == a[:, 0, 1] * a[:, 1, 0]
    with pytest.raises(la.LinAlgError, match="Singular") as caught:
        la.inv(a)
    assert caught.value.indices == [(index,) for index in np.flatnonzero(singular)]
    assert_array_equal(la.det(a) == 0, singular)


@pytest.mark.parametrize("a", [[[1, 2], [3, 6]], np.arange(1, 10).reshape(3, 3)], ids=["2", "3"])
def test_textbook_singular_matrices(a, everywhere):
    a = np.array(a, float)
    assert_all_singular(a)
    with pytest.raises(la.LinAlgError, match="Singular"):
        la.lu_solve(la.lu_factor(a), a[0])


@each_float
@each_precision
def test_singular_products(dtype, precision, everywhere, rng):
    for side in (2, 3, 4, 5, 8, 9, 13, 17, 24, 32, LARGEST_EXACT_SIDE):
        a = singular_matrices(rng, 18, side, dtype)
        for stack in (a, a[0], a[-1].T):
            assert_all_singular(stack, precision)


def test_a_singular_matrix_without_a_small_pivot(everywhere):
    """Its null vector is tiny in the last place, so two pivots share the loss of digits."""
    big = 2.0**26 + 1
    first, third = np.array([3.0, 1, 7]), np.array([5.0, -2, 4])
    a = np.stack([big * first, big * first + third, third], axis=1)
    assert_all_singular(np.stack([a, a.T] * 5))
    assert_all_singular(a)


@each_float
def test_a_singular_gram_matrix_has_no_cholesky_factor(dtype, everywhere, rng):
    for side in (2, 3, 7, 20, 32):
        x = whole_numbers(rng, (40, side, side - 1), dtype)
        gram = (x @ adjoint(x)).astype(dtype)
        assert np.isnan(la.cholesky(gram, errors="nan")).all()
        assert np.isnan(la.cholesky(gram[0], upper=True, errors="nan")).all()


def test_normal_equations_with_equal_columns(route, rng):
    for side in range(12, 41):
        a = families.draw("collinear_gram", rng, (4, side, side), "float64")
        assert_all_singular(a)
        assert_all_singular(a[0])


def test_nearly_singular_matrices_are_solved(everywhere, rng):
    """Inverse iteration needs that, also where a pivot happens to round to zero."""
    a = general(rng, (300, 3, 3), "float64")
    a += a.mT
    values, vectors = np.linalg.eigh(a)
    with pytest.warns(LinAlgWarning):
        x = la.solve(a - values[:, :1, None] * np.eye(3), vectors[..., :1] + 0.01)[..., 0]
    x /= np.linalg.norm(x, axis=-1, keepdims=True)
    assert_allclose(abs(np.vecdot(x, vectors[..., 0])), 1, rtol=1e-12)


@pytest.mark.parametrize("side", [13, 20, 40])
def test_hilbert_matrices_warn_but_do_not_fail(side, everywhere):
    with pytest.warns(LinAlgWarning):
        assert np.isfinite(la.inv(hilbert(side))).all()


@ignoring_condition
@pytest.mark.parametrize("unit", [1, 1j])
@pytest.mark.parametrize("side", [2, 3, 5])
def test_whole_numbers_with_the_least_determinant_are_regular(side, unit, everywhere):
    """They range from those whose determinant LU gets right to those where it finds 0."""
    sizes = 2.0 ** np.arange(1, 50) + 1
    a = np.tile(unit * np.eye(side), (len(sizes), 1, 1))
    a[:, -2:, -2:] = unit * (sizes[:, None, None] + [[1, 0], [0, -1]])
    a = np.concatenate([a, a * 2.0 ** (-30 * (np.arange(side) == side - 1))])  # and not whole
    assert not np.isnan(la.inv(a)).any()
    assert not np.isnan([la.inv(matrix) for matrix in a]).any()


@ignoring_condition
def test_powers_of_two_are_not_mistaken_for_singular(everywhere):
    a = np.array([[[1, 1, 0], [1, 1, 2.0**-k], [0, 1, 1]] for k in range(1, 200)])
    assert np.isfinite(la.inv(a)).all()


@pytest.mark.parametrize(
    "a",
    [
        np.diag([1e-9, 1e9]),
        np.diag([1e-295, 1e300]),
        [[0.01, 0, 5e5], [0, -0.01, 9e6], [0, 0, 1]],
        [[1e200, 1e200], [1e-200, 2e-200]],  # the multiplier underflows
        [[1e300, 1e-300], [1e300, 2e-300]],
    ],
    ids=str,
)
def test_badly_scaled_matrices_are_inverted_without_a_warning(a, everywhere):
    a = np.array(a, float)
    if len(a) == 2:
        (p, q), (r, s) = ([Fraction(x) for x in row] for row in a)
        expected = (np.array([[s, -q], [-r, p]]) / (p * s - q * r)).astype(float)
    else:
        expected = [[100, 0, -5e7], [0, -100, 9e8], [0, 0, 1]]
    for stack in (a, np.stack([a] * 9)):
        every = np.broadcast_to(expected, stack.shape)
        assert_allclose(la.inv(stack), every, rtol=1e-14)
        assert_allclose(la.solve(stack, np.eye(len(a))), every, rtol=1e-14)


@each_float
@each_precision
def test_scaling_alone_never_warns(dtype, precision, everywhere, rng):
    for side, axis in itertools.product((2, 3, 9, 30, 70), (0, 1)):
        banded = 3 * np.eye(side) - np.eye(side, k=1) - np.eye(side, k=-1)
        dense = banded + general(rng, (side, side), dtype) / (4 * side)
        for a in (banded, dense):
            scales = np.expand_dims(2.0 ** rng.integers(-30, 31, (9, side)), 1 + axis)
            inverse = la.inv((a * scales).astype(dtype), precision=precision)
            assert_allclose(inverse * scales.mT - np.linalg.inv(a), 0, atol=0.02)


@each_float
def test_determinants_beyond_the_range(dtype, everywhere):
    limits = np.finfo(dtype)
    root = float(limits.smallest_normal) ** 0.25
    scales = np.array([1 / root / 8, 1 / root * 8, root, root / 4, root**2, root**-2], dtype)
    expected = [root**-4 / 8**4, np.inf, root**4, root**4 / 4**4, 0, np.inf]
    assert_allclose(
        la.det(scales[:, None, None] * np.eye(4, dtype=dtype), precision="input"),
        expected,
        rtol=1e-4,
    )


def test_a_determinant_whose_pivot_underflows(everywhere):
    a = np.array([[1, 1e-200], [1e-200, 0]])
    sign, logarithm = la.slogdet(np.stack([a] * 9))
    assert_array_equal(sign, -1)
    assert_allclose(logarithm, -400 * np.log(10))
