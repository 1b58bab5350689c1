"""The programs of `libraries` with signs="canonical", whose geometric mean should be 2.5x."""

from . import libraries


def cases(rng):
    return libraries.cases(rng, "canonical")
