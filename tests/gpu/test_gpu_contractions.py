"""What is particular to the products of many factors."""

import numpy as np
import pytest
from matrices import general
from numpy.testing import assert_allclose
from standin.runtime import recording
from support import assert_identical

from pyblasops import gpu


@pytest.mark.parametrize("optimize", [False, "optimal", ["einsum_path", *[(0, 1)] * 7]], ids=str)
def test_many_operands_with_lists_of_subscripts(optimize, device, rng):
    chain = list(general(rng, (8, 3, 3), complex))
    operands = [x for i, matrix in enumerate(chain) for x in (matrix, [i, i + 1])]
    result = device.einsum(*operands, [8, 0], optimize=optimize)
    assert_allclose(result, np.linalg.multi_dot(chain).T)


def test_operands_are_promoted_first_and_integers_wrap_as_in_numpy(device):
    large, two = np.int8([100, 100]), np.int8([2, 2])
    assert_identical(device.einsum("i,i,j", large, two, np.ones(1)), np.array([400.0]))
    assert_identical(device.tensordot(large, two, 1), np.tensordot(large, two, 1))


def test_dtype_order_and_the_type_of_out(device, rng):
    a = general(rng, (3, 4), "float32")
    for order in "CF":
        result = gpu.einsum("ij,kj", device.put(a), device.put(a), dtype=float, order=order)
        assert result.flags[f"{order}_CONTIGUOUS"]
        assert_allclose(result.get(), a.astype(float) @ a.T, rtol=1e-14, strict=True)
    into = device.einsum("ij,kj", a, a, out=np.zeros((3, 3)))
    assert_allclose(into, a.astype(float) @ a.T, rtol=1e-14)
    with pytest.raises(TypeError, match=r"^einsum: .*casting"):
        device.einsum("ij,kj", a, a, dtype="float16")


@pytest.mark.parametrize("exponent", [-3, -1, 0, 1, 2, 5])
def test_powers(exponent, device, rng):
    a = general(rng, (2, 3, 3), complex)
    assert_allclose(device.matrix_power(a, exponent), np.linalg.matrix_power(a, exponent))


def test_a_chain_takes_the_cheap_order(fake):
    tall, wide = fake.cupy.ones((100, 1)), fake.cupy.ones((1, 100))
    with recording() as log:
        gpu.multi_dot([tall, wide, tall])
        gpu.einsum("ij,jk,kl", tall, wide, tall)
    assert max(log.allocations) == tall.nbytes


def test_what_multi_dot_refuses(device):
    with pytest.raises(ValueError, match=r"^multi_dot: arrays must have at least two"):
        device.multi_dot([np.eye(2)])
    with pytest.raises(ValueError, match=r"^multi_dot: .*inner sizes"):
        device.multi_dot([np.eye(2), np.eye(3), np.eye(3)])
