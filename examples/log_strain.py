"""The logarithmic strain and the rotation at each point of a deformed body."""

import numpy as np

from pyblasops import det, expm, logm, matmul, matrix_norm, polar, trace


def log_strain(gradient):
    """Hencky's strain, from the deformation gradient F: half the logarithm of F^T F."""
    return logm(matmul(gradient, gradient, transpose_a=True), hermitian=True) / 2


def main():
    gradient = np.eye(3) + 0.1 * np.random.default_rng(0).standard_normal((100000, 3, 3))
    strain, (rotation, _) = log_strain(gradient), polar(gradient, proper=True)
    print(f"{len(strain):,} points, with a largest strain of {matrix_norm(strain).max():.2f}")
    assert np.allclose(trace(strain), np.log(det(gradient)))  # the change of volume
    assert np.allclose(matmul(rotation, expm(strain)), gradient)


if __name__ == "__main__":
    main()
