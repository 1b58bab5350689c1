"""Numba as an optional peer on stacks of float64: closed formulas for sides 2 to 4.

Importing it needs Numba. The side is a constant of each function, so that every loop is unrolled.
Cofactors lose digits on ill-conditioned matrices, where pyblasops does not.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numba import njit, prange

inlined = njit(forceinline=True, fastmath={"contract"})


@inlined
def adjugate_2(a):
    return (a[1, 1], -a[0, 1]), (-a[1, 0], a[0, 0])


@inlined
def minor(a, top, bottom, left, right):
    return a[top, left] * a[bottom, right] - a[top, right] * a[bottom, left]


@inlined
def adjugate_3(a):
    return (
        (minor(a, 1, 2, 1, 2), minor(a, 2, 0, 1, 2), minor(a, 0, 1, 1, 2)),
        (minor(a, 1, 2, 2, 0), minor(a, 2, 0, 2, 0), minor(a, 0, 1, 2, 0)),
        (minor(a, 1, 2, 0, 1), minor(a, 2, 0, 0, 1), minor(a, 0, 1, 0, 1)),
    )


@inlined
def cofactors_4(a, i, j, k):
    """The determinants of these columns without each row in turn, with alternating signs."""
    upper = minor(a, 0, 1, j, k), minor(a, 0, 1, k, i), minor(a, 0, 1, i, j)
    lower = minor(a, 2, 3, j, k), minor(a, 2, 3, k, i), minor(a, 2, 3, i, j)
    return (
        a[1, i] * lower[0] + a[1, j] * lower[1] + a[1, k] * lower[2],
        -(a[0, i] * lower[0] + a[0, j] * lower[1] + a[0, k] * lower[2]),
        a[3, i] * upper[0] + a[3, j] * upper[1] + a[3, k] * upper[2],
        -(a[2, i] * upper[0] + a[2, j] * upper[1] + a[2, k] * upper[2]),
    )


@inlined
def adjugate_4(a):
    return (
        cofactors_4(a, 1, 2, 3),
        cofactors_4(a, 2, 0, 3),
        cofactors_4(a, 0, 1, 3),
        cofactors_4(a, 1, 0, 2),
    )


@cache
def compiled(function: str, n: int) -> Callable:
    adjugate = {2: adjugate_2, 3: adjugate_3, 4: adjugate_4}[n]

    @inlined
    def expand(a, cofactors):
        total = cofactors[0][0] * a[0, 0]
        for i in range(1, n):
            total += cofactors[0][i] * a[i, 0]
        return total

    def det(a, out):
        for s in prange(len(a)):
            out[s] = expand(a[s], adjugate(a[s]))

    def inv(a, out):
        for s in prange(len(a)):
            cofactors = adjugate(a[s])
            scale = 1 / expand(a[s], cofactors)
            for i in range(n):
                for j in range(n):
                    out[s, i, j] = cofactors[i][j] * scale

    def solve(a, b, out):
        for s in prange(len(a)):
            cofactors = adjugate(a[s])
            scale = 1 / expand(a[s], cofactors)
            for i in range(n):
                total = cofactors[i][0] * b[s, 0, 0]
                for j in range(1, n):
                    total += cofactors[i][j] * b[s, j, 0]
                out[s, i, 0] = total * scale

    def matmul(a, b, out):
        for s in prange(len(a)):
            for i in range(n):
                for j in range(n):
                    total = a[s, i, 0] * b[s, 0, j]
                    for k in range(1, n):
                        total += a[s, i, k] * b[s, k, j]
                    out[s, i, j] = total

    def cross(a, b, out):
        for s in prange(len(a)):
            x, y, z, u, v, w = a[s, 0], a[s, 1], a[s, 2], b[s, 0], b[s, 1], b[s, 2]
            out[s, 0], out[s, 1], out[s, 2] = y * w - z * v, z * u - x * w, x * v - y * u

    def norm(x, out):
        for s in prange(len(x)):
            total = x[s, 0] * x[s, 0]
            for i in range(1, n):
                total += x[s, i] * x[s, i]
            out[s] = np.sqrt(total)

    loops = {f.__name__: f for f in (det, inv, solve, matmul, cross, norm)}
    return njit(parallel=True, fastmath={"contract"}, error_model="numpy")(loops[function])


def call(loop: Callable, shape: tuple[int, ...], *operands: np.ndarray) -> np.ndarray:
    out = np.empty(shape)
    loop(*operands, out)
    return out


def prepare(function: str, *operands: np.ndarray) -> Callable:
    shape = operands[-1].shape[: 1 if function in ("det", "norm") else None]
    return partial(call, compiled(function, operands[0].shape[-1]), shape, *operands)
