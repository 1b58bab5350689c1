"""One large or tall matrix per call."""

from harness import Tier
from harness.host import host_case, tier_of


def cases(rng):
    for side in (128, 256, 512, 1024, 2048):
        yield host_case("matmul", side, tier=tier_of(side, (128, 512, 2048), (1024,)))
    for side in (128, 200, 256, 512, 777, 1024, 2048):
        yield host_case("inv", side, tier=tier_of(side, (128, 256, 1024, 2048), (512,)))
    for function in ("solve", "det", "cholesky", "qr"):
        for side in (100, 256, 512, 1024):
            yield host_case(function, side, tier=tier_of(side, (512,)))
    for function in ("svd", "qr", "lstsq"):
        for shape in ((1000, 10), (5000, 20), (20000, 64), (100000, 8)):
            quick = [(20000, 64)] if function == "svd" else []
            yield host_case(function, shape, tier=tier_of(shape, [(1000, 10), (20000, 64)], quick))
    yield host_case("matmul", (100000, 3, 3))
    yield host_case("matmul", (8, 100000, 8))
    yield host_case("matmul", 512, layout="sliced-transposed")
    yield host_case("matvec", 2000)
    yield host_case("dot", (1000000,))
    for dtype in ("float32", "complex64", "complex128"):
        for function in ("matmul", "inv"):
            tier = Tier.ALL if dtype == "complex64" else Tier.DEFAULT
            yield host_case(function, 512, dtype=dtype, tier=tier)
