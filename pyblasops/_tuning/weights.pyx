"""Holds each profile's weights where the planner of products can read them."""

from pyblasops._tuning import profiles


def load_weights(by_isa):
    """Not for use while other threads are in a call."""
    global avx2_weights, avx512_weights, neon_weights
    avx2_weights, avx512_weights = by_isa["avx2"], by_isa["avx512"]
    neon_weights = by_isa["neon"]


def loaded_weights():
    return {"avx2": avx2_weights, "avx512": avx512_weights, "neon": neon_weights}


def active_profile():
    cdef const Weights* weights = active_weights()
    return "neon" if weights == &neon_weights else "avx2" if weights == &avx2_weights else "avx512"


load_weights(profiles.PROFILES)
