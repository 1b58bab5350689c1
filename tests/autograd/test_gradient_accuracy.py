"""Gradients of ill-conditioned problems, long sums and extreme scales, against exact values."""

import collections
import inspect

import matrices
import mpmath
import numpy as np
import pytest
import scipy.linalg
from losses import as_function, random_like
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from operations import DIFFERENTIABLE

from pyblasops import autograd as ag

SOLVERS = {"lstsq": lambda a, b: ag.lstsq(a, b)[0], "pinv": lambda a, b: ag.pinv(a) @ b}


def exact_least_squares_gradient(a, b):
    """Of the first element of the solution, by differences in 80 digits."""

    def first(a):
        if a.rows >= a.cols:
            return mpmath.lu_solve(a.T * a, a.T * b)[0]
        return (a.T * mpmath.lu_solve(a * a.T, b))[0]

    gradient = np.empty(a.shape)
    with mpmath.workdps(80):
        a, b, step = mpmath.matrix(a.tolist()), mpmath.matrix(b.tolist()), mpmath.mpf("1e-30")
        value = first(a)
        for index in np.ndindex(gradient.shape):
            moved = a.copy()
            moved[index] += step
            gradient[index] = (first(moved) - value) / step
    return gradient


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("shape", [(8, 8), (10, 8), (7, 9)])
def test_least_squares_loses_only_one_condition_number(shape, name):
    a = scipy.linalg.hilbert(10)[: shape[0], : shape[1]]
    b = a @ np.ones(shape[1])
    expected = exact_least_squares_gradient(a, b)
    error = abs(ag.grad(lambda a: SOLVERS[name](a, b)[0])(a) - expected).max()
    assert error <= 30 * np.finfo(float).eps * np.linalg.cond(a) * abs(expected).max()


@pytest.mark.parametrize("name", SOLVERS)
def test_least_squares_in_single_precision(name):
    a = scipy.linalg.hilbert(7)[:, :5].astype("float32")
    b = a @ np.ones(5, "float32")
    expected = exact_least_squares_gradient(a, b)
    gradient = ag.grad(lambda a: SOLVERS[name](a, b)[0])(a)
    assert_allclose(gradient, expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
@pytest.mark.parametrize("shape", [(4, 2), (2, 4)])
def test_least_squares_at_extreme_scales(shape, scale, name, rng):
    a, b = rng.standard_normal(shape), rng.standard_normal(shape[0])
    gradient = ag.grad(lambda a, b: SOLVERS[name](a, b)[0])
    assert_allclose(gradient(a * scale, b * scale) * scale, gradient(a, b), atol=1e-12)


ROWS = 10**6
LONG_SUMS = {
    "broadcast": lambda b, x: (x + b).mean() * 3,
    "columns": lambda b, x: (x + b).sum(axis=0).sum() / ROWS,
    "used value": lambda b, x: (((x + b).mean(axis=0) * 10) ** 2).sum() / 20,
    "gather": lambda b, x: b[np.arange(3 * ROWS) % 3].mean() * 3,
    "product": lambda b, x: ((x + 0.1) @ b).mean() * 10,
    "shared matrix": lambda b, x: ((x + 0.1)[:, None] @ b[:, None]).mean() * 10,
    "vecdot": lambda b, x: ag.vecdot(x + 0.1, b).mean() * 10,
    "addmm": lambda b, x: ag.addmm(b, x, np.eye(3, dtype=x.dtype)).mean() * 3,
}


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("name", LONG_SUMS)
def test_long_sums_in_single_precision(name, dtype, thread_setting):
    x, b = np.zeros((ROWS, 3), dtype), np.full(3, 0.1, dtype)
    gradient = ag.grad(lambda b: LONG_SUMS[name](b, x).real)(b)
    assert_allclose(gradient, np.ones(3, dtype), rtol=2e-6, strict=True)


@pytest.mark.parametrize("use", [lambda x: x, lambda x: x[:1]])
def test_many_uses_in_single_precision(use):
    gradient = ag.grad(lambda x: sum(use(x) * 0.1 for _ in range(5000))[0])(np.ones(2, "float32"))
    assert_allclose(gradient, np.float32([500, 0]), rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("float32", 1e-25), ("float32", 1e25), ("float64", 1e-200), ("complex128", 1e200), ("e", 200)],
)
def test_norms_whose_squares_leave_the_range(dtype, scale):
    x, rtol = np.array([3 * scale, 4 * scale], dtype), 4 * np.finfo(dtype).eps
    value, gradient = ag.value_and_grad(np.linalg.norm)(x)
    assert_allclose([value / scale, *gradient], [5, 0.6, 0.8], rtol=rtol)
    rows = np.array([x, [0, 0], [3, 4]], dtype)
    gradient = ag.grad(lambda x: np.linalg.norm(x, axis=1).sum())(rows)
    assert_allclose(gradient, [[0.6, 0.8], [0, 0], [0.6, 0.8]], rtol=rtol)
    assert_allclose(ag.grad(np.std)(x), [-0.5, 0.5], rtol=10 * rtol)


def hessian(loss, x):
    return [ag.grad(lambda x, i=i: ag.grad(loss)(x)[i])(x) for i in range(len(x))]


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (lambda x: np.linalg.norm(x) ** 2, 2 * np.eye(2)),
        (lambda x: ag.cos(np.linalg.norm(x)), -np.eye(2)),
        (lambda x: np.linalg.norm(x) ** 3, np.zeros((2, 2))),
        (lambda x: (abs(x) ** 2) @ [1, 3], np.diag([2, 6])),
        (lambda x: abs(x[0] + 2j * x[1]) ** 2, np.diag([2, 8])),
        (lambda x: abs(x).sum() + x[0] * x[1], 1 - np.eye(2)),
        (lambda x: x.std() ** 2, np.eye(2) - 0.5),
    ],
)
def test_smooth_functions_of_a_length_at_zero(loss, expected):
    assert_allclose(hessian(loss, np.zeros(2)), expected)


def test_higher_derivatives_of_a_length_at_zero():
    def loss(x):
        return abs(x) ** 2 * (x + 1)

    third = ag.grad(ag.grad(ag.grad(loss)))
    assert third(0.0) == 6
    with pytest.raises(LinAlgError, match=r"abs: .*not available at 0"):
        ag.grad(third)(0.0)


@pytest.mark.parametrize(
    ("factors", "value", "gradient"),
    [
        ([1e200, 1e-200] * 2, 1, [1e-200, 1e200] * 2),
        ([1e200, 1e200, 1e-200, 1e-200, 2], 2, [2e-200, 2e-200, 2e200, 2e200, 1]),
        ([1e-200, -1e-200], 0, [-1e-200, 1e-200]),
        ([1e300, 0, 1e300, 1e-300], 0, [0, 1e300, 0, 0]),
        ([1e300j], 1e300j, [1]),
        (np.float32([1e30, 1e-30] * 2), 1, [1e-30, 1e30] * 2),
    ],
)
def test_products_whose_parts_leave_the_range(factors, value, gradient):
    found, pullback = ag.vjp(np.prod, np.array(factors))
    assert_allclose([found, *pullback(1)[0]], [value, *gradient], rtol=1e-6)


def test_a_long_product_and_its_second_derivatives():
    factors = np.repeat([8.0, 0.125], 1500)
    assert_array_equal(ag.grad(np.prod)(factors), 1 / factors)
    scales = np.array([1e150, 1e150, 1e-150, 1e-150, 1])
    ag.check_grads(lambda x: np.prod(x * scales), [np.arange(1.0, 6)], rtol=1e-6)
    assert_allclose(hessian(np.prod, np.array([0.0, 0, 3])), [[0, 3, 0], [3, 0, 0], [0, 0, 0]])


def test_a_named_tuple_indexes_one_element():
    cell = collections.namedtuple("Cell", "row column")
    for index in (cell(0, 1), cell([0], [1])):
        gradient = ag.grad(lambda x, index=index: x[index].sum())(np.ones((2, 2)))
        assert_array_equal(gradient, [[0, 1], [0, 0]])
    assert ag.grad(lambda x: ag.dot(cell(x, 2 * x), [1, 1]))(1.0) == 3


WITH_PRECISION = [
    operation
    for operation in DIFFERENTIABLE
    if "precision" in inspect.signature(getattr(ag, operation.function)).parameters
]


@pytest.mark.parametrize("precision", ["double", "input"])
@pytest.mark.parametrize("operation", WITH_PRECISION, ids=repr)
def test_either_precision_gives_the_gradient_in_the_arguments_type(operation, precision, rng):
    class Chosen:
        def __getattr__(self, name):
            return lambda *args, **keywords: getattr(ag, name)(
                *args, **keywords, precision=precision
            )

    operands = operation.draw(rng, "float32", (4, 3, 2), (2,))
    function, args = as_function(operation, ag, operands)
    values, pullback = ag.vjp(function, *args)
    weights = [random_like(rng, x) for x in values]
    found = ag.vjp(as_function(operation, Chosen(), operands)[0], *args)[1](weights)
    for ours, expected in zip(found, pullback(weights), strict=True):
        assert_allclose(ours, expected, atol=1e-4 * abs(expected).max(), strict=True)


@pytest.mark.parametrize("side", [20, 100])
def test_single_precision_is_solved_in_double_unless_told_otherwise(side, rng):
    a = matrices.with_singular_values(rng, (side, side), "float32", np.geomspace(1, 1e-4, side))

    def error(loss, **keywords):
        expected = ag.grad(loss)(a.astype(float))
        return abs(ag.grad(loss)(a, **keywords) - expected).max() / abs(expected).max()

    def solved(a, **keywords):
        return ag.solve(a, np.ones(side, a.dtype), **keywords).sum()

    assert error(solved) < 1e-6 < error(solved, precision="input")
    assert error(lambda a: ag.det(a * 128)) < 1e-6
    with pytest.raises(ValueError, match="precision"):
        error(solved, precision="half")
