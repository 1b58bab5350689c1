"""Norms, traces, and cross and outer products: over short axes, one small call, and the rest."""

import math
from functools import partial

import numpy as np
from harness import BEST, UNROLLED, Case, Target, Tier, peers
from harness.host import STACK_BYTES
from harness.targets import PARITY
from layouts import LAYOUTS
from matrices import general

SHORT_AXES = Target("NumPy", 5), Target(BEST, 1)
SMALL_CALL = (Target("NumPy", 4),)
MANY = -1  # in a shape: as many as make up some megabytes


def case(function, shapes, targets, dtype="float64", layout=None, tier=Tier.DEFAULT, **keywords):
    described = ["x".join("N" if n == MANY else str(n) for n in shape) for shape in shapes]
    settings = [f"{name}={value}" for name, value in keywords.items()]
    name = " ".join(filter(None, [function, ", ".join(described), *settings, dtype, layout]))
    count = STACK_BYTES // np.dtype(dtype).itemsize // abs(math.prod(shapes[0]))
    if function == "outer":
        count //= abs(math.prod(shapes[1]))
    shapes = [tuple(count if n == MANY else n for n in shape) for shape in shapes]

    def draw(rng):
        arrays = (general(rng, shape, dtype) for shape in shapes)
        return tuple(map(LAYOUTS[layout].of, arrays) if layout else arrays)

    def check(result, operands):
        expected = getattr(np.linalg, function)(*operands, **keywords)
        tolerance = np.finfo(dtype).eps ** 0.5
        np.testing.assert_allclose(peers.to_numpy(result), expected, tolerance, tolerance)

    contenders = peers.contenders(function, keywords, stacked=True)
    is_plain_stack = targets == SHORT_AXES and dtype == "float64" and not layout
    has_formula = function in ("norm", "cross") and "ord" not in keywords
    if is_plain_stack and has_formula and all(len(s) == 2 and s[1] <= 4 for s in shapes):
        contenders[UNROLLED] = partial(peers.with_unrolled, function)
    return Case(name, draw, contenders, check, targets, tier)


def short_axes():
    for length in (2, 3, 4, 6, 8):
        tier = Tier.QUICK if length == 3 else Tier.DEFAULT if length == 8 else Tier.ALL
        yield case("norm", [(MANY, length)], SHORT_AXES, tier=tier, axis=-1)
        yield case("trace", [(MANY, length, length)], SHORT_AXES, tier=max(tier, Tier.DEFAULT))
        yield case("outer", [(MANY,), (length,)], SHORT_AXES, tier=max(tier, Tier.DEFAULT))
    for order in (1, np.inf):
        yield case("norm", [(MANY, 3)], SHORT_AXES, axis=-1, ord=order)
    for order in ("fro", 1, np.inf):
        yield case("matrix_norm", [(MANY, 3, 3)], SHORT_AXES, ord=order)
    yield case("cross", [(MANY, 3)] * 2, SHORT_AXES, tier=Tier.QUICK)
    for dtype in ("float32", "complex128"):
        yield case("norm", [(MANY, 3)], SHORT_AXES, dtype, tier=Tier.ALL, axis=-1)
        yield case("cross", [(MANY, 3)] * 2, SHORT_AXES, dtype, tier=Tier.ALL)


def small_calls():
    yield case("norm", [(3,)], SMALL_CALL)
    yield case("norm", [(3,)], SMALL_CALL, tier=Tier.ALL, ord=1)
    yield case("matrix_norm", [(3, 3)], SMALL_CALL, tier=Tier.ALL)
    yield case("trace", [(3, 3)], SMALL_CALL)
    yield case("cross", [(3,), (3,)], SMALL_CALL)
    yield case("outer", [(3,), (3,)], SMALL_CALL)


def others(rng):
    for length in (1000, 30_000, 10**6):
        yield case("norm", [(length,)], PARITY)
        yield case("norm", [(length,)], PARITY, "float32", tier=Tier.ALL)
    yield case("norm", [(10**5,)], PARITY, "complex128", ord=1)
    yield case("norm", [(10**5,)], PARITY, ord=3)
    yield case("norm", [(MANY, 3)], PARITY, axis=0)
    for layout in (None, "fortran", "stepped"):
        rows = int(rng.integers(30, 3000))
        yield case("norm", [(rows, MANY)], PARITY, layout=layout, axis=int(rng.integers(2)))
    yield case("matrix_norm", [(700, 500)], PARITY, ord=1)
    yield case("outer", [(700,), (500,)], PARITY)
    yield case("matrix_norm", [(5000, 3, 3)], PARITY, ord=2)
    yield case("cond", [(5000, 3, 3)], PARITY)
    yield case("cond", [(5000, 3, 3)], PARITY, p=1)
    yield case("matrix_rank", [(5000, 3, 3)], PARITY)


def cases(rng):
    yield from short_axes()
    yield from small_calls()
    yield from others(rng)
