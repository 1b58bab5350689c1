"""Norms, contractions and tensors, in the forms that the table of operations lacks."""

import matrices
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pyblasops as la
from pyblasops import autograd as ag

real_and_complex = pytest.mark.parametrize("dtype", [float, complex])
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


def check(function, *args):
    ag.check_grads(function, args, rtol=1e-6)
    assert_allclose(ag.vjp(function, *args)[0], function(*args), atol=1e-12, strict=True)


@real_and_complex
@pytest.mark.parametrize("ord", [0, 0.5, 1, 1.5, 2, 4, -1, np.inf, -np.inf])
def test_vector_norms(ord, dtype, rng):
    x = matrices.general(rng, (2, 3, 2), dtype)
    check(lambda x: la.vector_norm(x, ord=ord), x)
    check(lambda x: np.linalg.vector_norm(x, axis=(0, 2), keepdims=True, ord=ord), x)


@real_and_complex
@pytest.mark.parametrize("ord", MATRIX_ORDERS)
def test_matrix_norms_and_condition_numbers(ord, dtype, rng):
    x = matrices.general(rng, (3, 2, 4), dtype)
    check(lambda x: la.norm(x, ord, (2, 0), keepdims=True), x)
    check(lambda x: np.linalg.matrix_norm(x[0], ord=ord), x)
    check(lambda x: la.cond(x, ord), matrices.conditioned(rng, (2, 3, 3), dtype))


@pytest.mark.parametrize("ord", [0.5, 1.5, 3])
@pytest.mark.parametrize("scale", [1e-250, 1, 1e250])
def test_norms_of_extreme_vectors_with_zeros(scale, ord):
    x = np.array([[3.0, 0, -4], [0, 0, 0]])
    gradient = ag.grad(lambda x: ag.vector_norm(x, axis=1, ord=ord).sum())
    slopes = (np.array([3, 4]) / la.vector_norm(x[0], ord=ord)) ** (ord - 1)
    assert_allclose(gradient(x * scale), [[slopes[0], 0, -slopes[1]], [0, 0, 0]])
    with pytest.raises(np.linalg.LinAlgError, match="no second derivative"):
        ag.vjp(gradient, x)


@pytest.mark.parametrize("p", [None, 1, "fro"])
def test_an_infinite_condition_number_has_no_gradient(p):
    stack = np.array([np.diag([2.0, 1]), np.zeros((2, 2))])
    value, pullback = ag.vjp(lambda x: ag.cond(x, p), stack)
    assert_allclose(value, la.cond(stack, p))
    alone = ag.grad(ag.cond)(stack[0], p)
    assert_allclose(pullback([1, 0])[0], [alone, stack[1]])
    assert_allclose(pullback([1, 1])[0][0], alone)
    assert np.isnan(pullback([1, 1])[0][1]).any()


def test_a_rank_is_a_constant():
    assert ag.grad(lambda a: a[0, 0] * la.matrix_rank(a, a[0, 0] / 2))(np.eye(2))[0, 0] == 2


@settings(max_examples=100)
@given(st.lists(st.text("abcd", max_size=4), min_size=1, max_size=3), st.data())
def test_any_subscripts(terms, data):
    rng = np.random.default_rng(0)
    letters = sorted(set("".join(terms)))
    output = data.draw(st.lists(st.sampled_from(letters), unique=True)) if letters else []
    operands = []
    for term in terms:
        stretched = data.draw(st.sets(st.sampled_from("abcd"), max_size=1))
        shape = [1 if x in stretched else 2 + "abcd".index(x) % 2 for x in term]
        batch = data.draw(st.sampled_from([(), (1,), (2,)]))
        operands.append(matrices.general(rng, (*batch, *shape), data.draw(st.sampled_from("dD"))))
    subscripts = ",".join(f"...{term}" for term in terms) + "->..." + "".join(output)
    check(lambda *arrays: np.einsum(subscripts, *arrays), *operands)


CALLS = {
    "lists": lambda x: la.einsum(x, [0, 1, ...], x[0], [1, 2], [2, ..., 0]),
    "implicit": lambda x: np.einsum("kji,,i", x, 2.0, [1, 2, 3], optimize=True),
    "many": lambda x: ag.einsum("ab,bc,cd,de,ef,fg,gh,ha", *[x[0]] * 7, x[1]) / 1000,
    "tensordot": lambda x: (
        np.tensordot(x, x, ([1, 0], np.array([2, 0]))) + np.tensordot(x[0], 2, 0)
    ),
    "chain": lambda x: np.linalg.multi_dot([x[0, :2], x[1], x[0], x[1, :, :1], x[0, :1], x[1, 0]]),
    "stacked-chain": lambda x: la.multi_dot([x[0, 0], x, np.eye(3, dtype=int), x[1]]),
    "pair": lambda x: la.multi_dot([x, x]),
    **{f"power{n}": lambda x, n=n: np.linalg.matrix_power(x / 3, n) for n in (-3, 0, 1, 6)},
    "cross": lambda x: la.cross(x[0, :, :2], x.T, axis=0) + la.cross(x[0, 0], x.T, axis=0),
    "cross-middle": lambda x: np.linalg.cross(x, x[0] ** 2, axis=-2),
    "last-two-axes": lambda x: np.linalg.diagonal(x, offset=1) * la.trace(x, offset=-1),
    "tensorinv": lambda x: np.linalg.tensorinv(x[0, :, None]),
    "tensorsolve": lambda x: la.tensorsolve(x[0, :, None], x[1, 0], axes=[0, 1]),
}


@real_and_complex
@pytest.mark.parametrize("name", CALLS)
def test_other_forms(name, dtype, rng):
    check(CALLS[name], matrices.dominant(rng, (2, 3, 3), dtype))


def test_a_rearranging_einsum_is_a_view():
    def loss(x):
        view = ag.einsum("ij->ji", x)
        view += 1
        return x.sum()

    with pytest.raises(TypeError, match="changed a view"):
        ag.grad(loss)(np.eye(2))


def test_integer_results_are_plain():
    def loss(x):
        return x.sum() * ag.einsum("ii", x, dtype=int, casting="unsafe") * la.trace(x, dtype=int)

    assert_array_equal(ag.grad(loss)(np.eye(2)), np.full((2, 2), 4))
