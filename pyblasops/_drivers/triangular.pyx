"""Triangular systems that spend their time in products."""

from .._runtime.blas cimport trsm
from .._runtime.view cimport Index, block, ceiling_divide, rows_of
from .blocks cimport multiply
from .tuning cimport block_size


cdef void substitute(
    View a, bint lower, bint unit_diagonal, View b, Scratch* scratch
) noexcept nogil:
    """b = a^-1 b. BLAS's own routine is much slower than its gemm, so it gets only small blocks."""
    cdef Index n = a.rows, half = ceiling_divide(n // 2, block_size(8)) * block_size(8)
    if not (n and b.columns):
        return
    if n <= block_size(32) or b.columns == 1 or half >= n:
        trsm(a, lower, unit_diagonal, b)
        return
    cdef View top = rows_of(b, 0, half), bottom = rows_of(b, half, n)
    cdef View first = block(a, 0, 0, half, half), second = block(a, half, half, n - half, n - half)
    if lower:
        substitute(first, lower, unit_diagonal, top, scratch)
        multiply(-1, block(a, half, 0, n - half, half), top, 1, bottom, scratch, 1)
        substitute(second, lower, unit_diagonal, bottom, scratch)
    else:
        substitute(second, lower, unit_diagonal, bottom, scratch)
        multiply(-1, block(a, 0, half, half, n - half), bottom, 1, top, scratch, 1)
        substitute(first, lower, unit_diagonal, top, scratch)
