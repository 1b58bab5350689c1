"""Stacks of only 50 to 500 small matrices."""

from harness.host import host_case, tier_of
from harness.targets import DECOMPOSITIONS, SOLVERS


def cases(rng):
    for function in ("matmul", *SOLVERS, *DECOMPOSITIONS):
        quick = [(50, 3)] if function == "inv" else []
        for count in (50, 150, 500):
            for side in (2, 3, 4, 6, 8, 12, 16):
                tier = tier_of((count, side), [(50, 3), (500, 6)], quick)
                yield host_case(function, side, count, tier=tier)
