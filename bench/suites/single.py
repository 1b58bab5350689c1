"""One small matrix per call, where the call itself is most of the time."""

from harness import Tier
from harness.host import host_case, tier_of
from harness.targets import SOLVERS
from matrices import FLOATS


def cases(rng):
    for side in range(1, 65):
        yield host_case("matmul", side, tier=tier_of(side, (2, 4, 5, 8, 9, 13, 32, 64), (3, 16)))
    yield host_case("matmul", (2, 7, 4))
    for function in SOLVERS:
        for side in range(1, 65):
            quick = (3,) if function in ("inv", "solve") else ()
            yield host_case(function, side, tier=tier_of(side, (3, 5, 8, 32), quick))
    for function in ("svd", "eigh", "qr"):
        for side in range(1, 65):
            quick = (3,) if function == "svd" else ()
            yield host_case(function, side, tier=tier_of(side, (3, 4, 16), quick))
    for function in ("slogdet", "eigvalsh", "svdvals", "pinv", "matvec"):
        yield host_case(function, 4)
    yield host_case("lstsq", (12, 3))
    yield host_case("dot", (3,))
    for function in ("matmul", *SOLVERS, "svd", "eigh", "qr"):
        for dtype in sorted(set(FLOATS) - {"float64"}):
            usual = function in ("matmul", "inv", "svd") and dtype != "complex64"
            yield host_case(function, 4, dtype=dtype, tier=Tier.DEFAULT if usual else Tier.ALL)
