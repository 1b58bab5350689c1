"""The matrix functions and `polar` on hard matrices, and where no result exists."""

import itertools

import numpy as np
import pytest
import scipy.linalg
from matrices import FLOATS, general, orthonormal, positive_definite
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME
from support import assert_identical, each_float

import pyblasops as la
from pyblasops import shapes

QUARTER_TURN = np.array([[0.0, 1], [-1, 0]])


def alone_and_stacked(function, a, **keywords):
    """The results for one matrix, and for the same among others."""
    a = np.asarray(a) + 0.0
    yield function(a, **keywords)
    stack = positive_definite(np.random.default_rng(0), (17, *a.shape), a.dtype)
    stack[5] = a
    yield function(stack, **keywords)[5]


def assert_gives(function, a, expected, rtol=0.0, atol=0.0, **keywords):
    for result in alone_and_stacked(function, a, **keywords):
        assert result.dtype == np.result_type(np.asarray(expected), float)
        assert_allclose(result, expected, rtol=rtol, atol=atol)


def assert_fails(function, a, cause, **keywords):
    stack = [np.eye(len(a))] * 16 + [a]
    for operand, index in ((a, ()), (stack, (16,))):
        with pytest.raises(la.LinAlgError, match=f"^{function.__name__}: .*{cause}") as caught:
            function(operand, **keywords)
        assert caught.value.indices == [index]
    result = function(stack, errors="nan", **keywords)
    assert result.dtype == float and np.isnan(result[16]).all() and np.isfinite(result[:16]).all()


def test_stiff_exponentials(everywhere):
    decay = np.exp(-250) * np.array([[1, 0], [24 / 23, 0]])
    assert_gives(la.expm, [[-250, 0], [6000, -6000]], decay, rtol=2e-15)
    assert_gives(la.expm, [[-250, 6000], [0, -6000]], decay.T, rtol=2e-15)
    assert_gives(la.expm, 1e6 * np.array([[-1, 1], [2, -2]]), [[2 / 3, 1 / 3]] * 2, rtol=1e-9)
    assert_gives(la.expm, np.diag([-1e308, 1]), np.diag([0, np.e]), rtol=4e-16)


def test_a_large_coupling_costs_the_exponential_no_digits(everywhere):
    for coupling in (1e3, 1e8, 1e17, 1e200):
        expected = [[np.e, coupling * np.sinh(1)], [0, 1 / np.e]]
        assert_gives(la.expm, [[1, coupling], [0, -1]], expected, rtol=1e-14)
    assert_gives(
        la.expm,
        [[1, 1e8], [1e-8, 1]],
        scipy.linalg.expm(np.ones((2, 2))) * [[1, 1e8], [1e-8, 1]],
        rtol=1e-14,
    )


@each_float
def test_exponentials_of_numbers_over_the_whole_range(dtype, isa, rng):
    info = np.finfo(dtype)
    x = np.linspace(np.log(info.smallest_subnormal) - 5, np.log(info.max) - 1e-3, 4001)
    x = (x + general(rng, x.shape, dtype).imag * (1j if dtype.startswith("c") else 0)).astype(dtype)
    exact = np.exp(x.astype(np.clongdouble))
    error = abs(la.expm(x[:, None, None])[:, 0, 0] - exact)
    assert (error <= 2 * (info.eps * abs(exact) + info.smallest_subnormal)).all()


def test_an_exponential_that_overflows(everywhere):
    assert_gives(la.expm, np.diag([710, 0]), np.diag([np.inf, 1]))
    assert_fails(la.expm, np.diag([3000.0, 0]), "overflow")


@pytest.mark.parametrize("name", ["expm", "sqrtm", "logm"])
@pytest.mark.parametrize("side", [3, 6])
def test_no_result_depends_on_its_neighbours(name, side, isa, rng):
    norms = np.append(0, np.geomspace(1e-6, 300 if name == "expm" else 1e6, 31))
    x = general(rng, (32, side, side), rng.choice(FLOATS))
    x = x - x.conj().mT + np.eye(side, dtype=x.dtype) / 9
    x[::3] = np.triu(x[::3])
    a = (x * norms[:, None, None] / side + np.eye(side)).astype(x.dtype)
    function, order = getattr(la, name), rng.permutation(len(a))
    result = function(a)
    assert_identical(result[order], function(a[order]))
    for ours, matrix in zip(result, a, strict=True):
        tolerance = 1000 * np.finfo(a.dtype).eps * max(abs(ours).max(), 1)
        assert_allclose(ours, function(matrix), rtol=0, atol=tolerance)


def test_the_logarithm_of_a_rotation_is_real(everywhere):
    assert_gives(la.logm, QUARTER_TURN, np.pi / 2 * QUARTER_TURN, atol=5e-16)
    half_turn = np.cos(np.pi) * np.eye(2) + np.sin(np.pi) * QUARTER_TURN
    assert_gives(la.logm, half_turn, np.pi * QUARTER_TURN, atol=2e-15)
    assert_gives(la.sqrtm, half_turn, QUARTER_TURN, atol=1e-15)


@pytest.mark.parametrize(("name", "scalar"), [("sqrtm", np.sqrt), ("logm", np.log)])
def test_a_negative_value_makes_the_whole_result_complex(name, scalar, everywhere):
    function = getattr(la, name)
    for values in ([-4, 1], [-1e-20, 1], [-1, -1]):
        assert_gives(function, np.diag(values), np.diag(scalar(np.add(values, 0j))), rtol=5e-16)
    stack = np.tile(np.eye(2, dtype="float32"), (5000, 1, 1))
    stack[[7, 4000], 0, 0], stack[2500, 1, 1] = np.nan, -1
    with pytest.raises(la.LinAlgError) as caught:
        function(stack, precision="double")
    assert caught.value.indices == [(7,), (4000,)]
    assert function(-np.eye(2, dtype="float32")).dtype == "complex64"
    assert_array_equal(function([[complex(-1, -0.0)]]), [[scalar(-1 + 0j)]])


@pytest.mark.parametrize("side", [2, 3, 5, 16, 70])
def test_roots_and_logarithms_of_gaussian_matrices(side, rng):
    for dtype in ("float64", "complex64"):
        a = general(rng, (9 if side < 70 else 1, side, side), dtype)
        root, logarithm = la.sqrtm(a).astype(complex), la.logm(a).astype(complex)
        rounding = 30 * side * np.finfo(dtype).eps
        assert (la.norm(root @ root - a, axis=(1, 2)) < rounding * la.matrix_norm(root) ** 2).all()
        assert (np.linalg.eigvals(root).real > -(rounding**0.5)).all()
        assert_allclose(la.expm(logarithm / 2), root, atol=100 * rounding * abs(root).max())


@pytest.mark.parametrize("a", [np.zeros((2, 2)), np.ones((3, 3)), np.arange(9.0).reshape(3, 3)])
def test_a_singular_matrix_has_no_logarithm(a, everywhere):
    assert_fails(la.logm, a, "no logarithm")
    assert_fails(la.logm, a @ a.T, "not positive definite", hermitian=True)
    assert_fails(la.powm, a @ a.T, "not positive definite", t=-0.5)


def test_a_defective_negative_value_stays_on_one_branch(everywhere, rng):
    for side in (2, 3, 4):
        for q in orthonormal(rng, (4, side, side), "float64"):
            nilpotent = q @ np.eye(side, k=1) @ q.T
            series = sum(np.linalg.matrix_power(nilpotent, k) / k for k in range(1, side))
            logarithm = np.pi * 1j * np.eye(side) - series
            assert_gives(la.logm, nilpotent - np.eye(side), logarithm, atol=1e-13)
            assert_gives(la.sqrtm, nilpotent - np.eye(side), la.expm(logarithm / 2), atol=1e-13)


def test_a_true_pair_near_the_negative_axis_keeps_the_principal_root(everywhere):
    near_axis = np.array([[-1, 1], [-1e-4, -1]])
    nearly_defective = np.array([[1e-14, 1], [0, 1e-14]])  # whose root is huge on any branch
    for a in (near_axis.astype("float32"), scipy.linalg.block_diag(near_axis, nearly_defective)):
        root = la.sqrtm(a)
        assert root.dtype == a.dtype
        assert_allclose(root[:2, :2], scipy.linalg.sqrtm(near_axis), rtol=1e-3)


def test_a_defective_zero_has_no_root(everywhere):
    basis = np.array([[1.0, 2, 0], [1, 3, 1], [2, 5, 2]])
    inverse = np.round(np.linalg.inv(basis))
    hidden = [basis @ x @ inverse for x in (np.eye(3, k=1), [[0, 1, 0], [0, 0, 0], [0, 0, 2]])]
    for a in (np.eye(2, k=1), np.array([[1.0, 1], [-1, -1]]), *hidden):
        assert_fails(la.sqrtm, a, "no principal root")


@pytest.mark.parametrize("hermitian", [False, True])
def test_roots_of_semidefinite_matrices(hermitian, everywhere, rng):
    for v in ([1.0, 0, 0, 1], np.ones(7), [1.0, -2, 3]):
        a = np.outer(v, v)
        assert_gives(la.sqrtm, a, a / np.linalg.norm(v), atol=1e-14, hermitian=hermitian)
    assert_gives(la.sqrtm, np.zeros((3, 3)), np.zeros((3, 3)), hermitian=hermitian)
    for dtype, precision in itertools.product(("float32", "float64"), ("input", "double")):
        x = general(rng, (50, 5, 2), dtype)
        root = la.sqrtm(x @ x.mT, hermitian=hermitian, precision=precision)
        assert root.dtype == dtype
        assert_allclose(root @ root, x @ x.mT, atol=2000 * np.finfo(dtype).eps)


def test_the_root_of_a_projector_is_itself(everywhere):
    """Its zero values lie apart on the diagonal, where squaring does not fix the root."""
    projector = np.array([[0.0, 2, 6], [0, 1, 3], [0, 0, 0]])
    assert_gives(la.sqrtm, 4 * projector, 2 * projector, atol=1e-15)


def test_an_indefinite_matrix_has_no_hermitian_function(everywhere):
    a = np.diag([1, -1e-10])
    assert_fails(la.sqrtm, a, "negative eigenvalue", hermitian=True)
    assert_fails(la.logm, a, "not positive definite", hermitian=True)


@pytest.mark.parametrize("hermitian", [False, True])
def test_extreme_scales(hermitian, everywhere, rng):
    a = positive_definite(rng, (4, 4), "float64")
    root, logarithm = la.sqrtm(a), la.logm(a)
    for scale in (2.0**1020, 2.0**400, 2.0**-1000):
        tolerance = {"atol": 1e-14 * scale**0.5, "hermitian": hermitian}
        assert_gives(la.sqrtm, a * scale, root * scale**0.5, **tolerance)
        expected = logarithm + np.log(scale) * np.eye(4)
        assert_gives(la.logm, a * scale, expected, atol=1e-11, hermitian=hermitian)


def test_states_in_unrelated_units(everywhere, rng):
    a, units = general(rng, (4, 4), "float64") + 4 * np.eye(4), 2.0 ** np.array([0, 60, -50, 20])
    for function in (la.expm, la.sqrtm, la.logm):
        expected = function(a)
        for result in alone_and_stacked(function, a * units[:, None] / units):
            assert (
                abs(result / units[:, None] * units - expected).max() < 1e-13 * abs(expected).max()
            )


@each_float
def test_exponents_broadcast(dtype, route, rng):
    a, t = positive_definite(rng, (9, 3, 3), dtype), np.array([[-1], [0], [0.5], [2]], "float32")
    result = la.powm(a, t)
    assert shapes.powm(a, t).admits(result) and result.dtype == dtype
    for power, (exponent,) in zip(result, t.tolist(), strict=True):
        BY_NAME["powm"].check(power, [a], t=exponent)
    assert_identical(la.powm(a, 2), la.powm(a, 2.0))


@pytest.mark.parametrize(
    ("t", "error", "words"),
    [
        (1j, TypeError, "t must be real"),
        (np.nan, ValueError, "t is NaN"),
        ([1, 2], ValueError, "of t"),
    ],
)
def test_bad_exponents(t, error, words):
    with pytest.raises(error, match=f"^powm: .*{words}"):
        la.powm([np.eye(2)] * 3, t)


@pytest.mark.parametrize("side", ["left", "right"])
def test_polar_of_deficient_rank_has_an_orthogonal_factor(side, everywhere, rng):
    for n, rank in ((3, 1), (3, 0), (7, 2)):
        a = general(rng, (9, n, rank), "float64") @ general(rng, (9, rank, n), "float64")
        BY_NAME["polar"].check(la.polar(a, side), [a], side=side)


@pytest.mark.parametrize("side", ["left", "right"])
def test_proper_polar_gives_the_nearest_rotation(side, everywhere, rng):
    for shape in ((9, 1, 1), (17, 2, 2), (17, 3, 3), (9, 6, 6), (2, 70, 70)):
        a = general(rng, shape, "float64")
        u, p = la.polar(a, side, proper=True)
        left, _, right = np.linalg.svd(a)
        left[..., -1] *= np.sign(np.linalg.det(a))[:, None]
        assert_allclose(u, left @ right, atol=1e-10)
        assert_allclose(u @ p if side == "right" else p @ u, a, atol=1e-12)
    flat = orthonormal(rng, (9, 3, 3), "float64") * [1, 1, 0]
    assert_allclose(np.linalg.det(la.polar(flat, side, proper=True)[0]), 1)


def test_proper_polar_needs_real_square_matrices():
    with pytest.raises(la.LinAlgError, match="polar: a must be square"):
        la.polar(np.ones((3, 2)), proper=True)
    with pytest.raises(TypeError, match="polar: proper=True needs a real a"):
        la.polar(np.eye(2) * 1j, proper=True)
