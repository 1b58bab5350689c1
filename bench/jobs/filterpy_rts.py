"""filterpy: a 6-state Kalman filter and RTS smoother over 4000 steps."""

import numpy as np
from filterpy.kalman import KalmanFilter

rng = np.random.default_rng(0)
zs = np.cumsum(rng.standard_normal((4000, 3, 1)), axis=0)


def run():
    kf = KalmanFilter(6, 3)
    kf.F, kf.H = np.eye(6) + np.eye(6, k=3), np.eye(3, 6)
    means, covariances, _, _ = kf.batch_filter(zs)
    return np.abs(kf.rts_smoother(means, covariances)[0]).mean()
