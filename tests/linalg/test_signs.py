"""Vectors have one sign, or phase, on every route; and QR has LAPACK's."""

import itertools

import numpy as np
import pytest
from matrices import conditioned, general, hermitian
from numpy.testing import assert_allclose, assert_array_equal
from support import each_float

import pyblasops as la

SHAPES = [(1, 1), (2, 2), (3, 3), (8, 9), (9, 4), (100, 20), (20, 100), (70, 70), (900, 5)]


def leaders(vectors):
    squares = abs(vectors.astype(complex)) ** 2
    nearly_largest = squares >= (1 - 2**-9) * squares.max(axis=-2, keepdims=True)
    return np.take_along_axis(vectors, nearly_largest.argmax(axis=-2, keepdims=True), axis=-2)


def with_rule(vectors):
    """The vectors turned by the rule, and the factors that turned them."""
    phases = abs(leaders(vectors)) / leaders(vectors)
    return vectors * phases, phases


def assert_follow_rule(vectors):
    assert (leaders(vectors).real > 0).all()
    assert_array_equal(leaders(vectors).imag, 0)


@each_float
def test_eigenvectors(dtype, everywhere, rng):
    for side, batch, triangle in itertools.product([1, 2, 3, 4, 9, 70], [(), (9,)], "LU"):
        a = hermitian(rng, (*batch, side, side), dtype)
        vectors = la.eigh(a, triangle).eigenvectors
        assert_follow_rule(vectors)
        expected = with_rule(np.linalg.eigh(a, triangle).eigenvectors)[0]
        assert_allclose(vectors, expected, atol=1e4 * np.finfo(dtype).eps)


@each_float
@pytest.mark.parametrize("full", [False, True])
def test_singular_vectors(dtype, full, everywhere, rng):
    for (m, n), batch in itertools.product(SHAPES, [(), (5,)]):
        if batch and m * n > 2000:
            continue
        a, count = conditioned(rng, (*batch, m, n), dtype), min(m, n)
        u, _, vh = la.svd(a, full)
        assert_follow_rule(u)
        assert_follow_rule(vh[..., count:, :].mT)
        left, _, right = np.linalg.svd(a, False)
        left, phases = with_rule(left)
        assert_allclose(u[..., :count], left, atol=1e4 * np.finfo(dtype).eps)
        assert_allclose(vh[..., :count, :], right / phases.mT, atol=1e4 * np.finfo(dtype).eps)


@each_float
def test_hermitian_singular_vectors(dtype, everywhere, rng):
    a = hermitian(rng, (9, 6, 6), dtype)
    for ours, general_route in zip(la.svd(a, hermitian=True), la.svd(a), strict=True):
        assert_allclose(ours, general_route, atol=1e4 * np.finfo(dtype).eps)


@each_float
@pytest.mark.parametrize("precision", ["double", "input"])
def test_rounding_does_not_decide_ties(dtype, precision, everywhere):
    for side in (2, 3, 6, 20):
        a = (2 * np.eye(side) - np.eye(side, k=1) - np.eye(side, k=-1)).astype(dtype)
        steps = np.arange(1, side + 1)
        modes = np.sin(np.outer(steps, steps) * np.pi / (side + 1)) * np.sqrt(2 / (side + 1))
        expected = with_rule(modes)[0]
        for stack in (a, np.stack([a] * 17)):
            assert_allclose(la.eigh(stack, precision=precision)[1] - expected, 0, atol=1e-3)
            assert_allclose(la.svd(stack, precision=precision).U - expected[:, ::-1], 0, atol=1e-3)


def test_the_right_vector_of_a_zero_has_its_own_sign(everywhere):
    assert_array_equal(la.svd(-np.diag([2.0, 1, 0])).Vh, np.diag([-1, -1, 1]))


@each_float
def test_qr_has_lapacks_signs_after_negative_zeros(dtype, everywhere, rng):
    for (m, n), batch in itertools.product([(6, 3), (30, 9), (100, 20), (1000, 10)], [(), (9,)]):
        a = general(rng, (*batch, m, n), dtype)
        a[..., :n, :] = -0.0
        for ours, theirs in zip(la.qr(a), np.linalg.qr(a), strict=True):
            assert_allclose(ours, theirs, atol=1e4 * np.finfo(dtype).eps)
