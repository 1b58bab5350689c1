"""Discretises a stack of linear systems x' = A x + B u, with one exponential each."""

import numpy as np

from pyblasops import eigvals, expm


def discretise(a, b, step):
    """The matrices of x[k + 1] = F x[k] + G u[k], for an input that is held during each step."""
    states, inputs = b.shape[-2:]
    joined = np.zeros((*a.shape[:-2], states + inputs, states + inputs))
    joined[..., :states, :states], joined[..., :states, states:] = a, b
    top = expm(joined * step)[..., :states, :]
    return top[..., :states], top[..., states:]


def main():
    rng, step = np.random.default_rng(0), 0.01
    stiffness, damping = 10 ** rng.uniform(0, 4, 50000), rng.uniform(0.1, 5, 50000)
    springs = np.zeros((len(stiffness), 2, 2))
    springs[:, 0, 1], springs[:, 1, 0], springs[:, 1, 1] = 1, -stiffness, -damping
    f, g = discretise(springs, np.array([[0.0], [1.0]]), step)
    radius = np.abs(eigvals(f)[:, 0]).max()
    print(f"{len(f):,} discrete systems, whose largest spectral radius is {radius:.4f}")
    assert radius < 1
    # A unit force holds each spring at 1 / stiffness.
    assert np.allclose(f[:, 0, 0] / stiffness + g[:, 0, 0], 1 / stiffness, rtol=1e-12, atol=0)


if __name__ == "__main__":
    main()
