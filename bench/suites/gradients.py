"""Gradients and Jacobians, beside eager PyTorch, HIPS autograd and, for bilinear, JAX."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import scipy.linalg
from harness import BEST, OURS, TIE, Case, Target, Tier, peers
from matrices import conditioned, general, positive_definite

from pyblasops import autograd

HIPS = "HIPS autograd"
READ_ONLY = "read-only"
SMALL_GRAPH = Target(HIPS, 2), Target("PyTorch", 1.2)
PARITY = (Target(BEST, TIE),)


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


def gaussian_process(xp, parameters, distances, y, eye):
    """The negative log marginal likelihood, under a squared exponential kernel."""
    variance, rate, noise = xp.exp(parameters)
    factor = xp.linalg.cholesky(variance * xp.exp(-rate * distances) + noise * eye)
    return 0.5 * xp.sum(y * xp.cho_solve(factor, y)) + xp.sum(xp.log(xp.diagonal(factor)))


def kalman_filter(xp, motion, drift, noise, sensor, observations, covariance, state):
    total = 0
    for observation in observations:
        state = motion @ state
        covariance = motion @ covariance @ motion.T + drift
        error = observation - sensor @ state
        seen = sensor @ covariance
        innovation = seen @ sensor.T + noise
        gain = xp.linalg.solve(innovation, seen).T
        state = state + gain @ error
        covariance = covariance - gain @ seen
        distance = error @ xp.linalg.solve(innovation, error)
        total = total + distance + xp.linalg.slogdet(innovation)[1]
    return total


def ten_products(xp, x, matrix):
    for _ in range(10):
        x = xp.tanh(matrix @ x)
    return xp.sum(x * x)


def reprojection(xp, camera, point, observed):
    """A camera has a rotation vector, a translation, a focal length and two radial distortions."""
    turn = camera[..., :3]
    angle = xp.linalg.vector_norm(turn, axis=-1, keepdims=True)
    axis, cosine = turn / angle, xp.cos(angle)
    along = xp.sum(axis * point, axis=-1, keepdims=True) * (1 - cosine)
    moved = point * cosine + xp.linalg.cross(axis, point) * xp.sin(angle) + axis * along
    moved = moved + camera[..., 3:6]
    image = moved[..., :2] / moved[..., 2:]
    radius = xp.sum(image * image, axis=-1, keepdims=True)
    scale = camera[..., 6:7] * (1 + radius * (camera[..., 7:8] + radius * camera[..., 8:]))
    return image * scale - observed


def bundle_adjustment(xp, cameras, points, observed, by_camera, by_point):
    return xp.sum(reprojection(xp, cameras[by_camera], points[by_point], observed) ** 2)


def neo_hookean(xp, f):
    log_volume = xp.log(xp.linalg.det(f))
    return 0.5 * (xp.sum(f * f, axis=(-2, -1)) - 3) - log_volume + 2 * log_volume**2


def hencky(xp, f):
    strain = 0.5 * xp.log_definite(f.mT @ f)
    return xp.sum(strain * strain, axis=(-2, -1)) + 2 * xp.einsum("...ii", strain) ** 2


def damped_wave(xp, parameters, times):
    height, decay, frequency, phase = parameters
    return height * xp.exp(-decay * times) * xp.cos(frequency * times + phase)


def log_by_eigh(xp, a):
    w, v = xp.linalg.eigh(a)
    return (v * xp.log(w)[..., None, :]) @ v.mT


def our_names():
    logarithm = partial(autograd.logm, hermitian=True)
    return SimpleNamespace(**vars(autograd) | {"linalg": autograd, "log_definite": logarithm})


def numpy_names():
    return SimpleNamespace(
        **vars(np),
        bilinear=peers.spelling(np, "bilinear"),
        cho_solve=lambda factor, b: scipy.linalg.cho_solve((factor, True), b),
        log_definite=partial(log_by_eigh, np),
    )


def torch_names():
    import torch

    spellings = {
        "bilinear": torch.nn.functional.bilinear,
        "cho_solve": lambda factor, b: torch.cholesky_solve(b, factor),
        "log_definite": partial(log_by_eigh, torch),
    }
    return SimpleNamespace(**vars(torch) | spellings)


def with_ours(loss, count, *operands):
    gradient = autograd.value_and_grad(partial(loss, our_names()), tuple(range(count)))
    return partial(gradient, *operands)


def with_read_only(loss, count, *operands):
    frozen = [x.copy() for x in operands]
    for x in frozen:
        x.flags.writeable = False
    return with_ours(loss, count, *frozen)


def with_hips(loss, count, *operands):
    import autograd as hips
    import autograd.numpy as xp

    return partial(hips.value_and_grad(partial(loss, xp), tuple(range(count))), *operands)


def with_torch(loss, count, *operands, by_matmul=False, bridged=False):
    import torch

    xp = torch_names()
    if by_matmul:
        xp.bilinear = peers.spelling(torch, "bilinear")
    if bridged:
        import pyblasops.torch

        xp.linalg = pyblasops.torch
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
    xp = numpy_names()
    points = [x.astype(float) if x.dtype.kind == "f" else x for x in operands]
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


def workload(name, loss, count, draw, target, **makers):
    makers = {OURS: with_ours, "PyTorch": with_torch} | makers
    contenders = {library: partial(make, loss, count) for library, make in makers.items()}
    return Case(name, draw, contenders, partial(check, loss), (target,), sample_seconds=0.02)


def draw_process(rng):
    t = rng.uniform(0, 10, 500)
    y = np.sin(t) + 0.1 * rng.standard_normal(500)
    return np.array([0.1, -0.3, -3]), (t - t[:, None]) ** 2, y[:, None], np.eye(500)


def draw_track(rng):
    motion, observations = np.eye(4) + 0.1 * np.eye(4, k=2), rng.standard_normal((1000, 2))
    noises = 0.1 * np.eye(4), np.eye(2)
    return motion, *noises, np.eye(2, 4), observations.cumsum(0), np.eye(4), np.zeros(4)


def draw_scene(rng, observations=20000):
    cameras = 0.2 * rng.standard_normal((50, 9)) + [0, 0, 0, 0, 0, 10, 2, 0, 0]
    indices = rng.integers(50, size=observations), rng.integers(4000, size=observations)
    return cameras, rng.standard_normal((4000, 3)), rng.standard_normal((observations, 2)), *indices


def draw_observations(rng):
    cameras, points, observed, by_camera, by_point = draw_scene(rng)
    return cameras[by_camera], points[by_point], observed


def workloads():
    yield workload(
        "Gaussian process 500", gaussian_process, 1, draw_process, Target("PyTorch", 1.3)
    )
    yield workload(
        "Kalman filter 1000 steps 4x2", kalman_filter, 3, draw_track, Target("PyTorch", 3)
    )
    name = "bundle adjustment 20000"
    yield workload(name, bundle_adjustment, 2, draw_scene, Target("PyTorch", 2))
    yield workload(
        "ten products with a writable 17 MiB",
        ten_products,
        1,
        lambda rng: (rng.standard_normal(1493), rng.standard_normal((1493, 1493)) / 40),
        Target(READ_ONLY, 1 / 1.5),
        **{READ_ONLY: with_read_only},
    )


def jacobians_with_ours(function, count, batch_axes, order, *operands):
    function, argnums = partial(function, our_names()), tuple(range(count))
    first = autograd.jacobian(function, argnums, batch_axes=batch_axes)
    if order == 1:
        return partial(first, *operands)
    second = autograd.jacobian(lambda x: first(x) * 2, batch_axes=batch_axes, has_aux=True)
    return partial(second, *operands)


def jacobians_with_torch(transform, function, count, batch_axes, order, *operands):
    import torch

    function, transform = partial(function, torch_names()), getattr(torch.func, transform)
    if order == 1:
        each = transform(function, tuple(range(count)))
    else:
        each = transform(lambda x: (torch.func.grad(function)(x),) * 2, has_aux=True)
    return partial(torch.func.vmap(each) if batch_axes else each, *map(torch.tensor, operands))


def jacobians_by_passes(function, count, batch_axes, order, *operands):
    """One backward pass for each element of a sample."""
    import torch

    xp, tensors = (
        torch_names(),
        [torch.tensor(x, requires_grad=i < count) for i, x in enumerate(operands)],
    )

    def call():
        values = function(xp, *tensors)
        if order == 2:
            (values,) = torch.autograd.grad(values.sum(), tensors, create_graph=True)
        rows = [
            torch.autograd.grad(column.sum(), tensors[:count], retain_graph=True)
            for column in values.flatten(1).unbind(1)
        ]
        blocks = [torch.stack(x, 1).unflatten(1, values.shape[1:]) for x in zip(*rows, strict=True)]
        return (*blocks, values) if order == 2 else tuple(blocks)

    return call


def check_jacobians(function, count, order, result, operands):
    """The first or second derivative along one direction, against central differences."""
    blocks, xp, step = peers.to_numpy(result), numpy_names(), 1e-4
    for i, x in enumerate(operands[:count]):
        direction = general(np.random.default_rng(i), x.shape[x.ndim > 1 :], float)
        after, here, before = (
            function(xp, *operands[:i], x + s * direction, *operands[i + 1 :])
            for s in (step, 0, -step)
        )
        found = blocks[i]
        for _ in range(order):
            found = np.tensordot(found, direction, direction.ndim)
        change = (after - before) / 2 if order == 1 else after - 2 * here + before
        np.testing.assert_allclose(found * step**order, change, atol=1e-4 * abs(change).max())


def jacobian_case(name, function, count, batch_axes, order, draw):
    """With `order` 2, the Hessian and the gradient together."""
    makers = {OURS: jacobians_with_ours, "PyTorch/jacfwd": partial(jacobians_with_torch, "jacfwd")}
    if batch_axes:
        makers["PyTorch/jacrev"] = partial(jacobians_with_torch, "jacrev")
        makers["PyTorch/passes"] = jacobians_by_passes
    contenders = {
        x: partial(make, function, count, batch_axes, order) for x, make in makers.items()
    }
    check = partial(check_jacobians, function, count, order)
    return Case(name, draw, contenders, check, (Target(BEST, 2),), sample_seconds=0.02)


def jacobians():
    def deformations(rng):
        return (np.eye(3) + 0.1 * rng.standard_normal((10000, 3, 3)),)

    def wave(rng):
        return rng.uniform(0.5, 1.5, 4), np.linspace(0, 5, 2000)

    yield jacobian_case("Jacobian 2000x4", damped_wave, 1, 0, 1, wave)
    yield jacobian_case("Jacobians of 20000 observations", reprojection, 2, 1, 1, draw_observations)
    for energy in (neo_hookean, hencky):
        name = f"stress and tangent 10000 {energy.__name__}"
        yield jacobian_case(name, energy, 1, 1, 2, deformations)


def all_of_svd(xp, a, weights):
    u, s, vh = xp.linalg.svd(a)
    return xp.sum(u * vh.mT * weights) + xp.sum(s)


def all_of_eigh(xp, a, weights):
    w, v = xp.linalg.eigh(a + a.mT)
    return xp.sum(v * v * weights) + xp.sum(w)


def solved(xp, a, b):
    return xp.sum(xp.linalg.solve(a, b) ** 2)


def bridged():
    """`pyblasops.torch` in place of `torch.linalg`, within a loss that PyTorch computes."""
    for name, loss, count, ratio in (
        ("svd", all_of_svd, 1, 6),
        ("eigh", all_of_eigh, 1, 6),
        ("solve", solved, 2, 3),
    ):
        for length in (20000, 100):

            def draw(rng, shape=(length, 3, 3)):
                return conditioned(rng, shape, float), general(rng, shape, float)

            target = Target("PyTorch", ratio if length > 100 else 0.9)
            ours = {OURS: partial(with_torch, bridged=True)}
            yield workload(f"torch {name} {length}x3x3", loss, count, draw, target, **ours)


def cases(rng):
    yield from workloads()
    yield from jacobians()
    yield from bridged()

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
