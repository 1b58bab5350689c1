"""Turn the shapes and strides of `c = a @ b` into the arguments of cuBLAS calls.

Plans hold no addresses, so they are cached. Strides are in elements unless said otherwise.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from pyblasops._core.layout import blas_layout

from ._device import DATA_TYPES, OP_C, OP_N, OP_T, PREFIXES
from ._strides import Axis, Sizes, merge_axes

INT_MAX = 2**31 - 1
# Beyond this many strided calls, one call on arrays of addresses takes fewer launches.
_MAX_STRIDED_CALLS = 4

_COMPUTE_TYPES = {"e": 68, "b": 72}  # float32 without TF32, and int32
_DEFAULT_ALGORITHM = -1

Layout = tuple[Sizes, Sizes]  # an array's shape, and its strides in bytes


class Plan(NamedTuple):
    """`routine(*head, alpha, A, *after_a, B, *after_b, beta, C, *after_c)`, at each of `loops`."""

    routine: str
    swapped: bool  # A is b and B is a
    head: Sizes
    after_a: Sizes
    after_b: Sizes
    after_c: Sizes
    loops: tuple[Axis, ...] = ()  # strides in bytes, as in `listed`
    listed: tuple[Axis, ...] = ()  # the two axes whose matrices are passed as arrays of addresses


class _Matrix(NamedTuple):
    rows: int
    columns: int
    row_stride: int
    column_stride: int

    @property
    def T(self) -> _Matrix:
        return _Matrix(self.columns, self.rows, self.column_stride, self.row_stride)

    def leading_dimension(self, op: int) -> int | None:
        """What cuBLAS, which counts in columns, needs to read this matrix under `op`."""
        layout = blas_layout(*(self.T if op == OP_N else self))
        return None if layout is None or layout[0] or layout[1] > INT_MAX else int(layout[1])

    def stored_as(self, *ops: int) -> tuple[int, int] | None:
        """The first of `ops` under which cuBLAS can read this matrix, and its leading dimension."""
        return next(((op, ld) for op in ops if (ld := self.leading_dimension(op))), None)

    def stacked(self, count: int, stride: int) -> _Matrix | None:
        """`count` of these, `stride` apart, as one taller matrix that cuBLAS can read."""
        if self.rows > 1 and stride != self.rows * self.row_stride:
            return None
        taller = self._replace(rows=count * self.rows, row_stride=stride // self.rows)
        return taller if taller.stored_as(OP_N, OP_T) else None

    @property
    def increment(self) -> int:
        """The step of a matrix of one column."""
        return self.row_stride if self.rows > 1 else 1


class _Product(NamedTuple):
    a: _Matrix
    b: _Matrix
    c: _Matrix
    axes: tuple[Axis, ...]
    swapped: bool = False

    @property
    def T(self) -> _Product:
        axes = tuple(Axis(size, (b, a, c)) for size, (a, b, c) in self.axes)
        return _Product(self.b.T, self.a.T, self.c.T, axes, not self.swapped)

    def folded(self) -> _Product:
        """The same product, with batch axes along which `b` repeats made into rows."""
        for index, (size, (a_stride, b_stride, c_stride)) in enumerate(self.axes):
            a, c = self.a.stacked(size, a_stride), self.c.stacked(size, c_stride)
            if b_stride == 0 and a and c:
                rest = self.axes[:index] + self.axes[index + 1 :]
                return self._replace(a=a, c=c, axes=rest).folded()
        return self


@functools.lru_cache(maxsize=1024)
def fits(shape: Sizes, strides: Sizes, itemsize: int) -> bool:
    """Whether cuBLAS can use a stack of matrices where it lies."""
    if any(stride % itemsize for size, stride in zip(shape, strides, strict=True) if size > 1):
        return False
    return _split((shape, strides), itemsize, len(shape))[0].stored_as(OP_N, OP_T) is not None


def _split(layout: Layout, itemsize: int, ndim: int) -> tuple[_Matrix, list[int]]:
    """An array's matrix, and its batch strides once it is broadcast to `ndim` axes."""
    shape, strides = layout
    steps = [step // itemsize if size > 1 else 0 for size, step in zip(shape, strides, strict=True)]
    return _Matrix(*shape[-2:], *steps[-2:]), [0] * (ndim - len(shape)) + steps[:-2]


def _vector_plan(product: _Product, char: str, conjugate: bool, scaled: bool) -> Plan | None:
    if product.c.columns > 1:
        product = product.T
    a, x, y, axes, swapped = product
    if axes or y.columns > 1 or char not in PREFIXES:
        return None
    if y.rows == 1 and not scaled:
        routine = "dotc" if conjugate else "dotu" if char in "FD" else "dot"
        return Plan(
            PREFIXES[char] + routine, swapped, (x.rows,), (a.T.increment,), (x.increment,), ()
        )
    stored = a.stored_as(OP_T, OP_N)
    if conjugate or stored is None:
        return None
    op, lda = stored
    head = (op, a.rows, a.columns) if op == OP_N else (op, a.columns, a.rows)
    return Plan(PREFIXES[char] + "gemv", swapped, head, (lda,), (x.increment,), (y.increment,))


def _matrix_plan(product: _Product, chars: str, conjugate: bool) -> Plan | None:
    a, b, c, axes, swapped = product
    # Where a vector leaves the choice, take the T, N form, which int8 requires.
    stored_a = a.stored_as(OP_C) if conjugate and not swapped else a.stored_as(OP_T, OP_N)
    stored_b = b.stored_as(OP_C) if conjugate and swapped else b.stored_as(OP_N, OP_T)
    ldc = c.leading_dimension(OP_N)
    if not (stored_a and stored_b and ldc):
        return None
    head = (stored_a[0], stored_b[0], c.rows, c.columns, a.columns)
    after: list[Sizes] = [(stored_a[1],), (stored_b[1],), (ldc,)]
    loops, listed = sorted(axes), []
    routine = "gemm"
    if chars[0] in PREFIXES and math.prod(size for size, _ in loops[:-1]) > _MAX_STRIDED_CALLS:
        routine, loops, listed = "gemmBatched", loops[:-2], loops[-2:]
        after[2] += (listed[0].size * listed[1].size,)
    elif loops:
        routine, (count, strides) = "gemmStridedBatched", loops.pop()
        after = [(*before, stride) for before, stride in zip(after, strides, strict=True)]
        after[2] += (count,)
    if chars[0] in PREFIXES:
        routine = PREFIXES[chars[0]] + routine
    else:
        routine += "Ex"
        after = [(DATA_TYPES[char], *rest) for char, rest in zip(chars, after, strict=True)]
        after[2] += (_COMPUTE_TYPES[chars[0]], _DEFAULT_ALGORITHM)
    after_a, after_b, after_c = after
    walks = _in_bytes(loops, chars), _in_bytes(listed, chars)
    return Plan(routine, swapped, head, after_a, after_b, after_c, *walks)


def _in_bytes(axes: list[Axis], chars: str) -> tuple[Axis, ...]:
    itemsizes = [np.dtype(char).itemsize for char in chars]
    return tuple(Axis(size, tuple(np.multiply(steps, itemsizes).tolist())) for size, steps in axes)


@functools.lru_cache(maxsize=1024)
def plan(a: Layout, b: Layout, c: Layout, chars: str, conjugate: bool, scaled: bool) -> Plan | None:
    """The calls for three stacks that fit, whose type codes are `chars`.

    None means that `a` is to be conjugated but lies so that cuBLAS cannot do it.
    """
    matrices, strides = zip(
        *(
            _split(x, np.dtype(t).itemsize, len(c[0]))
            for x, t in zip((a, b, c), chars, strict=True)
        ),
        strict=True,
    )
    axes = tuple(merge_axes(c[0][:-2], *strides))
    product = _Product(matrices[0], matrices[1], matrices[2], axes).folded().T.folded().T
    return (
        _vector_plan(product, chars[0], conjugate, scaled)
        or _matrix_plan(product.T, chars, conjugate)
        or _matrix_plan(product, chars, conjugate)
    )
