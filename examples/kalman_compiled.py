"""The filter of kalman.py under Numba. With `out=`, its loop allocates nothing."""

import numba
import numpy as np
from kalman import MOTION, MOTION_NOISE, SENSOR, report, simulate, track

import pyblasops as la


@numba.njit
def track_one(measurements, sensor_noise):
    """States `(steps, 4)` from measurements `(steps, 2)` with noise `(2, 2)`."""
    states = np.empty((len(measurements), 4))
    state, covariance, surprise = np.zeros(4), 100 * np.eye(4), np.empty(2)
    moved, spread = np.empty((4, 4)), np.empty((2, 2))
    seen, gain = np.empty((2, 4)), np.empty((4, 2))
    for step in range(len(measurements)):
        state = la.matvec(MOTION, state, out=states[step])
        la.addmm(MOTION_NOISE, la.matmul(MOTION, covariance, out=moved), MOTION.T, out=covariance)

        la.addmm(sensor_noise, la.matmul(SENSOR, covariance, out=seen), SENSOR.T, out=spread)
        la.solve(spread, seen, out=gain.T)
        la.addmm(measurements[step], SENSOR, state, alpha=-1, out=surprise)
        la.addmm(state, gain, surprise, out=state)
        la.addmm(covariance, gain, seen, alpha=-1, out=covariance)
    return states


def main():
    positions, measurements, noise = simulate(np.random.default_rng(0), steps=2000, targets=1)
    states = track_one(measurements[:, 0], noise[0])
    report("one target", positions[:, 0], measurements[:, 0], states)
    np.testing.assert_allclose(states, track(measurements[:, 0], noise[0]), atol=1e-9)


if __name__ == "__main__":
    main()
