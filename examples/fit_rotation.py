"""Fits a rotation to point pairs with outliers, by differentiating through the SVD.

SciPy moves nine free numbers, and the SVD turns them into the nearest rotation. The search starts
at the identity, where all singular values are equal and the usual rule for the SVD divides 0 by 0.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from pyblasops import autograd as ag


def nearest_rotation(matrix):
    u, _, vh = ag.svd(matrix)
    handedness = np.sign(ag.det(u @ vh))
    return (u * np.array([1, 1, handedness])) @ vh


def robust_loss(numbers, source, target):
    """Cauchy's loss, which outliers hardly pull on, and which has no closed-form minimum."""
    misfit = source @ nearest_rotation(numbers.reshape(3, 3)).T - target
    return ag.log1p((misfit**2).sum(axis=1) / 0.1**2).mean()


def degrees_between(first, second):
    return np.degrees(Rotation.from_matrix(first @ second.T).magnitude())


def main():
    rng = np.random.default_rng(0)
    truth = Rotation.from_euler("xyz", [40, -25, 60], degrees=True).as_matrix()
    source = rng.normal(size=(200, 3))
    target = source @ truth.T + rng.normal(0, 0.01, source.shape)
    target[:60] = rng.normal(1, 3, (60, 3))

    fit = minimize(ag.value_and_grad(robust_loss), np.eye(3).ravel(), (source, target), jac=True)
    robust = degrees_between(nearest_rotation(fit.x.reshape(3, 3)), truth)
    least_squares = degrees_between(nearest_rotation(target.T @ source), truth)
    print(f"least squares is off by {least_squares:.2f} degrees")
    print(f"the robust fit is off by {robust:.2f} degrees, after {fit.nfev} gradients")
    assert fit.success
    assert robust < 0.2 < least_squares


if __name__ == "__main__":
    main()
