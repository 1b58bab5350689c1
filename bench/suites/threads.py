"""Small calls from two Python threads at once. It runs only where Python has no GIL.

A time is that of all the calls over their number, so perfect scaling is twice one thread's speed.
"""

import operator
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.linalg
from harness import OURS, Case, Target
from harness.case import wall_clock

import pyblasops as la
from pyblasops import autograd as ag

THREADS = 2
ALONE, NUMPY_ALONE = "one thread", "NumPy/one thread"
TARGETS = (Target("NumPy", 0.95), Target(ALONE, 0.85 * THREADS))


class InThreads(NamedTuple):
    threads: int
    setting: Callable  # gives the context in which the threads run
    function: Callable
    operands: tuple

    def __call__(self):
        with self.setting():
            return self.function(*self.operands)


def timer(call, number):
    """Each thread has operands of its own, as it would in a program."""
    barrier = threading.Barrier(call.threads)

    def work(_):
        own = partial(call.function, *[x.copy() for x in call.operands])
        own()  # which fills the thread's caches
        barrier.wait()
        start = time.perf_counter()
        return start, start + wall_clock(own, number)

    # A report that is kept counts the calls.
    with call.setting() as report, ThreadPoolExecutor(call.threads) as pool:
        starts, ends = zip(*pool.map(work, range(call.threads)), strict=True)
    del report
    return (max(ends) - min(starts)) / call.threads


@contextmanager
def unreported():
    with la.accelerate():
        yield


def threaded(name, ours, numpys, operands, shape=(3, 3), setting=nullcontext):
    def draw(rng):
        return tuple(rng.uniform(0, 9, (operands, *shape)) + 9 * shape[-1] * np.eye(shape[-1]))

    def check(result, arrays):
        np.testing.assert_allclose(result, numpys(*arrays), rtol=1e-10, atol=1e-10)

    def contender(threads, setting, function):
        return lambda *arrays: InThreads(threads, setting, function, arrays)

    contenders = {
        OURS: contender(THREADS, setting, ours),
        ALONE: contender(1, setting, ours),
        "NumPy": contender(THREADS, nullcontext, numpys),
        NUMPY_ALONE: contender(1, nullcontext, numpys),
    }
    name = f"{name} {'x'.join(map(str, shape))}"
    options = {"timer": timer, "sample_seconds": 0.02, "yardsticks": (ALONE, NUMPY_ALONE)}
    return Case(name, draw, contenders, check, TARGETS, **options)


def einsum_by(library):
    einsum = library.einsum
    return lambda a, b, c: einsum("ij,jk,kl->il", a, b, c)


def gradient(a, b):
    """That of `loss`, by hand."""
    x = np.linalg.solve(a, b)
    return -np.linalg.solve(a.T, 2 * x) @ x.T


def loss(a, b):
    x = ag.solve(a, b)
    return ag.sum(x * x)


def cases(rng):
    if getattr(sys, "_is_gil_enabled", lambda: True)():
        return
    yield threaded("matmul", la.matmul, np.matmul, 2)
    yield threaded("inv", la.inv, np.linalg.inv, 1)
    yield threaded("inv", la.inv, np.linalg.inv, 1, (20, 3, 3))
    yield threaded("solve", la.solve, np.linalg.solve, 2, (40, 40))
    yield threaded("eigvalsh", la.eigvalsh, np.linalg.eigvalsh, 1)
    yield threaded("norm", la.norm, np.linalg.norm, 1)
    yield threaded("tensordot", la.tensordot, np.tensordot, 2)
    yield threaded("einsum", einsum_by(la), einsum_by(np), 3)
    for name, function, operands in [
        ("a @ b", operator.matmul, 2),
        ("numpy.linalg.inv", np.linalg.inv, 1),
        ("numpy.linalg.det", np.linalg.det, 1),
        ("numpy.einsum", einsum_by(np), 3),
        ("scipy.linalg.solve", scipy.linalg.solve, 2),
    ]:
        yield threaded(f"accelerated {name}", function, function, operands, setting=unreported)
    yield threaded("reported a @ b", operator.matmul, operator.matmul, 2, setting=la.accelerate)
    yield replace(threaded("gradient of a solve", ag.grad(loss), gradient, 2), targets=TARGETS[1:])
