"""A Kalman filter that tracks one target, and with the same code a thousand.

The state is position and velocity in the plane, and only the position is measured.
"""

import numpy as np

from pyblasops import addmm, cho_solve, cholesky, matmul, matvec

MOTION = np.eye(4) + 0.1 * np.eye(4, k=2)
SENSOR = np.eye(2, 4)
MOTION_NOISE = np.diag([1e-4, 1e-4, 1e-2, 1e-2])


def track(measurements, sensor_noise):
    """States `(steps, ..., 4)` from measurements `(steps, ..., 2)` with noise `(..., 2, 2)`."""
    state = np.zeros((*measurements.shape[1:-1], 4))
    covariance = np.broadcast_to(100 * np.eye(4), (*state.shape, 4))
    states = []
    for measurement in measurements:
        state = matvec(MOTION, state)
        covariance = addmm(MOTION_NOISE, matmul(MOTION, covariance), MOTION.T)

        seen = matmul(SENSOR, covariance)
        gain = cho_solve(cholesky(addmm(sensor_noise, seen, SENSOR.T)), seen).mT
        state = state + matvec(gain, measurement - matvec(SENSOR, state))
        covariance = addmm(covariance, gain, seen, alpha=-1)
        states.append(state)
    return np.stack(states)


def simulate(rng, steps, targets):
    """True positions, measured positions, and the covariance of each target's sensor."""
    state = rng.standard_normal((targets, 4))
    positions = np.empty((steps, targets, 2))
    for step in range(steps):
        state = matvec(MOTION, state) + rng.normal(0, np.diag(MOTION_NOISE) ** 0.5, state.shape)
        positions[step] = state[:, :2]
    spread = rng.uniform(0.5, 1.5, (targets, 1))
    return positions, rng.normal(positions, spread), spread[..., None] ** 2 * np.eye(2)


def report(title, positions, measurements, states):
    measured, filtered = (np.std(x - positions) for x in (measurements, states[..., :2]))
    print(f"{title}: error {measured:.2f} as measured, {filtered:.2f} filtered")
    assert filtered < 0.6 * measured


def main():
    positions, measurements, noise = simulate(np.random.default_rng(0), steps=200, targets=1000)
    one, many = track(measurements[:, 0], noise[0]), track(measurements, noise)
    report("one target", positions[:, 0], measurements[:, 0], one)
    report("1,000 targets", positions, measurements, many)
    np.testing.assert_allclose(many[:, 0], one, atol=1e-9)


if __name__ == "__main__":
    main()
