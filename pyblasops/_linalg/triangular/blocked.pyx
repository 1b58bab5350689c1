"""Triangular systems that spend their time in products."""

from pyblasops._core.blas cimport trsm
from pyblasops._core.view cimport DType, Index, block, is_complex, rows_of
from pyblasops._linalg.panels cimport split_point
from pyblasops._linalg.triangular.operands cimport SIDES, TRIANGLE
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.table cimport (
    SUBSTITUTION_FAMILY,
    TRIANGULAR_SOLVE,
    Options,
    active,
    solve_options,
)
from pyblasops._tasks.unplanned cimport run_within
from pyblasops._tuning.settings cimport block_size

cdef enum:
    REAL_SIDE = 192
    COMPLEX_SIDE = 64
    BASELINE_SIDE = 32
    BASELINE_BYTES = 16  # in a register


cdef inline Index kernel_side(DType dtype) noexcept nogil:
    """A larger triangle is halved, so that most of its work is in products."""
    if active.bytes == BASELINE_BYTES:
        return BASELINE_SIDE
    return COMPLEX_SIDE if is_complex(dtype) else REAL_SIDE


cdef void substitute(
    View a, bint lower, bint unit_diagonal, View b, Scratch* scratch
) noexcept nogil:
    """b = a^-1 b. The BLAS's trsm is much slower than its gemm, so it gets only single vectors."""
    cdef Index n = a.rows, half = split_point(n)
    cdef View views[2]
    cdef Options options = solve_options(TRIANGULAR_SOLVE, lower, unit_diagonal, False)
    if n == 0 or n == 1 and unit_diagonal or not b.columns:
        return
    if b.columns == 1:
        trsm(a, lower, unit_diagonal, b)
        return
    if n <= block_size(kernel_side(b.dtype)):
        views[TRIANGLE], views[SIDES] = a, b
        run_within(SUBSTITUTION_FAMILY, views, &options, scratch)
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
