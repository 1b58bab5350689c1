"""Forward plus backward passes, beside eager PyTorch, HIPS autograd and, for bilinear, JAX."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from harness import BEST, OURS, Case, Target, Tier, peers
from matrices import conditioned, general, positive_definite

from pyblasops import autograd

HIPS = "HIPS autograd"
SMALL_GRAPH = Target(HIPS, 2), Target("PyTorch", 1.2)
PARITY = (Target(BEST, 0.95),)


def layers(xp, w1, w2, w3, x):
    """20 operations, as in a small network."""
    first = xp.tanh(x @ w1 + x)
    second = xp.tanh(first @ w2 - first) * 0.5
    third = xp.tanh(xp.exp(-(second * second)) @ w3 + second)
    error = third / (1.0 + first * first) - x.T
    return xp.sum(error * error) * 0.5


def likelihood(xp, motion, covariance, sensor, noise):
    """20 operations, as in one step of a Kalman filter."""
    predicted = motion @ covariance @ motion.T + noise
    seen = sensor @ predicted
    innovation = seen @ sensor.T + noise
    gain = xp.linalg.solve(innovation, seen)
    updated = predicted - gain.T @ seen
    spread = xp.sum(xp.linalg.inv(innovation) * noise) + xp.linalg.slogdet(innovation)[1]
    return 0.5 * spread + xp.trace(updated)


def polar(xp, a, weights):
    u, _, vh = xp.linalg.svd(a, full_matrices=False)
    return xp.sum((u @ vh) * weights)


def singular_values(xp, a, weights):
    return xp.sum(xp.linalg.svd(a, full_matrices=False)[1] * weights[..., 0])


def bilinear(xp, x, y, weight, bias, weights):
    return xp.sum(xp.bilinear(x, y, weight, bias) * weights)


def with_ours(loss, count, *operands):
    xp = SimpleNamespace(**vars(autograd), linalg=autograd)
    return partial(autograd.value_and_grad(partial(loss, xp), tuple(range(count))), *operands)


def with_hips(loss, count, *operands):
    import autograd as hips
    import autograd.numpy as xp

    return partial(hips.value_and_grad(partial(loss, xp), tuple(range(count))), *operands)


def with_torch(loss, count, *operands, by_matmul=False):
    import torch

    fused = peers.spelling(torch, "bilinear") if by_matmul else torch.nn.functional.bilinear
    xp = SimpleNamespace(**vars(torch) | {"bilinear": fused})
    tensors = [torch.tensor(x, requires_grad=i < count) for i, x in enumerate(operands)]

    def call():
        value = loss(xp, *tensors)
        return value, torch.autograd.grad(value, tensors[:count])

    return call


def with_jax(loss, count, *operands):
    import jax

    jax.config.update("jax_enable_x64", True)
    xp = SimpleNamespace(sum=jax.numpy.sum, bilinear=peers.spelling(jax.numpy, "bilinear"))
    arrays = [jax.device_put(x, jax.devices("cpu")[0]) for x in operands]
    return peers.jitted(jax.value_and_grad(partial(loss, xp), tuple(range(count))), arrays)


def check(loss, result, operands):
    """The value against NumPy's, and each gradient against a central difference, in double."""
    value, gradients = peers.to_numpy(result)
    tolerance = 1e-3 if operands[0].dtype == np.float32 else 1e-5
    xp = SimpleNamespace(**vars(np), bilinear=peers.spelling(np, "bilinear"))
    points = [x.astype(float) for x in operands]
    np.testing.assert_allclose(value, loss(xp, *points), rtol=tolerance, atol=tolerance)
    for i, gradient in enumerate(gradients):
        step = 1e-6 * general(np.random.default_rng(i), gradient.shape, float)
        after, before = (
            loss(xp, *points[:i], points[i] + s, *points[i + 1 :]) for s in (step, -step)
        )
        terms = gradient * step
        assert abs(terms.sum() - (after - before) / 2) <= tolerance * np.linalg.norm(terms)


def case(name, loss, count, operands, dtype, targets, tier=Tier.DEFAULT):
    """The gradient of `loss` in the first `count` of its operands, each a (maker, shape)."""
    makers = {OURS: with_ours, "PyTorch": with_torch}
    if loss is bilinear:
        makers |= {"PyTorch/matmul": partial(with_torch, by_matmul=True), "JAX": with_jax}
    else:
        makers[HIPS] = with_hips
    return Case(
        f"{name} {dtype}",
        lambda rng: tuple(make(rng, shape, dtype) for make, shape in operands),
        {library: partial(make, loss, count) for library, make in makers.items()},
        partial(check, loss),
        targets,
        tier,
        sample_seconds=0.02,
    )


def cases(rng):
    for side, tier in ((4, Tier.QUICK), (8, Tier.DEFAULT), (16, Tier.ALL)):
        square, definite = (conditioned, (side, side)), (positive_definite, (side, side))
        label = f"{side}x{side}"
        yield case(f"layers {label}", layers, 3, [square] * 4, "float64", SMALL_GRAPH, tier)
        operands = [square, definite, square, definite]
        yield case(f"likelihood {label}", likelihood, 4, operands, "float64", SMALL_GRAPH, tier)

    for shape in ((20000, 3, 3), (2000, 8, 8), (500, 16, 16)):
        operands = [(conditioned, shape), (general, shape)]
        label = "x".join(map(str, shape))
        yield case(f"svd polar {label}", polar, 1, operands, "float64", PARITY)
        yield case(f"svd values {label}", singular_values, 1, operands, "float64", PARITY)

    for batch, side, outputs, dtype in ((256, 128, 64, "float32"), (1024, 32, 16, "float64")):
        shapes = [(batch, side), (batch, side), (outputs, side, side), (outputs,), (batch, outputs)]
        name = f"bilinear B={batch} X=Y={side} O={outputs}"
        targets = PARITY
        yield case(name, bilinear, 4, [(general, shape) for shape in shapes], dtype, targets)
