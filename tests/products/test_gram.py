"""x^T x is exactly symmetric and x^H x exactly Hermitian, however they are computed."""

import numpy as np
import pytest
from compiling import build
from layouts import ALIGNED_LAYOUTS, LAYOUTS
from matrices import FLOATS
from numpy.testing import assert_allclose, assert_array_equal
from support import TESTS, each_float, tuned

import pyblasops
from pyblasops import addmm, batched_matmul, dot, matmul, vecdot
from pyblasops._operations.routines import Flag
from pyblasops._tuning import settings as tuning

SIDES = [1, 2, 3, 4, 5, 6, 7, 9, 13, 17, 33, 41, 70]
LENGTHS = [1, 2, 3, 4, 8, 15, 16, 17, 60, 131, 700]
CANDIDATES = range(9)
ORACLE_ERROR = 1e-13  # of NumPy's sums of up to 100,000 terms, which some BLAS add one by one

each_complex = pytest.mark.parametrize("dtype", ["complex64", "complex128"])


def numbers(rng, shape, dtype):
    real, imag = rng.standard_normal((2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def factors(rng, dtype, draws, layouts=LAYOUTS):
    """Single and stacked matrices in any layout, most often a dense one."""
    while draws:
        shape = (*[(), (), (3,), (37,)][rng.integers(4)], rng.choice(LENGTHS), rng.choice(SIDES))
        if np.prod(shape) * shape[-1] < 1e6:
            draws -= 1
            layout = layouts[rng.choice(["contiguous", "transposed"] * 5 + list(layouts))]
            yield layout.of(numbers(rng, shape, dtype))


def assert_close(result, expected):
    tolerance = 30 * np.finfo(result.dtype).eps + ORACLE_ERROR
    assert np.abs(result - expected).max() <= tolerance * np.abs(expected).max()


def assert_symmetric(result, expected):
    assert np.array_equal(result, result.mT)
    assert_close(result, expected)


def assert_hermitian(result, expected):
    assert np.array_equal(result, result.conj().mT)
    assert_close(result, expected)


def in_double(x):
    return x.astype(np.result_type(x, float))


def check_gram_products(rng, x):
    exact = in_double(x).mT @ in_double(x)
    addend = numbers(rng, exact.shape, x.dtype.newbyteorder("="))
    symmetric, hermitian = addend + addend.mT, addend + addend.conj().mT
    alpha, beta = [(1, 1), (-1, 0.7), (0.3, 0.7)][rng.integers(3)]
    out = ALIGNED_LAYOUTS[rng.choice(list(ALIGNED_LAYOUTS))].of(symmetric)
    assert_symmetric(matmul(x.mT, x), exact)
    assert_symmetric(
        addmm(out, x.mT, x, alpha=alpha, beta=beta, out=out),
        beta * in_double(symmetric) + alpha * exact,
    )
    assert_symmetric(matmul(x, x, out, transpose_a=True), exact)
    if x.dtype.kind == "c":
        exact = in_double(x).conj().mT @ in_double(x)
        assert_hermitian(matmul(x.conj().mT, x), exact)
        assert_hermitian(matmul(x.conj().mT.copy(), x, out), exact)
        assert_hermitian(
            addmm(hermitian, x.mT, x.conj(), alpha=alpha, beta=beta),
            beta * in_double(hermitian) + alpha * exact.conj(),
        )


@pytest.mark.parametrize("dtype", [*FLOATS, "float16"])
def test_every_candidate_route(dtype, isa, rng):
    for x in factors(rng, dtype, 40):
        for candidate in CANDIDATES:
            with tuning.override(candidate=candidate):
                check_gram_products(rng, x)


@each_float
def test_blocks_and_threads(dtype, route, rng):
    try:
        for x in factors(rng, dtype, 25):
            pyblasops.set_num_threads(rng.choice([2, 3, 7]))
            check_gram_products(rng, x)
    finally:
        pyblasops.set_num_threads(None)


@each_float
@pytest.mark.parametrize("shape", [(20000, 5), (5000, 45), (300, 203), (3, 301)], ids=str)
def test_large_factors(dtype, shape, rng):
    for layout in ("contiguous", "transposed", "stepped"):
        check_gram_products(rng, LAYOUTS[layout].of(numbers(rng, shape, dtype)))


def test_every_spelling(isa):
    x = np.cos(np.arange(300.0)).reshape(60, 5)
    stack, repeated = np.stack([x, 3 * x]), np.broadcast_to(x, (4, 60, 5))
    assert_symmetric(matmul(x.T, x), x.T @ x)
    assert_symmetric(matmul(x, x.T), x @ x.T)
    assert_symmetric(dot(x.T, x), x.T @ x)
    assert_symmetric(matmul(x.T, x.T, transpose_b=True), x.T @ x)
    assert_symmetric(matmul(x.tolist(), x.tolist(), transpose_a=True), x.T @ x)
    assert_symmetric(matmul(x.T, x, dtype="float32"), x.T @ x)
    assert_symmetric(matmul(repeated.mT, repeated), x.T @ x)
    assert_symmetric(batched_matmul(stack, stack, transpose_a=True), stack.mT @ stack)
    assert_symmetric(addmm(0.1, x.T, x, alpha=0.3 + 0.1j), 0.1 + (0.3 + 0.1j) * (x.T @ x))
    assert_symmetric(vecdot(x.T[:, None], x.T), x.T @ x)


def test_integers_multiplied_as_floats(everywhere, rng):
    for dtype in ("int32", "uint16"):
        x = rng.integers(0, 60000, (200, 7)).astype(dtype)
        assert_symmetric(matmul(x.T, x, dtype="float32"), in_double(x).T @ x)


@each_complex
def test_a_vector_times_its_conjugate_is_real(dtype, everywhere, rng):
    assert vecdot([0.3 + 0.4j], [0.3 + 0.4j]).imag == 0
    for x in factors(rng, dtype, 40):
        repeated = np.broadcast_to(x, (5, *x.shape))
        for z, axis in [(x, -1), (x, -2), (repeated, -2), (x.ravel(), 0)]:
            for other in (z, z.copy())[: 1 + (z is not repeated)]:
                result = vecdot(z, other, axis=axis)
                assert not result.imag.any()
                assert_close(result, np.vecdot(in_double(z), z, axis=axis))
        assert dot(x.ravel().conj(), x.ravel()).imag == 0


@each_float
def test_products_that_only_resemble_a_gram_product(dtype, everywhere, rng):
    """One number differs, in a factor or in the addend, or a weight is not real."""
    for x in factors(rng, dtype, 30, ALIGNED_LAYOUTS):
        a, addend = x.conj().mT.copy("K"), np.ones(x.shape[:-2] + 2 * x.shape[-1:], dtype)
        exact = in_double(a) @ x
        addend[tuple(rng.integers(addend.shape))] = 1000
        assert_close(addmm(addend, a, x), addend + exact)
        assert_close(addmm(addend, a, x, alpha=1j, beta=0), 1j * exact)
        assert_close(addmm(np.ones(1, dtype), a, x, beta=1j), 1j + exact)
        a[tuple(rng.integers(a.shape))] += 1000j if a.dtype.kind == "c" else 1000
        assert_close(matmul(a, x), in_double(a) @ x)


@each_complex
def test_a_stack_that_goes_on_with_other_products(dtype, everywhere, rng):
    x = numbers(rng, (50, 20, 3), dtype)
    a, is_gram = x.conj().mT, rng.random(50) < 0.5
    is_gram[0] = True
    all_gram = matmul(a, x)
    a[~is_gram] *= 1j
    result = matmul(a, x)
    assert_array_equal(result[is_gram], all_gram[is_gram])
    assert_close(result, in_double(a) @ x)


@pytest.mark.parametrize("route", ["default", "lapack"])
def test_a_missing_value_spoils_only_its_row_and_column(route, rng):
    x = numbers(rng, (60, 6), complex)
    x[0, 0] = np.nan
    with tuned(route):
        result = matmul(x.conj().T, x)
    assert_hermitian(result[1:, 1:], x[:, 1:].conj().T @ x[:, 1:])
    assert_allclose(result, x.conj().T @ x, equal_nan=True)


def test_the_c_api(tmp_path, rng):
    consumer = build(TESTS / "bindings/consumer.pyx", tmp_path, "-O0")
    for dtype in FLOATS:
        for x in factors(rng, dtype, 60, ALIGNED_LAYOUTS):
            count, (k, n) = len(x) if x.ndim == 3 else None, x.shape[-2:]
            x = x if count else x[None]
            a, out = x.conj().mT, np.empty((len(x), n, n), dtype)
            consumer.call("gemm", n, n, k, [a, x, out], count=count, threads=2)
            assert_hermitian(out, in_double(a) @ x)
            consumer.call("dot", 1, k, 1, [x, x, out], flags=Flag.CONJUGATE, count=count)
            assert_hermitian(out[:, :1, :1], in_double(a[:, :1]) @ x[..., :1])
