"""TensorLy: 60 sweeps of a rank-6 CP decomposition of a 30x40x50 tensor, and a Tucker one."""

import numpy as np
from tensorly.decomposition import parafac, tucker

rng = np.random.default_rng(0)
factors = [rng.standard_normal((side, 6)) for side in (30, 40, 50)]
tensor = np.einsum("ir,jr,kr->ijk", *factors) + 0.1 * rng.standard_normal((30, 40, 50))


def run():
    fit = parafac(tensor, 6, n_iter_max=60, init="random", tol=0, random_state=0)
    core, _ = tucker(tensor, [6, 6, 6], n_iter_max=10, init="random", tol=0, random_state=0)
    return np.abs(fit.to_tensor()).mean() + np.square(core).mean()
