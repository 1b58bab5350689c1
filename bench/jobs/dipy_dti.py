"""dipy: a weighted least-squares tensor fit of 20,000 voxels with 33 directions."""

import numpy as np
from dipy.core.gradients import gradient_table
from dipy.reconst.dti import TensorModel

rng = np.random.default_rng(0)
g = rng.standard_normal((33, 3))
g /= np.sqrt((g**2).sum(axis=1, keepdims=True))
b = np.r_[0, np.full(32, 1000.0)]
root = 0.01 * rng.standard_normal((20_000, 3, 3))
tensors = np.einsum("vij,vkj->vik", root, root) + 5e-4 * np.eye(3)
signal = 1000 * np.exp(-b * np.einsum("gi,vij,gj->vg", g, tensors, g))
signal = np.abs(signal + 10 * rng.standard_normal(signal.shape))
model = TensorModel(gradient_table(b, bvecs=g), fit_method="WLS")


def run():
    fit = model.fit(signal)
    return fit.fa.mean() + fit.md.mean()
