"""`vecmat` conjugates its vectors, however the stack is folded and whoever computes it."""

import numpy as np
import pytest
import reference
from matrices import general
from operations import BY_NAME

from pyblasops import vecmat


@pytest.mark.parametrize("batches", [[(), ()], [(70,), ()], [(), (9,)], [(5, 1), (1, 4)]], ids=str)
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_broadcast_operands(batches, dtype, route, rng):
    operation = BY_NAME["vecmat"]
    for size in [(1, 3, 3), (1, 1, 40), (1, 90, 1), (1, 130, 150)]:
        x, a = operation.draw(rng, dtype, size, batches)
        for operands in ([x, a], [x, a.mT.copy().mT], [x.real, a], [x, a.real]):
            operation.check(vecmat(*operands), operands)


@pytest.mark.parametrize("side", [3, 40, 200])
def test_vectors_that_are_the_matrixs_own(side, route, rng):
    a = general(rng, (side, side), "complex128")
    for x in (a, a.T):
        BY_NAME["vecmat"].check(vecmat(x, a), [x, a])


@pytest.mark.parametrize("dtype", [np.clongdouble, object])
def test_types_that_numpy_computes(dtype):
    x = np.array([[1, 2j], [3j, 4]], dtype)
    a = np.array([[1, 1j, 2], [3, 4, 5j]], dtype)
    np.testing.assert_array_equal(vecmat(x, a), reference.vecmat(x, a), strict=True)
