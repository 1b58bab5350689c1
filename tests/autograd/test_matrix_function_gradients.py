"""Derivatives of the matrix functions and of `polar`, against differences in 100 digits."""

import functools

import matrices
import mpmath
import numpy as np
import pytest
from losses import random_like
from matrices import adjoint
from numpy.testing import assert_allclose, assert_array_equal

from pyblasops import autograd as ag
from pyblasops.autograd._rules.linalg.functions import hermitian

real_and_complex = pytest.mark.parametrize("dtype", [float, complex])
STEP = mpmath.mpf(2) ** -80


def of_eigenvalues(scalar):
    def function(a):
        values, vectors = mpmath.eig(a)
        return vectors * mpmath.diag(list(map(scalar, values))) * vectors**-1

    return function


def principal(scalar):
    """On the negative axis, it takes the upper branch whatever the perturbation."""
    turn = mpmath.expj(1e-6)
    if scalar is mpmath.log:
        return of_eigenvalues(lambda x: mpmath.log(x / turn) + mpmath.log(turn))
    return of_eigenvalues(lambda x: mpmath.sqrt(x / turn) * mpmath.sqrt(turn))


def exact_polar(a):
    return a * of_eigenvalues(lambda x: x**-0.5)(a.H * a)


GENERAL = {
    "expm": (ag.expm, mpmath.expm),
    "sqrtm": (ag.sqrtm, principal(mpmath.sqrt)),
    "logm": (ag.logm, principal(mpmath.log)),
}
HERMITIAN = {
    "sqrtm": (functools.partial(ag.sqrtm, hermitian=True), of_eigenvalues(mpmath.sqrt)),
    "logm": (functools.partial(ag.logm, hermitian=True), of_eigenvalues(mpmath.log)),
    **{
        f"powm {t}": (functools.partial(ag.powm, t=t), of_eigenvalues(lambda x, t=t: x**t))
        for t in (-0.5, 1e-9, 7.5)
    },
}
SPECTRA = {
    "identity": [1, 1, 1],
    "pair": [0.5, 2, 2],
    "1e-13": [1, 1 + 1e-13, 1 + 3e-13],
    "1e-7": [1, 1 + 1e-7, 3],
    "1e-3": [1, 1.001, 1.002],
    "either-side-of-the-series": [1, 1.031, 1.032],
    "wide": [0.05, 1, 4],
    "tiny": [1e-30, 1e-30, 3e-30],
}


@mpmath.workdps(100)
def exact_derivatives(function, a, direction, weights):
    """The first two of the weighted sum of `function(a + s * direction)`, at s = 0."""
    a, direction, weights = (mpmath.matrix(x.tolist()) for x in (a, direction, weights))
    far_back, back, near, far = (
        mpmath.fdot(function(a + s * STEP * direction), weights, conjugate=True).real
        for s in (-2, -1, 1, 2)
    )
    return float((near - back) / (2 * STEP)), float((far + far_back - near - back) / (3 * STEP**2))


def assert_accurate(functions, a, rng, rtol, is_hermitian=False):
    direction = random_like(rng, a) * abs(a).max(initial=1e-40)
    direction = direction + adjoint(direction) if is_hermitian else direction
    weights = random_like(rng, functions[0](a))
    gradient = ag.grad(lambda a: (functions[0](a) * weights.conj()).real.sum())
    curvature = ag.grad(lambda a: (gradient(a) * direction.conj()).real.sum())
    expected = exact_derivatives(functions[1], a, direction, weights)
    for derivative, wanted in zip((gradient, curvature), expected, strict=True):
        terms = (derivative(a) * direction.conj()).real
        assert abs(terms.sum() - wanted) <= rtol * abs(terms).sum()


def with_spectrum(rng, values, dtype):
    basis = np.linalg.qr(matrices.general(rng, (len(values),) * 2, dtype)).Q
    a = (basis * values) @ adjoint(basis)
    return (a + adjoint(a)) / 2


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("name", HERMITIAN)
def test_hermitian_functions_at_any_gap(name, spectrum, rng):
    a = with_spectrum(rng, SPECTRA[spectrum], rng.choice([float, complex]))
    assert_accurate(HERMITIAN[name], a, rng, 1e-12, is_hermitian=True)


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("rows", [3, 4])
def test_polar_at_any_gap(rows, spectrum, rng):
    dtype = rng.choice([float, complex])
    a = matrices.with_singular_values(rng, (rows, 3), dtype, SPECTRA[spectrum])
    assert_accurate((lambda a: ag.polar(a)[0], exact_polar), a, rng, 1e-12)


HARD = {
    "identity": np.eye(3),
    "jordan": 2 * np.eye(3) + np.eye(3, k=1),
    "hidden-jordan": np.array([[3.0, 1, 0], [-1, 1, 0], [1, 2, 1]]),
    "rotation": np.array([[np.cos(3), -np.sin(3)], [np.sin(3), np.cos(3)]]),
    "negative": np.array([[-2.0, 1, 0], [1, 1, 3], [0.5, 0, 2]]),
    "complex-on-the-cut": np.array([[-2, 1j], [0, 1 - 1j]]),
    "spread-jordan": np.array([[1e-3, 1e-3, 0], [0, 1e-3, 1e-3], [0, 0, 1]]),
    "non-normal": np.array([[1, 300.0], [0, 1.001]]),
    "ill-conditioned": np.array([[1, 1], [1, 1 + 1e-4]]),
    "small": 1e-9 * np.array([[2, 1], [-1, 3.0]]),
}


@pytest.mark.parametrize("matrix", HARD)
@pytest.mark.parametrize("name", GENERAL)
def test_general_functions_on_hard_matrices(name, matrix, rng):
    assert_accurate(GENERAL[name], HARD[matrix], rng, 1e-10)


@pytest.mark.parametrize("name", ["sqrtm", "logm"])
def test_ill_conditioned_matrices_lose_only_their_condition_number(name, rng):
    for values in ([1, 1e-4, 1e-8], [1, -1e-4, 1e-8]):
        assert_accurate(GENERAL[name], with_spectrum(rng, values, float), rng, 1e-6)
    scales = np.array([1e-3, 1e3, 1])
    graded = matrices.stretch(rng, (3, 3), float) * scales * scales[:, None]
    assert_accurate(GENERAL[name], graded, rng, 1e-8)


@pytest.mark.parametrize("a", [[[-250.0, 0], [6000, -6000]], [[-1e3, 1e3], [2e3, -2e3]]])
def test_the_exponential_of_a_stiff_matrix(a, rng):
    assert_accurate(GENERAL["expm"], np.array(a), rng, 1e-10)


@pytest.mark.parametrize("units", [1e-200, 1e200])
@pytest.mark.parametrize("name", GENERAL)
def test_the_units_of_the_loss_do_not_matter(name, units, rng):
    value, pullback = ag.vjp(GENERAL[name][0], matrices.dominant(rng, (3, 3), float))
    assert_allclose(pullback(value * units)[0] / units, pullback(value)[0], rtol=1e-12)


def test_gradients_at_the_identity():
    logarithm = ag.grad(lambda a: ag.logm(a, hermitian=True)[0, 1])
    assert_allclose(logarithm(np.eye(2)), [[0, 0.5], [0.5, 0]], atol=1e-15)
    rotation = ag.grad(lambda a: ag.polar(a)[0][0, 1])
    assert_allclose(rotation(np.eye(2)), [[0, 0.5], [-0.5, 0]], atol=1e-15)


@real_and_complex
@pytest.mark.parametrize(
    "function",
    [
        *(pair[0] for pair in GENERAL.values()),
        lambda a: ag.logm(a + np.diag([0, 0, 99])),
        lambda a: ag.logm(a + adjoint(a), hermitian=True),
        lambda a: ag.powm(a + adjoint(a), a.real.sum() / 4),
        ag.polar,
        lambda a: ag.polar(a[:2], "left"),
    ],
)
def test_third_derivatives_at_the_identity(function, dtype):
    ag.check_grads(function, [np.eye(3, dtype=dtype)], order=3, rtol=1e-6)


@pytest.mark.parametrize("shapes", [((3, 3), ()), ((3, 3), (2,)), ((2, 1, 3, 3), (3,))])
def test_powm_in_its_exponent(shapes, rng):
    a, t = matrices.stretch(rng, shapes[0], complex), rng.standard_normal(shapes[1])
    for t in (t, 0 * t):  # noqa: B020
        ag.check_grads(lambda a, t: ag.powm(a + adjoint(a), t), [a, t], rtol=1e-6)
    ag.check_grads(lambda t: ag.powm([[2, 1], [1, 2]], t), [t], rtol=1e-6)


def test_second_derivatives_in_slabs(rng, monkeypatch):
    monkeypatch.setattr(hermitian, "_MOST_DIFFERENCES", 100)
    a = matrices.stretch(rng, (2, 5, 5), complex)
    ag.check_grads(lambda a: ag.logm(a + adjoint(a), hermitian=True), [a], order=3, rtol=1e-6)


@pytest.mark.parametrize("values", [[3, 2, 1], [3, 2, -1], [2, 1, 0], [1, 1, 0]])
@pytest.mark.parametrize("side", ["left", "right"])
def test_the_nearest_rotation_of_reflected_and_planar_matrices(side, values, rng):
    turns = ag.polar(rng.standard_normal((2, 3, 3)), proper=True)[0]
    a = (turns[0] * values) @ turns[1]
    ag.check_grads(lambda a: ag.polar(a, side, proper=True), [a], rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (ag.sqrtm, np.diag([1.0, 2, 0])),
        (functools.partial(ag.sqrtm, hermitian=True), np.outer([0.3, 0.7, 1.1], [0.3, 0.7, 1.1])),
        (lambda a, **keywords: ag.polar(a, **keywords)[0], np.ones((3, 3))),
        (lambda a, **keywords: ag.polar(a[..., :2], **keywords)[1], np.ones((3, 3))),
        (lambda a, **keywords: ag.polar(a, proper=True, **keywords)[0], np.diag([2.0, 1, -1])),
    ],
)
def test_where_no_derivative_exists(function, bad):
    stack = np.array([np.eye(3), bad])
    with pytest.raises(np.linalg.LinAlgError) as caught:
        ag.grad(lambda a: function(a).sum())(stack)
    assert caught.value.indices == [(1,)]
    alone = ag.grad(lambda a: function(a).sum())(stack[0])
    marked = ag.grad(lambda a: function(a, errors="nan").sum())(stack)
    assert_allclose(marked[0], alone)
    assert np.isnan(marked[1, :, :2]).all()
    assert_allclose(ag.grad(lambda a: function(a)[0].sum())(stack), [alone, 0 * bad])


@pytest.mark.parametrize("hermitian", [False, True])
def test_the_root_of_a_graded_matrix_is_not_refused(hermitian):
    gradient = ag.grad(lambda a: ag.sqrtm(a, hermitian=hermitian)[1, 1])(np.diag([1e20, 4]))
    assert_allclose(gradient, [[0, 0], [0, 0.25]], atol=1e-15)


@pytest.mark.parametrize("name", [*GENERAL, *(f"hermitian {name}" for name in HERMITIAN)])
def test_a_failed_matrix_spoils_only_a_loss_that_uses_it(name):
    function = (GENERAL if name in GENERAL else HERMITIAN)[name.removeprefix("hermitian ")][0]
    good = np.array([[2.0, 1], [1, 3]])
    stack = np.array([good, np.full((2, 2), np.nan) if name in GENERAL else -good])
    alone = ag.grad(lambda a: function(a).sum())(good)
    assert_allclose(ag.grad(lambda a: function(a, errors="nan")[0].sum())(stack), [alone, 0 * good])
    assert_allclose(
        ag.grad(lambda a: function(a, errors="nan").sum())(stack), [alone, good * np.nan]
    )


@pytest.mark.parametrize("function", [HERMITIAN["logm"][0], lambda a: ag.polar(a)[1]])
def test_a_replay_does_not_reuse_the_eigenvectors_of_another_matrix(function):
    def loss(a, through_eigh):
        if through_eigh:
            w, v = ag.eigh(a)
            a = (v * w) @ v.T
        return (function(a) ** 3 * np.arange(9).reshape(3, 3)).sum()

    a = np.diag([2.0, 2, 3])
    expected = ag.grad(loss)(a, False)
    assert_allclose(ag.grad(loss)(a, True), (expected + expected.T) / 2, atol=1e-7)


def test_the_error_at_a_tie_points_to_these_functions():
    with pytest.raises(np.linalg.LinAlgError, match="polar, sqrtm, logm"):
        ag.grad(lambda a: ag.eigh(a)[1][0, 0])(np.eye(2))


def test_single_precision_at_a_tie_keeps_its_type():
    gradient = ag.grad(lambda a: ag.logm(a, hermitian=True)[0, 1])(np.eye(2, dtype="float32"))
    assert_array_equal(gradient, np.array([[0, 0.5], [0.5, 0]], "float32"), strict=True)
