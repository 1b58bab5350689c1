"""Vectors keep LAPACK's bits by default, and are ours with signs="canonical"."""

import numpy as np
import pytest
import scipy.linalg
from accelerated_calls import WITH_SIGNS, compare, draw, operand

import pyblasops as la


@pytest.mark.parametrize(("function", "call", "axes"), WITH_SIGNS)
@pytest.mark.parametrize("dtype", "fdFD")
def test_default_signs_keep_every_bit(rng, function, call, axes, dtype):
    # The long stack is shared among threads, and in it every value is repeated or zero.
    repeated = np.einsum("si,sj->sij", *rng.standard_normal((2, 150, 4))).astype(dtype)
    for operands in draw(rng, axes, dtype), draw(rng, axes, dtype, (2, 3)), [repeated]:
        compare(call, operands.copy, 0)


def test_seeded_draws_stay_the_same(rng):
    def draws():
        return [
            generator(7).multivariate_normal(np.zeros(4), covariance, 5)
            for generator in (np.random.default_rng, np.random.RandomState)
            for covariance in covariances
        ]

    covariances = operand(rng, "P", "d", (10,))
    expected = draws()
    with la.accelerate():
        np.testing.assert_allclose(draws(), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("module", "name"),
    [(np.linalg, "eig"), *((x, y) for x in (np.linalg, scipy.linalg) for y in ("eigh", "svd"))],
)
@pytest.mark.parametrize("dtype", "fD")
def test_canonical_signs_are_ours_in_the_form_of_the_original(rng, module, name, dtype):
    a, function = operand(rng, "nn", dtype), getattr(module, name)
    original = function(a)
    with la.accelerate("canonical"):
        found = function(a)
    assert type(found) is type(original)
    for result, ours, theirs in zip(found, getattr(la, name)(a), original, strict=True):
        np.testing.assert_allclose(result, ours, atol=1e-4)
        assert (result.dtype, result.strides) == (theirs.dtype, theirs.strides)


@pytest.mark.parametrize("function", [np.linalg.eigh, np.linalg.svd, np.linalg.pinv])
def test_a_matrix_of_deficient_rank_goes_to_lapack_under_canonical_signs(rng, function):
    column = rng.standard_normal((4, 1))
    compare(function, lambda: [column * column.T], 1e-14, "canonical")
