"""`pyblasops.autograd` on device arrays gives the gradients that it gives on the host."""

import numpy as np
import pytest
from matrices import adjoint, general
from numpy.testing import assert_allclose
from operations import parts
from standin.runtime import recording
from support import each

from pyblasops import autograd as ag
from pyblasops.autograd._engine import snapshots

HERMITIAN_INPUT = {"cholesky", "eigh", "eigvalsh"}


def loss_of(operation, operands):
    """A real function of the floating-point operands that no choice of phase or basis changes."""
    chosen = [i for i, x in enumerate(operands) if x.dtype.kind in "fc"]
    hermitian = operation.function in HERMITIAN_INPUT or operation.keywords.get("hermitian")

    def loss(arrays):
        arguments = list(operands)
        for i, x in zip(chosen, arrays, strict=True):
            arguments[i] = x + adjoint(x) if hermitian else x
        results = parts(operation.call(ag, arguments))
        if operation.name in ("svd", "qr-complete"):
            results = results[0][..., :3], *results[1:]
        return sum(ag.sum(ag.abs(x) ** 3) for x in results if x.dtype.kind in "fc")

    return loss, [operands[i] for i in chosen]


def derivatives(loss, arrays):
    """The gradient, then the gradient of its squared norm."""
    gradient = ag.grad(loss)
    second = ag.grad(lambda xs: sum(ag.sum(ag.abs(g) ** 2) for g in gradient(xs)))
    return [*gradient(arrays), *second(arrays)]


def assert_same_derivatives(device, on_device, on_host):
    for ours, theirs in zip(derivatives(*on_device), derivatives(*on_host), strict=True):
        assert type(ours) is device.cupy.ndarray
        tolerance = 1e-8 * max(np.abs(theirs).max(), 1)
        assert_allclose(ours.get(), theirs, rtol=0, atol=tolerance, strict=True)


@each()
@pytest.mark.parametrize(("dtype", "batch"), [("float64", ()), ("complex128", (2,))])
def test_every_operation(operation, dtype, batch, device, rng):
    operands = operation.draw(rng, dtype, (4, 3, 2), batch)
    moved = device.put(operands)
    assert_same_derivatives(device, loss_of(operation, moved), loss_of(operation, operands))


def test_what_a_loss_needs(device, rng):
    def loss(arrays):
        a, b = arrays
        c = ag.concatenate([a @ b, ag.tanh(a).T, ag.stack([b[0], b[0] * 2])])
        d = ag.where(ag.less(c, 0), ag.exp(c), ag.sqrt(1 + c * c)) - ag.maximum(c, 0.5)
        e = ag.broadcast_to(ag.diagonal(a), (2, 3)) + ag.linspace(a[0, 0], b[1, 1], 3)
        rest = ag.div_no_nan(e, b[:2]).mean() + ag.trace(b) * ag.log(ag.abs(a)).min()
        return (d.max(axis=0) ** 2).sum() + ag.reshape(d, -1)[::2].sum() + rest

    arrays = list(general(rng, (2, 3, 3), float))
    assert_same_derivatives(device, (loss, device.put(arrays)), (loss, arrays))


def test_gradients_at_degenerate_points(device):
    def polar(a):
        u, _, vh = ag.svd(a)
        return (u @ vh)[0, 1]

    assert_allclose(ag.grad(polar)(device.put(np.eye(2))).get(), [[0, 0.5], [-0.5, 0]], atol=1e-14)
    singular = device.put(np.array([[1.0, 3], [2, 6]]))
    assert_allclose(ag.grad(ag.det)(singular).get(), [[6, -2], [-3, 1]], atol=1e-13)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_replays_scaled_reductions_and_unused_failures(dtype, device):
    def loss(a):
        u, s, vh = ag.svd(a)
        total = abs((u[..., :2] * ag.sin(s)[:, None]) @ vh + 1).sum()
        total += abs(ag.inv(a[:, :2], errors="nan")[0]).sum()
        return total + np.linalg.norm(a * 1e-30) * 1e30 + (a + 1).prod().real + a.std()

    a = np.array([np.eye(4, 2), np.zeros((4, 2))], dtype)
    assert_allclose(ag.grad(loss)(device.put(a)).get(), ag.grad(loss)(a), atol=1e-4, strict=True)


def test_check_grads(device, rng):
    a = device.put(general(rng, (3, 3), float))
    ag.check_grads(ag.inv, [a], 1)
    with pytest.raises(AssertionError):
        ag.check_grads(lambda x: x * ag.stop_gradient(x), [a], 1)


@pytest.mark.parametrize(("spare_bytes", "waits"), [(2**20, 0), (0, 2)])
def test_a_reused_constant_waits_only_once_memory_is_spent(spare_bytes, waits, fake, monkeypatch):
    monkeypatch.setattr(snapshots, "_DEVICE_DUPLICATE_BYTES", spare_bytes)
    constant = fake.put(np.eye(32))

    def loss(x):
        y = constant @ (constant @ x)
        constant[...] = 2 * constant
        return (constant @ y).sum()

    with recording() as log:
        gradient = ag.grad(loss)(fake.cupy.ones(32))
    assert log.waits == waits
    assert_allclose(gradient.get(), 2)
