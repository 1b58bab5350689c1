"""Products: the type table, and the inputs on which other libraries go wrong."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from layouts import LAYOUTS, gaps_are_untouched
from matrices import FLOATS, general
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME, CONTRACTIONS, OPERATIONS
from support import assert_identical, each, each_float, tuned

import pyblasops
from pyblasops import addmm, bilinear, dot, matmul, matvec, vecdot

PRODUCTS = [operation for operation in OPERATIONS if operation.is_product]
SIZES = [((3, 2, 4), ()), ((3, 2, 4), (9,)), ((19, 35, 70), ())]
SIDES = [2, 5, 17, 70]


def full_range(rng, like, dtype):
    if dtype == "bool":
        return np.asarray(rng.random(like.shape) < 0.2)
    limits = np.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max, like.shape, dtype, endpoint=True))


@each(PRODUCTS, where=lambda operation: operation.function not in ("addmm", "matrix_power"))
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint32", "int32", "int64", "uint64"])
def test_integers_wrap_as_in_numpy(operation, dtype, rng):
    for size, batch in SIZES:
        small = operation.draw(rng, dtype, size, batch)
        for operands in (small, [full_range(rng, x, dtype) for x in small]):
            assert_identical(operation.call(pyblasops, operands), operation.expected(operands))


@pytest.mark.parametrize("bits", [11, 12, 13, 24, 26, 27, 31])
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_just_beyond_what_floats_hold(bits, dtype, rng):
    a, b = (2**bits - 1 - rng.integers(0, 3, (2, 40, 40))).astype(dtype)
    assert_identical(matmul(a, b), a @ b)
    assert_identical(matmul(-a, b), -a @ b)


@each(PRODUCTS, where=lambda operation: operation.function not in {"bilinear", *CONTRACTIONS})
def test_int8_is_exact_in_int32(operation, isa, rng):
    for size, batch in SIZES:
        operands = [full_range(rng, x, "int8") for x in operation.draw(rng, "int8", size, batch)]
        operands = [rng.choice(list(LAYOUTS.values())).of(x) for x in operands]
        expected = operation.expected([x.astype("int32") for x in operands])
        if operation.name == "addmm-bias":  # its beta is a Python float
            expected = expected.astype(float)
        assert_identical(operation.call(pyblasops, operands), expected)


def test_int8_bilinear_is_exact_in_int32(rng):
    operands = [
        full_range(rng, x, "int8") for x in BY_NAME["bilinear"].draw(rng, size=9, batch=(5,))
    ]
    expected = BY_NAME["bilinear"].expected([x.astype("int32") for x in operands])
    assert_identical(bilinear(*operands), expected)


@pytest.mark.parametrize("shape", [(), (1,), (20,)], ids=str)
def test_long_int8_sums(shape, isa):
    def square(value, length, **keywords):
        a = np.full((*shape, length), value, "int8")
        return matmul(a, a.T.copy(), **keywords)

    assert np.all(square(127, 4) == 64516)
    assert np.all(square(127, 1041) == 16790289)
    assert np.all(square(-128, 131071) == 2**31 - 2**14)
    assert np.all(square(1, 200000) == 200000)
    assert np.all(square(-128, 131072, dtype="int64") == 2**31)
    with pytest.raises(OverflowError, match="matmul"):
        square(-128, 131072)


def test_int8_sums_that_do_not_fit_are_errors_in_every_product():
    vector = np.full(131072, -128, "int8")
    for call in [
        lambda: dot(vector, vector),
        lambda: vecdot(vector, vector),
        lambda: matvec(vector[None], vector),
        lambda: addmm(np.int8(0), vector[None], vector[:, None]),
        lambda: bilinear(vector[:64], vector[:64], vector[:4096].reshape(1, 64, 64)),
        lambda: matmul(vector[:4], vector[:4], dtype="int16"),
    ]:
        with pytest.raises(OverflowError):
            call()


@each(PRODUCTS)
def test_float16_is_summed_in_float32(operation, isa, rng):
    for size, batch in SIZES:
        operands = operation.draw(rng, "float16", size, batch)
        operands = [rng.choice(list(LAYOUTS.values())).of(x) for x in operands]
        result = operation.call(pyblasops, operands)
        assert result.dtype == "float16"
        exact = operation.expected([x.astype(float) for x in operands])
        assert_allclose(result, exact, rtol=2.0**-10, atol=1e-4)


def test_every_float16_value_survives_a_product(isa):
    values = np.arange(2**16, dtype="uint16").view("float16").reshape(-1, 1)
    factors = np.array([[1, 0.333, 3]], "float16")
    with np.errstate(all="ignore"):
        expected = (values.astype("float32") * factors).astype("float16")
        assert_identical(matmul(values, factors), expected)


@each(PRODUCTS)
@pytest.mark.parametrize("dtype", ["longdouble", "clongdouble", "object"])
def test_types_that_blas_lacks(operation, dtype, rng):
    operands = [x.astype(dtype) for x in operation.draw(rng, "int64", (3, 2, 4), (2,))]
    result, expected = operation.call(pyblasops, operands), operation.expected(operands)
    assert type(result) is type(expected)
    assert_identical(np.asarray(result), np.asarray(expected))


def test_fractions_stay_exact():
    a = np.array([[Fraction(1, 3), Fraction(1, 7)]])
    assert matmul(a, a, transpose_b=True)[0, 0] == Fraction(58, 441)


def test_dtype_sets_the_result_and_the_width_of_the_sums():
    a = np.array([[2**24, 1, 1, 1]] * 2, "float32")
    for function, b in [(matmul, np.ones((4, 2), "float32")), (matvec, [1, 1, 1, 1])]:
        result = function(a, b, dtype="float64")
        assert result.dtype == "float64" and np.all(result == 2**24 + 3)
    assert_identical(vecdot(a, np.ones_like(a), dtype=complex), np.full(2, 2**24 + 3, complex))
    assert_identical(matmul(np.uint8([200]), np.uint8([200]), dtype="int32"), np.int32(40000))
    assert matmul(np.eye(2), np.eye(2), dtype="float32").dtype == "float32"


@each_float
@pytest.mark.parametrize("side", SIDES)
def test_a_zero_factor_means_that_its_term_is_never_read(dtype, side, everywhere):
    for batch in [(), (9,)]:
        identity = np.tile(np.eye(side, dtype=dtype), (*batch, 1, 1))
        nan, ones = np.full_like(identity, np.nan), np.ones_like(identity)
        assert_identical(addmm(nan, identity, identity, beta=0), identity)
        assert_identical(addmm(ones, nan, identity, alpha=0), ones)
        assert_identical(addmm(nan, nan, nan, beta=0, alpha=0), 0 * ones)
        assert_identical(addmm(nan, identity, identity, beta=0, out=nan), identity)


@each_float
def test_a_zero_element_does_not_hide_nan(dtype, everywhere):
    assert_array_equal(matmul([[0.0]], [[np.nan, 1.0]]), [[np.nan, 0]])
    for side, value in itertools.product(SIDES, [np.nan, np.inf]):
        zeros, spoilt = np.zeros((side, side), dtype), np.full((side, side), value, dtype)
        for a, b in itertools.permutations([zeros, spoilt]):
            for result in (matmul(a, b), matmul(a[0], b), matmul(a, b[0]), dot(a[0], b[0])):
                assert np.isnan(result).all()
            assert np.isnan(matmul(a[:, :1], b[:1])).all()


@each_float
@pytest.mark.parametrize("order", "CF")
def test_a_zero_in_a_long_vector_does_not_hide_nan(dtype, order):
    a, x = np.ones((300, 303), dtype, order), np.ones(606, dtype)[::2]
    a[0, -1], x[-1] = np.nan, 0
    assert_array_equal(matmul(a, x), [np.nan] + 299 * [302])


def test_squaring_in_place(everywhere):
    a = np.array([[1.0, 2], [3, 4]])
    assert_array_equal(matmul(a, a, out=a), [[7, 10], [15, 22]])


def test_reversed_and_broadcast_vectors(everywhere, capfd):
    assert dot(np.array([1.0, 2, 3])[::-1], [1.0, 10, 100]) == 123
    assert_array_equal(matmul(np.ones((2, 3)), np.broadcast_to(2.0, 3)), [6, 6])
    long, twos = np.arange(1000.0), np.broadcast_to(2.0, (1000, 1000))
    assert dot(long[::-1], long) == long[::-1].copy() @ long
    assert dot(long, twos[0]) == 999000
    assert np.all(matmul(np.ones((90, 1000)), twos[0]) == 2000)
    assert np.all(matmul(long[::-1], twos) == 999000)
    assert capfd.readouterr() == ("", "")


def test_a_field_of_a_packed_record_array(everywhere, rng):
    records = np.zeros((9, 9), [("flag", "u1"), ("value", "f8")])
    a = records["value"]
    a[...] = rng.integers(-9, 9, a.shape)
    assert_array_equal(matmul(a, a), a.copy() @ a.copy())


def test_inner_size_zero():
    assert np.all(addmm(np.ones((2, 2)), np.ones((2, 0)), np.ones((0, 2)), beta=3) == 3)
    assert_identical(dot(np.ones(0), np.ones(0)), np.float64(0))


@each_float
@pytest.mark.parametrize("side", SIDES)
def test_a_matrix_times_a_view_of_itself(dtype, side, everywhere, rng):
    a = general(rng, (side, side + 3), dtype)
    square = a[:, :side]
    pairs = [(a, a.T), (a.T, a), (a, a[:1].T), (a, a[:-1].T), (square, square), (a, a[::-1].T)]
    for operands in [*pairs, (a[:-1], a[1:].T), (a[: side // 2], a[::2][: side // 2].T)]:
        BY_NAME["matmul"].check(matmul(*operands), operands)
    BY_NAME["matmul-tb"].check(matmul(a, a, transpose_b=True), [a, a])
    addend = general(rng, (side, side), dtype)  # not symmetric, though the product is
    BY_NAME["addmm"].check(addmm(addend, a, a.T), [addend, a, a.T])


def test_a_long_float32_dot_keeps_six_digits():
    tenths, ones = np.full(10**7, 0.1, "float32"), np.ones(10**7, "float32")
    for function in (dot, matmul, vecdot):
        assert_allclose(function(tenths, ones), 1e6, rtol=1e-6)
    assert_allclose(dot(tenths[::-2], ones[::2]), 5e5, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(("rows", "columns"), [(1, 3), (1, 8), (3, 3)])
def test_long_single_sums_down_columns(rows, columns, dtype, thread_setting):
    terms = 10**6
    weights = np.broadcast_to(np.array(1e-5, dtype), (rows, terms))
    table = np.full((terms, columns), 0.1, dtype)
    assert_allclose(matmul(weights, table), 1, rtol=2e-6)
    assert_allclose(addmm(table[:rows], weights, table, alpha=2, beta=10), 3, rtol=2e-6)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(), (3,)], ids=["one", "stack"])
@pytest.mark.parametrize(("m", "k", "n"), [(6, 990, 8), (16, 966, 81), (45, 257, 10)])
def test_middling_sums_keep_their_digits(m, k, n, shape, order, dtype, isa, rng):
    """Positive terms that were all added in turn would be wrong by two to five roundings."""
    unit = 1 + 1j if dtype == "complex64" else 1
    a = (rng.random((*shape, m, k)) * unit).astype(dtype)
    b = (rng.random((k, n)) * unit).astype(dtype, order=order)
    b = np.stack([b] * 3) if shape else b
    exact = a.astype(np.promote_types(dtype, float)) @ b
    with tuned("kernels", isa):
        results = matmul(a, b), addmm(exact.astype(dtype), a, b, alpha=2, beta=-1)
    for result, roundings in zip(results, (1.5, 3), strict=True):
        error = np.linalg.norm(result - exact) / np.linalg.norm(exact)
        assert error < roundings * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("repeats", [1, 500])
def test_only_vecdot_conjugates(dtype, repeats, everywhere):
    x, y = (np.array(values * repeats, dtype) for values in ([1 + 2j, 3 - 1j], [2 - 1j, 1j]))
    assert dot(x, y) == matmul(x, y) == matvec(x[None], y)[0] == repeats * (5 + 6j)
    assert vecdot(x, y) == repeats * (-1 - 2j)


@each_float
def test_vecdot_along_any_axis(dtype, rng):
    x, y = general(rng, (5, 4, 3), dtype), general(rng, (5, 4, 3), dtype)
    for axis in range(-3, 3):
        assert_allclose(vecdot(x, y, axis=axis), np.vecdot(x, y, axis=axis), atol=1e-5, strict=True)
    assert_allclose(vecdot(x, y[:, 0, 0], axis=0), np.vecdot(x, y[:, 0, 0], axis=0), atol=1e-5)


@each_float
def test_addmm_broadcasts_its_input(dtype, route, rng):
    factors = {"beta": 0.5 - 1j, "alpha": 2j} if "complex" in dtype else {"beta": -1, "alpha": 3}
    for (m, n, k), batch in itertools.product([(3, 4, 2), (21, 37, 9)], [(), (5,)]):
        x, y = general(rng, (*batch, m, k), dtype), general(rng, (k, n), dtype)
        for shape in [(), (1,), (n,), (m, 1), (m, n), (*batch, 1, n), (*batch, 1, 1)]:
            operands = [general(rng, shape, dtype), x, y]
            BY_NAME["addmm"].check(addmm(*operands, **factors), operands, **factors)
        for operands in ([x[..., 0], x, y[:, 0]], [y[0], x[..., 0, :], y]):
            BY_NAME["addmm"].check(addmm(*operands), operands)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_addmm_accumulates_in_place(layout, route, rng):
    operands = BY_NAME["addmm"].draw(rng, "float64", (13, 21, 6), (2,))
    total = LAYOUTS[layout].of(operands[0])
    assert addmm(total, *operands[1:], beta=2, out=total) is total
    BY_NAME["addmm"].check(total.astype(float), operands, beta=2)
    assert gaps_are_untouched(total)


def test_addmm_treats_python_scalars_as_weak():
    a = np.eye(2, dtype="float32")
    assert_identical(addmm(1.5, a, a, alpha=2.0), 2 * a + 1.5)
    assert_identical(addmm(a, a, a, alpha=1j), (1 + 1j) * a)
    integers = np.array([[2**60 + 1]])
    assert_identical(addmm(integers, integers, [[1]], beta=3, alpha=-1), 2 * integers)


def test_bilinear_takes_a_bias_row_and_long_batches(rng):
    operands = BY_NAME["bilinear-bias"].draw(rng, "float32", (33, 20, 17), (700,))
    BY_NAME["bilinear-bias"].check(bilinear(*operands[:3], operands[3][None]), operands)


def test_dot_broadcasts_only_when_asked():
    assert dot([2.0], [1.0, 2, 3], broadcast=True) == dot([1.0, 2, 3], [2.0], broadcast=True) == 12
    with pytest.raises(ValueError, match="dot"):
        dot([2.0], [1.0, 2, 3])


def test_batched_matmul_names_the_axis_that_differs():
    with pytest.raises(ValueError, match="axis 1"):
        pyblasops.batched_matmul(np.ones((2, 1, 3, 3)), np.ones((2, 4, 3, 3)))


@pytest.mark.parametrize("dtype", [*FLOATS, "int32", "int64"])
def test_one_long_side_and_two_short_ones(dtype, isa, rng):
    """These fill vectors with several rows. Whole numbers make every sum exact."""

    def draw(*shape):
        parts = rng.integers(-9, 10, (2, *shape))
        return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)

    for k, m in itertools.product([2, 3, 4, 5, 6, 7, 8, 17, 40], [16, 33, 79, 1100]):
        for rows in (draw(m, k), draw(m, k + 1)[:, 1:], draw(3, m, k)):
            for n in (1, 2, 3, 4):
                b, bias = draw(k, n), draw(n)
                assert_identical(pyblasops.matmul(rows, b), rows @ b)
                assert_identical(pyblasops.addmm(bias, rows, b, alpha=2), 2 * rows @ b + bias)
            weights, others = draw(m), draw(m, k)
            assert_identical(pyblasops.matmul(weights, rows), weights @ rows)
            for x, y in [(rows, others), (rows, others[0]), (others[0], rows), (rows.mT, weights)]:
                assert_identical(pyblasops.vecdot(x, y), np.vecdot(x, y))
                assert_identical(pyblasops.vecdot(y, x), np.vecdot(y, x))


@pytest.mark.parametrize("density", [0, 0.02, 0.2, 0.9])
def test_booleans_of_any_density(density, rng):
    for m, k, n in [
        (19, 300, 20),
        (40, 15, 16),
        (3, 70, 50),
        (50, 1, 2),
        (16, 64, 16),
        (19, 0, 19),
    ]:
        a, b = rng.random((2, m, k)) < density, rng.random((2, n, k)).mT < density
        assert_identical(pyblasops.matmul(a, b), a @ b)


def test_objects_keep_the_order_of_their_factors():
    class Word(str):
        __mul__ = __add__ = lambda self, other: Word(f"({self}{other})")
        conjugate = lambda self: Word(self.upper())  # noqa: E731

    a, b = (
        np.array(list(map(Word, letters)), object).reshape(2, 2) for letters in ("abcd", "wxyz")
    )
    for name in ("matmul", "dot", "vecdot"):
        for x, y in [(a, b), (a[0], b), (a, b[0]), (a[None], b[None])]:
            assert_array_equal(getattr(pyblasops, name)(x, y), getattr(np, name)(x, y))
    assert_array_equal(pyblasops.dot(a.T, b[0, 0, ...]), np.dot(a.T, b[0, 0, ...]))


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int8", "int64", "bool"])
def test_a_folded_stack_is_computed_in_parts(dtype, route, rng):
    """The routes with small blocks cut it into small parts, too."""
    a, b, c = (
        rng.integers(-2, 3, shape).astype(dtype)
        for shape in [(2, 37, 5, 60), (2, 1, 60, 75), (2, 37, 5, 75)]
    )
    expected, vectors = a.astype(complex) @ b, a.reshape(-1, 60)
    pairs = vectors.astype(complex) @ vectors.T
    if dtype == "bool":
        expected, pairs = expected != 0, pairs != 0
    assert_array_equal(matmul(a, b), expected)
    assert_array_equal(matmul(b[0].mT, a[0].mT), expected[0].mT)
    assert_array_equal(matvec(vectors, vectors), pairs)
    if c.dtype.kind in "fc":
        expected += c
        assert_array_equal(addmm(c, a, b, out=c), expected)
