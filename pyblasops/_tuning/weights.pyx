"""Holds each profile's weights where the planner of products can read them."""

from pyblasops._tuning.profiles import PROFILES


def load_weights(profiles):
    """Not for use while other threads are in a call."""
    global avx2_weights, avx512_weights
    avx2_weights, avx512_weights = profiles["avx2"], profiles["avx512"]


def loaded_weights():
    return {"avx2": avx2_weights, "avx512": avx512_weights}


load_weights(PROFILES)
