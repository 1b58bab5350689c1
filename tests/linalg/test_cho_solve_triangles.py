"""Which triangle `cho_solve` reads, and the factors that it refuses."""

import itertools

import numpy as np
import pytest
import scipy.linalg
from layouts import LAYOUTS
from matrices import lower_factor
from numpy.testing import assert_allclose
from support import assert_identical, each_float

from pyblasops import cho_solve, cholesky


def test_scipys_factor_needs_its_triangle_named():
    a, b = np.array([[4.0, 2], [2, 3]]), [1, 2]
    for lower in (False, True):
        factor = scipy.linalg.cho_factor(a, lower)[0] + np.diag([7], 1 if lower else -1)
        out = np.zeros(2)
        with pytest.raises(ValueError, match=r"^cho_solve: factor has entries in both.*upper=True"):
            cho_solve(factor, b, out=out, errors="nan")
        assert not out.any()
        assert_allclose(cho_solve(factor, b, upper=not lower), [-0.125, 0.75])


@each_float
@pytest.mark.parametrize(
    ("side", "batch"), [(2, ()), (7, ()), (3, (701,)), (6, (3, 2)), (47, (2,))]
)
def test_one_stray_entry_is_found_anywhere(dtype, side, batch, rng):
    clean, b = lower_factor(rng, (*batch, side, side), dtype), np.ones(side, dtype)
    expected = cho_solve(clean, b)
    tiny = np.finfo(dtype).smallest_subnormal
    values = [tiny, -2, np.inf] + [1j, -1j * tiny] * np.iscomplexobj(clean)
    places = np.argwhere(np.triu(np.ones(clean.shape), 1))
    chosen = places[[0, -1, *rng.integers(len(places), size=8)]]
    for layout in LAYOUTS.values():
        factor = layout.of(clean)
        for place, value in zip(map(tuple, chosen), itertools.cycle(values)):
            factor[place] = value
            with pytest.raises(ValueError, match="both triangles"):
                cho_solve(factor, b)
            assert_allclose(cho_solve(factor, b, upper=False), expected, atol=1e-4)
            factor[place] = 0
        assert_allclose(cho_solve(factor, b), expected, atol=1e-4)


@each_float
def test_negative_zeros_are_no_entries(dtype, rng):
    factor, b = lower_factor(rng, (9, 4, 4), dtype), np.ones(4, dtype)
    assert_identical(cho_solve(-factor, b), cho_solve(factor, b))


def test_a_factor_that_failed_gives_nan_and_spares_the_others():
    a = np.array([[[4, 2], [2, 3]], [[1, 2], [2, 1]]])
    x = cho_solve(cholesky(a, errors="nan"), [1, 2], errors="nan")
    assert_allclose(x, [[-0.125, 0.75], [np.nan, np.nan]])


@pytest.mark.parametrize("upper", [None, False, True])
def test_one_factor_in_the_other_triangle_is_refused(upper):
    factors = np.tile(np.eye(3), (5, 1, 1, 1))
    factors[4, 0, 0, 2] = 1
    with pytest.raises(ValueError, match=f"only in its .* pass upper={not upper}"):
        cho_solve(factors.mT if upper else factors, np.ones((2, 3, 1)), upper=upper)
    assert cho_solve(factors[:0], np.ones(3), upper=upper).shape == (0, 1, 3)
