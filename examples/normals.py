"""Estimates the surface normals of a point cloud, with one 3x3 eigenproblem per point."""

import numpy as np
from scipy.spatial import KDTree

from pyblasops import eigh, matmul, vecdot


def normals(points, neighbours=16):
    """At each point, the direction in which its neighbours vary least. Its sign is arbitrary."""
    patches = points[KDTree(points).query(points, neighbours)[1]]
    patches -= patches.mean(axis=1, keepdims=True)
    return eigh(matmul(patches, patches, transpose_a=True)).eigenvectors[..., 0]


def torus(rng, count):
    """Points on a torus, and their true normals."""
    around, across = rng.uniform(0, 2 * np.pi, (2, count, 1))
    outward = np.hstack([np.cos(around), np.sin(around), np.zeros_like(around)])
    normal = np.cos(across) * outward + np.sin(across) * [0, 0, 1]
    return 3 * outward + normal, normal


def main():
    points, true_normals = torus(np.random.default_rng(0), 50000)
    cosines = np.abs(vecdot(normals(points), true_normals))
    error = np.degrees(np.arccos(cosines.clip(max=1))).mean()
    print(f"{len(points):,} normals, with a mean error of {error:.2f} degrees")
    assert error < 1


if __name__ == "__main__":
    main()
