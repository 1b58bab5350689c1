"""The factorisations of cuBLAS and cuSOLVER, on the column-major stacks that they overwrite.

Each has a batched route for small matrices and a loop for the others. `info` gets a value other
than zero for each matrix that fails.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pyblasops._operations.dtypes import real_type

from ._device import OP_N, PREFIXES, Array, cublas, cupy, cusolver, host_scalar, jacobi_parameters
from ._gemm import addresses
from ._plan import INT_MAX
from ._stacks import column_major, spread
from ._strides import Sizes

# The side up to which CuPy's solve prefers the batched routines.
_BATCHED_SIDE = 256
# The largest side that gesvdjBatched takes.
_JACOBI_SIDE = 32
# Batched routines may put the batch on a 16-bit axis of their grid, and count workspace in an int.
_MAX_BATCH = 2**16 - 1
_MAX_BATCH_ELEMENTS = 2**26

_LOWER, _UPPER = 0, 1
_LEFT = _NON_UNIT = 0


def _name(a: Array, routine: str) -> str:
    if a.dtype.kind == "c":
        routine = routine.replace("sy", "he")
    return PREFIXES[a.dtype.char] + routine


def _is_batched(count: int, side: int) -> bool:
    return count > 1 and side <= _BATCHED_SIDE


def _addresses(stack: Array) -> Array:
    return addresses(stack.data.ptr, (len(stack), stack.strides[0]))


def _chunks(*arrays: Array, most: int | None = None) -> Iterator[tuple[Array, ...]]:
    """The arrays, in pieces of a length that one batched call can take."""
    count, step = len(arrays[0]), min(most or _MAX_BATCH, _MAX_BATCH)
    if count <= step:
        yield arrays
    else:
        for start in range(0, count, step):
            yield tuple(x[start : start + step] for x in arrays)


def _workspace(like: Array, routine: str, *arguments: Any) -> tuple[Array, int]:
    size = cusolver(routine + "_bufferSize", *arguments)
    return cupy.empty(max(size, 1), like.dtype), size


def getrf(a: Array, info: Array) -> Array:
    """Factor in place, and return the pivots, which count from 1."""
    count, m, n = a.shape
    pivots = cupy.empty((count, min(m, n)), np.int32)
    if a.size and m == n and _is_batched(count, n):
        for at_a, piv, status in _chunks(_addresses(a), pivots, info):
            cublas(_name(a, "getrfBatched"), n, at_a, n, piv, status, len(at_a))
    elif a.size:
        routine = _name(a, "getrf")
        work, _ = _workspace(a, routine, m, n, a, m)
        for i in range(count):
            cusolver(routine, m, n, a[i], m, work, pivots[i], info[i])
    return pivots


def getri(lu: Array, pivots: Array) -> Array:
    """The inverses, from what `getrf` left."""
    count, n, _ = lu.shape
    inverses = column_major(count, n, n, lu.dtype)
    if lu.size and _is_batched(count, n):
        unused = cupy.empty(count, np.int32)
        for at_lu, piv, at_x in _chunks(_addresses(lu), pivots, _addresses(inverses)):
            cublas(_name(lu, "getriBatched"), n, at_lu, n, piv, at_x, n, unused, len(at_x))
    elif lu.size:
        inverses[...] = cupy.eye(n, dtype=lu.dtype)
        Systems(lu, (count,), inverses, (count,)).getrs(pivots, OP_N)
    return inverses


class Systems:
    """Factors `a`, whose batch broadcasts to that of the right-hand sides `b`, solved in place."""

    def __init__(self, a: Array, a_batch: Sizes, b: Array, b_batch: Sizes) -> None:
        count, n, columns = b.shape
        if len(a) == 1 and b.size <= INT_MAX:
            # Column-major stacks are also one wide matrix.
            b, a_batch, b_batch = b.mT.reshape(1, count * columns, n).mT, (), ()
        self._a, self._b, self._batches = a, b, (a_batch, b_batch)
        self._batched = bool(b.size) and _is_batched(len(b), n)
        if self._batched:
            self._addresses = spread(_addresses(a), a_batch, b_batch), _addresses(b)

    def _pairs(self) -> Iterator[tuple[int, Array]]:
        """Each right-hand side, after the index of its matrix."""
        a_batch, b_batch = self._batches
        owners = np.broadcast_to(np.arange(len(self._a)).reshape(a_batch), b_batch)
        for i, owner in enumerate(owners.ravel().tolist() if self._b.size else ()):
            yield owner, self._b[i]

    def getrs(self, pivots: Array, op: int) -> None:
        a, (_, n, k) = self._a, self._b.shape
        if self._batched:
            unused = np.zeros(1, np.int32)  # on the host, and only for illegal arguments
            for at_a, at_b, piv in _chunks(*self._addresses, spread(pivots, *self._batches)):
                arguments = op, n, k, at_a, n, piv, at_b, n, unused.ctypes.data, len(at_b)
                cublas(_name(a, "getrsBatched"), *arguments)
        else:
            unused = cupy.empty(1, np.int32)
            for i, b in self._pairs():
                cusolver(_name(a, "getrs"), op, n, k, a[i], n, pivots[i], b, n, unused)

    def trsm(self, lower: bool, op: int) -> None:
        a, (_, n, k) = self._a, self._b.shape
        one = host_scalar(1, a.dtype.char)
        head = _LEFT, _LOWER if lower else _UPPER, op, _NON_UNIT, n, k, one
        if self._batched:
            for at_a, at_b in _chunks(*self._addresses):
                cublas(_name(a, "trsmBatched"), *head, at_a, n, at_b, n, len(at_b))
        else:
            for i, b in self._pairs():
                cublas(_name(a, "trsm"), *head, a[i], n, b, n)


def potrf(a: Array, lower: bool, info: Array) -> None:
    """Factor one triangle in place. The other holds nothing of use afterwards."""
    count, n, _ = a.shape
    triangle = _LOWER if lower else _UPPER
    if a.size and count > 1:
        for at_a, status in _chunks(_addresses(a), info):
            cusolver(_name(a, "potrfBatched"), triangle, n, at_a, n, status, len(at_a))
    elif a.size:
        routine, arguments = _name(a, "potrf"), (triangle, n, a, n)
        cusolver(routine, *arguments, *_workspace(a, routine, *arguments), info)


def syev(a: Array, vectors: bool, info: Array) -> Array:
    """The eigenvalues, ascending. With `vectors`, the eigenvectors replace `a`."""
    count, n, _ = a.shape
    values = cupy.empty((count, n), real_type(a.dtype))
    if a.size and count > 1:
        routine = _name(a, "syevjBatched")
        with jacobi_parameters("Syevj") as parameters:
            for part, w, status in _chunks(a, values, info, most=-(-_MAX_BATCH_ELEMENTS // n**2)):
                head, tail = (int(vectors), _LOWER, n, part, n, w), (parameters, len(part))
                cusolver(routine, *head, *_workspace(a, routine, *head, *tail), status, *tail)
    elif a.size:
        routine, head = _name(a, "syevd"), (int(vectors), _LOWER, n, a, n, values)
        cusolver(routine, *head, *_workspace(a, routine, *head), info)
    return values


def suits_jacobi(a: Array) -> bool:
    return bool(a.size) and len(a) > 1 and max(a.shape[1:]) <= _JACOBI_SIDE


def gesvdj(a: Array, job: str, info: Array) -> tuple[Array, Array, Array]:
    """As `gesvd`, by Jacobi rotations on many matrices at once."""
    count, m, n = a.shape
    values = cupy.empty((count, n), real_type(a.dtype))
    u, v = column_major(count, m, m, a.dtype), column_major(count, n, n, a.dtype)
    routine = _name(a, "gesvdjBatched")
    with jacobi_parameters("Gesvdj") as parameters:
        for part, s, left, right, status in _chunks(a, values, u, v, info):
            head = int(job != "N"), m, n, part, m, s, left, m, right, n
            tail = parameters, len(part)
            cusolver(routine, *head, *_workspace(a, routine, *head, *tail), status, *tail)
    if job == "N":
        return u[..., :0], values, v[:, :0]
    return u if job == "A" else u[..., :n], values, v.conj().mT


def gesvd(a: Array, job: str, info: Array) -> tuple[Array, Array, Array]:
    """U, S and Vh of matrices that are not wide. `job` asks for "A"ll, "S"ome or "N"o vectors."""
    count, m, n = a.shape
    values = cupy.empty((count, n), real_type(a.dtype))
    u = column_major(count, m, {"A": m, "S": n, "N": 0}[job], a.dtype)
    vh = column_major(count, 0 if job == "N" else n, n, a.dtype)
    if not a.size:
        u[...] = cupy.eye(*u.shape[1:], dtype=a.dtype)
        return u, values, vh
    routine = _name(a, "gesvd")
    work = _workspace(a, routine, m, n)
    for i in range(count):
        results = values[i], u[i], m, vh[i], n
        cusolver(routine, ord(job), ord(job), m, n, a[i], m, *results, *work, 0, info[i])
    return u, values, vh
