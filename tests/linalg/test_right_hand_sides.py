"""The columns of a right-hand side are independent problems."""

import families
import numpy as np
import pytest
from matrices import general
from numpy.testing import assert_allclose, assert_array_equal

import pyblasops as la

SOLVERS = {
    "solve": la.solve,
    "lstsq": lambda a, b: la.lstsq(a, b)[0],
    "lu_solve": lambda a, b: la.lu_solve(la.lu_factor(a), b),
    "cho_solve": lambda a, b: la.cho_solve(la.cholesky(a), b),
    "solve_triangular": lambda a, b: la.solve_triangular(a, b, lower=True),
}


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("side", [3, 40, 70])
def test_one_right_hand_side_never_affects_another(name, side, route, rng):
    a, solve = families.correlation(rng, side, side) + np.eye(side), SOLVERS[name]
    b = general(rng, (side, 6), "float64")
    factors = np.array([1e300, 1e-295, 1, np.nan, 1e-310, 0])
    expected = solve(a, b)[:, :3]
    stacked = solve(a, (b * factors).T[..., None])[..., 0].T
    for x in (solve(a, b * factors), solve([a] * 9, b * factors)[4], stacked):
        assert_allclose(x[:, :3] / factors[:3], expected, atol=1e-12)
        assert np.isnan(x[:, 3]).all() and np.isfinite(x[:, 4]).all() and not x[:, 5].any()


@pytest.mark.parametrize("name", SOLVERS)
def test_vectors_that_share_a_matrix_are_solved_in_parts(name, route, rng):
    """The routes with small blocks cut them into small parts, too."""
    a, b = families.correlation(rng, 40, 40), general(rng, (40, 150), "float64")
    assert_allclose(SOLVERS[name](a, b.T[..., None])[..., 0].T, SOLVERS[name](a, b), atol=1e-12)


def test_one_element_of_a_right_hand_side_leaves_the_others(route):
    b = np.resize([1e300, 1e-295], 40)
    assert_array_equal(la.solve(np.eye(40), b), b)
    assert_array_equal(la.solve_triangular(np.diag(b), b, lower=True), 1)
    assert_allclose(np.diag(la.cholesky(np.diag(b))), np.sqrt(b))


def test_a_missing_value_spoils_only_its_own_fit(everywhere):
    x, residuals, rank, _ = la.lstsq(np.c_[np.ones(4), range(4)], np.c_[[1, np.nan, 3, 4], 1:8:2])
    assert_allclose(x, [[np.nan, 1], [np.nan, 2]])
    assert_allclose(residuals, [np.nan, 0], atol=1e-25)
    assert rank == 2
