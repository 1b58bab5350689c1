"""Cross and outer products, views, systems with many axes, condition numbers and ranks."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import LAYOUTS
from matrices import FLOATS, conditioned, general, with_singular_values
from scipy.linalg import LinAlgWarning
from support import assert_identical, each_float

import pyblasops as la
from pyblasops import autograd, shapes

inf, nan = np.inf, np.nan
TYPES = [*FLOATS, "float16", "longdouble", "bool", "int8", "uint8", "int16", "int32", "uint32"]
TYPES += ["int64", "uint64", ">f8", "object"]
ORDERS = [None, 2, -2, 1, -1, inf, -inf, "fro", "nuc"]
generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def arrays(draw, rng, shape):
    """Whole numbers, whose products are exact or wrap, in any type and layout."""
    dtype = np.dtype(draw(st.sampled_from(TYPES)))
    values = general(rng, shape, "int64") * (3 if dtype.kind in "fc" else 31)
    if dtype.kind == "c":
        values = values + 1j * general(rng, shape, "int64")
    values = np.asarray(values).astype(dtype)
    return values if dtype.kind == "O" else draw(st.sampled_from(list(LAYOUTS.values()))).of(values)


def assert_as_numpy(name, *arguments, **keywords):
    try:
        expected = getattr(np.linalg, name)(*arguments, **keywords)
    except (TypeError, ValueError, IndexError) as error:
        kind = next(x for x in (TypeError, ValueError, IndexError) if isinstance(error, x))
        with pytest.raises(kind, match=f"^{name}: "):
            getattr(la, name)(*arguments, **keywords)
    else:
        result = getattr(la, name)(*arguments, **keywords)
        assert_identical(result, expected)
        assert getattr(shapes, name)(*arguments, **keywords).admits(result)


@settings(max_examples=8 * settings().max_examples)
@given(data=st.data(), rng=generators, axis=st.sampled_from([-1, -1, 0, 1, -2]))
def test_cross_gives_what_numpy_gives(data, rng, axis):
    batch = data.draw(st.sampled_from([[], [5], [3, 3], [2, 19], [700]]))
    operands = []
    for _ in range(2):
        shape = data.draw(st.sampled_from([batch, batch, batch[1:], [1] * len(batch)])).copy()
        shape.insert(axis % (len(shape) + 1), data.draw(st.sampled_from([3] * 9 + [2])))
        operands.append(data.draw(arrays(rng, shape)))
    assert_as_numpy("cross", *operands, axis=axis)


@settings(max_examples=6 * settings().max_examples)
@given(data=st.data(), rng=generators)
def test_outer_gives_what_numpy_gives(data, rng):
    lengths = [(0, 3), (3, 0), (1, 1), (1, 9), (9, 1), (5, 3), (18, 35), (2500, 2), (2, 2500)]
    pair = data.draw(st.sampled_from([*lengths, ((), 3), (3, (3, 1))]))
    assert_as_numpy("outer", *(data.draw(arrays(rng, shape)) for shape in pair))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_real_products_have_numpys_bits(dtype, isa, rng):
    a, b = general(rng, (2, 203, 3), dtype)
    a[:4, 0], b[4:8, 1] = [0, -0.0, inf, nan], [0, -0.0, inf, nan]
    with np.errstate(invalid="ignore"):
        for name, operands in [("cross", (a, b)), ("outer", (a[:, 0], b[:, 1]))]:
            result, expected = getattr(la, name)(*operands), getattr(np.linalg, name)(*operands)
            assert_identical(result, expected)
            assert_identical(np.signbit(result[result == 0]), np.signbit(expected[result == 0]))


@each_float
def test_a_vector_crossed_with_itself_is_zero(dtype, isa, rng):
    a = general(rng, (37, 3), dtype)
    assert not la.cross(a, a).any()


def test_objects_are_multiplied_by_numpy():
    third = Fraction(1, 3)
    assert la.cross([third, 0, 0], [0, third, 0]).tolist() == [0, 0, third**2]
    assert la.outer([third], [3, 6]).tolist() == [[1, 2]]


def test_views_share_memory_and_take_any_type():
    x = np.arange(24).astype(str).reshape(2, 3, 4)
    for offset in (-3, -1, 0, 2):
        assert_identical(la.diagonal(x, offset=offset), np.linalg.diagonal(x, offset=offset))
    assert np.shares_memory(la.diagonal(x), x) and not la.diagonal(x).flags.writeable
    assert np.shares_memory(la.matrix_transpose(x), x) and la.matrix_transpose(x).flags.writeable


def test_each_trace_and_diagonal_has_its_own_rule():
    x = np.ones((2, 3, 4))
    for name in ("trace", "diagonal"):
        first, last = getattr(np, name)(x), getattr(np.linalg, name)(x)
        assert getattr(shapes, name)(x).shape == getattr(autograd, name)(x).shape == first.shape
        assert getattr(shapes.linalg, name)(x).shape == getattr(la, name)(x).shape == last.shape


@each_float
def test_systems_with_many_axes(dtype, rng):
    a = conditioned(rng, (12, 12), dtype).reshape(3, 4, 2, 3, 2)
    b, tolerance = general(rng, (3, 4), dtype), 100 * np.finfo(dtype).eps
    pairs = [
        (la.tensorinv(a), np.linalg.tensorinv(a)),
        (la.tensorinv(a.T, 3), np.linalg.tensorinv(a.T, 3)),
        (la.tensorsolve(a, b), np.linalg.tensorsolve(a, b)),
        (la.tensorsolve(a.T, b.T, (2, 0, 1)), np.linalg.tensorsolve(a.T, b.T, (2, 0, 1))),
    ]
    for result, expected in pairs:
        np.testing.assert_allclose(result, expected, atol=tolerance, strict=True)


@pytest.mark.parametrize("name", ["tensorinv", "tensorsolve"])
def test_a_system_with_many_axes_fails_as_one_matrix(name):
    def call(matrix, dtype=float, **keywords):
        operands = [np.array(matrix, dtype).reshape(2, 1, 2), np.ones((2, 1), dtype)]
        return getattr(la, name)(*operands[: 1 + (name == "tensorsolve")], **keywords)

    with pytest.raises(la.LinAlgError, match=f"^{name}: Singular matrix") as caught:
        call([[1, 2], [3, 6]])
    assert caught.value.indices == [()]
    assert np.isnan(call([[1, 2], [3, 6]], errors="nan")).all()
    with pytest.warns(LinAlgWarning, match=f"^{name}: "):
        call([[1, 1], [1, 1 + 2**-52]])
    nearly_singular = [[1, 1], [1, 1 + 2**-23]]
    assert call(nearly_singular, "float32").dtype == "float32"
    with pytest.warns(LinAlgWarning):
        call(nearly_singular, "float32", precision="input")


def test_systems_that_do_not_fit_are_refused():
    a = np.ones((2, 3, 6))
    with pytest.raises(la.LinAlgError, match=r"^tensorinv: the axes \(2,\) and \(3, 6\)"):
        la.tensorinv(a, 1)
    with pytest.raises(ValueError, match=r"^tensorinv: ind must be positive"):
        la.tensorinv(a, 0)
    with pytest.raises(ValueError, match=r"^tensorsolve: b must hold as many elements"):
        la.tensorsolve(a, np.ones((2, 2)))


@pytest.mark.parametrize("p", ORDERS)
def test_condition_numbers(p, route, rng):
    for dtype, shape in zip(FLOATS, [(9, 3, 3), (5, 5), (2, 2, 20, 20), (1, 1)], strict=True):
        x = conditioned(rng, shape, dtype, 50)
        result, expected = la.cond(x, p), np.linalg.cond(x, p).real
        assert type(result) is type(expected) and result.dtype == np.finfo(dtype).dtype
        np.testing.assert_allclose(result, expected, rtol=1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("p", ORDERS)
def test_singular_matrices_have_an_infinite_condition_and_no_warning(p):
    assert la.cond(np.zeros((3, 3)), p) == inf
    stack = np.array([np.eye(2), np.zeros((2, 2)), [[1, 1], [1, 1 + 2**-52]], [[nan, 0], [0, 1]]])
    regular, zero, near, unknown = la.cond(stack, p, errors="nan")
    assert regular == np.linalg.cond(np.eye(2), p) and zero == inf and np.isnan(unknown)
    assert near < 1e-15 if p == -2 else near > 1e15


@pytest.mark.parametrize("p", ORDERS)
def test_a_condition_number_does_not_depend_on_the_scale(p, rng):
    for dtype, scale in [("float64", 2.0**600), ("float64", 2.0**-600), ("float32", 2.0**-120)]:
        x = conditioned(rng, (3, 3), dtype, 1e4)
        x = (x * scale) / scale
        np.testing.assert_allclose(la.cond(x * scale, p), la.cond(x, p), rtol=1e-6)


def test_what_has_no_condition_number_is_refused():
    for shape, p in [((0, 0), None), ((2, 0, 3), None), ((2, 3), 1), ((3,), None)]:
        with pytest.raises(la.LinAlgError, match=r"^cond: "):
            la.cond(np.ones(shape), p)
    with pytest.raises(ValueError, match=r"^cond: p must be"):
        la.cond(np.eye(2), 3)


@each_float
def test_ranks(dtype, route, rng):
    spectra = [[1, 0.1, 0.01], [1, 0.1, 0], [1, 0, 0], [0, 0, 0]]
    a = np.stack([with_singular_values(rng, (7, 3), dtype, 10 * np.array(s)) for s in spectra])
    cutoffs = [0.05, 1e-3, np.float32(0.5), 2, [0.5, 0.05, 0.5, 0], np.array([[0.05], [0.5]])]
    for name, cutoff in [("tol", None), *itertools.product(["tol", "rtol"], cutoffs)]:
        for x in (a, a[1], a.mT):
            keywords = {name: cutoff} if np.ndim(cutoff) < x.ndim - 1 else {}
            assert_identical(la.matrix_rank(x, **keywords), np.linalg.matrix_rank(x, **keywords))
    gram = np.tril(a.conj().mT @ a)
    assert la.matrix_rank(gram, 1e-3, hermitian=True).tolist() == [3, 2, 1, 0]


def test_the_rank_of_a_vector_respects_the_cutoff():
    assert la.matrix_rank([0, 0, 1e-14], 1e-13) == 0
    assert la.matrix_rank([0, 0, 1e-14], 1e-15) == la.matrix_rank([0, 0, 1e-300]) == 1
    assert la.matrix_rank([3, 4], [4.5, 5]).tolist() == [1, 0]
    assert la.matrix_rank([3, 4], rtol=[0.5, 1]).tolist() == [1, 0]
    assert la.matrix_rank([Fraction(1, 3)]) == 1 - la.matrix_rank([Fraction(1, 3)], 0.5) == 1
    assert type(la.matrix_rank(0)) is int and la.matrix_rank(0) == 0


def test_the_rank_of_a_matrix_that_fails():
    stack = np.array([np.eye(2), [[inf, 0], [0, 1]]])
    assert la.matrix_rank(stack, errors="nan").tolist() == [2, -1]
    assert la.matrix_rank(stack[1], errors="nan") == -1


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"tol": 1, "rtol": 1}, ValueError),
        ({"tol": nan}, ValueError),
        ({"rtol": [1, 2, 3]}, ValueError),
        ({"tol": 1j}, TypeError),
        ({"tol": np.ma.masked}, TypeError),
    ],
)
def test_bad_cutoffs_are_refused(keywords, error):
    with pytest.raises(error, match=r"^matrix_rank: .*tol"):
        la.matrix_rank(np.ones((2, 3, 3)), **keywords)
