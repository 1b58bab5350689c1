"""Calls from Cython and Numba, beside `cython_blas` and Numba's `np.linalg`."""

import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from compiling import build
from harness import BEST, OURS, TIE, Case, Target
from harness.case import wall_clock
from harness.host import host_case

import pyblasops as la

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
def jit(function):
    import numba

    return numba.njit(function)


@cache
def numba_loop(function):
    def loop(operands, repeats):
        for _ in range(repeats - 1):
            function(*operands)
        return function(*operands)

    return jit(loop)


def in_numba(function, *operands):
    return Loop(numba_loop(function), operands)


def kalman_with_out(motion, sensor, motion_noise, sensor_noise, measurements, repeats):
    m, n = sensor.shape
    state, covariance, surprise = np.zeros(n), np.eye(n), np.empty(m)
    moved, spread = np.empty((n, n)), np.empty((m, m))
    seen, gain = np.empty((m, n)), np.empty((m, n)).T
    for step in range(repeats):
        la.matvec(motion, state, out=state)
        la.addmm(motion_noise, la.matmul(motion, covariance, out=moved), motion.T, out=covariance)
        la.addmm(sensor_noise, la.matmul(sensor, covariance, out=seen), sensor.T, out=spread)
        la.solve(spread, seen, out=gain.T)
        la.addmm(measurements[step % len(measurements)], sensor, state, alpha=-1, out=surprise)
        la.addmm(state, gain, surprise, out=state)
        la.addmm(covariance, gain, seen, alpha=-1, out=covariance)
    return state


def kalman(motion, sensor, motion_noise, sensor_noise, measurements, repeats):
    state, covariance = np.zeros(len(motion)), np.eye(len(motion))
    for step in range(repeats):
        state = la.matvec(motion, state)
        covariance = la.addmm(motion_noise, la.matmul(motion, covariance), motion.T)
        seen = la.matmul(sensor, covariance)
        gain = la.solve(la.addmm(sensor_noise, seen, sensor.T), seen).T
        surprise = la.addmm(measurements[step % len(measurements)], sensor, state, alpha=-1)
        state = la.addmm(state, gain, surprise)
        covariance = la.addmm(covariance, gain, seen, alpha=-1)
    return state


def numpy_kalman(motion, sensor, motion_noise, sensor_noise, measurements, repeats):
    state, covariance = np.zeros(len(motion)), np.eye(len(motion))
    for step in range(repeats):
        state = motion @ state
        covariance = motion @ covariance @ motion.T + motion_noise
        seen = sensor @ covariance
        gain = np.linalg.solve(seen @ sensor.T + sensor_noise, seen).T
        state = state + gain @ (measurements[step % len(measurements)] - sensor @ state)
        covariance = covariance - gain @ seen
    return state


def kalman_case(name, states, outputs, get_ours, ratio):
    """The time is that of one step."""

    def draw(rng):
        rotation = np.linalg.qr(rng.standard_normal((states, states)))[0]
        noises = 0.01 * np.eye(states), np.eye(outputs)
        sensor, measurements = (
            rng.standard_normal(x) for x in [(outputs, states), (1000, outputs)]
        )
        return 0.99 * rotation, sensor, *noises, measurements

    def check(state, operands):
        np.testing.assert_allclose(state, numpy_kalman(*operands, 1), atol=1e-12)

    contenders = {
        OURS: lambda *operands: Loop(get_ours(), *operands),
        "Numba": lambda *operands: Loop(jit(numpy_kalman), *operands),
    }
    name, targets = name.format(f"Kalman step {states}x{outputs}"), (Target("Numba", ratio),)
    return Case(name, draw, contenders, check, targets, timer=timer)


def solve_stacked(a, b):
    return la.solve(a, b)


def solve_each(a, b):
    x = np.empty_like(b)
    for i in range(len(a)):
        la.solve(a[i], b[i], out=x[i])
    return x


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
    small = ["matmul", "inv", "solve", "det", "cholesky", "qr", "eigh", "svd", "pinv"]
    for function, side in [*((x, 3) for x in small), ("solve", 30), ("solve", 300)]:
        case, theirs = host_case(function, side), getattr(np.linalg, function)
        contenders = {
            OURS: partial(in_numba, getattr(la, function)),
            "Numba": partial(in_numba, np.dot if function == "matmul" else theirs),
        }
        name, targets = f"Numba {case.name}", (Target("Numba", 1),)
        yield replace(case, name=name, contenders=contenders, targets=targets, timer=timer)
    for sizes, ratio in [((4, 2), 5), ((9, 3), 1)]:
        yield kalman_case("Numba {} with out", *sizes, partial(jit, kalman_with_out), ratio)
    yield kalman_case("Numba {}", 4, 2, partial(jit, kalman), 5)
    yield kalman_case("Cython {}", 4, 2, lambda: loops().our_kalman, 5)
    for side, count in [(3, 4), (3, 1000), (8, 1000), (32, 1000)]:
        case = host_case("solve", side, count)
        contenders = {
            OURS: lambda *operands: in_numba(jit(solve_stacked), *operands),
            "our loop": lambda *operands: in_numba(jit(solve_each), *operands),
        }
        name, targets = f"Numba {case.name}", (Target("our loop", TIE),)
        yield replace(case, name=name, contenders=contenders, targets=targets, timer=timer)
