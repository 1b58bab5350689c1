"""One small call of NumPy's or SciPy's, with and without `accelerate`."""

import operator
from contextlib import nullcontext
from functools import partial

import numpy as np
import scipy.linalg
from harness import OURS, Case, Target
from harness.case import wall_clock

import pyblasops


class Accelerated(partial):
    def __call__(self):
        with pyblasops.accelerate():
            return super().__call__()


def timer(call, number):
    """`wall_clock` unwraps a partial, so the switching is not timed."""
    with pyblasops.accelerate() if isinstance(call, Accelerated) else nullcontext():
        return wall_clock(call, number)


def redirected(name, function, operands, ratio, dtype=float):
    def draw(rng):
        return tuple((rng.uniform(0, 9, (operands, 3, 3)) + 20 * np.eye(3)).astype(dtype))

    def check(result, arrays):
        np.testing.assert_allclose(result, function(*arrays), atol=1e-10, strict=True)

    contenders = {OURS: partial(Accelerated, function), "NumPy": partial(partial, function)}
    return Case(name, draw, contenders, check, (Target("NumPy", ratio),), timer=timer)


def cases(rng):
    yield redirected("a @ b 3x3", operator.matmul, 2, 4)
    yield redirected("numpy.linalg.inv 3x3", np.linalg.inv, 1, 10)
    yield redirected("scipy.linalg.solve 3x3", scipy.linalg.solve, 2, 15)
    # It may take 150 ns more, of about 600.
    yield redirected("a @ b 3x3 int64, passed on", operator.matmul, 2, 0.8, int)
