"""Factorisations: failures, extreme scales, conventions, and which routines do the work."""

import itertools

import numpy as np
import pytest
import scipy.linalg
from matrices import FLOATS, conditioned, general, with_singular_values
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME, NEED_FINITE, OPERATIONS, SOLVERS, parts
from scipy.linalg import LinAlgWarning
from support import assert_identical, each, each_float
from test_failures import (
    BAD,
    CAN_FAIL,
    assert_failed,
    assert_only_the_bad_failed,
    elements_read,
    spoil,
    spoilt_stack,
)

from pyblasops import gpu

FACTORISATIONS = [operation for operation in OPERATIONS if operation.is_factorisation]
NOT_HOMOGENEOUS = {"det", "slogdet", "expm", "logm"}
pytestmark = pytest.mark.usefixtures("either_route")


@pytest.fixture(params=[(), (3,)], ids=["single", "stacked"])
def copies(request):
    return lambda matrix, dtype=None: np.tile(np.asarray(matrix, dtype), (*request.param, 1, 1))


def assert_all_near(result, expected, rtol=1e-6):
    assert_allclose(result, np.broadcast_to(expected, result.shape), rtol=rtol)


@each(CAN_FAIL)
def test_failures_are_reported_as_on_the_host(operation, device, rng):
    for dtype, side in zip(FLOATS, [1, 3, 9, 4], strict=True):
        operands, cause = spoilt_stack(operation, rng, dtype, side)
        for index, indices in [(..., BAD), (BAD[0], [()])]:
            with pytest.raises(LinAlgError, match=f"^{operation.function}: .*{cause}") as caught:
                operation.call(device, operation.select(operands, index))
            assert caught.value.indices == indices
        result = operation.call(device, operands, errors="nan")
        assert_only_the_bad_failed(operation, result, operands)
        single = operation.call(device, operation.select(operands, BAD[0]), errors="nan")
        assert_failed(operation, single, ...)


@each(CAN_FAIL, where=lambda operation: operation.broadcasts and operation.operands[-1].batched)
def test_a_broadcast_matrix_fails_wherever_it_is_used(operation, device, rng):
    operands = operation.draw(rng, "float64", 3, [(2, 1), (2,), (2,)])
    spoil(operation, operands[0][1, 0])
    with pytest.raises(LinAlgError) as caught:
        operation.call(device, operands)
    assert caught.value.indices == [(1, 0), (1, 1)]
    assert_failed(operation, operation.call(device, operands, errors="nan"), 1)


@each(CAN_FAIL, where=lambda operation: operation.takes_out and operation.operands[-1].batched)
def test_out_after_a_failure(operation, device, rng):
    operands, _ = spoilt_stack(operation, rng, "float64", 3)
    moved, separate = device.put(operands), device.put(np.zeros_like(operands[-1]))
    for out in (separate, moved[-1]):
        with pytest.raises(LinAlgError):
            operation.call(gpu, moved, out=out)
    assert_only_the_bad_failed(operation, separate.get(), operands)
    assert_identical(moved[-1].get(), operands[-1])


@each(FACTORISATIONS)
@pytest.mark.parametrize("batch", [(), (2,)])
def test_each_element_is_either_ignored_or_carries_nan(operation, batch, device, rng):
    operands = operation.draw(rng, "complex128", 2, batch)
    keywords = {"errors": "nan"} if operation.takes_errors else {}
    if operation.function in SOLVERS:
        operands[-1][...] = 0  # zeros invite the shortcuts that lose a NaN
    read = elements_read(operation, 0, (2, 2))
    for position in np.ndindex(2, 2):
        a = operands[0].copy()
        a[(..., *position)] = np.inf if operation.function in NEED_FINITE else np.nan
        result = operation.call(device, [a, *operands[1:]], **keywords)
        if read[position]:
            assert np.isnan(parts(result)[0]).all()
        else:
            operation.check(result, operands)


def test_nan_in_one_right_hand_side_spares_the_others(device, copies):
    b = np.array([[1, np.nan], [2, 0]])
    x = device.solve(copies(np.eye(2)), b)
    assert_all_near(x[..., 0], [1, 2])
    assert np.isnan(x[..., 0, 1]).all()


def test_inf_propagates_as_in_numpy(device, copies):
    a = copies([[-np.inf, 0], [0, 2]])
    assert_array_equal(device.inv(a), np.linalg.inv(a))
    assert_array_equal(device.det(a), np.linalg.det(a))
    assert_array_equal(device.slogdet(a), np.linalg.slogdet(a))


@each(FACTORISATIONS, where=lambda operation: operation.function not in NOT_HOMOGENEOUS)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("sign", [-1, 1])
def test_scales_near_overflow_and_underflow(operation, dtype, sign, device, rng):
    factor = 2.0 ** (sign * (np.finfo(dtype).maxexp - 14))
    for batch in [(), (2,)]:
        a, *others = operation.draw(rng, dtype, (4, 3, 2), batch)
        if operation.function == "lu_solve":
            a = np.tril(a, -1) + np.triu(a) * factor
        elif operation.function == "cho_solve":
            a = a * factor**0.5
        elif not operation.keywords.get("unit_diagonal"):
            a = a * factor
        operation.check_residuals(operation.call(device, [a, *others]), [a, *others])


@each_float
def test_subnormal_systems(dtype, device, copies):
    a = np.array([[2, 1], [1, 2]], dtype) * (1e-40 if np.finfo(dtype).bits == 32 else 1e-310)
    b = a @ np.ones(2, dtype)
    assert_all_near(device.solve(copies(a), b), 1, 1e-4)
    assert_all_near(device.lstsq(copies(a), b)[0], 1, 1e-4)
    assert_all_near(device.lu_solve(device.lu_factor(copies(a)), b), 1, 1e-4)
    assert_all_near(device.cho_solve(device.cholesky(copies(a)), b), 1, 1e-4)


@each_float
def test_determinants_are_exact_and_overflow_only_at_the_end(dtype, device, copies):
    big = 1e30 if np.finfo(dtype).bits == 32 else 1e200
    assert_all_near(device.det(copies(2 * np.eye(3), dtype)), 8, rtol=0)
    assert_all_near(device.det(copies(np.diag([big, big, 1 / big, 1 / big]), dtype)), 1)
    assert_all_near(device.det(copies(big * np.eye(3), dtype)).real, np.inf)
    assert_all_near(device.slogdet(copies(np.eye(3) / big, dtype))[1], -3 * np.log(big))
    sign, logarithm = device.slogdet(copies(np.ones((3, 3)), dtype))
    assert np.all(sign == 0) and np.all(logarithm == -np.inf)
    permutations = np.array(list(itertools.permutations(np.eye(3))), dtype)
    assert_array_equal(device.det(permutations), np.linalg.det(permutations))


@pytest.mark.parametrize("name", ["inv", "solve"])
@each_float
def test_the_warning_separates_matrices_by_condition(name, dtype, device, rng):
    eps, operation = np.finfo(dtype).eps, BY_NAME[name]
    operands = operation.draw(rng, dtype, 5, (2, 10))
    operands[0] = conditioned(rng, operands[0].shape, dtype, 0.002 / eps)
    # Elimination is exact on this block, whose condition is 4 / eps in any units.
    nearly_singular = scipy.linalg.block_diag([[1, 1], [1, 1 + eps]], np.eye(3))
    units = 2.0 ** np.array([-20, 10, 0, 20, -10])
    operands[0][BAD[0]] = nearly_singular
    operands[0][BAD[1]] = nearly_singular * units
    operands[0][BAD[2]] = nearly_singular * units[:, None]
    with pytest.warns(LinAlgWarning, match=f"^{name}") as caught:
        result = getattr(gpu, name)(*device.put(operands))
    assert [(w.message.indices, w.filename) for w in caught] == [(BAD, __file__)]
    operation.check_residuals(result.get(), operands)


def test_ill_condition_that_the_pivots_hide(device, copies):
    a = np.eye(32, dtype="float32") - np.triu(np.ones((32, 32), "float32"), 1)
    for matrix in (a, a.T):
        with pytest.warns(LinAlgWarning):
            device.solve(copies(matrix), a[0])
    with pytest.raises((LinAlgError, LinAlgWarning)):
        device.solve(copies(np.arange(1, 10).reshape(3, 3) / 10), np.ones(3))


def test_cholesky_reports_what_cupy_does_not(device, copies):
    with pytest.raises(LinAlgError, match=r"^cholesky: Matrix is not positive definite"):
        device.cholesky(copies([[1, 3], [3, 1]]))


@pytest.mark.parametrize("values", [[0, 0, 0], [2, 0, 0], [2, 1, 0], [1, 1, 1]], ids=str)
def test_singular_vectors_of_degenerate_matrices(values, device, copies, rng):
    a = copies(with_singular_values(rng, (4, 3), "float64", values))
    BY_NAME["svd"].check(device.svd(a), [a])


def test_least_squares_cutoffs(device, copies, rng):
    rank_one = copies([[1, 2], [2, 4]], "float32")
    assert_all_near(device.pinv(rank_one), [[0.04, 0.08], [0.08, 0.16]])
    assert_all_near(device.pinv(copies(np.diag([1, 1e-8]), "float32"), rtol=None), np.diag([1, 0]))
    a = with_singular_values(rng, (3, 5, 3), "float64", [1, 1e-2, 1e-4])
    for keywords in [{"rcond": 1e-3}, {"rtol": np.array([1e-1, 1e-3, 1e-7])}]:
        assert_allclose(device.pinv(a, **keywords), np.linalg.pinv(a, **keywords), rtol=1e-6)
    a, b = np.eye(4, 3) * [1, 1e-3, 3e-16], np.ones(4)
    for rcond in (None, -1, 0, 1e-2, 2):
        for ours, theirs in zip(
            device.lstsq(a, b, rcond), np.linalg.lstsq(a, b, rcond), strict=True
        ):
            assert_allclose(ours, theirs, strict=True)


@pytest.mark.parametrize("pivot", [-1, 0, 3, 2**32])
def test_pivots_out_of_range_never_reach_the_library(pivot, device):
    lu, pivots = np.stack([np.eye(3)] * 2), np.array([[0, 1, 2], [0, pivot, 2]])
    with pytest.raises(ValueError, match=r"^lu_solve: .*piv"):
        device.lu_solve((lu, pivots), np.ones(3))
    result = device.lu_solve((lu, pivots), np.ones(3), errors="nan")
    assert_array_equal(result, [[1] * 3, [np.nan] * 3])


def test_lu_solve_needs_a_pair(device):
    with pytest.raises(TypeError, match=r"^lu_solve: .*pair"):
        device.lu_solve(np.eye(2), np.ones(2))


def test_lu_factors_are_scipys(device, copies, rng):
    a = general(rng, (5, 5), complex)
    for ours, theirs in zip(device.lu_factor(copies(a)), scipy.linalg.lu_factor(a), strict=True):
        assert_all_near(ours, theirs)


@pytest.mark.parametrize("upper", [False, True])
def test_cho_solve_refuses_the_wrong_triangle_and_scipys_tuple(upper, device, copies):
    factor, b = device.cholesky(copies([[2.0, 1], [1, 2]]), upper=upper), np.ones(2)
    with pytest.raises(ValueError, match=f"^cho_solve: .*upper={upper}"):
        device.cho_solve(factor, b, upper=not upper)
    assert np.isnan(device.cho_solve(factor, b, upper=not upper, errors="nan")).all()
    with pytest.raises(TypeError, match="SciPy"):
        device.cho_solve((factor, upper), b)


def test_a_matrix_beyond_32_bit_indices_is_refused(device):
    one = device.cupy.ones(())
    for function, shape in [(gpu.inv, (2**16, 2**16)), (gpu.svd, (2**16, 1))]:
        with pytest.raises(ValueError, match="too large"):
            function(device.cupy.broadcast_to(one, shape))


@each_float
@pytest.mark.parametrize("a", [np.zeros((2, 2)), np.ones((3, 3))], ids=["zeros", "ones"])
def test_nothing_is_divided_by_a_zero_pivot(a, dtype, device, copies):
    a = copies(a, dtype)
    assert_array_equal(device.det(a), 0)
    assert_all_near(np.stack(device.slogdet(a), axis=-1), [0, -np.inf])
    BY_NAME["lu_factor"].check(device.lu_factor(a), [a])


@pytest.mark.parametrize("errors", ["raise", "nan"])
def test_eigh_of_rank_one_and_nearly_diagonal_stacks(errors, device, rng):
    v = general(rng, (4, 12, 1), "float32")
    a = np.concatenate([v @ v.mT, np.eye(12, dtype="float32") * v + 1e-7 * v @ v.mT])
    BY_NAME["eigh"].check(device.eigh(a, errors=errors), [a])
    BY_NAME["eigvalsh"].check(device.eigvalsh(a, errors=errors), [a])
