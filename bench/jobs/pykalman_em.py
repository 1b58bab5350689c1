"""pykalman: EM for a 4-state model over 300 steps."""

import numpy as np
from pykalman import KalmanFilter

rng = np.random.default_rng(0)
zs = np.cumsum(rng.standard_normal((300, 2)), axis=0)


def run():
    kf = KalmanFilter(np.eye(4) + np.eye(4, k=2), np.eye(2, 4))
    return np.abs(kf.em(zs, n_iter=3).smooth(zs)[0]).mean()
