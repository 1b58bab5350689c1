"""Sides 2 to 4, which take closed forms, and an LU where those fail their bound."""

import itertools
import platform

import exact
import numpy as np
import pytest
import residuals
from layouts import LAYOUTS
from matrices import general, with_singular_values
from numpy.testing import assert_allclose, assert_array_equal
from support import each_float, ignoring_condition

import pyblasops as la

each_side = pytest.mark.parametrize("side", [2, 3, 4])


@pytest.fixture
def fused(isa):
    if isa == "baseline" and platform.machine() in ("x86_64", "AMD64"):
        pytest.skip("the x86 baseline has no closed forms")


def stacked_and_alone(function, *operands):
    return function(*operands), np.array([function(*each) for each in zip(*operands, strict=True)])


@each_side
def test_whole_determinants_are_exact(side, fused, rng):
    a = rng.integers(-99, 100, (200, side, side))
    orders = np.array(list(itertools.permutations(range(side))))
    signs = np.linalg.det(np.eye(side)[orders]).astype(int)
    expected = a[:, np.arange(side), orders].prod(axis=-1) @ signs
    for result in stacked_and_alone(la.det, a):
        assert_array_equal(result, expected)


@each_side
def test_whole_solutions_are_exact(side, fused, rng):
    a = rng.integers(-9, 10, (200, side, side)) + 40 * np.eye(side)
    x = rng.integers(-9, 10, (200, side, 1))
    for result in stacked_and_alone(la.solve, a, a @ x):
        assert_array_equal(result, x)


@each_side
def test_the_inverse_of_an_affine_map_is_affine(side, isa, rng):
    a = general(rng, (200, side, side), "float64")
    a[:, -1] = np.eye(side)[-1]
    for inverse in stacked_and_alone(la.inv, a):
        assert_array_equal(inverse[:, -1], a[:, -1])
    for inverse in stacked_and_alone(la.inv, np.stack([np.eye(side)] * 9)):
        assert not np.signbit(inverse).any()


@each_side
@each_float
def test_every_pattern_of_small_singular_values(side, dtype, isa, rng):
    """Plain cofactors lose digits where two are small, and Cramer's rule where x is small."""
    eps = np.finfo(dtype).eps
    for power, count in itertools.product([0.1, 0.2, 0.3, 0.45, 0.7], range(1, side)):
        values = np.where(np.arange(side) < side - count, 1, eps**power)
        a = with_singular_values(rng, (35, side, side), dtype, values)
        x = general(rng, (35, side, 3), dtype)
        inverse = la.inv(a, precision="input")
        error = residuals.norm(residuals.widened(a) @ inverse - np.eye(side))
        assert (error < 2 * side * eps * residuals.norm(a) * residuals.norm(inverse)).all()
        for b in (x[..., :1].copy(), (a @ x)[..., :1].copy(), a @ x):
            ((_, ratio),) = residuals.ratios("solve", la.solve(a, b, precision="input"), a, b)
            assert ratio < 4
        determinants = [exact.det(matrix) for matrix in a[:3]]
        assert_allclose(
            la.det(a, precision="input")[:3], determinants, rtol=4 * side * eps ** (1 - power)
        )


@each_side
@ignoring_condition
def test_sparse_systems_in_wild_units_have_small_residuals(side, isa, rng):
    a = rng.integers(-2, 3, (20000, side, side))
    a = a[la.det(a) != 0]
    rows, columns = 2.0 ** rng.integers(-60, 60, (2, len(a), side, 1))
    a = a * rows * columns.mT
    b = a @ general(rng, (len(a), side, 1), "float64")
    ((_, ratio),) = residuals.ratios("solve", la.solve(a, b), a, b)
    assert ratio < 4


@each_side
@ignoring_condition
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "sliced", "batch-last"])
def test_hard_matrices_in_any_number_and_place(side, layout, isa, rng):
    """Easy, ill-conditioned, tiny, singular and NaN: each as in a stack of its own kind."""
    count = 300
    kinds = np.stack([general(rng, (count, side, side), "float64")] * 5)
    kinds[1] = with_singular_values(rng, kinds[1].shape, "float64", np.geomspace(1, 1e-15, side))
    kinds[2] *= 1e-300
    kinds[3, :, 0] = kinds[3, :, 1]
    kinds[4, :, 1, 0] = np.nan
    b = general(rng, (count, side, 1), "float64")
    calls = [
        la.det,
        lambda a: np.stack(la.slogdet(a), axis=1),
        lambda a: la.inv(a, errors="nan"),
        lambda a: la.solve(a, b, errors="nan"),
    ]
    for share in (0.02, 0.5, 0.98):
        chosen = np.where(rng.random(count) < share, rng.integers(1, 5, count), 0)
        mixed = LAYOUTS[layout].of(kinds[chosen, np.arange(count)])
        for call in calls:
            apart = np.array([call(LAYOUTS[layout].of(stack)) for stack in kinds])
            assert_array_equal(call(mixed), apart[chosen, np.arange(count)])
    with pytest.raises(la.LinAlgError) as caught:
        la.inv(mixed)
    assert caught.value.indices == [(index,) for index in np.flatnonzero(chosen == 3)]


@each_side
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_no_scale_loses_digits(side, dtype, isa, rng):
    """Products of elements leave the range long before the results do."""
    limit = np.finfo(dtype).maxexp - 30
    a = (general(rng, (500, side, side), dtype) / 8 + np.eye(side)).astype(dtype)
    b = general(rng, (500, side, 1), dtype)
    scales = 2.0 ** rng.integers(-limit // 2, limit // 2, (3, 500, 1, 1))
    columns = scales[0] * np.where(np.arange(side) == 0, scales[1], 1)
    sides = np.clip(scales[2] * scales[0], 2.0**-limit, 2.0**limit)
    scaled = (a * columns).astype(dtype)
    close = {"rtol": 0, "atol": 100 * np.finfo(dtype).eps}
    assert_allclose(la.inv(scaled, precision="input") * columns.mT, np.linalg.inv(a), **close)
    x = la.solve(scaled, (b * sides).astype(dtype), precision="input")
    assert_allclose(x * (columns.mT / sides), np.linalg.solve(a, b), **close)
    logarithms = np.linalg.slogdet(a).logabsdet + np.log(columns).sum(axis=(1, 2))
    assert_allclose(
        la.slogdet(scaled, precision="input").logabsdet, logarithms, close["atol"], close["atol"]
    )
