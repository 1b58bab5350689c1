"""Singular, indefinite and non-finite matrices: exceptions, warnings and `errors="nan"`."""

import itertools
import pickle
import warnings

import numpy as np
import pytest
from layouts import LAYOUTS
from matrices import FLOATS, conditioned, general, with_eigenvalues, with_singular_values
from numpy.linalg import LinAlgError
from operations import BY_NAME, NEED_FINITE, OPERATIONS, SOLVERS, mapped, parts
from scipy.linalg import LinAlgWarning
from support import assert_identical, each, each_float

import pyblasops

CAN_FAIL = [
    operation
    for operation in OPERATIONS
    if operation.takes_errors
    and operation.is_factorisation
    and not operation.keywords.get("unit_diagonal")
]
BAD = [(0, 1), (1, 0), (1, 9)]


def spoil(operation, matrix):
    """Makes the operation fail on this matrix. Returns the cause that the error must name."""
    if operation.function == "cholesky":
        matrix[-1, -1] = -1
        return "not positive definite"
    if operation.function in NEED_FINITE:
        matrix[-1, -1] = np.nan
        return "NaN or inf"
    matrix[:, -1] = 0
    return "Singular matrix"


def spoilt_stack(operation, rng, dtype, side):
    operands = operation.draw(rng, dtype, side, (2, 10))
    for index in BAD:
        cause = spoil(operation, operands[0][index])
    return operands, cause


def assert_failed(operation, result, index):
    for position, part in enumerate(parts(result)):
        is_rank = operation.function == "lstsq" and position == 2
        assert np.all(part[index] == -1 if is_rank else np.isnan(part[index]))


def assert_only_the_bad_failed(operation, result, operands):
    good = np.ones((2, 10), bool)
    good[tuple(zip(*BAD, strict=True))] = False
    assert_failed(operation, result, ~good)
    operation.check(mapped(lambda x: x[good], result), operation.select(operands, good))


@each(CAN_FAIL)
def test_failures_in_a_stack(operation, everywhere, rng):
    for dtype, side in zip(FLOATS, rng.permutation([1, 3, 4, 9]), strict=True):
        operands, cause = spoilt_stack(operation, rng, dtype, side)
        with pytest.raises(LinAlgError, match=f"^{operation.function}: .*{cause}") as caught:
            operation.call(pyblasops, operands)
        assert caught.value.indices == BAD
        result = operation.call(pyblasops, operands, errors="nan")
        assert_only_the_bad_failed(operation, result, operands)


@each(CAN_FAIL)
@pytest.mark.parametrize("side", [2, 7, 70])
def test_failure_of_a_single_matrix(operation, side, rng):
    operands = operation.draw(rng, rng.choice(FLOATS), side)
    with pytest.raises(LinAlgError, match=spoil(operation, operands[0])) as caught:
        operation.call(pyblasops, operands)
    assert caught.value.indices == [()]
    assert_failed(operation, operation.call(pyblasops, operands, errors="nan"), ...)


@each(CAN_FAIL)
@pytest.mark.parametrize("layout", ["fortran", "batch-last", "reversed"])
def test_indices_follow_the_shape_and_not_the_memory(operation, layout, rng):
    operands, _ = spoilt_stack(operation, rng, "float64", 3)
    with pytest.raises(LinAlgError) as caught:
        operation.call(pyblasops, [LAYOUTS[layout].of(x) for x in operands])
    assert caught.value.indices == BAD


@each(CAN_FAIL, where=lambda operation: operation.broadcasts and operation.operands[-1].batched)
def test_a_broadcast_matrix_fails_for_all_of_its_right_hand_sides(operation, route, rng):
    operands = operation.draw(rng, "float64", 3, [(2, 1), (3,), (3,)])
    spoil(operation, operands[0][1, 0])
    with pytest.raises(LinAlgError) as caught:
        operation.call(pyblasops, operands)
    assert caught.value.indices == [(1, 0), (1, 1), (1, 2)]
    result = operation.call(pyblasops, operands, errors="nan")
    assert_failed(operation, result, 1)
    assert np.isfinite(parts(result)[0][0]).all()


@each(CAN_FAIL, where=lambda operation: operation.takes_out)
@pytest.mark.parametrize("layout", ["contiguous", "stepped", "swapped"])
def test_out_after_a_failure(operation, layout, route, rng):
    operands, _ = spoilt_stack(operation, rng, "float64", 5)
    out = LAYOUTS[layout].of(np.zeros_like(operation.call(pyblasops, operands, errors="nan")))
    with pytest.raises(LinAlgError):
        operation.call(pyblasops, operands, out=out)
    assert_only_the_bad_failed(operation, out.astype(float), operands)


@each(CAN_FAIL, where=lambda operation: operation.takes_out and operation.operands[-1].batched)
def test_an_out_that_is_an_input_is_unchanged_by_a_failure(operation, route, rng):
    operands, _ = spoilt_stack(operation, rng, "float64", 5)
    before = [x.copy() for x in operands]
    with pytest.raises(LinAlgError):
        operation.call(pyblasops, operands, out=operands[-1])
    assert_identical(tuple(operands), tuple(before))
    operation.call(pyblasops, operands, out=operands[-1], errors="nan")
    assert_only_the_bad_failed(operation, operands[-1], before)


def elements_read(operation, index, shape):
    """The positions of an operand that the operation has to read."""
    read, keywords = np.ones(shape, bool), operation.keywords
    if operation.function in ("trace", "diagonal") or (operation.name, index) == (
        "einsum-diagonal",
        0,
    ):
        return np.eye(*shape, dtype=bool)
    triangular = ("cholesky", "cho_solve", "solve_triangular", "eigh", "eigvalsh", "powm")
    if index == 0 and (operation.function in triangular or keywords.get("hermitian")):
        upper = keywords.get("upper") or keywords.get("UPLO") == "U" or not keywords.get("lower", 1)
        read = np.tril(read, -keywords.get("unit_diagonal", 0))
        return read.T if upper else read
    return read


def holds_nan(result):
    return any(np.isnan(part).any() for part in parts(result))


@each(where=lambda operation: operation.function not in NEED_FINITE)
def test_a_nan_never_turns_into_a_finite_answer(operation, everywhere, rng):
    keywords = {"errors": "nan"} if operation.takes_errors else {}
    for side, batch in [(2, ()), (3, (9,)), (6, ())]:
        operands = operation.draw(rng, rng.choice(FLOATS), side, batch)
        # Zeros invite the shortcuts that lose a NaN.
        if operation.is_factorisation:
            operands[0][...] = np.eye(side)
        if operation.function in SOLVERS:
            operands[-1][...] = 0
        for index, x in enumerate(operands):
            core = x.shape[len(batch) * operation.operands[index].batched :]
            positions = np.argwhere(elements_read(operation, index, core))
            for position in rng.permutation(positions)[:6] if x.dtype.kind != "i" else ():
                spoilt = [y.copy() for y in operands]
                spoilt[index][(..., *position)] = np.nan
                result = operation.call(pyblasops, spoilt, **keywords)
                assert holds_nan(result), f"operand {index} of side {side}, at {position}"


@each(where=lambda operation: operation.function in NEED_FINITE)
def test_nan_or_inf_anywhere_is_a_failure(operation, everywhere, rng):
    for size, dtype in zip([2, 3, (7, 4, 2), (3, 9, 1)], rng.permutation(FLOATS), strict=True):
        operands = operation.draw(rng, dtype, size)
        positions = np.argwhere(elements_read(operation, 0, operands[0].shape))
        stack = np.repeat(operands[0][None], len(positions), axis=0)
        for matrix, (row, column) in zip(stack, positions, strict=True):
            in_imaginary = matrix.dtype.kind == "c" and row != column and rng.random() < 0.5
            part = matrix.imag if in_imaginary else matrix.real
            part[row, column] = rng.choice([np.nan, np.inf, -np.inf])
        for a in (stack, *rng.permutation(stack)[:3]):
            with pytest.raises(LinAlgError) as caught:
                operation.call(pyblasops, [a, *operands[1:]])
            assert caught.value.indices == list(np.ndindex(a.shape[:-2]))


@each(where=lambda op: not elements_read(op, 0, (2, 2)).all() and "hermitian" not in op.keywords)
def test_the_other_triangle_is_never_read(operation, everywhere, rng):
    for side, batch, layout in itertools.product([3, 9], [(), (9,)], ["contiguous", "transposed"]):
        operands = operation.draw(rng, rng.choice(FLOATS), side, batch)
        a = np.where(elements_read(operation, 0, (side, side)), operands[0], np.nan)
        operation.check(operation.call(pyblasops, [LAYOUTS[layout].of(a), *operands[1:]]), operands)


@pytest.mark.parametrize("name", ["inv", "solve", "solve-vector"])
@pytest.mark.parametrize("errors", ["raise", "nan"])
def test_a_matrix_singular_to_working_precision_warns(name, errors, everywhere, rng):
    operation = BY_NAME[name]
    for dtype, side in itertools.product(FLOATS, [2, 3, 9]):
        operands = operation.draw(rng, dtype, side, (2, 10))
        for index in BAD:
            operands[0][index][:2] = operands[0][index][:, :2] = 0
            operands[0][index][:2, :2] = [[1, 1], [1, 1 + np.finfo(dtype).eps]]
        with pytest.warns(LinAlgWarning, match=operation.function) as caught:
            result = operation.call(pyblasops, operands, errors=errors, precision="input")
        assert [warning.message.indices for warning in caught] == [BAD]
        operation.check_residuals(result, operands)


@pytest.mark.parametrize("name", ["inv", "solve"])
def test_ill_condition_that_the_pivots_hide(name, everywhere):
    for dtype, side in [("float32", 32), ("complex64", 32), ("float64", 60)]:
        a = (np.eye(side) - np.triu(np.ones((side, side)), 1)).astype(dtype)  # all pivots are 1
        for stack in (a, a.T, np.stack([a, a.T] * 3)):
            with pytest.warns(LinAlgWarning) as caught:
                operands = [stack, a[:, :1]] if name == "solve" else [stack]
                getattr(pyblasops, name)(*operands, precision="input")
            assert caught[0].message.indices == list(np.ndindex(stack.shape[:-2]))


@pytest.mark.parametrize("name", ["inv", "solve"])
@each_float
def test_the_warning_separates_random_matrices_by_condition(name, dtype, route, rng):
    """Of matrices whose stored condition is 20 / eps or more, none may pass in silence."""
    eps = np.finfo(dtype).eps
    for side in (3, 5, 12):
        operands = BY_NAME[name].draw(rng, dtype, side, (300,))
        operands[0] = conditioned(rng, operands[0].shape, dtype, 0.01 / (side * eps))
        BY_NAME[name].call(pyblasops, operands, precision="input")  # a warning would be an error
        a = operands[0] = with_singular_values(rng, operands[0].shape, dtype, np.arange(side) > 0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = BY_NAME[name].call(pyblasops, operands, errors="nan", precision="input")
        failed = np.isnan(result).any(axis=(1, 2))
        warned = {index for warning in caught for (index,) in warning.message.indices}
        hopeless = np.linalg.cond(a.astype(complex), 1).real > 20 / eps
        assert set(np.flatnonzero(hopeless & ~failed)) <= warned


def test_the_warning_points_at_the_caller():
    with pytest.warns(LinAlgWarning) as caught:
        pyblasops.inv([[1, 1], [1, 1 + 2**-52]])
    assert caught[0].filename == __file__


@each_float
def test_semidefinite_and_indefinite_matrices_have_no_cholesky_factor(dtype, everywhere, rng):
    indefinite = with_eigenvalues(rng, (4, 4), dtype, [3, 2, 1, -0.01])
    stack = np.stack([np.zeros((4, 4)), np.ones((4, 4)), -np.eye(4), indefinite]).astype(dtype)
    assert np.isnan(pyblasops.cholesky(stack, errors="nan")).all()


@each_float
def test_singular_matrices_have_factors_and_a_zero_determinant(dtype, everywhere, rng):
    for shape, column in itertools.product([(4, 4), (9, 4, 4)], [0, 2, 3]):
        a = general(rng, shape, dtype)
        a[..., column] = 0
        BY_NAME["lu_factor"].check(pyblasops.lu_factor(a), [a])
        assert np.all(pyblasops.det(a) == 0)
        sign, logarithm = pyblasops.slogdet(a)
        assert np.all(sign == 0) and np.all(logarithm == -np.inf)


def test_the_exception_crosses_process_boundaries():
    with pytest.raises(LinAlgError) as caught:
        pyblasops.inv(np.zeros((1000, 2, 2)))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.indices == [(index,) for index in range(1000)]
    assert len(str(copy)) < 200
