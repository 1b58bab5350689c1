"""LU, Cholesky and QR of middling matrices, alone and stacked. `large` has the greater sides."""

from harness import Tier
from harness.host import host_case, tier_of
from harness.targets import IN_PANELS


def cases(rng):
    for function in IN_PANELS:
        for side in (48, 65, 80, 100, 150, 200, 300, 500):
            yield host_case(function, side, tier=tier_of(side, (48, 100, 200, 500)))
        for side in (65, 80, 100, 128):
            yield host_case(function, side, "many", tier=tier_of(side, (65, 128)))
        for side in (100, 300):
            yield host_case(function, side, dtype="complex128", tier=tier_of(side, (100,)))
            yield host_case(function, side, dtype="float32", tier=Tier.ALL)
    for shape in ((300, 100), (100, 300)):
        yield host_case("qr", shape)
