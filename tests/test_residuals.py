"""LAPACK's residual ratios, on every route and instruction set."""

import itertools

import matrices
import numpy as np
import pytest
from matrices import FLOATS, conditioned, hermitian, positive_definite
from operations import BY_NAME, OPERATIONS, PLAIN, mapped, parts
from support import assert_identical, each, each_float, ignoring_condition

import pyblasops

# Around every count of lanes, from 2 to 16.
LENGTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33]
SPECTRAL = [
    operation
    for operation in OPERATIONS
    if operation.operands[0].make in (conditioned, hermitian, positive_definite)
]
ANY_RANK = {"lu_factor", "qr", "eigh", "eigvalsh", "svd", "svdvals", "pinv", "lstsq"}


def problems(rng, largest=(2, 3, 4, 8, 16, 40)):
    """(dtype, size, batch): for each type, a size up to each of `largest`."""
    for dtype, (low, high) in itertools.product(FLOATS, itertools.pairwise((0, *largest))):
        size = rng.integers(1, high + 1, 3)
        size[rng.random(3) < 0.7] = rng.integers(low, high) + 1
        length = rng.choice(LENGTHS[: 8 if high > 8 else None])
        yield dtype, tuple(size), () if rng.random() < 0.3 else (length,)


def call_and_check(operation, operands, **keywords):
    for precision in operation.precisions(operands[0].dtype):
        result = operation.call(pyblasops, operands, **keywords, **precision)
        operation.check_residuals(result, operands, **keywords)


@each()
def test_well_conditioned(operation, everywhere, rng):
    for problem in problems(rng):
        call_and_check(operation, operation.draw(rng, *problem))


@each(PLAIN)
def test_every_small_side(operation, isa, rng):
    for side in range(1, 34):
        for batch in [(), (17,)] if side <= 17 else [(5,)]:
            call_and_check(operation, operation.draw(rng, rng.choice(FLOATS), side, batch))


@each(PLAIN, where=lambda operation: operation.stacks)
def test_stack_lengths_around_the_lane_count(operation, isa, rng):
    for dtype, side in zip(FLOATS, rng.permutation([2, 3, 4, 6]), strict=True):
        operands = operation.draw(rng, dtype, side, (LENGTHS[-1],))
        for length in LENGTHS:
            call_and_check(operation, operation.select(operands, slice(length)))


@each(PLAIN)
@pytest.mark.parametrize("size", [(65, 64, 63), (150, 131, 200), (700, 9, 5), (6, 330, 1)], ids=str)
def test_large_tall_and_wide(operation, size, rng):
    if operation.function == "bilinear":
        size = tuple(min(side, 90) for side in size)
    for dtype in rng.permutation(FLOATS)[:2]:
        operands = operation.draw(rng, dtype, size)
        if operation.function == "det":  # keep it within the range of float32
            operands[0] /= np.exp(np.linalg.slogdet(operands[0]).logabsdet / size[1])
        call_and_check(operation, operands)


@each(SPECTRAL)
@ignoring_condition
def test_ill_conditioned(operation, everywhere, rng):
    for dtype, size, batch in problems(rng, (4, 20)):
        operands = operation.draw(rng, dtype, size, batch)
        worst = 0.1 / float(np.finfo(dtype).eps)
        # Near the worst, the rank is open to doubt and a determinant underflows.
        doubtful = operation.function in ("pinv", "lstsq", "det")
        for condition in [worst**0.25] if doubtful else [worst**0.5, worst]:
            operands[0] = operation.operands[0].make(rng, operands[0].shape, dtype, condition)
            call_and_check(operation, operands)


@each(SPECTRAL, where=lambda operation: operation.function in ANY_RANK)
def test_deficient_rank_and_repeated_values(operation, everywhere, rng):
    is_hermitian = operation.operands[0].make is hermitian
    make = matrices.with_eigenvalues if is_hermitian else matrices.with_singular_values
    for dtype, size, _ in problems(rng, (4, 20)):
        operands = operation.draw(rng, dtype, size, (9,))
        shape = operands[0].shape
        steps = np.arange(min(shape[-2:]))
        spectra = [steps < 0, steps < 1, 1.0 * (steps < 1) + (steps < 2), steps > 0, steps >= 0]
        spectra += [1 + steps % 2, 1 + steps * np.finfo(dtype).eps]
        stack = [make(rng, shape[1:], dtype, values) for values in spectra]
        operands[0] = np.stack([*stack, np.ones(shape[1:], dtype), np.eye(*shape[1:], dtype=dtype)])
        cutoff = {"rcond": 1e-4} if operation.function in ("pinv", "lstsq") else {}
        call_and_check(operation, operands, **cutoff)
        index = rng.integers(9)
        call_and_check(operation, operation.select(operands, index), **cutoff)


@each(SPECTRAL, where=lambda operation: operation.function != "det")
def test_extreme_scales_side_by_side(operation, everywhere, rng):
    for dtype, size, batch in problems(rng, (4, 20)):
        operands = operation.draw(rng, dtype, size, batch)
        small = np.finfo(dtype).tiny / np.finfo(dtype).eps
        scales = np.array([small, 1 / small, small**0.6, small**-0.6, 1], small.dtype)
        operands[0] *= rng.choice(scales, (*batch, 1, 1))
        call_and_check(operation, operands)


@each(SPECTRAL, where=lambda operation: operation.function in ANY_RANK - {"pinv", "lstsq"})
def test_graded_rows_and_columns(operation, everywhere, rng):
    for dtype, size, batch in problems(rng, (4, 20)):
        (a,) = operation.draw(rng, dtype, size, batch)
        smallest = np.finfo(dtype).tiny ** rng.choice([0.05, 0.3, 0.5])
        rows, columns = (np.geomspace(1, smallest, side) for side in a.shape[-2:])
        for grading in (rows[:, None] * columns, rows[::-1, None] * columns[::-1]):
            call_and_check(operation, [(a * grading).astype(dtype)])


# The power of the matrix's scale by which each result grows. Right-hand sides are scaled too.
DEGREES = {
    "inv": [-1],
    "pinv": [-1],
    "solve": [0],
    "solve_triangular": [0],
    "cholesky": [0.5],
    "qr": [0, 1],
    "eigh": [1, 0],
    "eigvalsh": [1],
    "svd": [0, 1, 0],
    "svdvals": [1],
}


@pytest.mark.parametrize("name", DEGREES)
def test_scales_next_to_overflow_and_underflow(name, everywhere, rng):
    operation = BY_NAME[name]
    for (dtype, size, batch), sign in itertools.product(problems(rng, (4, 12)), [1, -1]):
        scale = 2.0 ** (sign * (np.finfo(dtype).maxexp - 6))
        scaled = [x * scale for x in operation.draw(rng, dtype, size, batch)]
        for precision in operation.precisions(dtype):
            result = operation.call(pyblasops, scaled, **precision)
            factors = iter(scale**-degree for degree in DEGREES[name])
            unscaled = mapped(lambda x, factors=factors: x * next(factors), result)
            operation.check(unscaled, [x * (1 / scale) for x in scaled])


@pytest.mark.parametrize("name", ["svd", "svd-thin", "svd-values"])
@each_float
@pytest.mark.parametrize("batch", [(), (3,)], ids=str)
def test_svd_of_every_pair_of_sides(name, dtype, batch, rng):
    for sides in itertools.product([2, 3, 5, 7, 10, 32, 100], repeat=2):
        operands = [matrices.general(rng, batch + sides, dtype)]
        for precision in BY_NAME[name].precisions(dtype):
            BY_NAME[name].check(BY_NAME[name].call(pyblasops, operands, **precision), operands)


@each(SPECTRAL)
@ignoring_condition
def test_a_result_does_not_depend_on_its_neighbours(operation, isa, rng):
    errors = {"errors": "nan"} if operation.takes_errors else {}
    for dtype, side in zip(FLOATS, rng.permutation([2, 3, 5, 9]), strict=True):
        for precision in operation.precisions(dtype):
            operands = operation.draw(rng, dtype, side, (35,))
            calm = operation.call(pyblasops, operands, **errors, **precision)
            a = operands[0]
            a[1::8], a[3::8], a[5::8] = 0, np.nan, np.eye(side)
            a[7::8] *= np.finfo(dtype).tiny
            disturbed = operation.call(pyblasops, operands, **errors, **precision)
            assert_identical(*(tuple(x[::2] for x in parts(r)) for r in (disturbed, calm)))
