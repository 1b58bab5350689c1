"""The factorisations of cuBLAS and cuSOLVER, on the column-major stacks that they overwrite.

A stack takes a batched routine where there is one, unless its matrices are so few and so large that
each fills the device. `info` gets a value other than zero for each matrix that fails.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyblasops._operations.dtypes import real_type

from . import _passes
from ._device import (
    DATA_TYPES,
    OP_N,
    PREFIXES,
    Array,
    cublas,
    cupy,
    cusolver,
    host_scalar,
    solver_parameters,
)
from ._strides import Sizes

# A batched LU takes about as long as one call per so many rows of a matrix.
_ROWS_PER_CALL = 64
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
    return count > max(side // _ROWS_PER_CALL, 1)


def column_major(shape: Sizes, dtype: Any) -> Array:
    """A new stack in the layout that the routines take."""
    return cupy.ndarray((*shape[:-2], shape[-1], shape[-2]), dtype).mT


def _flat(stack: Array, core: int = 2) -> Array:
    """A view with one batch axis."""
    split = stack.ndim - core
    return stack.reshape(math.prod(stack.shape[:split]), *stack.shape[split:])


def _addresses(stack: Array, batch: Sizes | None = None) -> Array:
    if batch is not None:
        stack = cupy.broadcast_to(stack, batch + stack.shape[-2:])
    return _passes.addresses(stack.data.ptr, stack.shape[:-2], stack.strides[:-2])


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
    m, n = a.shape[-2:]
    pivots = cupy.ndarray((*a.shape[:-2], min(m, n)), np.int32)
    a, rows, info = _flat(a), _flat(pivots, 1), _flat(info, 0)
    if m == n and _is_batched(len(a), n):
        for at_a, piv, status in _chunks(_addresses(a), rows, info):
            cublas(_name(a, "getrfBatched"), n, at_a, n, piv, status, len(at_a))
    else:
        routine = _name(a, "getrf")
        work, _ = _workspace(a, routine, m, n, a, m)
        for i in range(len(a)):
            cusolver(routine, m, n, a[i], m, work, rows[i], info[i])
    return pivots


def getri(lu: Array, pivots: Array) -> Array:
    """The inverses, from what `getrf` left."""
    count, n = math.prod(lu.shape[:-2]), lu.shape[-1]
    inverses = column_major(lu.shape, lu.dtype)
    if _is_batched(count, n):
        unused = cupy.ndarray(count, np.int32)
        for at_lu, piv, at_x in _chunks(_addresses(lu), _flat(pivots, 1), _addresses(inverses)):
            cublas(_name(lu, "getriBatched"), n, at_lu, n, piv, at_x, n, unused, len(at_x))
    else:
        _passes.transfer(lu, inverses, None, None, None, part=_passes.IDENTITY)
        Systems(lu, inverses).getrs(pivots, OP_N)
    return inverses


class Systems:
    """Factors `a`, whose batch broadcasts to that of the right-hand sides `b`, solved in place."""

    def __init__(self, a: Array, b: Array) -> None:
        self._a, self._b, self._batch = a, b, b.shape[:-2]
        self._batched = bool(b.size) and _is_batched(math.prod(self._batch), a.shape[-1])
        if self._batched:
            self._addresses = _addresses(a, self._batch), _addresses(b)

    def _each(self, stack: Array, core: int) -> Iterator[Array]:
        """The item of this stack for each right-hand side."""
        if stack.ndim > core:
            stack = cupy.broadcast_to(stack, self._batch + stack.shape[-core:])
        for index in np.ndindex(self._batch) if self._b.size else ():
            yield stack[index] if stack.ndim > core else stack

    def getrs(self, pivots: Array, op: int) -> None:
        a, (n, k) = self._a, self._b.shape[-2:]
        if self._batched:
            unused = np.zeros(1, np.int32)  # on the host, and only for illegal arguments
            pivots = cupy.ascontiguousarray(cupy.broadcast_to(pivots, (*self._batch, n)))
            for at_a, at_b, piv in _chunks(*self._addresses, _flat(pivots, 1)):
                arguments = op, n, k, at_a, n, piv, at_b, n, unused.ctypes.data, len(at_b)
                cublas(_name(a, "getrsBatched"), *arguments)
        else:
            unused = cupy.ndarray(1, np.int32)
            each = self._each(a, 2), self._each(pivots, 1), self._each(self._b, 2)
            for lu, piv, b in zip(*each, strict=True):
                cusolver(_name(a, "getrs"), op, n, k, lu, n, piv, b, n, unused)

    def trsm(self, lower: bool, op: int) -> None:
        a, (n, k) = self._a, self._b.shape[-2:]
        one = host_scalar(1, a.dtype.char)
        head = _LEFT, _LOWER if lower else _UPPER, op, _NON_UNIT, n, k, one
        if self._batched:
            for at_a, at_b in _chunks(*self._addresses):
                cublas(_name(a, "trsmBatched"), *head, at_a, n, at_b, n, len(at_b))
        else:
            for triangle, b in zip(self._each(a, 2), self._each(self._b, 2), strict=True):
                cublas(_name(a, "trsm"), *head, triangle, n, b, n)


def potrf(a: Array, info: Array) -> None:
    """Factor the lower triangle in place, which cuSOLVER does faster than the upper."""
    n = a.shape[-1]
    if info.size > 1:
        for at_a, status in _chunks(_addresses(a), _flat(info, 0)):
            cusolver(_name(a, "potrfBatched"), _LOWER, n, at_a, n, status, len(at_a))
    else:
        routine, arguments = _name(a, "potrf"), (_LOWER, n, a, n)
        cusolver(routine, *arguments, *_workspace(a, routine, *arguments), info)


def syev(a: Array, vectors: bool, info: Array) -> Array:
    """The eigenvalues, ascending. With `vectors`, the eigenvectors replace `a`."""
    n = a.shape[-1]
    values = cupy.ndarray(a.shape[:-1], real_type(a.dtype))
    if info.size > 1:
        routine, stacks = _name(a, "syevjBatched"), (_flat(a), _flat(values, 1), _flat(info, 0))
        with solver_parameters("SyevjInfo") as parameters:
            for part, w, status in _chunks(*stacks, most=-(-_MAX_BATCH_ELEMENTS // n**2)):
                head, tail = (int(vectors), _LOWER, n, part, n, w), (parameters, len(part))
                cusolver(routine, *head, *_workspace(a, routine, *head, *tail), status, *tail)
        return values
    # The older syevd counts its workspace in an int, which is too small from about side 25,000.
    kind, real = DATA_TYPES[a.dtype.char], DATA_TYPES[values.dtype.char]
    with solver_parameters("Params") as parameters:
        problem = parameters, int(vectors), _LOWER, n, kind, a, n, real, values, kind
        device_bytes, host_bytes = cusolver("xsyevd_bufferSize", *problem)
        there, here = cupy.ndarray(device_bytes, np.uint8), np.empty(host_bytes, np.uint8)
        cusolver("xsyevd", *problem, there, device_bytes, here.ctypes.data, host_bytes, info)
    return values


def gesvd(a: Array, width: int, info: Array) -> tuple[Array, Array, Array]:
    """U, S and Vh of matrices that are not wide. U has `width` columns, or none and Vh no rows."""
    batch, (m, n) = a.shape[:-2], a.shape[-2:]
    job = ord("N" if width == 0 else "S" if width == n else "A")
    values = cupy.ndarray((*batch, n), real_type(a.dtype))
    u, vh = (column_major((*batch, *x), a.dtype) for x in ((m, width), (min(width, n), n)))
    routine = _name(a, "gesvd")
    work = _workspace(a, routine, m, n)
    for i in np.ndindex(batch):
        results = values[i], u[i], m, vh[i], n
        cusolver(routine, job, job, m, n, a[i], m, *results, *work, 0, info[i])
    return u, values, vh
