"""Blocks of Householder reflectors, I - V T V^H, by Elmroth and Gustavson's recursion.

V is stored with its ones and zeros, so that all the work is plain products. T, and whatever the
reflectors act on, is padded (see `panels/padded.pxd`).
"""

from pyblasops._core.scratch cimport Mark, take_matrix
from pyblasops._core.view cimport Index, adjoint, block, columns_of, diagonal, rows_of
from pyblasops._linalg.panels.operands cimport TRIANGULARISATION, Details
from pyblasops._linalg.panels.padded cimport (
    clear,
    is_column_major,
    left_half,
    narrow_columns,
    run_narrow,
    take_padded,
)
from pyblasops._linalg.triangular.blocked cimport substitute_padded, subtract_product
from pyblasops._platform.threads cimport blas_is_serial
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport clear_upper, copy, fill
from pyblasops._tasks.ranges cimport share_columns, share_range
from pyblasops._tuning.settings cimport block_size

cdef enum:
    EXPANDED_COLUMNS = 96  # at a time: whole strips of any type
    BLAS_COLUMNS = 2048  # the BLAS's threads need wide products

cdef struct Expansion:
    View v
    View taus
    View t  # of each block, one below the other
    View x
    View target


cdef void reflect(View v, View t, View c, Scratch* scratch) noexcept nogil:
    """c = (I - v t v^H) c."""
    cdef Mark mark = scratch.used
    cdef View work = take_padded(scratch, 2 * v.columns, c.columns, c.dtype)
    cdef View first = rows_of(work, 0, v.columns), second = rows_of(work, v.columns, work.rows)
    if not scratch.failed:
        subtract_product(adjoint(v), c, first, True, scratch)
        subtract_product(t, first, second, True, scratch)
        subtract_product(v, second, c, False, scratch)
    scratch.used = mark


cdef void recurse(View a, View t, View r, bint needs_t, Scratch* scratch) noexcept nogil:
    cdef Index n = a.columns
    cdef Details details
    if n <= narrow_columns(a.dtype) or is_column_major(a):
        details.job, details.panel, details.t, details.r = TRIANGULARISATION, a, t, r
        run_narrow(&details, scratch)
        return
    cdef Index half = left_half(n, a.dtype), rest = n - half
    cdef View left = columns_of(a, 0, half), right = block(a, half, half, a.rows - half, rest)
    cdef View first = block(t, 0, 0, half, half), second = block(t, half, half, rest, rest)
    cdef View between = block(t, 0, half, half, rest), above = block(a, 0, half, half, rest)
    recurse(left, first, block(r, 0, 0, half, half), True, scratch)
    reflect(left, adjoint(first), columns_of(a, half, n), scratch)
    copy(block(r, 0, half, half, rest), above)
    recurse(right, second, block(r, half, half, rest, rest), needs_t, scratch)
    if needs_t and not scratch.failed:  # -T1 V1^H V2 T2, with R's place as a spare
        subtract_product(adjoint(rows_of(left, half, a.rows)), right, between, True, scratch)
        subtract_product(between, second, above, True, scratch)
        subtract_product(first, above, between, True, scratch)
    fill(above, 0, 0)


cdef void triangularise(View a, View t, View r, bint needs_t, Scratch* scratch) noexcept nogil:
    """a = (I - V T V^H) R with LAPACK's signs, and V replaces a.

    a is tall and padded. With MOST_COLUMNS or fewer, it may be column-major instead.
    """
    clear(t)
    fill(r, 0, 0)
    recurse(a, t, r, needs_t, scratch)


cdef void prepare_blocks(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    """T = (I + D U)^-1 D, where D holds the taus and U is V^H V above its diagonal."""
    cdef Expansion* job = <Expansion*>context
    cdef Index width = stop - start
    cdef View v = block(job.v, start, start, job.v.rows - start, width)
    cdef View t = block(job.t, start, 0, width, width)
    cdef View gram = take_matrix(scratch, width, width, v.dtype)
    cdef View scaled = take_matrix(scratch, width, width, v.dtype)
    if scratch.failed:
        return
    clear_upper(rows_of(v, 0, width))
    fill(diagonal(v), 1, 0)
    clear(t)
    copy(diagonal(t), rows_of(job.taus, start, stop))
    multiply(1, adjoint(v), v, 0, gram, scratch, 1)
    multiply(1, t, gram, 0, scaled, scratch, 1)
    substitute_padded(scaled, False, True, t, scratch)


cdef void expand_columns(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    cdef Expansion* job = <Expansion*>context
    cdef Index m = job.target.rows, n = job.x.rows, count = job.v.columns, width = job.t.columns
    cdef Index start = (count - 1) // width * width, given = max(min(right, n) - left, 0), stop
    cdef View c = take_padded(scratch, m, right - left, job.v.dtype)
    if scratch.failed:
        return
    clear(c)
    copy(block(c, 0, 0, n, given), block(job.x, 0, left, n, given))
    fill(diagonal(block(c, left + given, given, m - left - given, c.columns - given)), 1, 0)
    while start >= 0 and count:
        stop = min(start + width, count)
        reflect(
            block(job.v, start, start, job.v.rows - start, stop - start),
            block(job.t, start, 0, stop - start, stop - start),
            rows_of(c, m - job.v.rows + start, m), scratch,
        )
        start -= width
    copy(columns_of(job.target, left, right), c)


cdef void expand(
    View v, View taus, View x, View target, Scratch* scratch, int threads
) noexcept nogil:
    """target = Q x, where the square x is continued by the identity.

    Q is the product of LAPACK's reflectors, which act on the last rows and lie below the diagonal
    of v. What lies above may be overwritten.
    """
    cdef Mark mark = scratch.used
    cdef Index width = block_size(16 if v.rows < 128 else 32 if v.rows < 600 else 64)
    cdef Expansion job = Expansion(
        v, taus, take_padded(scratch, v.columns, width, v.dtype), x, target
    )
    if not scratch.failed:
        share_range(prepare_blocks, &job, v.columns, width, scratch, threads)
    if not scratch.failed:
        width = EXPANDED_COLUMNS if blas_is_serial() else BLAS_COLUMNS
        share_columns(expand_columns, &job, target.columns, width, scratch, threads)
    scratch.used = mark
