"""Eigenvalues, singular values and least squares of matrices beyond the kernels' sides."""

from dataclasses import replace
from functools import partial

import families
from harness import BEST, TIE, Target, Tier
from harness.host import host_case, tier_of

# By function: (largest side, ratio over the best peer). The first match counts.
WITH_VECTORS = [(300, 2), (500, 1.5), (2000, 1.2)]
RATIOS = {
    "eigvalsh": [(500, 2), (1000, 1.5)],
    "svdvals": [(300, 2), (1000, 1.3)],
    "eigh": WITH_VECTORS,
    "svd": WITH_VECTORS,
    "pinv": WITH_VECTORS,
    "lstsq": [(500, 2)],
}
STACKED_RATIO = 3


def with_torch_gelsd(a, b):
    """PyTorch's default driver finds no singular values, which NumPy's `lstsq` returns."""
    import torch

    return partial(torch.linalg.lstsq, torch.from_numpy(a), torch.from_numpy(b), driver="gelsd")


def spectral_case(function, sides, ratio, **options):
    case = replace(host_case(function, sides, **options), targets=(Target(BEST, ratio),))
    if function != "lstsq":
        return case
    torches = {"PyTorch": with_torch_gelsd, "PyTorch/gelsy": case.contenders["PyTorch"]}
    return replace(case, contenders=case.contenders | torches, yardsticks=("PyTorch/gelsy",))


def of_family(function, side, family):
    return replace(
        case := spectral_case(function, side, TIE),
        name=f"{case.name}, {family.replace('_', ' ')}",
        draw=lambda rng: (families.draw(family, rng, (side, side), "float64"),),
    )


def cases(rng):
    for function, ratios in RATIOS.items():
        for side in (48, 65, 100, 200, 300, 500, 1000, 2000):
            if ratio := next((ratio for largest, ratio in ratios if side <= largest), None):
                yield spectral_case(function, side, ratio, tier=tier_of(side, (48, 200, 500)))
        for side in (100, 300):
            tier = tier_of(side, (100,))
            yield spectral_case(function, side, 1, dtype="complex128", tier=tier)
            yield spectral_case(function, side, 1, dtype="float32", tier=Tier.ALL)
        for shape in [] if "eig" in function else [(300, 200), (100, 150)]:
            yield spectral_case(function, shape, 2, tier=tier_of(shape, [(300, 200)]))
        for side in [] if function == "lstsq" else [65, 96, 128]:
            tier = tier_of(side, (96,))
            yield spectral_case(function, side, STACKED_RATIO, count="many", tier=tier)
    for function, family in [("eigh", "covariance"), ("eigh", "kernel"), ("svd", "low_rank")]:
        yield of_family(function, 200, family)
