"""Aligns stacks of point sets and inverts stacks of matrices, with NumPy and with pyblasops.

Each task is written once. `la` is `numpy.linalg` or `pyblasops`: switching is changing an import.
"""

import timeit

import numpy as np

import pyblasops


def align(la, moving, fixed):
    """For each pair of centred point sets, the rotation R that brings `moving @ R` nearest to
    `fixed` (Kabsch's method)."""
    u, _, vh = la.svd(la.matmul(moving.mT, fixed))
    u[..., -1] *= np.sign(la.det(la.matmul(u, vh)))[..., None]  # a rotation, never a reflection
    return la.matmul(u, vh)


def invert(la, matrices):
    return la.inv(matrices)


def invert_one_by_one(la, matrices):
    return [la.inv(matrix) for matrix in matrices]


def compare(title, task, *arrays):
    """Checks that both libraries give the same answer, prints their times and returns ours."""
    answer = task(pyblasops, *arrays)
    np.testing.assert_allclose(answer, task(np.linalg, *arrays), rtol=0, atol=1e-9)
    theirs, ours = (
        1000 * min(timeit.repeat(lambda la=la: task(la, *arrays), number=1, repeat=5))
        for la in (np.linalg, pyblasops)
    )
    print(f"{title:<38}{theirs:>8.1f} ms{ours:>9.2f} ms{theirs / ours:>9.1f}x")
    return answer


def main():
    rng = np.random.default_rng(0)
    moving = rng.standard_normal((20000, 12, 3))
    moving -= moving.mean(axis=1, keepdims=True)
    rotations = np.linalg.qr(rng.standard_normal((20000, 3, 3))).Q
    rotations *= np.linalg.det(rotations)[:, None, None]
    fixed = moving @ rotations + 0.001 * rng.standard_normal(moving.shape)
    small = rng.uniform(-1, 1, (100000, 3, 3)) + 4 * np.eye(3)
    larger = rng.uniform(-1, 1, (2000, 16, 16)) + 17 * np.eye(16)

    print(f"{'':<38}{'NumPy':>11}{'pyblasops':>12}{'speed-up':>10}")
    found = compare("align 20,000 sets of 12 points", align, moving, fixed)
    compare("invert 100,000 3x3 matrices", invert, small)
    compare("invert 2,000 16x16 matrices", invert, larger)
    compare("invert 5,000 3x3 matrices one by one", invert_one_by_one, list(small[:5000]))

    error = np.abs(found - rotations).max()
    assert error < 0.01
    print(f"\nThe answers agree to 1e-9, and the true rotations were recovered to {error:.1e}.")


if __name__ == "__main__":
    main()
