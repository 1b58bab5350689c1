"""Factorisations: conventions, and the inputs on which other libraries go wrong."""

import itertools

import numpy as np
import pytest
import scipy.linalg
from matrices import FLOATS, conditioned, general, positive_definite, with_singular_values
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME, parts
from support import assert_identical, each_float, in_new_process

import pyblasops
from pyblasops import cho_solve, cholesky, det, inv, lstsq, lu_factor, lu_solve, pinv, solve, svd


@pytest.fixture(params=[(), (9,)], ids=["single", "stacked"])
def held(request, everywhere):
    """Makes a matrix, or a stack of copies of it, for a test that runs on every route."""
    return lambda matrix, dtype=None: np.tile(np.asarray(matrix, dtype), (*request.param, 1, 1))


def assert_each_close(result, expected, **tolerances):
    assert_allclose(result, np.broadcast_to(expected, np.shape(result)), **tolerances)


@in_new_process
def test_svd_of_inf_is_an_error_and_not_a_hang():
    for side, function in itertools.product([3, 100], [svd, pyblasops.svdvals, pinv]):
        a = np.ones((side, side))
        a[0, 0] = np.inf
        with pytest.raises(LinAlgError, match="NaN or inf"):
            function(a)


@pytest.mark.parametrize("transposed", [False, True])
def test_svd_on_which_gesdd_does_not_converge(transposed):
    """B_Kimura_429 of the STCollection."""
    steps = np.arange(429)
    above = np.where((steps[:-1] % 21 == 0) & (steps[:-1] > 0), 1e-4, 1)
    a = np.diag(abs(steps % 21 - 10) + 1.0) + np.diag(above, 1)
    a = a.T.copy() if transposed else a
    result = svd(a)
    assert_allclose(result.S[[0, -1]], [11.60462276, 0.7492251], rtol=1e-7)
    BY_NAME["svd"].check_residuals(result, [a])


def test_nan_that_lapack_reports_as_success(held):
    with pytest.raises(LinAlgError):
        pyblasops.eigvalsh(held([[np.nan, 2], [2, 5]]))
    with pytest.raises(LinAlgError):
        cholesky(held([[4, np.nan], [np.nan, 4]]))
    assert np.isnan(det(held([[0, 1], [np.nan, 1]]))).all()
    assert np.isnan(pyblasops.slogdet(held([[0, 1], [np.nan, 1]])).logabsdet).all()


@each_float
def test_subnormal_systems(dtype, held):
    a = np.array([[2, 1], [1, 2]], dtype) * (1e-40 if np.finfo(dtype).bits == 32 else 1e-310)
    b = a @ np.ones(2, dtype)
    assert_each_close(solve(held(a), b), 1, rtol=1e-4)
    assert_each_close(lu_solve(lu_factor(held(a)), b), 1, rtol=1e-4)
    assert_each_close(lstsq(held(a), b)[0], 1, rtol=1e-4)
    assert_each_close(cho_solve(cholesky(held(a)), b), 1, rtol=1e-4)
    assert_each_close(pyblasops.solve_triangular(held(a), b, lower=True), [1.5, 0.75], rtol=1e-4)


def test_the_failed_matrix_is_named(everywhere):
    with pytest.raises(LinAlgError) as caught:
        inv([np.eye(2), np.ones((2, 2))])
    assert caught.value.indices == [(1,)]


def test_a_matrix_that_is_singular_before_rounding(held):
    a = held(np.arange(1, 10).reshape(3, 3) / 10)
    for call in (lambda: inv(a), lambda: solve(a, np.ones(3))):
        with pytest.raises((LinAlgError, scipy.linalg.LinAlgWarning)):
            call()


def test_known_inverses(held):
    assert_each_close(inv(held([[1, 2], [3, 4]], ">f8")), [[-2, 1], [1.5, -0.5]])
    assert_each_close(inv(held([[2, 1j], [1j, 2]])), np.array([[2, -1j], [-1j, 2]]) / 5)


@each_float
def test_determinants_are_exact_and_do_not_overflow_on_the_way(dtype, held):
    assert np.all(det(held(2 * np.eye(3), dtype)) == 8)
    big = 1e30 if np.finfo(dtype).bits == 32 else 1e200
    for diagonal in ([big, big, 1 / big, 1 / big], [1 / big] * 5 + [big] * 5):
        assert_each_close(det(held(np.diag(diagonal), dtype)), 1, rtol=1e-6)
    assert np.all(det(held(big * np.eye(3), dtype)).real == np.inf)
    assert np.all(det(held(np.eye(3) / big, dtype)) == 0)
    assert_each_close(
        pyblasops.slogdet(held(big * np.eye(3), dtype))[1], 3 * np.log(big), rtol=1e-6
    )


def test_permutations_need_pivoting_and_set_the_sign(everywhere):
    stack = np.array(list(itertools.permutations(np.eye(4))))
    assert_array_equal(det(stack), np.linalg.det(stack))
    assert_array_equal(inv(stack), stack.mT)


def test_float32_rounding_noise_is_not_rank(held):
    a = held([[1, 2], [2, 4]], "float32")
    assert_each_close(pinv(a), [[0.04, 0.08], [0.08, 0.16]], rtol=1e-6)
    x, _, rank, _ = lstsq(a, np.float32([1, 2]))
    assert_each_close(x, [0.2, 0.4], rtol=1e-6)
    assert np.all(rank == 1)


def test_matrices_without_elements():
    assert_identical(det(np.ones((0, 0))), np.float64(1))
    assert_identical(pyblasops.slogdet(np.ones((2, 0, 0))), (np.ones(2), np.zeros(2)))
    assert_array_equal(svd(np.ones((0, 2))).Vh, np.eye(2))
    assert_array_equal(svd(np.ones((3, 2, 0))).U, [np.eye(2)] * 3)
    assert_array_equal(pyblasops.qr(np.ones((2, 0)), "complete").Q, np.eye(2))
    assert inv(np.ones((0, 3, 3))).shape == (0, 3, 3)


@pytest.mark.parametrize("name", ["qr", "qr-complete", "qr-r", "qr-raw", "lu_factor"])
def test_signs_and_pivots_are_lapacks(name, everywhere, rng):
    shapes = [(1, 1), (3, 3), (9, 4, 4), (5, 7, 3), (5, 3, 7), (20, 20), (400, 5)]
    for dtype, shape in itertools.product(["float64", "complex128"], shapes):
        a = general(rng, shape, dtype)
        for operands in ([a], [np.triu(a)]):  # a column that needs no reflection keeps its sign
            result = BY_NAME[name].call(pyblasops, operands)
            expected = BY_NAME[name].expected(operands)
            for ours, theirs in zip(parts(result), parts(expected), strict=True):
                assert_allclose(ours, theirs, atol=1e-10)


@pytest.mark.parametrize("name", ["eigh", "eigvalsh-upper", "cholesky", "cholesky-upper"])
def test_the_imaginary_part_of_a_hermitian_diagonal_is_ignored(name, held, rng):
    a = held(positive_definite(rng, (5, 5), "complex128"))
    BY_NAME[name].check(BY_NAME[name].call(pyblasops, [a + 3j * np.eye(5)]), [a])


@each_float
def test_lu_factors_are_interchangeable_with_scipys(dtype, rng):
    for side, trans in itertools.product([3, 40], [0, 1, 2]):
        a, b = conditioned(rng, (side, side), dtype), general(rng, (side, 2), dtype)
        system = [a, a.T, a.conj().T][trans]
        BY_NAME["solve"].check(lu_solve(scipy.linalg.lu_factor(a), b, trans), [system, b])
        BY_NAME["solve"].check(scipy.linalg.lu_solve(lu_factor(a), b, trans), [system, b])


@pytest.mark.parametrize("pivot", [-1, 3, 2**31 - 1, 2**32, -(2**63)])
def test_pivots_out_of_range_are_refused(pivot, held):
    lu = held(np.eye(3))
    pivots = np.broadcast_to([0, pivot, 2], lu.shape[:-1])
    with pytest.raises(ValueError, match=r"^lu_solve: .*piv"):
        lu_solve((lu, pivots), np.ones(3))


def test_cho_solve_refuses_scipys_tuple_and_the_wrong_triangle(held, rng):
    a, b = positive_definite(rng, (4, 4), "float64"), np.ones(4)
    assert_each_close(cho_solve(cholesky(held(a)), b), np.linalg.solve(a, b))
    assert_each_close(cho_solve(held(2 * np.eye(4)), b, upper=True), 0.25)
    with pytest.raises(TypeError, match="tuple"):
        cho_solve(scipy.linalg.cho_factor(a), b)
    for upper in (False, True):
        with pytest.raises(ValueError, match=r"^cho_solve: .*upper"):
            cho_solve(cholesky(held(a), upper=upper), b, upper=not upper)


def test_solve_triangular_must_be_told_the_triangle():
    with pytest.raises(TypeError, match="lower"):
        pyblasops.solve_triangular(np.eye(2), np.ones(2))


def test_every_kind_of_triangular_system(everywhere, rng):
    operation = BY_NAME["solve_triangular"]
    for lower, trans, unit in itertools.product([True, False], "NTC", [True, False]):
        keywords = {"lower": lower, "trans": trans, "unit_diagonal": unit}
        for batch in [(), (9,)]:
            a, b = operation.draw(rng, rng.choice(FLOATS), (1, 6, 3), batch)
            for operands in ([a, b], [a.mT, np.asfortranarray(b)]):
                operation.check(
                    operation.call(pyblasops, operands, **keywords), operands, **keywords
                )


def test_pinv_cutoffs(everywhere, rng):
    a = with_singular_values(rng, (3, 5, 4), "float64", [1, 1e-2, 1e-4, 1e-6])
    cutoffs = np.array([1e-1, 1e-3, 1e-7])
    for keywords in [{"rcond": 1e-3}, {"rcond": cutoffs}, {"rtol": cutoffs}, {"rcond": 2}]:
        assert_allclose(pinv(a, **keywords), np.linalg.pinv(a, **keywords), rtol=1e-7, atol=1e-9)
    single = np.diag(np.float32([1, 1e-8]))
    assert_allclose(pinv(single), np.diag([1, 1e8]), rtol=1e-6)
    assert_allclose(pinv(single, rtol=None), np.diag([1, 0]))


def test_lstsq_cutoffs_are_numpys(everywhere):
    a, b = np.diag([1, 1e-3, 3e-16, 0])[:, :3], np.ones(4)
    for rcond in (None, -1, 1e-2, 1e-5):
        for ours, theirs in zip(lstsq(a, b, rcond), np.linalg.lstsq(a, b, rcond), strict=True):
            assert_allclose(ours, theirs, strict=True)


@each_float
@pytest.mark.parametrize("shape", [(6, 900), (900, 6), (40, 90), (90, 40)], ids=str)
def test_lstsq_of_long_matrices_of_low_rank(dtype, shape, route, rng):
    a = general(rng, (shape[0], 4), dtype) @ general(rng, (4, shape[1]), dtype)
    b = general(rng, (shape[0], 3), dtype)
    for ours, theirs in zip(lstsq(a, b, 1e-4), np.linalg.lstsq(a, b, 1e-4), strict=True):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4, strict=True)
    expected = lstsq(a, b, 1e-4)[0]
    b[1, 1] = expected[:, 1] = np.nan
    assert_allclose(lstsq(a, b, 1e-4)[0], expected, rtol=1e-4, atol=1e-4)
    a[1, 1] = np.nan
    with pytest.raises(np.linalg.LinAlgError, match="NaN"):
        lstsq(a, b)


@each_float
@pytest.mark.parametrize("shape", [(3, 7), (7, 3), (250, 5), (5, 250)], ids=str)
@pytest.mark.parametrize("rank", [0, 2, 5])
def test_lstsq_with_many_right_hand_sides(dtype, shape, rank, route, rng):
    a = general(rng, (shape[0], rank), dtype) @ general(rng, (rank, shape[1]), dtype)
    b = general(rng, (shape[0], 2000), dtype)
    x, *others = np.linalg.lstsq(a, b, 1e-4)
    for ours, theirs in zip(lstsq(a, b, 1e-4), (x, *others), strict=True):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4, strict=True)
    huge = np.finfo(dtype).max / 1e4
    assert_allclose(lstsq(a * huge, b, 1e-4)[0] * huge, x, rtol=1e-3, atol=1e-3)
    assert_allclose(lstsq(a * huge, b * huge, 1e-4)[0], x, rtol=1e-3, atol=1e-3)
    b[1, -1], x[:, -1] = np.inf, np.nan
    assert_allclose(lstsq(a, b, 1e-4)[0], x, rtol=1e-4, atol=1e-4)


def test_stacked_lstsq_has_nan_where_residuals_are_undefined(everywhere):
    a = np.stack([np.eye(3, 2), np.ones((3, 2))])
    _, residuals, rank, _ = lstsq(a, [[1.0], [2], [3]])
    assert_allclose(residuals, [[9], [np.nan]])
    assert_array_equal(rank, [2, 1])


HUGE, SMALL, EPS = 3.6893486e19, 1.1920929e-8, 2.0**-23
GRADED = {
    # LAPACK's values-only iteration underflows, and is wrong in the second digit.
    "eigvalsh": [
        [-4 / HUGE],
        [1, 0],
        [HUGE, -1j * HUGE, 0],
        [-1j, 1, -1j, 0],
        [HUGE, -1j, 2, -2j, 0],
    ],
    # LAPACK does not converge.
    "eigh": [
        [0],
        [1j * SMALL, EPS],
        [EPS, EPS, EPS],
        [HUGE / 2, 1j * SMALL, 1j * SMALL, HUGE / 2],
        [0.5j * HUGE, 1j * SMALL, SMALL, 1j * EPS, SMALL],
    ],
}


@pytest.mark.parametrize("name", GRADED)
@pytest.mark.parametrize("side", [5, 70])
def test_steeply_graded_hermitian_matrices(name, side, everywhere):
    a = np.zeros((side, side), "complex64")
    for row, values in zip(a, GRADED[name], strict=False):
        row[: len(values)] = values
    BY_NAME[name].check(getattr(pyblasops, name)(a), [a])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_subnormal_complex_pivot(dtype, everywhere):
    tiny = np.finfo(dtype).tiny / 1024
    lu, _ = pyblasops.lu_factor(np.array([[1, 1, 0], [0, 2j * tiny, 0], [0, tiny, 1]], dtype))
    assert lu[2].tolist() == [0, -0.5j, 1]
