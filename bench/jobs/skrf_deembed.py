"""scikit-rf: cascade, de-embed, renormalise and convert 4-ports at 4001 frequencies."""

import numpy as np
import skrf

rng = np.random.default_rng(0)
frequency = skrf.Frequency(1, 10, 4001, "GHz")


def network():
    s = 0.1 * (rng.standard_normal((4001, 4, 4)) + 1j * rng.standard_normal((4001, 4, 4)))
    return skrf.Network(frequency=frequency, s=s + 0.7 * np.roll(np.eye(4), 2, axis=0))


left, device, right = network(), network(), network()


def run():
    found = left.inv ** (left**device**right) ** right.inv
    found.renormalize(75)
    return np.abs(found.z).mean() + np.abs(found.y).mean()
