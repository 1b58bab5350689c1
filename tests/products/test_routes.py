"""Every route that a product could take, whichever of them the estimates prefer on this CPU.

Small whole numbers make every type exact, so that results can be compared for equality.
"""

import numpy as np
import pytest
from layouts import ALIGNED_LAYOUTS
from matrices import FLOATS
from numpy.testing import assert_array_equal
from support import each_float

from pyblasops import addmm, dot, explain, matmul, vecdot
from pyblasops._tuning import settings as tuning

SIDES = [1, 1, 2, 3, 4, 5, 7, 8, 12, 17, 33, 70, 140]
CANDIDATES = range(9)


def laid_out(rng, array):
    dense = ["contiguous", "transposed"]
    return ALIGNED_LAYOUTS[rng.choice(dense * 5 + list(ALIGNED_LAYOUTS))].of(array)


def whole_numbers(rng, shape, dtype):
    real, imag = rng.integers(-2, 3, (2, *shape))
    return laid_out(rng, (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype))


def shapes(rng, sides=SIDES, counts=(1, 1, 3, 19, 70), most=1e5):
    while True:
        m, k, n = rng.choice(sides, 3).tolist()
        count = int(rng.choice(counts))
        if count * m * k * n <= most:
            a_batch, b_batch = ((count,) * (count > 1 and rng.random() < 0.85) for _ in "ab")
            return (*a_batch, m, k), (*b_batch, k, n)


@pytest.mark.parametrize("dtype", [*FLOATS, "float16", "int32", "int64"])
def test_every_candidate_gives_the_product(dtype, isa, rng):
    routes = set()
    for _ in range(250):
        a, b = (whole_numbers(rng, shape, dtype) for shape in shapes(rng))
        expected = a @ b
        out, addend = (whole_numbers(rng, expected.shape, dtype) for _ in range(2))
        for candidate in CANDIDATES:
            with tuning.override(candidate=candidate):
                routes.add(explain(matmul, a, b).route)
                assert np.array_equal(matmul(a, b), expected)
                out[...] = addend
                assert np.array_equal(addmm(out, a, b, alpha=2, out=out), addend + 2 * expected)
                assert np.array_equal(matmul(a, b, out), expected)
    assert routes >= {"lanes", "tiles", "dots"}
    assert np.dtype(dtype).kind == "i" or routes >= {"gemm", "gemv"}


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_every_candidate_conjugates(dtype, isa, rng):
    for _ in range(150):
        (*batch, m, k), _ = shapes(rng)
        x, y = (whole_numbers(rng, (*batch, rng.choice([1, m, m]), k), dtype) for _ in "xy")
        for candidate in CANDIDATES:
            with tuning.override(candidate=candidate):
                assert np.array_equal(vecdot(x, y), np.vecdot(x, y))


@each_float
def test_our_gemm_across_its_blocks(dtype, isa, rng):
    for m, k, n in [(97, 400, 130), (5, 384, 1500), (200, 33, 65), (2, 800, 2)]:
        a, b, bias = (whole_numbers(rng, shape, dtype) for shape in [(m, k), (k, n), (n,)])
        with tuning.override(kernels="never", own_gemm="always"):
            assert_array_equal(addmm(bias, a, b, beta=3, alpha=-2), 3 * bias - 2 * (a @ b))
            assert_array_equal(matmul(a.real.astype("float16"), b), a.real @ b)


def test_a_stack_whose_first_product_alone_is_symmetric(route, rng):
    x = rng.integers(-2, 3, (5, 40, 50)).astype(float)
    assert_array_equal(matmul(x[:3], x[::2].mT), x[:3] @ x[::2].mT)


@pytest.mark.parametrize("density", [0, 0.02, 0.15, 0.5, 1])
def test_booleans_of_any_byte(density, isa, rng):
    for _ in range(150):
        a, b = (
            laid_out(rng, rng.random(shape) < density)
            for shape in shapes(rng, [0, *SIDES, 300], (1, 1, 3, 40, 300), 2e6)
        )
        expected = a.astype("float32") @ b.astype("float32") > 0
        for x in a, b:
            x.view("uint8")[...] *= rng.choice([1, 2, 128, 255], x.shape).astype("uint8")
        assert_array_equal(matmul(a, b).view("uint8"), expected.view("uint8"))


@pytest.mark.parametrize("layout", ALIGNED_LAYOUTS)
def test_a_scalar_times_an_array_keeps_its_order_in_memory(layout, rng):
    x = ALIGNED_LAYOUTS[layout].of(rng.standard_normal((5, 9, 4)))
    for result in dot(2.0, x), dot(x, 2.0):
        assert_array_equal(result, 2 * x)
        assert result.strides == (2 * x).strides


def test_short_stacks_keep_the_rules_of_matmul_and_dot(rng):
    a, b = rng.integers(-3, 4, (2, 5, 3, 3)).astype(float)
    for x, y in (a, b), (a[:1], b), (a, b[:1]), (a[0], b), (a, b[0, 0]), (a[:0], b[:0]):
        assert_array_equal(matmul(x, y), x @ y, strict=True)
        assert_array_equal(dot(x, y), np.dot(x, y), strict=True)
    with pytest.raises(ValueError, match=r"^matmul: "):
        matmul(a, b[:4])
