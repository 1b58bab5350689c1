"""NumPy's functions that build arrays or take angles, `np.array`, and sparse constants."""

import operator

import matrices
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import pyblasops as la
from pyblasops import autograd as ag


def check(function, *args):
    """Derivatives against finite differences, and traced values against NumPy's."""
    ag.check_grads(function, args, rtol=1e-6)
    assert_allclose(
        ag.vjp(function, *args)[0], function(*args), rtol=1e-13, atol=1e-15, strict=True
    )


FUNCTIONS = {
    "append": lambda x: np.append(x, [1, 2]) + np.append(x[0], x[1], 1).sum(),
    "array": lambda x: np.array([[x[0], x[1]]], like=x, ndmin=5) + np.asarray(x, like=x),
    "atleast": lambda x: np.atleast_3d(x[0, 0]) * sum(np.atleast_2d(x[0, 0, 0], np.atleast_1d(2))),
    "average": lambda x: (
        np.average(x, (2, 0), x[:, 0].T) + np.average(x) + np.average(x, weights=x)
    ),
    "block": lambda x: np.block([[x[0], x[1].T[:3]], [x[0, 0], 1, x[1, 1, 1], 2.5]]),
    "broadcast_arrays": lambda x: np.stack(np.broadcast_arrays(x[0, 0], x, 2)),
    "column_stack": lambda x: np.column_stack([x[0], x[1, :, 0], np.ones(3)]),
    "cross": lambda x: np.cross(x, x[0, ::-1].T, axisa=1, axisc=0),
    "cumsum": lambda x: np.cumsum(x, -2) * x.cumsum()[-4:],
    "delete": lambda x: np.delete(x, [0, 2], axis=2),
    "diff": lambda x: np.diff(x, 2, axis=1, prepend=0, append=x),
    "flip": lambda x: np.flip(x, (0, 2)) * np.flipud(x) + np.fliplr(x) * np.flip(x),
    "gradient": lambda x: np.stack(np.gradient(x, 2, 0.5, axis=(2, 0))) + np.gradient(x, axis=1),
    "hstack": lambda x: np.hstack([x, x * x]).sum() * np.hstack((x[0, 0], 1, x[1, 1, 1])),
    "inner": lambda x: np.inner(x, x[0]) * np.vdot(x[0], x[1]) + np.inner(2, x[0, 0, 0]),
    "kron": lambda x: np.kron(x, x[0].T) + np.kron([2], x[0, 0, 0]),
    "logarithms": lambda x: np.log2(x) * np.log10(x) + np.exp2(x) * np.reciprocal(x),
    "nan_to_num": lambda x: np.nan_to_num(x + np.array([0, np.nan, 0, -np.inf]), nan=2, neginf=3),
    "pad": lambda x: np.pad(x, (1, 2), constant_values=3) * np.pad(x, (2, 1), "reflect"),
    "repeat": lambda x: np.repeat(x, [2, 0, 1], axis=1) * x.repeat(2)[:4] + np.resize(x, (3, 1)),
    "roll": lambda x: np.roll(x, (1, -1), (0, 2)) + np.rollaxis(x.T, 2).mT,
    "rot90": lambda x: np.rot90(x, 3, (2, 1)),
    "select": lambda x: np.select([x.real > 1.1, x.real > 0.9], [x, x * x], 5),
    "sinc": lambda x: np.sinc(x) + np.sinc(x - x[0, 0, 0]),
    "sort": lambda x: np.sort(x, 1) * np.sort(x, axis=None, kind="stable")[:4],
    "split": lambda x: (
        np.dsplit(x, 2)[1] * np.array_split(x, 2, 1)[1][..., :2] + np.vsplit(x, [1])[0].sum()
    ),
    "stacks": lambda x: np.vstack([x[0], x[1, 0]]) * np.dstack([x[0, 0], x[1, 1]])[..., 1],
    "take": lambda x: np.take(x, [[3, 9], [0, -1]], 2, mode="wrap") + x.take([50, -3], mode="clip"),
    "take_along_axis": lambda x: np.take_along_axis(x, np.array([[[2], [2]]]), axis=1),
    "tile": lambda x: np.tile(x, (2, 1, 1, 2)),
    "arcs": lambda x: np.arcsin(x / 2) * np.arccos(x / 3) + np.arctanh(x / 2) * np.arccosh(x + 1),
    "angle": lambda x: np.angle(x * 1j, deg=True) + np.real_if_close(x),
}
REAL_FUNCTIONS = {
    "arctan2": lambda x: np.arctan2(x, -x[0, 0]) * np.arctan2(-1, x) + ag.arctan2(x, 2),
    "degrees": lambda x: np.degrees(x) * np.radians(x) + np.cbrt(-x) * np.fabs(-x),
    "fmax": lambda x: np.fmax(x, [np.nan, 1, 1, 1]) * np.fmin(x[0], x[1]) + np.fmod(-x, 0.3),
    "hypot": lambda x: np.hypot(x, x[0, 0]) * np.hypot(2, x),
    "logaddexp": lambda x: np.logaddexp(x, x[0] * 3) * np.logaddexp2(0, x),
    "partition": lambda x: np.partition(x, 1) + np.partition(x, 7, None)[:4],
}


@pytest.mark.parametrize("name", FUNCTIONS | REAL_FUNCTIONS)
def test_functions(name, rng):
    for dtype in (float, complex) if name in FUNCTIONS else (float,):
        check((FUNCTIONS | REAL_FUNCTIONS)[name], matrices.general(rng, (2, 3, 4), dtype) / 8 + 1)


@pytest.mark.parametrize(
    ("function", "x", "slope"),
    [
        (np.arcsinh, 1e200, 1e-200),
        (np.arccosh, 1e200, 1e-200),
        (np.arcsin, 1 - 2**-50, 2**24.5),
        (lambda y: np.arctan2(y, 4e-200), 3e-200, 4e200 / 25),
        (lambda x: np.hypot(x, 4e200), 3e200, 0.6),
        (lambda x: np.logaddexp(x, 1e15 + 1), 1e15, 1 / (1 + np.e)),
        (lambda x: np.logaddexp(x, 0), -700.0, np.exp(-700)),
        (lambda x: np.logaddexp(x, 0), -np.inf, 0),
        (lambda x: np.logaddexp(x, 0), np.inf, 1),
        (lambda x: np.logaddexp(x, -np.inf), -np.inf, 0.5),
        (ag.grad(lambda x: np.logaddexp(x, 0)), 0.0, 0.25),
        (ag.grad(lambda x: np.hypot(x, 0) ** 2), 0.0, 2),
        (ag.grad(np.sinc), 0.0, -(np.pi**2) / 3),
    ],
)
def test_slopes_at_extreme_points(function, x, slope):
    assert_allclose(ag.grad(function)(x), slope, rtol=1e-12)


def test_a_long_cumsum_in_single_precision():
    gradient = ag.grad(lambda x: ag.cumsum(x).mean())(np.ones(10**6, "float32"))
    assert_allclose(gradient, np.linspace(1, 1e-6, 10**6, dtype="float32"), rtol=1e-6, strict=True)


def rotation(t):
    return np.array([[np.cos(t), -np.sin(t)], [np.sin(t), 1]])


@pytest.mark.parametrize(
    "function",
    [
        rotation,
        lambda t: rotation(t).T @ np.array([1, 2]),
        lambda t: np.exp(rotation(t)[:1]).sum(0) * t,
        lambda t: ag.det(rotation(t)) + t * rotation(t)[1, 1:],
        lambda t: la.solve(rotation(t), t * np.ones(2)),
        lambda t: np.array([t * np.ones(3), np.arange(3), np.ones(3) / t]).T[1:],
        lambda t: np.sum([t, t * t]) + np.ones(2).dot(t ** np.arange(2)),
        lambda t: np.arctan2(np.asarray(t * np.ones(2)), 2) * np.asarray(t * 10, int),
        lambda t: np.r_[t, 1, t * np.ones(2)],
    ],
)
def test_np_array_of_traced_values(function):
    check(function, 0.35)


def test_array_keeps_the_type_and_makes_one_step_of_each_value():
    value, pullback = ag.vjp(lambda x: ag.array([x, 2 * x]), np.ones(10**5, "float32"))
    assert_array_equal(pullback(value)[0], np.full(10**5, 5, "float32"), strict=True)
    assert_array_equal(ag.grad(lambda t: ag.stop_gradient(rotation(t))[0, 0] * t)(0.0), 1)


@pytest.mark.parametrize(
    ("use", "kind", "message"),
    [
        (lambda x: np.array([x * 1j]), TypeError, "use pyblasops.autograd.array"),
        (lambda x: np.array(x * np.ones((200, 200, 1))), TypeError, "use pyblasops.autograd.array"),
        (lambda x: np.array([x], float), TypeError, "cannot be differentiated"),
        (lambda x: np.array([x]).astype(float), (TypeError, ValueError), ""),
        (lambda x: np.linalg.inv(np.array([x, x])), TypeError, "inv"),
        (lambda x: scipy.linalg.inv(ag.outer(x, x)), TypeError, "cannot be differentiated"),
        (lambda x: operator.imul(np.asarray(x), 2), ValueError, "read-only"),
        (lambda x: np.asarray(x) * operator.imul(x, 2), TypeError, "changed a view"),
        (lambda x: np.pad(x, 1, "mean"), TypeError, "pad: "),
        (lambda x: np.pad(x, 1, constant_values=x[0]), TypeError, "plain constants"),
        (lambda x: scipy.sparse.csr_matrix(np.eye(2)) * x, TypeError, "csr_matrix"),
        (lambda x: scipy.sparse.eye_array(3) @ x, ValueError, "dimension mismatch"),
    ],
)
def test_refusals(use, kind, message):
    with pytest.raises(kind, match=message or None):
        ag.vjp(use, np.ones(2))


@pytest.mark.parametrize(
    "kind", ["csr_array", "csc_array", "coo_array", "csr_matrix", "dia_matrix"]
)
@pytest.mark.parametrize("shape", [(3,), (3, 2)])
def test_a_constant_sparse_factor(shape, kind, rng):
    matrix = getattr(scipy.sparse, kind)(np.triu(matrices.general(rng, (4, 3), complex)))
    check(lambda x: (matrix @ x) ** 2, rng.standard_normal(shape))
    check(lambda x: x.T**2 @ matrix.T, matrices.general(rng, shape, complex))


def test_an_overwritten_sparse_matrix_gives_the_gradient_at_its_old_values():
    matrix = scipy.sparse.csr_array([[0, 2.0], [3, 0]])
    _, pullback = ag.vjp(lambda x: matrix @ x, np.ones(2))
    matrix.data[:], matrix.indices[:] = 0, 0
    assert_array_equal(pullback(np.ones(2))[0], [3, 2])
