"""scikit-learn: 15 EM steps of a mixture of 10 Gaussians on 10,000 points with 8 features."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

rng = np.random.default_rng(0)
warnings.simplefilter("ignore", ConvergenceWarning)
x = rng.standard_normal((10_000, 8)) + 2 * rng.standard_normal((10, 8))[np.arange(10_000) % 10]


def run():
    model = GaussianMixture(10, max_iter=15, tol=0, init_params="random_from_data", random_state=0)
    return model.fit(x).score(x)
