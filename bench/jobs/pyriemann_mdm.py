"""pyriemann: Riemannian means, distances and tangent vectors of 600 16x16 covariances."""

import numpy as np
from pyriemann.classification import MDM
from pyriemann.tangentspace import TangentSpace

rng = np.random.default_rng(0)
y = np.arange(600) % 3
x = rng.standard_normal((600, 16, 64)) * (1 + 0.3 * rng.random((3, 16, 1)))[y]
covariances = np.einsum("nit,njt->nij", x, x) / 64


def run():
    distances = MDM().fit(covariances, y).transform(covariances)
    return distances.mean() + np.abs(TangentSpace().fit_transform(covariances)).mean()
