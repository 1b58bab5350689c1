"""modern_robotics: inverse kinematics and dynamics of a six-joint arm at 12 poses."""

import modern_robotics as mr
import numpy as np

rng = np.random.default_rng(0)
axes = np.eye(3)[[2, 1, 1, 0, 1, 0]]
joints = np.cumsum(rng.uniform(0.1, 0.3, (6, 3)), axis=0)
screws = np.hstack([axes, np.cross(joints, axes)]).T
links = [mr.RpToTrans(np.eye(3), step) for step in np.diff(joints, axis=0, prepend=0, append=2)]
home = mr.RpToTrans(np.eye(3), np.full(3, 2.0))
inertias = [np.diag(rng.uniform(0.5, 2, 6)) for _ in joints]
poses = rng.uniform(0.3, 1, (12, 6))
gravity = np.array([0, 0, -9.8])


def run():
    total = 0.0
    for pose in poses:
        goal = mr.FKinSpace(home, screws, pose)
        angles, _ = mr.IKinSpace(screws, home, goal, pose + 0.05, 1e-9, 1e-9)
        rates, torques, load = 0.1 * pose, np.ones(6), np.zeros(6)
        total += mr.ForwardDynamics(angles, rates, torques, gravity, load, links, inertias, screws)
    return np.abs(total).mean()
