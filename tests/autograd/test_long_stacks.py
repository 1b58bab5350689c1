"""The routes that only long stacks, large matrices and large constants take."""

import matrices
import numpy as np
import pytest
from losses import random_like
from numpy.testing import assert_allclose, assert_array_equal

from pyblasops import autograd as ag
from pyblasops.autograd._engine import snapshots

COUNT = 2100
ROWS = np.arange(COUNT) * 7 % 100

# Each takes a table of 9 columns, and treats its rows apart.
BY_ROWS = {
    "columns": lambda x: (
        (x[:, :3] * x[:, 3:4] - x[:, 6:] / (x[:, 4:5] + 9)) * x[:, ::3] + x[:, 2:5]
    ),
    "sums": lambda x: (
        x.sum(1, keepdims=True) * x.reshape(-1, 3, 3).mean((1,)) + x[:, :2].sum(-1)[:, None]
    ),
    "angles": lambda x: ag.sin(x) * ag.cos(x) + ag.cos(x[::1] / 2),
    "lengths": lambda x: ag.cross(x[:, :3], x[:, 3:6]) / ag.norm(x, axis=1, keepdims=True),
    "matrices": lambda x: (
        (a := x.reshape(-1, 3, 3)) * x[:, None, :3] * a.trace(0, 1, 2)[:, None, None]
    ),
    "det": lambda x: ag.det(x.reshape(-1, 3, 3) / 9 + np.eye(3, dtype=x.dtype)) ** 2,
    "eigh": lambda x: (
        abs(ag.eigh(x.reshape(-1, 3, 3) / 9 + np.diag([1, 3, 5]).astype(x.dtype))[1]) ** 2
    ),
    "svd": lambda x: ag.svd(x.reshape(-1, 3, 3) / 9 + np.diag([1, 3, 5]).astype(x.dtype)).S ** 2,
    "polar": lambda x: ag.polar(x.reshape(-1, 3, 3) / 9 + np.eye(3, dtype=x.dtype))[0],
    "logm": lambda x: ag.logm(
        x.reshape(-1, 3, 3) / 9 + 2 * np.eye(3, dtype=x.dtype), hermitian=True
    ),
}


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("name", BY_ROWS)
def test_a_long_stack_gets_what_its_parts_get(name, dtype, rng):
    x = matrices.general(rng, (COUNT, 9), dtype)
    value, pullback = ag.vjp(BY_ROWS[name], x)
    weights = random_like(rng, value)
    (gradient,) = pullback(weights)
    assert gradient.flags.c_contiguous
    tolerances = dict.fromkeys(["rtol", "atol"], 300 * np.finfo(dtype).eps)
    for part in (slice(3), slice(-3, None)):
        expected, pullback = ag.vjp(BY_ROWS[name], x[part])
        assert_allclose(value[part], expected, strict=True, **tolerances)
        assert_allclose(gradient[part], pullback(weights[part])[0], strict=True, **tolerances)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, row: x[ROWS] * row + x[-ROWS - 1] ** 2,
        lambda x, row: x.reshape(-1, 1, 3)[ROWS.reshape(-1, 2)] / row,
        lambda x, row: (x.T.copy().T[ROWS] * row[0] + row).sum(0) * x[ROWS].mean(0),
        lambda x, row: ag.sin(y := x[ROWS] * row / 9) * ag.cos(y),
        lambda x, row: x[:, 0][np.tile(ROWS, 2)][:, None] * row,
    ],
)
def test_gathered_rows_and_shared_parameters(function, dtype, rng):
    x, row = matrices.general(rng, (100, 3), dtype), matrices.general(rng, 3, dtype) + 5
    ag.check_grads(function, [x, row], rtol=1e-8)
    assert_allclose(ag.vjp(function, x, row)[0], function(x, row), strict=True)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize(("shape", "dtype"), [((131, 131), float), ((2, 129, 129), complex)])
def test_a_large_cholesky_factor(shape, dtype, upper, rng):
    a = matrices.stretch(rng, shape, dtype)
    weights = random_like(rng, a)
    gradient = ag.grad(lambda a: (ag.cholesky(a, upper=upper) * weights).real.sum())
    # Under an outer tape the rule is the one for small matrices.
    assert_allclose(gradient(a), ag.vjp(gradient, a)[0], atol=1e-12)


def swap(data):
    data[0, :2] = data[0, 1::-1].copy()


def flip_two_signs(data):
    data[3, 4:6] *= -1


def move_by_one_bit(data):
    data.real[5, 5] = np.nextafter(data.real[5, 5], np.inf, dtype=data.real.dtype)


@pytest.mark.parametrize(
    "change", [swap, flip_two_signs, move_by_one_bit, lambda x: x.__imul__(-1)]
)
@pytest.mark.parametrize("corner", [1, np.nan])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_any_change_of_a_large_constant_is_an_error(dtype, corner, change, rng, monkeypatch):
    monkeypatch.setattr(snapshots, "_COPIED_TO_BYTES", 0)
    data = matrices.general(rng, (64, 64), dtype)
    data[0, -1] = corner
    value, pullback = ag.vjp(lambda x: (data @ x, data.T @ x), np.ones(64))
    assert_array_equal(pullback(value), pullback(value))
    change(data)
    with pytest.raises(RuntimeError, match="was overwritten"):
        pullback(value)


def test_a_large_constant_that_is_changed_for_one_use_and_restored(rng, monkeypatch):
    def loss(x):
        total = data @ x
        flip_two_signs(data)
        total = total + data @ x
        flip_two_signs(data)
        return total.sum()

    monkeypatch.setattr(snapshots, "_COPIED_TO_BYTES", 0)
    data = rng.standard_normal((64, 64))
    with pytest.raises(RuntimeError, match="was overwritten"):
        ag.grad(loss)(np.ones(64))
