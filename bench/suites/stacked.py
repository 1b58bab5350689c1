"""Stacks of several megabytes."""

from harness import Tier
from harness.host import host_case, tier_of
from harness.targets import DECOMPOSITIONS, SOLVERS

OTHER_TYPES = {
    "float32": {("matmul", 4), ("matmul", 16), ("inv", 3), ("solve", 8), ("svd", 3), ("eigh", 8)},
    "complex64": {("matmul", 4), ("inv", 4), ("qr", 4)},
    "complex128": {("matmul", 3), ("matmul", 16), ("inv", 4), ("solve", 8), ("svd", 4)},
}


def cases(rng):
    for side in range(2, 65):
        tier = tier_of(side, (2, 4, 5, 8, 11, 32, 64), (3, 16))
        yield host_case("matmul", side, "many", tier=tier)
    yield host_case("matmul", (3, 4, 2), "many")
    for function in SOLVERS:
        for side in range(2, 65):
            quick = (3, 16) if function == "inv" else (4,)
            yield host_case(function, side, "many", tier=tier_of(side, (4, 7, 16, 32, 64), quick))
    for function in DECOMPOSITIONS:
        for side in range(2, 33):
            quick = {"svd": (3, 16), "eigh": (3,)}.get(function, ())
            yield host_case(function, side, "many", tier=tier_of(side, (3, 7, 16, 32), quick))
        yield host_case(function, 4 if function == "eigh" else (40, 6), "many", layout="transposed")
    for function in ("slogdet", "eigvalsh", "svdvals", "matvec"):
        yield host_case(function, 4, "many")
    yield host_case("vecdot", (3,), "many")
    for function in ("matmul", "inv"):
        yield host_case(function, 3, "many", layout="batch-last")
    for dtype, usual in OTHER_TYPES.items():
        for function in ("matmul", *SOLVERS, *DECOMPOSITIONS):
            for side in (3, 4, 8, 16, 32):
                tier = Tier.DEFAULT if (function, side) in usual else Tier.ALL
                yield host_case(function, side, "many", dtype, tier=tier)
