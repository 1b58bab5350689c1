"""Whole programs. Each is written once, over `la`, which is NumPy or pyblasops.

None may be slower than with NumPy, and the suite's geometric mean should be 3x or more.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np
from harness import OURS, Case, Target
from matrices import adjoint, general

import pyblasops

NUMPY = SimpleNamespace(**vars(np.linalg) | {"matmul": np.matmul, "vecdot": np.vecdot})

MOTION = np.eye(4) + 0.1 * np.eye(4, k=2)
SENSOR = np.eye(2, 4)
MOTION_NOISE = 0.01 * np.eye(4)


def kalman_steps(la, measurements, noise):
    """Yields the predicted and the corrected (state, covariance). States are columns."""
    mm = la.matmul
    x = np.zeros((*noise.shape[:-2], 4, 1))
    p = np.tile(np.eye(4), (*noise.shape[:-2], 1, 1))
    for z in measurements:
        predicted = x, p = mm(MOTION, x), mm(mm(MOTION, p), MOTION.T) + MOTION_NOISE
        seen = mm(SENSOR, p)
        gain = la.solve(mm(seen, SENSOR.T) + noise, seen).mT
        x, p = x + mm(gain, z - mm(SENSOR, x)), p - mm(gain, seen)
        yield predicted, (x, p)


def kalman_filter(la, measurements, noise):
    return np.stack([x for _, (x, _) in kalman_steps(la, measurements, noise)])


def kalman_smoother(la, measurements, noise):
    """Rauch, Tung and Striebel's backward pass."""
    mm = la.matmul
    predicted, corrected = zip(*kalman_steps(la, measurements, noise), strict=True)
    xs, ps = corrected[-1]
    for (xp, pp), (x, p) in zip(predicted[:0:-1], corrected[-2::-1], strict=True):
        gain = la.solve(pp, mm(MOTION, p)).mT
        xs, ps = x + mm(gain, xs - xp), p + mm(mm(gain, ps - pp), gain.mT)
    return xs, ps


def tracks(steps, batch, rng):
    noise = rng.uniform(0.5, 2, (*batch, 1, 1)) * np.eye(2)
    return rng.standard_normal((steps, *batch, 2, 1)).cumsum(axis=0), noise


def alignment(la, moving, fixed):
    """Kabsch rotations between pairs of patches, and the patches' normals after rotating."""
    mm = la.matmul
    moving, fixed = (x - x.mean(axis=-2, keepdims=True) for x in (moving, fixed))
    u, _, vh = la.svd(mm(moving.mT, fixed))
    u[..., -1] *= np.sign(la.det(mm(u, vh)))[:, None]
    rotations = mm(u, vh)
    normals = mm(la.eigh(mm(moving.mT, moving)).eigenvectors[..., :1].mT, rotations)
    return rotations, normals * np.sign(normals[..., 2:])


def patches(rng):
    moving = rng.standard_normal((5000, 16, 3)) * [1, 0.7, 0.1]
    return moving, moving[..., [1, 2, 0]] + 0.01 * rng.standard_normal(moving.shape)


def tensor_fit(la, design, log_signal):
    """A diffusion tensor per voxel by weighted least squares, and its eigenvalues."""
    mm = la.matmul
    weights = np.exp(mm(mm(log_signal, la.pinv(design).T), design.T))[..., None]
    fit = mm(la.pinv(weights * design), weights * log_signal[..., None])[..., 0]
    return la.eigvalsh(fit[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]])


def voxels(rng):
    x, y, z = (lambda v: v / np.linalg.norm(v, axis=0))(rng.standard_normal((3, 32)))
    decay = -np.stack([x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z], axis=1)
    design = np.hstack([decay * (np.arange(32) > 1)[:, None], np.ones((32, 1))])
    return design, design @ [1.7, 0.4, 0.3, 0, 0, 0, 0] + rng.normal(0, 0.05, (3000, 32))


def als_sweep(la, items, rated, ratings, raters, received):
    """Alternating least squares: every user's factors from the items', and then the reverse."""

    def refit(factors, chosen, targets):
        rows = factors[chosen]
        ridge = np.eye(factors.shape[1], dtype=factors.dtype)
        return la.solve(la.matmul(rows.mT, rows) + ridge, la.matmul(rows.mT, targets))[..., 0]

    return refit(refit(items, rated, ratings), raters, received)


def ratings(rng):
    count, each = 2000, 24
    rated = rng.permutation(np.arange(count * each) % count)
    values, by_item = general(rng, count * each, "float32"), np.argsort(rated)
    by_user = rated.reshape(count, each), values.reshape(count, each, 1)
    reverse = (by_item // each).reshape(count, each), values[by_item].reshape(count, each, 1)
    return general(rng, (count, 16), "float32"), *by_user, *reverse


def gaussian_mixture(la, points, means):
    """Expectation and maximisation, with full covariances."""
    mm, identity = la.matmul, np.eye(points.shape[1])
    covariances, shares = np.tile(identity, (len(means), 1, 1)), np.ones(len(means))
    for _ in range(10):
        white = mm(points - means[:, None], la.inv(la.cholesky(covariances)).mT)
        scores = -0.5 * (la.vecdot(white, white) + la.slogdet(covariances).logabsdet[:, None])
        belief = shares[:, None] * np.exp(scores - scores.max(axis=0))
        belief /= belief.sum(axis=0)
        shares = belief.sum(axis=1)
        means = mm(belief, points) / shares[:, None]
        centred = points - means[:, None]
        scatter = mm((centred * belief[..., None]).mT, centred)
        covariances = scatter / shares[:, None, None] + 0.01 * identity
    return means, covariances


def clusters(rng):
    centres = 4 * rng.standard_normal((16, 6))
    return rng.normal(np.repeat(centres, 40, axis=0)), rng.normal(centres, 0.5)


def four_port(la, first, second):
    """Connects two networks in series at each frequency, and finds the result's largest gain."""
    identity = np.eye(4)
    z = sum(la.matmul(la.inv(identity - s), identity + s) for s in (first, second))
    s = la.solve(z + identity, z - identity)
    return s, la.eigvalsh(la.matmul(adjoint(s), s))[:, -1]


def networks(rng):
    return tuple(0.1 * general(rng, (2, 4001, 4, 4), "complex128"))


def mps_sweep(la, *sites):
    """Orthogonalises a matrix product state by QR, then truncates its bonds to 8 by SVD."""
    mm, sites, carry = la.matmul, list(sites), np.ones((1, 1))
    for index, site in enumerate(sites):
        joined = mm(carry, site.reshape(len(site), -1))
        sites[index], carry = la.qr(joined.reshape(2 * len(carry), -1))
    entropies = []
    for site in reversed(sites):
        u, s, _ = la.svd(mm(site, carry).reshape(len(site) // 2, -1), full_matrices=False)
        s = s[:8] / s[0]
        carry = u[:, :8] * s
        entropies.append(-la.vecdot(s, np.log(s)))
    return np.array(entropies)


def state(rng):
    bonds = [1, *[12] * 59, 1]
    return tuple(rng.normal(0, 0.2, (bonds[i], 2, bonds[i + 1])) for i in range(60))


def program(name, run, draw):
    def check(result, operands):
        expected = run(NUMPY, *operands)
        if not isinstance(expected, tuple):
            result, expected = (result,), (expected,)
        for ours, theirs in zip(result, expected, strict=True):
            tolerance = np.finfo(theirs.dtype).eps ** 0.5 * np.abs(theirs).max()
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, strict=True)

    libraries = {OURS: pyblasops, "NumPy": NUMPY}
    contenders = {label: partial(partial, run, la) for label, la in libraries.items()}
    return Case(name, draw, contenders, check, (Target("NumPy", 1),), sample_seconds=0.02)


def cases(rng):
    yield program("Kalman filter, one target", kalman_filter, partial(tracks, 500, ()))
    yield program("Kalman smoother, 400 targets", kalman_smoother, partial(tracks, 50, (400,)))
    yield program("Kabsch alignment with normals", alignment, patches)
    yield program("weighted least squares per voxel", tensor_fit, voxels)
    yield program("ALS sweep in float32", als_sweep, ratings)
    yield program("EM for a Gaussian mixture", gaussian_mixture, clusters)
    yield program("four-port network over frequency", four_port, networks)
    yield program("matrix product state sweep", mps_sweep, state)
