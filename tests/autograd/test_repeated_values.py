"""Matrix functions at and near repeated values, against exact formulas."""

import matrices
import numpy as np
import pytest
from losses import finite_difference_gradient
from matrices import adjoint
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

from pyblasops import autograd as ag
from pyblasops.autograd._engine import replay

EYE = np.eye(2)
OFF_DIAGONAL = [[0, 0.5], [0.5, 0]]


def apply(function, a, **keywords):
    w, v = ag.eigh(a, **keywords)
    return (v * function(w)[..., None, :]) @ adjoint(v)


def polar(a):
    u, _, vh = ag.svd(a, full_matrices=False)
    return u @ vh


def ratio(function, x):
    """`function(x) / x`, for a function of slope 1 at 0."""
    return np.where(x == 0, 1, function(x) / (x + (x == 0)))


# Each with its divided difference, in a form that does not cancel.
FUNCTIONS = {
    "log": (ag.log, lambda x, y: ratio(np.log1p, (x - y) / y) / y),
    "exp": (ag.exp, lambda x, y: ratio(np.expm1, x - y) * np.exp(y)),
    "shifted root": (lambda w: ag.sqrt(w) - 1, lambda x, y: 1 / (np.sqrt(x) + np.sqrt(y))),
}


def exact_gradient(difference, a, weights):
    """The formula of Daleckii and Krein."""
    w, v = np.linalg.eigh(a.astype(complex))
    turned = adjoint(v) @ (weights + adjoint(weights)) @ v / 2
    return v @ (difference(w[..., None], w[..., None, :]) * turned) @ adjoint(v)


@pytest.mark.parametrize("dtype", matrices.FLOATS)
@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("spectrum", [[1, 1], [1, 1, 1, 3, 3], [0.5, *[2] * 11]])
def test_a_matrix_function_at_every_gap(spectrum, name, dtype, rng):
    function, difference = FUNCTIONS[name]
    side = len(spectrum)
    for gap in [0, *np.geomspace(1e-16, 0.1, 31)]:
        values = spectrum + gap * np.arange(side)
        a = matrices.with_eigenvalues(rng, (2, side, side), dtype, values)
        a[0] = np.diag(values)
        weights = matrices.general(rng, a.shape, dtype)
        (gradient,) = ag.vjp(lambda a: apply(function, a), a)[1](weights)
        expected = exact_gradient(difference, a, weights)
        tolerance = 8 * np.sqrt(np.finfo(dtype).eps) * abs(expected).max()
        assert_allclose(gradient, expected, rtol=0, atol=tolerance, err_msg=f"{gap=}")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("scale", [0, 1e-30, 1e-13, 1e-9, 1e-6, 1e-4, 1e-2])
def test_the_exponential_of_a_small_matrix(scale, dtype, rng):
    a, weights = scale * matrices.hermitian(rng, (4, 4), dtype), rng.standard_normal((4, 4))
    gradient = ag.grad(lambda a: (apply(ag.exp, a) * weights).sum())(a)
    expected = exact_gradient(FUNCTIONS["exp"][1], a, weights)
    assert_allclose(gradient, expected, atol=8 * np.sqrt(np.finfo(dtype).eps))


def test_the_logarithm_at_the_identity():
    assert_allclose(ag.grad(lambda a: apply(ag.log, a)[0, 1])(EYE), OFF_DIAGONAL, atol=1e-15)


OTHER_VALUES = {
    "second call": lambda a, v: ag.eigvalsh(a),
    "another matrix": lambda a, v: ag.eigvalsh(2 * a) / 2,
    "singular values": lambda a, v: ag.svdvals(a)[..., ::-1],
    "Rayleigh": lambda a, v: (v * (a @ v)).sum(-2),
    "Rayleigh of a copy": lambda a, v: ag.diagonal(v.mT @ (a + 0) @ v, 0, -2, -1),
}


def logarithm_by(values, a, **keywords):
    v = ag.eigh(a, **keywords)[1]
    return ((v * ag.log(values(a, v))[..., None, :]) @ v.mT)[..., 0, 1].sum()


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("path", OTHER_VALUES)
def test_values_by_another_path_are_refused(path, scale):
    with pytest.raises(LinAlgError, match="by another path"):
        ag.grad(lambda a: logarithm_by(OTHER_VALUES[path], a))(scale * EYE)


@pytest.mark.parametrize("path", OTHER_VALUES)
def test_values_by_another_path_near_a_tie_are_accurate_or_refused(path, rng):
    outcomes = set()
    for gap in np.geomspace(1e-15, 1e-3, 25):
        a = matrices.with_eigenvalues(rng, (2, 2), float, [2, 2 + gap])
        try:
            gradient = ag.grad(lambda a: logarithm_by(OTHER_VALUES[path], a))(a)
        except LinAlgError:
            assert gap < np.sqrt(np.finfo(float).eps)
            outcomes.add("refused")
        else:
            expected = exact_gradient(FUNCTIONS["log"][1], a, np.eye(2, k=1))
            assert_allclose((gradient + gradient.T) / 2, expected, atol=2e-5)
            outcomes.add("right")
    assert outcomes == {"refused", "right"}


@pytest.mark.parametrize("path", OTHER_VALUES)
def test_a_tie_under_errors_nan_spoils_only_its_matrix(path):
    def loss(a):
        return logarithm_by(OTHER_VALUES[path], a, errors="nan")

    stack = np.array([[[2.0, 1], [1, 3]], EYE])
    gradient = ag.grad(loss)(stack)
    assert_allclose(gradient[0], ag.grad(loss)(stack[0]))
    assert np.isnan(gradient[1]).all()


@pytest.mark.parametrize(
    "loss",
    [
        lambda a: ag.eigh(a, errors="nan")[1][..., 0, 0] ** 2,
        lambda a: ag.eigvalsh(a, errors="nan")[..., 0],
        lambda a: ag.svd(a, errors="nan").Vh[..., 0, 0] ** 2,
        lambda a: ag.svdvals(a, errors="nan")[..., 0],
        lambda a: ag.lstsq(a, np.ones(2), errors="nan")[3][..., 0],
    ],
)
def test_a_loss_on_part_of_a_cluster_under_errors_nan(loss):
    stack = np.array([[[2.0, 1], [1, 3]], EYE])
    expected = ag.grad(loss)(stack[0])
    gradient = ag.grad(lambda a: loss(a).sum())(stack)
    assert_allclose(gradient, [expected, np.full((2, 2), np.nan)])
    assert_allclose(ag.grad(lambda a: (2 * loss(a))[0])(stack), [2 * expected, 0 * EYE])


@pytest.mark.parametrize("path", OTHER_VALUES)
def test_a_larger_term_does_not_hide_another_path(path, rng):
    def loss(a):
        v = ag.eigh(a + 0)[1]
        logarithms = (v * ag.log(OTHER_VALUES[path](a, v))[:, None]) @ v.mT
        return logarithms[:, 0, 1] @ [1e12, 1] + (v @ v.mT).sum()

    q = matrices.orthonormal(rng, (2, 2), float)
    with pytest.raises(LinAlgError, match="by another path") as caught:
        ag.grad(loss)(np.array([[[2.0, 1], [1, 3]], q @ q.T]))
    assert caught.value.indices == [(1,)]


def test_a_crowded_spectrum_in_single_precision(rng):
    a = matrices.with_eigenvalues(rng, (200, 200), "float32", rng.uniform(1, 1.03, 200))
    weights = rng.standard_normal(a.shape)
    gradient = ag.grad(lambda a: (apply(ag.log, a) * weights).sum())(a)
    expected = exact_gradient(FUNCTIONS["log"][1], a, weights)
    assert_allclose(gradient, expected, atol=2e-3 * abs(expected).max())


def test_a_parameter_between_the_vectors(rng):
    gradients = ag.grad(lambda a, t: apply(lambda w: ag.exp(t * w), a)[0, 1], (0, 1))(EYE, 2.0)
    assert_allclose(gradients[0], 2 * np.exp(2) * np.array(OFF_DIAGONAL), atol=1e-13)
    assert_allclose(gradients[1], 0, atol=1e-13)


LOSSES_WITH_OTHER_PATHS = {
    "corotated": lambda a, w: ((a - polar(a)) ** 2).sum() + (polar(a) * a * w).sum(),
    "stretch": lambda a, w: (polar(a).T @ a * w).sum(),
    "both calls": lambda a, w: (polar(a) * w).sum() * ag.svdvals(a).sum(),
    "twice": lambda a, w: (polar(polar(a) @ a) * w).sum(),
    "log of exp": lambda a, w: (apply(ag.log, apply(ag.exp, a @ a.T)) * w).sum(),
}


@pytest.mark.parametrize("name", LOSSES_WITH_OTHER_PATHS)
def test_another_path_is_no_obstacle_if_the_basis_does_not_matter(name, rng):
    weights = rng.standard_normal((3, 3))

    def loss(a):
        return LOSSES_WITH_OTHER_PATHS[name](a, weights)

    for a in (np.eye(3), matrices.orthonormal(rng, (3, 3), float)):
        assert_allclose(ag.grad(loss)(a), finite_difference_gradient(loss, a), atol=1e-7)


def test_slices_may_come_after_the_arithmetic(rng):
    weights = rng.standard_normal((3, 3))

    def loss(a):
        u, s, vh = ag.svd(a)
        return ((u * s)[:, :1] @ (vh * 2)[:1] * weights).sum() + ((u**2) @ [1, 0, 0] * s[0])[1]

    for a in (np.diag([3.0, 0, 0]), matrices.with_singular_values(rng, (3, 3), float, [3, 1, 1])):
        assert_allclose(ag.grad(loss)(a), finite_difference_gradient(loss, a), atol=1e-7)


@pytest.mark.parametrize("dtype", matrices.FLOATS)
@pytest.mark.parametrize("units", [1e-20, 1, 8e10, 1e20])
@pytest.mark.parametrize(
    "energy",
    [
        lambda u, s, vh: (s - 1) ** 2,
        lambda u, s, vh: (s**2).sum(-1) / 2 - ag.log(s.prod(-1)) + ag.log(s.prod(-1)) ** 2,
        lambda u, s, vh: (s - s.mean(-1, keepdims=True)) ** 2,
        lambda u, s, vh: abs((u * (s - 1)[:, None]) @ vh) ** 2,
    ],
)
def test_an_energy_at_rest_in_any_units(energy, units, dtype, rng):
    rotations = matrices.orthonormal(rng, (50, 3, 3), dtype).astype(dtype)
    gradient = ag.grad(lambda a: units * energy(*ag.svd(a)).sum())(rotations)
    assert abs(gradient).max() <= 200 * units * np.finfo(dtype).eps


@pytest.mark.parametrize("units", [1e-30, 1e30])
def test_a_phase_is_refused_in_any_units(units, rng):
    with pytest.raises(LinAlgError, match="arbitrary phase"):
        ag.grad(lambda a: units * ag.eigh(a)[1].real.sum())(
            matrices.hermitian(rng, (3, 3), complex)
        )


@pytest.mark.parametrize("values", [ag.eigvalsh, ag.svdvals])
@pytest.mark.parametrize(
    "diagonal", [np.float32([1000, 0.101, 0.1]), np.float32([1e9, 1, 2]), np.array([1e20, 1, 2])]
)
def test_small_values_of_a_graded_matrix_are_not_repeated(diagonal, values):
    a = np.diag(diagonal)
    assert_allclose(ag.grad(lambda a: ag.log(values(a)).sum())(a), np.diag(1 / diagonal), rtol=1e-6)
    smallest = np.diag(diagonal == diagonal.min())
    assert_allclose(ag.grad(lambda a: values(a).min())(a), smallest, atol=1e-6)


@pytest.mark.parametrize("gap", [1e-3, 1e-7, 1e-10, 1e-12])
def test_a_vector_beside_a_narrow_gap_has_its_large_gradient(gap):
    a = np.diag([1, 1 + gap])
    gradient = ag.grad(lambda a: ag.eigh(a)[1][:, 0].prod())(a)
    assert_allclose(gradient, -np.array(OFF_DIAGONAL) / (a[1, 1] - 1))


@pytest.mark.parametrize("gap", [1e-4, 1e-5, 3e-6])
@pytest.mark.parametrize("vectors", [lambda a: ag.eigh(a)[1], lambda a: ag.svd(a).Vh])
def test_a_narrow_gap_in_single_precision_is_not_rounded(vectors, gap, rng):
    a = matrices.with_eigenvalues(rng, (20, 3, 3), "float32", [1, 1 + gap, 2])
    a = (a + a.mT) / 2
    gradient = ag.grad(lambda a: (vectors(a)[:, 1, 1] ** 2).sum())
    expected = gradient(a.astype(float))
    assert_allclose(gradient(a), expected, atol=1e-5 * abs(expected).max())


def second_derivative(loss, a, direction):
    return ag.grad(lambda a: (ag.grad(loss)(a) * direction).sum())(a)


def test_second_derivatives_at_and_near_a_tie_are_right_or_refused(rng):
    weights, direction = (matrices.hermitian(rng, (3, 3), float) for _ in range(2))
    losses = [
        lambda a: (polar(a) * np.triu(weights)).sum(),
        lambda a: (apply(ag.log, a) * weights).sum(),
        lambda a: ((apply(lambda w: w, a) - np.eye(3)) ** 2 * weights).sum(),
        lambda a: ag.log(ag.eigvalsh(a)).sum(),
    ]
    answered = set()
    for number, loss in enumerate(losses):
        for gap in [0, *np.geomspace(1e-15, 0.1, 15)]:
            a = matrices.with_eigenvalues(rng, (3, 3), float, [1, 1 + gap, 1 + 2 * gap])
            try:
                found = second_derivative(loss, a, direction)
            except LinAlgError:
                assert gap < 1e-4
                continue
            after, before = (ag.grad(loss)(a + h * direction) for h in (1e-4, -1e-4))
            assert_allclose(found, (after - before) / 2e-4, atol=1e-4, err_msg=f"{number} {gap}")
            answered.add((number, gap))
    assert (3, 0) in answered


def test_a_derivative_in_the_cotangent_at_a_tie(rng):
    direction = matrices.hermitian(rng, (2, 2), float)

    def forward_derivative(function):
        pullback = ag.vjp(function, EYE)[1]
        return ag.grad(lambda g: (pullback(g)[0] * direction).sum())(np.zeros((2, 2)))

    assert_allclose(forward_derivative(lambda a: apply(ag.log, a)), direction)
    with pytest.raises(LinAlgError, match="depends on the basis"):
        forward_derivative(lambda a: ag.eigh(a)[1])


def test_ties_at_every_step_of_a_loop_cost_linear_time(monkeypatch):
    calls = []
    check = replay._has_changed
    monkeypatch.setattr(replay, "_has_changed", lambda *args: calls.append(0) or check(*args))

    def loss(a):
        for _ in range(100):
            a = 0.5 * (a + polar(a))
        return a[0, 1]

    assert_allclose(ag.grad(loss)(EYE), [[0, 0.5], [-0.5, 0]], atol=1e-14)
    assert len(calls) <= 5 * 100


def test_a_replay_neither_calls_the_function_nor_sees_overwritten_arrays():
    shift, calls = np.zeros(2), []

    def loss(a):
        calls.append(0)
        value = apply(lambda w: ag.log(w + shift), a)[0, 1]
        shift[:] = [5, 7]
        return value

    assert_allclose(ag.grad(loss)(EYE), OFF_DIAGONAL, atol=1e-15)
    assert len(calls) == 1


def test_a_large_solve_follows_a_replay():
    def loss(a):
        return ag.solve(ag.eigh(a)[1], np.ones(100)).sum() ** 2

    with pytest.raises(LinAlgError, match="depends on the basis"):
        ag.grad(loss)(np.eye(100))
