"""Norms and traces: NumPy's results for any arguments, and the right ones at any scale."""

import itertools
import math
import warnings
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import LAYOUTS
from matrices import FLOATS, general
from support import allocated_by, assert_identical, each_float, tuned

import pyblasops as la
from pyblasops import shapes

inf, nan = np.inf, np.nan
VECTOR_ORDERS = [2, 1, inf, -inf, 0, 3, 0.5, -1, -2.5]
MATRIX_ORDERS = ["fro", 1, -1, inf, -inf, 2, -2, "nuc"]
INEXACT = [*FLOATS, "float16", "longdouble", "clongdouble"]
TYPES = [*INEXACT, "bool", "int8", "uint8", "int16", "int32", "int64", "uint64", ">f8", ">i2"]

axis_numbers = st.integers(-3, 3)
any_axes = st.none() | axis_numbers | st.lists(axis_numbers, max_size=4).map(tuple)
any_order = st.sampled_from([None, "f", "other", *VECTOR_ORDERS, *MATRIX_ORDERS])
KEYWORDS = {
    "norm": {"ord": any_order, "axis": any_axes, "keepdims": st.booleans()},
    "vector_norm": {"ord": any_order, "axis": any_axes, "keepdims": st.booleans()},
    "matrix_norm": {"ord": any_order, "keepdims": st.booleans()},
    "trace": {"offset": st.integers(-3, 3), "dtype": st.sampled_from([None, "c16", "g", "O"])},
}


def outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        return error


def numpys(name, x, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return outcome(getattr(np.linalg, name), x, **keywords)


def assert_close(result, expected, roundings):
    eps = float(np.finfo(np.asarray(result).dtype).eps)
    np.testing.assert_allclose(result, expected, rtol=roundings * eps)


@pytest.mark.parametrize("name", KEYWORDS)
@settings(max_examples=12 * settings().max_examples)
@given(data=st.data(), seed=st.integers(0, 2**32), dtype=st.sampled_from(TYPES))
def test_any_call_gives_what_numpy_gives(name, data, seed, dtype):
    shape = data.draw(st.lists(st.sampled_from([1, 2, 3, 3, 4, 9]), max_size=4))
    x = data.draw(st.sampled_from(list(LAYOUTS.values()))).of(
        general(np.random.default_rng(seed), shape, dtype)
    )
    keywords = data.draw(st.fixed_dictionaries({}, optional=KEYWORDS[name]))
    result, expected = outcome(getattr(la, name), x, **keywords), numpys(name, x, **keywords)
    if isinstance(expected, Exception):
        assert isinstance(result, type(expected))
        assert str(result).startswith(f"{name}: ")
        return
    assert type(result) is type(expected)
    assert np.shape(result) == np.shape(expected)
    if keywords.get("dtype") == "O":
        return np.testing.assert_array_equal(result, expected)
    assert result.dtype == expected.dtype
    rule = getattr(shapes.linalg if name == "trace" else shapes, name)
    assert rule(x, **keywords).admits(result)
    eps = float(np.finfo(result.dtype).eps) if result.dtype.kind in "fc" else 0
    if result.dtype == "float16":  # NumPy's own sums overflow, or lose most digits
        expected = numpys(name, x.astype(float), **keywords)
        expected = np.where(abs(expected) > np.finfo("float16").max, inf, expected)
    np.testing.assert_allclose(result, expected, rtol=50 * eps, atol=50 * eps)


@pytest.mark.parametrize("name", ["norm", "vector_norm", "matrix_norm"])
def test_empty_arrays(name):
    for shape, order in itertools.product(
        [(0,), (0, 3), (3, 0), (0, 2, 2)], [*MATRIX_ORDERS, 0, 3]
    ):
        for axis in [{}] if name == "matrix_norm" else [{}, {"axis": 0}, {"axis": -1}]:
            result = outcome(getattr(la, name), np.ones(shape), ord=order, **axis)
            if np.lib.NumpyVersion(np.__version__) < "2.3.0" and order in (1, 2, inf):
                continue  # which had no largest of no values
            expected = numpys(name, np.ones(shape), ord=order, **axis)
            if isinstance(expected, Exception):
                assert isinstance(result, type(expected))
            else:
                assert_identical(result, expected)


# Each makes the kernel take another way through memory.
WAYS = [
    ((5,), None),
    ((1003,), None),
    ((70, 3), 1),
    ((70, 7), 1),
    ((300, 16), 1),
    ((16, 300), 0),
    ((70, 37), 1),
    ((9, 67), 1),
    ((67, 300), 0),
    ((2500, 3), 0),
    ((150, 3, 3), 1),
    ((5, 9, 20), 1),
    ((3, 70, 2), (0, 2)),
    ((4, 3, 2, 3, 2), (0, 2, 4)),
    ((40, 70), None),
    ((3000, 2), None),
]


@pytest.mark.parametrize("way", ["default", "threaded"])
def test_every_way_through_memory(way, isa, rng):
    types = [*FLOATS, "int16"]
    for (shape, axis), order in itertools.product(WAYS, [2, 1, inf, -inf, 0]):
        for layout in ["contiguous", *rng.choice(list(LAYOUTS), 3)]:
            x = general(rng, shape, rng.choice(types))
            with tuned(way):
                result = la.vector_norm(LAYOUTS[layout].of(x), axis=axis, ord=order)
            wide = x.astype(complex)
            assert_close(result, np.linalg.vector_norm(wide, axis=axis, ord=order), 30)


def test_the_reported_cases():
    assert la.norm([3e200, 4e200]) == pytest.approx(5e200, rel=3e-16)
    assert_identical(la.norm(np.array([600, 800], "float16")), np.float16(1000))
    assert_identical(la.norm(np.array([-128], "int8"), inf), np.float64(128))
    assert_close(la.norm(np.array([3e-25, 4e-25], "float32")), 5e-25, 1)


def test_lists_give_what_arrays_give(rng):
    for length, order in itertools.product([0, 1, 3, 16, 17], [2, 1, 0]):
        x = general(rng, length, float)
        for held in (list(x), tuple(x.tolist()), [*x.tolist(), 0], [x.tolist()]):
            assert_identical(
                la.vector_norm(held, ord=order), la.vector_norm(np.array(held), ord=order)
            )


def exact_norm(vector, order):
    """For numbers of any floating type, whose parts are ratios of integers."""

    def exactly(part):
        numerator, denominator = part.as_integer_ratio()
        return mpmath.mpf(numerator) / denominator

    sizes = [mpmath.hypot(exactly(z.real), exactly(z.imag)) for z in vector]
    if math.isinf(order):
        return max(sizes) if order > 0 else min(sizes)
    return sum(size**order for size in sizes) ** (1 / mpmath.mpf(order))


@pytest.mark.parametrize("dtype", INEXACT)
@mpmath.workprec(200)  # a long double has up to 113 bits
def test_a_norm_leaves_the_range_only_if_its_value_does(dtype, rng):
    info = np.finfo(dtype)
    top, bottom = info.maxexp - 7, info.minexp + 3
    exponents = np.array([top, top * 3 // 5, 0, bottom * 3 // 5, bottom // 2, bottom])
    vectors = general(rng, (len(exponents), 3), dtype)
    vectors = (vectors + vectors / abs(vectors)) * np.ldexp(info.dtype.type(1), exponents)[:, None]
    for order in [2, 1, inf, -inf, 3, 10, -1, -2.5]:
        stacked = la.norm(vectors, order, axis=1)
        assert stacked.dtype == info.dtype
        for vector, exponent, in_stack in zip(vectors, exponents, stacked, strict=True):
            # As in NumPy, the root's exponent is rounded, which costs more the larger the norm.
            roundings = 4 if order in (2, 1, inf, -inf) else 6 + abs(exponent) / 2
            for result in (in_stack, la.norm(vector, order)):
                error = exact_norm([result], 1) / exact_norm(vector, order) - 1
                assert abs(error) < roundings * float(info.eps), (order, vector)


@each_float
@pytest.mark.parametrize("way", ["default", "threaded"])
def test_powers_of_two_scale_exactly(dtype, way, isa, rng):
    info = np.finfo(dtype)
    for (shape, axis), sign in itertools.product(WAYS, [1, -1]):
        x = general(rng, shape, dtype)
        scale = info.dtype.type(2.0 ** (sign * (info.maxexp - 30)))
        with tuned(way):
            assert_close(
                la.vector_norm(x * scale, axis=axis) / scale, la.vector_norm(x, axis=axis), 3
            )
    stack = general(rng, (9, 3, 4), dtype)
    for order in MATRIX_ORDERS:
        scaled = la.matrix_norm(stack * scale, ord=order) / scale
        assert_close(scaled, la.matrix_norm(stack, ord=order), 30)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_long_vector_whose_scale_changes(dtype, isa):
    info = np.finfo(dtype)
    scales = [0, info.tiny, 1, info.max / 100]
    for parts in itertools.product(scales, repeat=2):
        x = np.repeat(np.array(parts, dtype), 2500)
        assert_close(la.norm(x), 50 * math.hypot(*parts), 4)


@each_float
def test_the_ends_of_the_range(dtype):
    info = np.finfo(dtype)
    for order in (2, 1, inf, -inf):
        for size in (info.max, info.smallest_subnormal):
            assert la.norm(np.array([size], dtype), order) == size
    assert la.norm(np.array([3, 4], dtype) * info.smallest_subnormal) == 5 * info.smallest_subnormal
    assert la.norm(np.array([info.max, info.max], dtype)) == inf


@each_float
@pytest.mark.parametrize("order", VECTOR_ORDERS)
def test_nan_inf_and_zeros_as_in_numpy(dtype, order, isa):
    values = [0, -2, inf, -inf, nan]
    pairs = np.array(list(itertools.product(values, repeat=2)), dtype)
    if pairs.dtype.kind == "c":
        pairs[::2, 0] = [complex(1, x.real) for x in pairs[::2, 0]]
        pairs[-1] = complex(inf, nan), 1
    for repeats in (1, 40):
        x = np.repeat(pairs, repeats, axis=1)
        expected = numpys("norm", x, ord=order, axis=1)
        assert_close(la.norm(x, order, axis=1), expected, 30)
        assert_close(la.norm(x.T.copy(), order, axis=0), expected, 30)
        with tuned("threaded"):
            assert_close([la.norm(row, order) for row in x], expected, 30)


@each_float
def test_a_result_does_not_depend_on_its_neighbours(dtype, isa, rng):
    info = np.finfo(dtype)
    for length, order in itertools.product([3, 50], [2, 1, 3]):
        x = general(rng, (40, length), dtype)
        calm = la.norm(x, order, axis=1)
        x[1::8], x[3::8], x[5::8], x[7::8] = 0, nan, info.max / 4, info.tiny
        assert_identical(la.norm(x, order, axis=1)[::2], calm[::2])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("way", ["default", "threaded"])
def test_long_sums_keep_their_digits(dtype, way, isa):
    """Equal terms round alike, so a plain sum of them drifts."""
    count, tenth = 2**18, np.dtype(dtype).type(0.1)
    x = np.full((count, 2), tenth)
    with tuned(way):
        for vectors in (x, np.asfortranarray(x), x[:, 0], x[:, 0].copy()):
            assert_close(la.norm(vectors, 1, axis=0), tenth * count, 2)
            assert_close(la.norm(vectors, axis=0), tenth * math.isqrt(count), 2)
        assert_close(la.trace(np.broadcast_to(tenth, (count, count))), tenth * count, 2)
        assert la.norm(np.ones(10**6, dtype)) == 1000


def test_a_count_beyond_the_integers_of_float32():
    assert la.norm(np.broadcast_to(np.float32(3), 2**24 + 2**10), 0) == 2**24 + 2**10


@pytest.mark.parametrize("order", [2, -2, "nuc"])
def test_singular_values_can_fail(order, rng):
    x = general(rng, (3, 2, 4, 5), "float64")
    expected = np.linalg.norm(x, order, axis=(0, 2))
    x[0, 1, 0, 3] = expected[1, 3] = nan
    with pytest.raises(la.LinAlgError, match=r"^norm: Matrix contains NaN") as caught:
        la.norm(x, order, axis=(0, 2))
    assert caught.value.indices == [(1, 3)]
    assert_close(la.norm(x, order, axis=(0, 2), errors="nan"), expected, 100)


def test_precision_concerns_singular_values(rng):
    x = general(rng, (40, 6, 6), "float32")
    exact = la.matrix_norm(x.astype(float), ord=-2)
    assert_identical(la.matrix_norm(x, ord=-2), exact.astype("float32"))
    assert not np.array_equal(la.matrix_norm(x, ord=-2, precision="input"), exact.astype("float32"))
    assert_identical(la.matrix_norm(x, precision="input"), la.matrix_norm(x))


def test_objects_are_left_to_numpy():
    x = np.array([[Fraction(1, 3), -2], [Fraction(1, 2), 0]])
    assert la.norm(x, 1) == 2
    assert la.vector_norm(x, axis=0, ord=1).tolist() == [Fraction(5, 6), 2]
    assert la.trace(x) == Fraction(1, 3)
    assert la.explain(la.norm, x, 1).route == "numpy"


def test_orders_and_axes_may_be_numpys_numbers():
    x = np.arange(6.0).reshape(2, 3)
    for order, axis in [(np.float32(1), np.int8(1)), (np.array(1), np.array(1)), (True, 1.0)]:
        assert la.norm(x, order, axis).tolist() == [3, 12]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"ord": 1j}, TypeError, "ord must be a real number"),
        ({"ord": [1]}, TypeError, "ord must be a real number"),
        ({"axis": [0, 1]}, TypeError, "axis must be None, an integer or a tuple"),
        ({"axis": (0.5, 1)}, TypeError, "axis must be None, an integer or a tuple"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2 is out of bounds for x"),
        ({"errors": "ignore"}, ValueError, "errors must be"),
        ({"precision": "single"}, ValueError, "precision must be"),
    ],
)
def test_bad_keywords_are_named(keywords, error, message):
    with pytest.raises(error, match=f"^norm: {message}"):
        la.norm(np.eye(2), **keywords)


def test_the_result_keeps_the_order_in_memory(rng):
    x = np.asfortranarray(general(rng, (4, 5, 3), "float64"))
    assert la.norm(x, axis=2).strides == np.linalg.norm(x, axis=2).strides


@pytest.mark.parametrize("dtype", ["float64", "complex64", "int16", "float16"])
def test_no_temporary_is_made(dtype):
    x = np.ones((300, 400), dtype)
    for view, axis in itertools.product([x, x.T, x[::2, ::-3]], [None, 0, 1]):
        assert allocated_by(lambda view=view, axis=axis: la.norm(view, axis=axis)) < 10_000


def test_plans():
    points = np.ones((100, 3))
    assert la.explain(la.norm, points, axis=1).route == "lanes"
    assert la.explain(la.norm, points).route == "kernel"
    assert la.explain(la.norm, points, 2).operation == "norm"
    for x, order in [(points.astype(int), 2), (points.astype("u1"), 2), (points, 3)]:
        assert list(la.explain(la.vector_norm, x, ord=order).copies) == ["x"]
