"""Stacks of the smallest matrices, beside fixed-size Eigen and unrolled Numba where they exist."""

from dataclasses import replace
from functools import partial

from harness import EIGEN, OURS, UNROLLED, Target
from harness.eigen import with_eigen
from harness.host import host_case, tier_of
from harness.peers import with_unrolled


def beside_experts(function, side, ratio=1, has_formula=True):
    case = host_case(function, side, "many", tier=tier_of(side, (3, 6)))
    experts = {EIGEN: partial(with_eigen, function)}
    if has_formula:
        experts[UNROLLED] = partial(with_unrolled, function)
    contenders = {name: case.contenders[name] for name in (OURS, "NumPy")} | experts
    targets = tuple(Target(name, ratio) for name in experts)
    return replace(case, contenders=contenders, targets=targets)


def cases(rng):
    for side in (2, 3, 4):
        yield beside_experts("det", side, 0.8)
        for function in ("inv", "solve", "matmul"):
            yield beside_experts(function, side)
    yield beside_experts("cholesky", 6, has_formula=False)
    yield beside_experts("eigvalsh", 3, has_formula=False)
