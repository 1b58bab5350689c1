"""Elementwise functions, reductions, rearrangements, and NumPy's functions on traced values."""

import math
import operator
import pickle

import matrices
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

from pyblasops import autograd as ag

real_and_complex = pytest.mark.parametrize("dtype", ["float64", "complex128"])
UNARY = [
    "abs",
    "conj",
    "cos",
    "exp",
    "expm1",
    "imag",
    "log",
    "log1p",
    "negative",
    "real",
    "sin",
    "sqrt",
    "square",
    "tanh",
    "arcsinh",
    "arctan",
    "cosh",
    "sinh",
    "tan",
]
BINARY = ["add", "divide", "multiply", "power", "subtract", "maximum", "minimum"]
ANY_SHAPE = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)


def draw(rng, shape, dtype):
    """Values away from the kinks and branch cuts of every function."""
    return np.asarray(matrices.general(rng, shape, dtype) / 8 + 1)


def check(function, *args, expected=None):
    """Derivatives against finite differences, and traced and plain values against NumPy's."""
    ag.check_grads(function, args, rtol=1e-6)
    wanted = (expected or function)(*args)
    assert_allclose(ag.vjp(function, *args)[0], wanted, rtol=1e-12, atol=1e-14, strict=True)
    assert_allclose(function(*args), wanted, rtol=1e-12, strict=True)


@real_and_complex
@pytest.mark.parametrize("shape", [(), (2, 3)])
@pytest.mark.parametrize("name", UNARY)
def test_unary_functions(name, shape, dtype, rng):
    for library in (ag, np):
        check(getattr(library, name), draw(rng, shape, dtype), expected=getattr(np, name))


@pytest.mark.parametrize("name", [*BINARY, "div_no_nan"])
@given(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0), st.data())
def test_binary_functions_broadcast_and_promote(name, shapes, data):
    rng = np.random.default_rng(0)
    types = st.sampled_from([float, complex])
    args = [draw(rng, shape, data.draw(types)) for shape in shapes.input_shapes]
    check(getattr(ag, name), *args, expected=getattr(np, name, np.divide))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow"])
@pytest.mark.parametrize(
    "constant", [2, 3, 0.5, 1 + 2j, True, np.float32(2), [1, 2, 3], np.array([1, 2, 3], "uint8")]
)
def test_operators_with_constants_on_either_side(name, constant, rng):
    function, x = getattr(operator, name), draw(rng, (2, 3), float)
    ag.check_grads(lambda x: function(x, constant), [x], rtol=1e-6)
    ag.check_grads(lambda x: function(constant, x), [x], rtol=1e-6)
    single = x.astype("float32")
    value, pullback = ag.vjp(lambda x: function(constant, x), single)
    assert_allclose(value, function(constant, single), rtol=1e-6, strict=True)
    assert pullback(value)[0].dtype == "float32"


def test_limits_at_zero():
    def slope(function):
        return ag.grad(lambda x: function(x).sum())(np.zeros(1))[0]

    assert slope(ag.abs) == slope(lambda x: ag.abs(x * 1j)) == slope(np.linalg.norm) == 0
    assert [slope(lambda x, p=p: x**p) for p in (0, 1, 2, 3)] == [0, 1, 0, 0]
    assert slope(lambda x: x ** np.arange(4)) == 1
    assert slope(lambda x: 0 ** (x + 2)) == 0
    assert ag.grad(ag.grad(lambda x: (x ** np.arange(4)).sum()))(0.0) == 2


def test_div_no_nan_is_zero_where_the_divisor_is():
    x, y = np.array([1.0, np.inf, np.nan, 6]), np.array([0.0, 0, -0.0, 2])
    value, pullback = ag.vjp(ag.div_no_nan, x, y)
    assert_array_equal(value, [0, 0, 0, 3])
    assert_array_equal(pullback(np.ones(4)), [[0, 0, 0, 0.5], [0, 0, 0, -1.5]])
    assert_array_equal(ag.div_no_nan([1, 2], 0), np.zeros(2), strict=True)
    assert_array_equal(ag.div_no_nan(1, [0, 2]), [0, 0.5])


def test_ties_share_the_gradient():
    x = np.array([[3.0, 3, 1], [1, 3, 1]])
    assert_allclose(ag.grad(ag.max)(x), (x == 3) / 3)
    assert_array_equal(ag.grad(lambda x: x.min(1).sum())(x), [[0, 0, 1], [0.5, 0, 0.5]])
    gradient = ag.grad(lambda x, y: ag.maximum(x, y).sum() + 10 * ag.minimum(x, y).sum(), (0, 1))
    assert_array_equal(gradient(*x), [[1, 5.5, 5.5], [10, 5.5, 5.5]])


def test_a_nan_that_is_the_extremum_gets_the_gradient():
    x = np.array([1, np.nan])
    assert_array_equal(ag.grad(ag.max)(x), [0, 1])
    assert_array_equal(ag.grad(lambda x: ag.maximum(x, 2).sum())(x), [0, 1])


@real_and_complex
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "prod", "var", "std"])
def test_reductions(name, axis, keepdims, dtype, rng):
    x = draw(rng, (3, 2, 5), dtype)
    check(lambda x: getattr(x, name)(axis, keepdims=keepdims), x)
    check(lambda x: getattr(np, name)(x, axis=axis, keepdims=keepdims), x)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "prod", "var", "std", "all", "any"])
@pytest.mark.parametrize("axes", [[2, 0], [], np.array([-1]), range(2)], ids=repr)
def test_reductions_take_any_sequence_of_axes(name, axes, rng):
    x = draw(rng, (3, 2, 5), float)
    expected = getattr(x, name)(tuple(axes))
    (value, pullback), (_, reference) = (
        ag.vjp(operator.methodcaller(name, axis), x) for axis in (axes, tuple(axes))
    )
    assert_allclose(value, expected, strict=True)
    assert_array_equal(pullback(value), reference(value))
    if name in ag.__all__:
        assert_allclose(getattr(ag, name)(x, axes), expected, strict=True)


def test_reductions_of_large_and_half_precision_arrays():
    gradient = ag.grad(lambda x: x.mean())(np.ones(5000, "float32"))
    assert_array_equal(gradient, np.full(5000, 1 / 5000, "float32"), strict=True)
    assert gradient.flags.writeable
    row, ones = np.full(2, 1e-3, "float16"), np.ones((4096, 2), "float16")
    assert_array_equal(ag.grad(lambda x: (x * ones).sum())(row), 4096)


def test_the_product_of_zeros():
    assert_array_equal(ag.grad(np.prod)(np.array([2.0, 0, 5])), [0, 10, 0])


FUNCTIONS = {
    "reshape": lambda x: np.reshape(x, (4, -1)) + x.reshape(4, 6) + x.reshape((24,))[:6],
    "transpose": lambda x: np.transpose(x, (1, -1, 0)) + x.transpose(1, 2, 0) + x.T.swapaxes(0, 1),
    "mT": lambda x: x.mT + np.matrix_transpose(x),
    "moveaxis": lambda x: np.moveaxis(x, (0, 1), (-1, 0)),
    "squeeze": lambda x: np.squeeze(np.expand_dims(x, (0, -1)), 0).ravel(),
    "broadcast_to": lambda x: np.broadcast_to(x[:, :1], (5, 2, 3, 4)),
    "concatenate": lambda x: np.concatenate([x, np.ones((2, 1, 4), int), x[:, :2] ** 2], axis=-2),
    "concatenate-flat": lambda x: np.concatenate([x, [1, 2], x[0, 0, 0]], axis=None),
    "stack": lambda x: np.stack([x, np.ones(x.shape), x * x], axis=-2),
    "where": lambda x: np.where(np.arange(4) % 2, x, x[0] ** 2) + np.where(x.real > 1, 2, x),
    "diagonal": lambda x: np.diagonal(x, 1, 2, 1) + x.diagonal(-1, 1, 2)[:, :1],
    "trace": lambda x: np.trace(x, 1, 1, 2) + x[0].trace() + np.trace(x[0], 1, 1, 0),
    "diag": lambda x: np.diag(np.diag(x[0], 1), -1),
    "triangles": lambda x: np.tril(x, 1) + 2 * np.triu(x, -1),
    "outer": lambda x: np.outer(x[0], [1, 2]),
    "clip": lambda x: np.clip(x.real, 0.9, 1.1),
    "clip-keywords": lambda x: (
        np.clip(x.real, a_min=0.9, a_max=None) + x.real.clip(max=1.1) + np.clip(1, x.real, 2, None)
    ),
    "keywords": lambda x: (
        np.sum(a=x, axis=0, out=None)
        + np.mean(x, 0, None, None, True)
        + np.var(x, 0, None, None, 1)
        + np.prod(x, axis=0, dtype=complex)
        + np.swapaxes(x, axis1=0, axis2=0)
        + np.broadcast_to(x, shape=x.shape, subok=False).astype(complex, copy=False)
        + np.trace(x[0], offset=1, dtype=None)
    ),
    "column-major": lambda x: np.reshape(x, (4, -1), order="F") + x.flatten("F").reshape(4, 6),
    "induced-norms": lambda x: sum(
        np.linalg.norm(x, p, (2, 1)) * np.linalg.norm(x[0], p) for p in (1, -1, np.inf, -np.inf)
    ),
    "remainder": lambda x: x.real % 0.3 + 7 % x.real + x.real // 0.3 + np.ones(4) // x.real,
    "sign": lambda x: np.sign(x),
    "astype": lambda x: x.astype(complex) * x.real.astype(int),
    "linspace": lambda x: np.linspace(x[0], x[1, 0], 5, axis=-1),
    "linspace-open": lambda x: np.linspace(2, x[0, 0, 0], 4, endpoint=False),
    "linspace-one": lambda x: np.linspace(x[0], x[1], 1),
    "norm": lambda x: np.linalg.norm(x) + np.linalg.norm(x, axis=1, keepdims=True),
    "vector-norms": lambda x: sum(np.linalg.norm(x, p, -1) for p in (1, 2, np.inf, -np.inf)),
    "matrix-norms": lambda x: sum(np.linalg.norm(x, p, (2, 1)) for p in (2, -2, "nuc", "fro")),
    "products": lambda x: (
        np.dot(x[0].T, x[1]) + np.ones((4, 3)) @ x[0] + np.vecdot(x, x, axis=1)[0]
    ),
    "linalg": lambda x: np.linalg.solve(x[0, :, :3], np.linalg.svd(x[1]).S),
    "iteration": lambda x: sum(row * len(row) for row in x),
}


@real_and_complex
@pytest.mark.parametrize("name", FUNCTIONS)
def test_numpy_functions_are_differentiated(name, dtype, rng):
    check(FUNCTIONS[name], draw(rng, (2, 3, 4), dtype))


@given(ANY_SHAPE, st.data())
def test_basic_indices(shape, data):
    index = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    check(lambda x: x[index] ** 2 + x[index].sum(), draw(np.random.default_rng(0), shape, complex))


@real_and_complex
@pytest.mark.parametrize(
    "index",
    [
        [0, 0, 2],
        (slice(None), [1, 1]),
        ([[0], [0]], [3, 1, 3]),
        np.eye(3, 4, dtype=bool),
        (np.array([True, False, True]), None, 2),
        True,
        [],
    ],
)
def test_advanced_indices_add_up_repeats(index, dtype, rng):
    check(lambda x: x[index] ** 2 + x.sum(), draw(rng, (3, 4), dtype))


def test_many_overlapping_slices(rng):
    check(lambda x: sum((x[i:] * x[: 12 - i]).sum() for i in range(12)), draw(rng, 12, float))


def test_lists_of_traced_values_are_arrays():
    def turned(angle):
        return ag.matmul([[ag.cos(angle), -ag.sin(angle)], [ag.sin(angle), 1]], [1, 2])

    check(turned, np.array(0.3))
    assert ag.vjp(lambda x: ag.exp([x, 1.0]), np.float32(1))[0].dtype == "float32"
    assert_allclose(ag.grad(ag.det)([[1.0, 2.0], [3.0, 4.0]]), [[4, -3], [-2, 1]])


def test_results_without_gradients_are_plain():
    def function(x):
        found = [
            x < 1,
            x >= x,
            x == 2,
            ag.less(1, x),
            x.all(),
            ag.any(x, 0),
            x.argmax(),
            np.isnan(x),
        ]
        found += [x.astype(int), x.sum(dtype=int), ag.linspace(x, 9, 3, dtype=int), np.ones_like(x)]
        assert not any(isinstance(item, ag.Traced) for item in found)
        assert (x.shape, x.ndim, x.size, x.dtype, np.shape(x)) == ((2,), 1, 2, float, (2,))
        assert (f"{x[0]:.1f}", repr(x)) == ("0.0", "Traced(array([0., 2.]))")
        return x[1] if x[1] else x[0]

    assert_array_equal(ag.grad(function)(np.array([0.0, 2])), [0, 1])


def assign(x):
    np.zeros(2)[:] = x


@pytest.mark.parametrize(
    "use",
    [
        np.fft.fft,
        np.median,
        np.spacing,
        lambda x: np.asarray(x, float),
        np.add.reduce,
        pickle.dumps,
        assign,
        lambda x: np.sum(x, out=np.zeros(())),
        lambda x: np.add(x, 1, where=[True, False]),
        lambda x: operator.iadd(np.zeros(2), x),
        lambda x: operator.setitem(x, 0, 1),
        lambda x: float(x[0]),
        lambda x: math.exp(x[0]),
        lambda x: x[0].item(),
        lambda x: x * np.ma.array([1, 2], mask=[0, 1]),
        lambda x: x * object(),
    ],
)
def test_what_would_drop_the_gradient_is_refused(use):
    with pytest.raises(TypeError):
        ag.vjp(use, np.ones(2))


def test_public_functions_pickle():
    for name in ag.__all__:
        assert pickle.loads(pickle.dumps(getattr(ag, name))) is getattr(ag, name)


class WithUnits(np.ndarray):
    def __array_ufunc__(self, *args, **keywords):
        return NotImplemented


@pytest.mark.parametrize("kind", [np.matrix, WithUnits])
def test_arrays_whose_operators_mean_something_else_are_refused(kind):
    other = np.eye(2).view(kind)
    for use, argument in [
        (lambda x: x * other, np.eye(2)),
        (lambda x: other * x, np.eye(2)),
        (lambda x: (x + other) ** 2, np.eye(2)),
        (lambda x: x * x, other),
    ]:
        with pytest.raises(TypeError, match=f"{kind.__name__} gives the operators its own meaning"):
            ag.vjp(use, argument)


@pytest.mark.parametrize("dtype", matrices.FLOATS)
@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.linalg.eigh(a[..., :4, :]),
        lambda a: np.linalg.eigh(a[..., :4, :], UPLO="U"),
        lambda a: np.linalg.svd(a[..., :4, :], hermitian=True),
        lambda a: np.linalg.svd(a, full_matrices=False),
        np.linalg.svd,
        lambda a: [np.linalg.pinv(a * a.dtype.type(3e-15) ** np.eye(4, dtype=a.dtype)[0])],
    ],
)
def test_numpy_keeps_its_own_signs_and_cutoff_in_a_trace(function, dtype, rng):
    a = matrices.general(rng, (20, 6, 4), dtype)
    for traced, expected in zip(ag.vjp(function, a)[0], function(a), strict=True):
        assert_array_equal(traced, expected, strict=True)


def test_a_loss_on_numpy_s_signs(rng):
    a = matrices.conditioned(rng, (3, 3), float)
    check(lambda a: np.linalg.eigh(a + a.T)[1] + np.linalg.svd(a).U, a)
