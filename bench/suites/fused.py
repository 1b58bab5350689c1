"""Products that do more than BLAS offers: addmm, bilinear, int8 and float16."""

from dataclasses import replace
from functools import partial

import numpy as np
from harness import BEST, TIE, Case, Target, Tier, peers
from harness.host import checker, host_case
from matrices import general


def fused(function, label, shapes, dtype, targets, tier):
    return Case(
        f"{function} {label} {dtype}",
        lambda rng: tuple(general(rng, shape, dtype) for shape in shapes),
        peers.contenders(function, {}, stacked=False),
        checker(function, {}),
        targets,
        tier,
    )


def addmm(m, k, n, dtype, tier=Tier.DEFAULT):
    targets = Target("NumPy", 2), Target(BEST, 1.2)
    return fused("addmm", f"{m}x{k}x{n}", [(n,), (m, k), (k, n)], dtype, targets, tier)


def bilinear(batch, side, outputs, dtype, tier=Tier.DEFAULT):
    shapes = [(batch, side), (batch, side), (outputs, side, side), (outputs,)]
    targets = (Target(BEST, TIE),)  # it runs at the hardware's limit
    case = fused("bilinear", f"B={batch} X=Y={side} O={outputs}", shapes, dtype, targets, tier)

    def check_some_rows(result, operands):
        x, y, weight, bias = operands
        rows = slice(None, None, batch // 5)
        case.check(peers.to_numpy(result)[rows], (x[rows], y[rows], weight, bias))

    return replace(case, check=check_some_rows)


def int8(side):
    def check(result, operands):
        a, b = (x.astype(float) for x in operands)
        np.testing.assert_array_equal(peers.to_numpy(result), a @ b)

    case = host_case("matmul", side, dtype="int8", tier=Tier.QUICK)
    contenders = {name: make for name, make in case.contenders.items() if "NumPy" not in name}
    return replace(
        case,
        draw=lambda rng: tuple(rng.integers(-128, 128, (2, side, side), np.int8)),
        contenders=contenders | {"NumPy": lambda a, b: partial(np.matmul, a, b)},
        check=check,
        targets=(Target("NumPy", 150), Target(BEST, 1)),
        yardsticks=("NumPy",),  # its sums wrap in int8
    )


def float16(side):
    case = host_case("matmul", side, dtype="float16")
    del case.contenders["NumPy/dot"]  # the same loop as matmul's
    return replace(case, targets=(Target("NumPy", 150), Target(BEST, TIE)))


def cases(rng):
    yield addmm(4096, 32, 512, "float32", Tier.QUICK)
    yield addmm(2048, 16, 256, "float64")
    yield bilinear(256, 128, 64, "float32", Tier.QUICK)
    yield bilinear(1024, 32, 16, "float64")
    yield int8(512)
    yield float16(512)
