"""scikit-image: a homography from 400 matches, a third of them wrong, by 300 RANSAC trials."""

import numpy as np
from skimage.measure import ransac
from skimage.transform import ProjectiveTransform

rng = np.random.default_rng(0)
truth = ProjectiveTransform(np.array([[1.1, 0.1, 5], [-0.05, 0.9, -3], [1e-4, 2e-4, 1]]))
source = rng.uniform(0, 500, (400, 2))
target = truth(source) + rng.normal(0, 0.3, source.shape)
target[::3] = rng.uniform(0, 500, target[::3].shape)


def run():
    matches = source, target
    model, _ = ransac(matches, ProjectiveTransform, 4, 1.5, max_trials=300, rng=0)
    return np.abs(model.params).sum()
