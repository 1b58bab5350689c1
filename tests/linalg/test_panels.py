"""LU, Cholesky and QR of middling matrices, in narrow panels and register tiles."""

import families
import numpy as np
import pytest
import residuals
import scipy.linalg
from matrices import FLOATS, adjoint, general
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME
from support import each_float, ignoring_condition, tuned

import pyblasops as la

NAMES = ["lu_factor", "inv", "solve", "cholesky", "qr", "cho_solve", "solve_triangular"]
MOST_OVER_NUMPY = 4


def draw_and_check(name, rng, dtype, size):
    operation = BY_NAME[name]
    operands = operation.draw(rng, dtype, size)
    operation.check_residuals(operation.call(la, operands, precision="input"), operands)


@pytest.mark.parametrize("name", NAMES)
def test_every_remainder_of_vectors_tiles_and_strips(name, isa, rng):
    with tuned("lapack"):
        for side in range(49, 81):
            draw_and_check(name, rng, FLOATS[rng.integers(4)], (side, side, side - 48))


@pytest.mark.parametrize("name", NAMES)
def test_several_panels_on_one_thread_and_on_all(name, isa, rng):
    sizes = [(163, 163, 1), (270, 270, 45), (420, 139, 200), (133, 301, 3)]
    for dtype, size in zip(rng.permutation(FLOATS), sizes, strict=True):
        draw_and_check(name, rng, dtype, size)
    operands = BY_NAME[name].draw(rng, "float64", (265, 265, 5), (4,))
    BY_NAME[name].check_residuals(BY_NAME[name].call(la, operands), operands)


@each_float
def test_ties_and_zero_columns_get_lapacks_pivots(dtype, isa, rng):
    """The elimination of an incidence matrix is exact, so every candidate is 0 or ±1."""
    for rows, columns in [(70, 70), (150, 40), (21, 90), (200, 3)]:
        a = np.zeros((rows, columns), dtype)
        ends = rng.integers(min(columns, rows // 2 + 2), size=(2, rows))
        a[np.arange(rows), ends[0]] += 1
        a[np.arange(rows), ends[1]] -= 1
        with tuned("lapack"):
            factors, pivots = la.lu_factor(a)
        expected = scipy.linalg.get_lapack_funcs("getrf", (a,))(a)
        assert_array_equal(pivots, expected[1])
        assert_array_equal(factors, expected[0])


@ignoring_condition
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_pivots_stay_a_permutation_without_finite_candidates(value, isa, rng):
    for share in (0.001, 0.1, 1):
        a = np.where(rng.random((70, 70)) < share, value, general(rng, (70, 70), "float64"))
        a[3, 5] = value
        factors, pivots = la.lu_factor(a)
        assert ((np.arange(70) <= pivots) & (pivots < 70)).all()
        assert not np.isfinite(factors).all()


@each_float
def test_cholesky_reads_one_triangle_and_finds_a_late_breakdown(dtype, isa, rng):
    for side in (67, 203):
        (a,) = BY_NAME["cholesky"].draw(rng, dtype, side)
        a = residuals.filled(a, lower=True).astype(dtype)
        littered = np.where(np.tri(side, dtype=bool), a, np.nan)
        assert_array_equal(la.cholesky(littered), la.cholesky(a))
        assert_array_equal(la.cholesky(adjoint(littered), upper=True), adjoint(la.cholesky(a)))
        a[-1, -1] = 0
        with pytest.raises(la.LinAlgError, match="positive definite"):
            la.cholesky(a)


def test_qr_has_lapacks_signs_where_columns_need_no_reflector(isa, rng):
    a = np.triu(general(rng, (75, 75), "float64")) + 9 * np.eye(75)
    a[np.arange(1, 75, 3), np.arange(0, 74, 3)] = [1, 1e-200] * 12 + [1]
    for ours, theirs in zip(la.qr(a), np.linalg.qr(a), strict=True):
        assert_allclose(ours, theirs, atol=1e-13)


@pytest.mark.parametrize("shape", [(70, 70), (90, 5), (40, 75)], ids=str)
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_q_is_formed_from_lapacks_reflectors_after_a_negative_zero(shape, mode, isa, rng):
    a = general(rng, shape, "float64")
    a[0, 0] = -0.0
    with tuned("lapack"):
        for ours, theirs in zip(la.qr(a, mode), np.linalg.qr(a, mode), strict=True):
            assert_allclose(ours, theirs, atol=1e-11)


def refined_inverse(a):
    x = np.linalg.inv(a).astype(np.longdouble)
    return x + x @ (np.eye(len(a)) - a @ x)


def long_cholesky(a):
    factor = np.tril(a).astype(np.longdouble)
    for j in range(len(a)):
        factor[j:, j] -= factor[j:, :j] @ factor[j, :j]
        factor[j:, j] /= np.sqrt(factor[j, j])
    return factor


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs a long double")
@ignoring_condition
@pytest.mark.parametrize(
    "family",
    ["gaussian", "ill_conditioned", "scaled_rows", "rising", "covariance", "kernel", "clustered"],
)
def test_forward_errors_are_typically_no_larger_than_numpys(family, rng):
    side = 100
    stack = families.draw(family, rng, (3, side, side), "float64")
    b = general(rng, (side, 1), "float64")
    inverses = [refined_inverse(a) for a in stack]
    comparisons = [
        (lambda library, a: library.inv(a), inverses),
        (lambda library, a: library.solve(a, b), [x @ b for x in inverses]),
    ]
    if family in families.DEFINITE:
        comparisons += [(lambda library, a: library.cholesky(a), list(map(long_cholesky, stack)))]

    def typical(function, library, truths):
        pairs = zip(stack, truths, strict=True)
        errors = [abs(function(library, a) - x).max() / abs(x).max() for a, x in pairs]
        return np.exp(np.log(errors).mean())

    for function, truths in comparisons:
        limit = MOST_OVER_NUMPY * typical(function, np.linalg, truths)
        for isa in la.show_config("dicts")["available_isas"]:
            with tuned(isa=isa):
                assert typical(function, la, truths) <= limit
