"""trimesh: 150 rigid alignments of 200 landmarks, and the inertia of a mesh at each."""

import numpy as np
from trimesh import creation, registration, transformations

rng = np.random.default_rng(0)
landmarks = rng.standard_normal((200, 3))
motions = [transformations.random_rotation_matrix(rng.random(3)) for _ in range(150)]
scans = [landmarks @ m[:3, :3].T + 0.01 * rng.standard_normal((200, 3)) for m in motions]
part = creation.icosphere(2).apply_scale([1, 2, 3])


def run():
    total = 0.0
    for scan in scans:
        motion, _, cost = registration.procrustes(landmarks, scan, reflection=False)
        total += cost + part.copy().apply_transform(motion).moment_inertia[0, 0]
    return total
