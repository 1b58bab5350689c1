"""Cases that time one host operation in every library."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import residuals
from layouts import LAYOUTS
from matrices import adjoint, general
from operations import PRODUCTS

from . import peers
from .case import OURS, Case, Target, Tier
from .targets import targets

STACK_BYTES = 3 << 20  # of the largest operand
CHECKED_MATRICES = 48


def invertible(rng, shape, dtype):
    """Well conditioned, with shuffled rows so that each matrix pivots in its own way."""
    side = shape[-1]
    order = rng.permuted(np.broadcast_to(np.arange(side), shape[:-1]), axis=-1)
    a = general(rng, shape, dtype) / (4 * math.sqrt(side))
    a += order[..., None] == np.arange(side)
    return a


def hermitian(rng, shape, dtype):
    a = general(rng, shape, dtype)
    return np.ascontiguousarray(a + adjoint(a))


def definite(rng, shape, dtype):
    side = shape[-1]
    return hermitian(rng, shape, dtype) / (12 * math.sqrt(side)) + np.eye(side, dtype=dtype)


MAKERS = {
    "inv": invertible,
    "solve": invertible,
    "det": invertible,
    "slogdet": invertible,
    "cholesky": definite,
    "eigh": hermitian,
    "eigvalsh": hermitian,
}


def operand_shapes(function, sides):
    """`sides` is (m, k, n) for a matrix product, else the shape of the first operand."""
    if function == "matmul":
        return [sides[:2], sides[1:]]
    if function in ("solve", "lstsq"):
        return [sides, (sides[0], 1)]
    return [sides, sides[-1:]] if function in ("matvec", "vecdot", "dot") else [sides]


def checker(function, keywords, count=None):
    """Checks residual ratios: of a stack of `count`, on matrices spread over its whole length."""

    def check(result, operands):
        result = peers.to_numpy(result)
        if count:
            picked = np.linspace(0, count - 1, CHECKED_MATRICES, dtype=int)
            operands = [x[picked] for x in operands]
            is_tuple = isinstance(result, tuple)
            result = tuple(x[picked] for x in result) if is_tuple else result[picked]
        if function == "det":  # SciPy widens it
            result = result.astype(operands[0].dtype)
        if function == "lstsq":  # the libraries agree on the solution alone
            expected = np.linalg.lstsq(*operands)[0]
            tolerance = 1000 * np.finfo(expected.dtype).eps * np.abs(expected).max()
            np.testing.assert_allclose(result[0], expected, rtol=0, atol=tolerance)
        else:
            residuals.check(function, result, *operands, **keywords)

    return check


def host_case(
    function,
    sides,
    count=None,
    dtype="float64",
    layout="contiguous",
    tier=Tier.DEFAULT,
    precision="input",
    **keywords,
):
    """`sides` may be one number; `count` is None for one matrix, and "many" for megabytes."""
    if isinstance(sides, int):
        sides = (sides,) * (3 if function == "matmul" else 2)
    shapes = operand_shapes(function, sides)
    stack = f"{count} of " if count and count != "many" else ""
    name = f"{function} {stack}{'x'.join(map(str, sides))} {dtype}"
    if count == "many":
        count = STACK_BYTES // (max(map(math.prod, shapes)) * np.dtype(dtype).itemsize)
        name = f"stacked {name}"
    if function == "svd" and sides[0] != sides[1]:
        keywords = {"full_matrices": False} | keywords

    def draw(rng):
        makers = (MAKERS.get(function, general), general)
        batch = (count,) if count else ()
        arrays = (make(rng, batch + s, dtype) for make, s in zip(makers, shapes, strict=False))
        return tuple(arrays if layout == "contiguous" else map(LAYOUTS[layout].of, arrays))

    contenders = peers.contenders(function, keywords, stacked=bool(count))
    if precision == "input" and dtype in ("float32", "complex64") and function not in PRODUCTS:
        contenders[OURS] = partial(peers.with_ours, function, keywords | {"precision": "input"})
    case = Case(
        name if layout == "contiguous" else f"{name} {layout}",
        draw,
        contenders,
        checker(function, keywords, count),
        targets(function, sides, count, dtype),
        tier,
    )
    if function == "matmul" and not stack and count and 5 <= min(sides) == max(sides) <= 64:
        return bound_by_memory(case)
    return case


def bound_by_memory(case):
    """The target over NumPy is also met by streaming at 80% of the rate of `np.add`."""
    over_numpy, *others = case.targets
    return replace(
        case,
        contenders=case.contenders | {"np.add": lambda a, b: partial(np.add, a, b)},
        yardsticks=("np.add",),
        targets=(replace(over_numpy, alternative=Target("np.add", 0.8)), *others),
    )


def tier_of(size, default, quick=()):
    return Tier.QUICK if size in quick else Tier.DEFAULT if size in default else Tier.ALL
