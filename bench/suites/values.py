"""Stacks of realistic and hard values, and single precision computed in double."""

from dataclasses import replace
from functools import partial

import families
import numpy as np
from harness import OURS, Target
from harness.host import host_case

DISTINCT = 251  # a stack repeats so many matrices, which are slow to make
IN_DOUBLE = "float64 and conversions"


def of_family(function, side, family, dtype="float64"):
    case = host_case(function, side, "many", dtype, precision="double")

    def draw(rng):
        a, *others = case.draw(rng)
        distinct = families.draw(family, rng, (DISTINCT, side, side), dtype)
        return distinct[np.arange(len(a)) % DISTINCT], *others

    return replace(
        case,
        name=f"{case.name}, {family.replace('_', ' ')}",
        draw=draw,
        contenders={name: case.contenders[name] for name in (OURS, "NumPy")},
        targets=(Target("NumPy", 5),),
    )


def widened(function, side, count):
    case = host_case(function, side, count, "float32", precision="double")

    def by_hand(*operands):
        result = case.contenders[OURS](*(x.astype(float) for x in operands))()
        return [x.astype("float32") for x in (result if isinstance(result, tuple) else [result])]

    return replace(
        case,
        name=f"{case.name} in double",
        contenders={name: case.contenders[name] for name in (OURS, "NumPy")}
        | {IN_DOUBLE: lambda *operands: partial(by_hand, *operands)},
        yardsticks=(IN_DOUBLE,),
        targets=(Target(IN_DOUBLE, 1),),
    )


def cases(rng):
    yield of_family("solve", 4, "pose", "float32")
    for function in ("solve", "inv", "det"):
        yield of_family(function, 3, "scaled_rows")
        yield of_family(function, 3, "ill_conditioned")
        yield of_family(function, 8, "covariance")
    yield of_family("cholesky", 8, "kernel")
    yield of_family("eigh", 3, "clustered")
    yield of_family("eigh", 6, "covariance")
    yield of_family("svd", 3, "low_rank")
    yield of_family("svd", 6, "scaled_columns")
    for function, side in (("inv", 3), ("solve", 8), ("svd", 3), ("eigh", 8)):
        yield widened(function, side, "many")
    for function, side in (("inv", 3), ("cholesky", 512), ("svd", (20000, 10))):
        yield widened(function, side, None)
