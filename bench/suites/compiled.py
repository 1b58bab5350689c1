"""One small matrix per call from Cython and Numba, beside `cython_blas` and Numba's `np.linalg`."""

import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from compiling import build
from harness import BEST, OURS, Target
from harness.case import wall_clock
from harness.host import host_case

import pyblasops

# A call may take 25 ns (gemm) or 80 ns (inverse) where a 3x3 `np.matmul` from Python takes 880 ns.
OVER_PYTHON = {"matmul": 880 / 25, "inv": 880 / 80}


@cache
def loops():
    with tempfile.TemporaryDirectory() as folder:
        return build(Path(__file__).with_name("loops.pyx"), Path(folder), "-O2")


class Loop(partial):
    """A compiled function whose last argument says how often to repeat the call."""

    def __call__(self, repeats=1):
        return super().__call__(repeats)


def timer(call, number):
    if not isinstance(call, Loop):
        return wall_clock(call, number)
    start = time.perf_counter()
    call(number)
    return time.perf_counter() - start


def in_cython(name, *operands):
    return Loop(getattr(loops(), name), *operands, np.empty_like(operands[0]))


@cache
def numba_loop(function):
    import numba

    @numba.njit
    def loop(operands, repeats):
        for _ in range(repeats - 1):
            function(*operands)
        return function(*operands)

    return loop


def in_numba(function, *operands):
    return Loop(numba_loop(function), operands)


def cases(rng):
    for function, theirs in [("matmul", np.dot), ("inv", np.linalg.inv)]:
        for side in (3, 8):
            case = replace(host_case(function, side), timer=timer, targets=(Target(BEST, 1),))
            in_loops = {
                OURS: partial(in_cython, f"our_{function}"),
                "cython_blas": partial(in_cython, f"raw_{function}"),
                "Numba": partial(in_numba, theirs),
            }
            if side == 3:
                in_loops["np.matmul"] = lambda a, *_: partial(np.matmul, a, a)
                target = Target("np.matmul", OVER_PYTHON[function])
                case = replace(case, targets=(target, *case.targets), yardsticks=("np.matmul",))
            yield replace(case, name=f"Cython {case.name}", contenders=in_loops)
    for function in ("matmul", "inv", "solve", "det", "cholesky", "eigh", "svd"):
        case, theirs = host_case(function, 3), getattr(np.linalg, function)
        contenders = {
            OURS: partial(in_numba, getattr(pyblasops, function)),
            "Numba": partial(in_numba, np.dot if function == "matmul" else theirs),
        }
        name, targets = f"Numba {case.name}", (Target("Numba", 1),)
        yield replace(case, name=name, contenders=contenders, targets=targets, timer=timer)
