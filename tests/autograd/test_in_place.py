"""Operators such as `+=` have NumPy's meaning, or are refused."""

import copy
import operator

import numpy as np
import pytest
from losses import finite_difference_gradient
from numpy.testing import assert_allclose, assert_array_equal

from pyblasops import autograd as ag

START = np.array([[1.5, 2.25], [3.125, 4.75]])


def assert_as_in_numpy(loss):
    def on_a_copy(x):
        return loss(x.copy())

    x = START.copy()
    value, gradient = ag.value_and_grad(loss)(x)
    assert_array_equal(x, START)
    assert_allclose(value, on_a_copy(START))
    assert_allclose(gradient, finite_difference_gradient(on_a_copy, START), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", "add sub mul truediv pow matmul mod floordiv".split())  # noqa: SIM905
def test_every_name_of_an_array_sees_the_change(name):
    def loss(x):
        other = ag.sin(x) + 1.3
        before = x * x
        getattr(operator, f"i{name}")(x, other)
        return (x * x + before).sum()

    assert_as_in_numpy(loss)


def test_a_step_that_changes_its_argument():
    def step(p, v):
        p += 0.1 * v

    def loss(x):
        p, v = x[0].copy(), x[1]
        for _ in range(3):
            step(p, v)
        return (p**2).sum()

    assert_as_in_numpy(loss)


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        operator.pos,
        np.copy,
        np.conj,
        lambda x: x.copy(),
        lambda x: x.flatten(),
        lambda x: x.astype(float),
        lambda x: x[[0, 1]],
        lambda x: x[0, 0],
        lambda x: x[:1].prod(0),
        lambda x: x.sum(()),
        lambda x: x.conj(),
        lambda x: x.real,
    ],
)
def test_copies_are_apart_exactly_where_they_are_in_numpy(duplicate):
    def loss(x):
        y = duplicate(x)
        y *= 3
        x += 1
        return (y**2).sum() + (x**3).sum()

    assert_as_in_numpy(loss)


def test_a_scalar_is_replaced_and_not_changed():
    def loss(x):
        total = first = x.sum()
        total += x[0]
        return (first * total).sum()

    assert_as_in_numpy(loss)


def test_views_that_do_not_overlap_or_are_not_used_again():
    def loss(x):
        p, v = x
        for _ in range(3):
            p += 0.1 * v
            v -= 0.1 * p.T
        return p @ v

    assert_as_in_numpy(loss)


VIEWS = [
    lambda x: x[0],
    lambda x: x[...],
    lambda x: x.T,
    lambda x: x.mT[::-1],
    lambda x: x.reshape(-1),
    lambda x: x.ravel(),
    lambda x: x.imag,
    lambda x: np.moveaxis(x, 0, 1),
    lambda x: np.expand_dims(x, 0),
    lambda x: np.diag(x),
    lambda x: np.broadcast_to(x, (2, 2, 2)),
]


@pytest.mark.parametrize("use", [lambda x: x, lambda x: x * 2, lambda x: x > 0, ag.stop_gradient])
@pytest.mark.parametrize("changed", [0, 1])
@pytest.mark.parametrize("view", VIEWS)
def test_a_change_that_another_view_would_show_is_refused(view, changed, use):
    def function(x):
        pair = x, view(x)
        operator.imul(pair[changed], 2)
        return use(pair[1 - changed])

    with pytest.raises(TypeError, match="changed a view of it"):
        ag.vjp(function, START + 1j)


def test_normalising_the_rows_in_place_is_refused():
    def loss(x):
        for row in x:
            row /= np.linalg.norm(row)
        return x.sum()

    with pytest.raises(TypeError, match="changed a view of it"):
        ag.grad(loss)(START)


def test_the_target_keeps_its_shape_and_type():
    single = START.astype("float32")
    assert ag.vjp(lambda x: operator.iadd(x, START), single)[0].dtype == "float32"
    with pytest.raises(TypeError, match=r"\+=: the result has type complex128"):
        ag.vjp(lambda x: operator.iadd(x, 1j), START)
    with pytest.raises(ValueError, match=r"\*=: the result has shape \(2, 2\)"):
        ag.vjp(lambda x: operator.imul(x, START), START[0])


def test_a_later_change_does_not_reach_an_inner_tape_or_saved_factors():
    def loss(x):
        factor = x * 1
        pullback = ag.vjp(lambda y: y * y * factor, x)[1]
        factors = ag.lu_factor(x)
        factor += 1
        x *= 2
        (gradient,) = pullback(START)
        solved = ag.lu_solve(factors, START[0])
        operator.iadd(factors[0], 1)
        return (gradient * factor * x).sum() + solved @ ag.lu_solve(factors, START[1])

    assert_as_in_numpy(loss)
