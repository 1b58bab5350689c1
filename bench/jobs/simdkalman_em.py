"""simdkalman: EM, then smoothing, of 500 series with 4 states."""

import numpy as np
import simdkalman

rng = np.random.default_rng(0)
data = np.cumsum(rng.standard_normal((500, 100, 2)), axis=1)
F = np.eye(4) + np.eye(4, k=2)
kf = simdkalman.KalmanFilter(F, 0.1 * np.eye(4), np.eye(2, 4), np.eye(2))


def run():
    return np.abs(kf.em(data, n_iter=3).smooth(data).states.mean).mean()
