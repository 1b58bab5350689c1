"""`eig` on hard matrices, and its conventions."""

import itertools

import exact
import numpy as np
import pytest
import scipy.linalg
from matrices import FLOATS, general, orthonormal
from operations import BY_NAME
from support import assert_identical, each_float, tuned

import pyblasops as la


def alone_and_stacked(a):
    """The results for one matrix, and for the same among others."""
    yield la.eig(a)
    stack = general(np.random.default_rng(0), (17, *a.shape), a.dtype)
    stack[5] = a
    yield tuple(part[5] for part in la.eig(stack))


def assert_pairs(a, values, vectors):
    eps = np.finfo(values.dtype).eps
    assert abs(a @ vectors - vectors * values).max() <= 10 * len(a) * eps * abs(a).max()
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), 1, rtol=10 * eps)


@each_float
def test_cyclic_shifts_have_the_roots_of_one(dtype, everywhere):
    for n in (2, 3, 4, 5, 8, 13, 32):
        a = np.roll(np.eye(n, dtype=dtype), 1, axis=0)
        for values, vectors in alone_and_stacked(a):
            assert_pairs(a, values, vectors)
            turns = np.sort(np.round(np.angle(values) * n / (2 * np.pi)) % n)
            np.testing.assert_array_equal(turns, np.arange(n))


@pytest.mark.parametrize("side", [1, 3, 6])
def test_multiples_of_the_identity_have_a_full_basis(side, everywhere):
    for value in (0.0, -2.0):
        for values, vectors in alone_and_stacked(value * np.eye(side)):
            assert (values == value).all()
            np.testing.assert_array_equal(vectors.conj().T @ vectors, np.eye(side))


@pytest.mark.parametrize("side", [3, 4, 9])
def test_repeated_values_of_a_symmetric_matrix_have_independent_vectors(side, rng):
    q = orthonormal(rng, (side, side), "float64")
    for a in (np.ones((side, side)), q @ q.T):
        for values, vectors in alone_and_stacked(a):
            assert_pairs(a, values, vectors)
            assert np.linalg.cond(vectors) < 1000


@each_float
def test_jordan_blocks_have_exact_values_and_finite_unit_vectors(dtype, everywhere, rng):
    for side, value in itertools.product((2, 3, 7, 30), (0, 2)):
        order = rng.permutation(side)
        a = (value * np.eye(side) + np.eye(side, k=1)).astype(dtype)[np.ix_(order, order)]
        for values, vectors in alone_and_stacked(a):
            assert (values == value).all()
            assert_pairs(a, values, vectors)


def test_a_companion_matrix_is_balanced(everywhere):
    roots = 10.0 ** np.array([4, 3.5, 2, 1.5, 1, 0])
    a = scipy.linalg.companion(np.poly(roots))
    truth = np.sort([float(x.real) for x in exact.eig(a)[0]])[::-1]
    for values, _ in alone_and_stacked(a):
        np.testing.assert_allclose(values, truth, rtol=1e-13)


@each_float
def test_order_pairs_and_signs(dtype, everywhere, rng):
    for shape in ((40, 2, 2), (40, 3, 3), (9, 7, 7), (70, 70)):
        a = general(rng, shape, dtype)
        values, vectors = la.eig(a)
        sizes = abs(vectors)
        first = (sizes >= (1 - 2**-9) ** 0.5 * sizes.max(axis=-2, keepdims=True)).argmax(axis=-2)
        leaders = np.take_along_axis(vectors, first[..., None, :], axis=-2)
        assert (leaders.real > 0).all() and (leaders.imag == 0).all()
        if a.dtype.kind == "f":
            rows, is_first, is_second = vectors.mT, values.imag > 0, values.imag < 0
            np.testing.assert_array_equal(np.roll(is_first, 1, axis=-1), is_second)
            np.testing.assert_array_equal(values[is_first].conj(), values[is_second])
            np.testing.assert_array_equal(rows[is_first].conj(), rows[is_second])
            assert not rows[values.imag == 0].imag.any()


def test_equal_magnitudes_descend_by_real_and_then_imaginary_part(everywhere):
    expected = [1, 1j, -1j, -1]
    np.testing.assert_array_equal(la.eigvals(np.diag([-1j, -1, 1j, 1])), expected)
    quarter_turn = [[0, -1], [1, 0]]
    twice = scipy.linalg.block_diag(-1, quarter_turn, 1, quarter_turn)
    np.testing.assert_array_equal(la.eigvals(twice), [1, 1j, -1j, 1j, -1j, -1])


def test_vectors_are_the_same_on_every_route(rng):
    a = general(rng, (9, 5, 5), "float64")
    with tuned("lapack"):
        expected = la.eig(a)
    for ours, theirs in zip(la.eig(a), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-11)


@pytest.mark.parametrize("side", [3, 6])
def test_no_result_depends_on_its_neighbours(side, isa, rng):
    a = general(rng, (32, side, side), rng.choice(FLOATS))
    a[::3] = np.tril(a[::3])
    a[1::4] *= np.logspace(0, 5, side)
    order = rng.permutation(len(a))
    assert_identical(tuple(part[order] for part in la.eig(a)), tuple(la.eig(a[order])))
    assert_identical(la.eigvals(a), la.eig(a).eigenvalues)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_structured_matrices_converge(dtype, isa, rng):
    """Few distinct values give ties, exact zeros, and defective and repeated values."""
    for side, palette in itertools.product((2, 3, 4, 7), ([0, 1], [-1, 0, 0, 0, 1], [-1, 1, 2])):
        a = rng.choice(palette, (200, side, side)).astype(dtype)
        for stack in (a, a - a.mT, a + a.mT):
            values, vectors = la.eig(stack, precision="input")
            residual = abs(stack @ vectors - vectors * values[:, None]).max()
            assert residual < 100 * side * np.finfo(dtype).eps


def test_the_result_is_numpys_named_tuple():
    assert type(la.eig(np.eye(2))) is type(np.linalg.eig(np.eye(2)))
    BY_NAME["eig"].check(la.eig([[1, 2], [3, 2]]), [np.array([[1.0, 2], [3, 2]])])
