"""scikit-learn: a Gaussian process on 400 points, its likelihood's gradient, and predictions."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

rng = np.random.default_rng(0)
x = rng.uniform(-3, 3, (400, 2))
y = np.sin(x).sum(axis=1) + 0.1 * rng.standard_normal(400)


def run():
    model = GaussianProcessRegressor(RBF() + WhiteKernel(0.01), optimizer=None).fit(x, y)
    likelihoods = [
        model.log_marginal_likelihood(model.kernel_.theta + shift, eval_gradient=True)[0]
        for shift in np.linspace(0, 1, 5)
    ]
    return sum(likelihoods) + model.predict(x + 0.1, return_std=True)[1].sum()
