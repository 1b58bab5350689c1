"""Blocks of Householder reflectors, I - V T V^H, by Elmroth and Gustavson's recursion.

V is stored with its ones and zeros, so that all the work is plain products.
"""

from pyblasops._core.scratch cimport Mark, take_matrix
from pyblasops._core.view cimport Index, adjoint, block, columns_of, diagonal, rows_of, transposed
from pyblasops._linalg.narrow cimport PANEL, PANEL_R, PANEL_T
from pyblasops._linalg.panels cimport NARROW_COLUMNS, split_point
from pyblasops._linalg.triangular.blocked cimport substitute
from pyblasops._platform.threads cimport blas_is_serial
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport clear_upper, copy, fill
from pyblasops._simd.table cimport NARROW_FAMILY, QR, Options, options_for
from pyblasops._tasks.ranges cimport share_columns, share_range
from pyblasops._tasks.unplanned cimport run_within
from pyblasops._tuning.settings cimport block_size

cdef struct Expansion:
    View v
    View taus
    View t  # of each block, side by side
    View x
    View target


cdef void reflect(View v, View t, View c, Scratch* scratch) noexcept nogil:
    """c = (I - v t v^H) c."""
    cdef Mark mark = scratch.used
    cdef View work = take_matrix(scratch, v.columns, 2 * c.columns, c.dtype)
    cdef View first = columns_of(work, 0, c.columns)
    cdef View second = columns_of(work, c.columns, work.columns)
    if not scratch.failed:
        multiply(1, adjoint(v), c, 0, first, scratch, 1)
        multiply(1, t, first, 0, second, scratch, 1)
        multiply(-1, v, second, 1, c, scratch, 1)
    scratch.used = mark


cdef void recurse(View a, View t, View r, bint needs_t, Scratch* scratch) noexcept nogil:
    cdef Index n = a.columns, half = split_point(n), rest = n - half
    cdef View views[3]
    cdef Options options = options_for(QR)
    if n <= block_size(NARROW_COLUMNS):
        views[PANEL], views[PANEL_T], views[PANEL_R] = a, t, r
        run_within(NARROW_FAMILY, views, &options, scratch)
        return
    cdef View left = columns_of(a, 0, half), right = block(a, half, half, a.rows - half, rest)
    cdef View first = block(t, 0, 0, half, half), second = block(t, half, half, rest, rest)
    cdef View between = block(t, 0, half, half, rest)
    cdef View spare = transposed(block(t, half, 0, rest, half))
    recurse(left, first, block(r, 0, 0, half, half), True, scratch)
    reflect(left, adjoint(first), columns_of(a, half, n), scratch)
    copy(block(r, 0, half, half, rest), block(a, 0, half, half, rest))
    fill(block(a, 0, half, half, rest), 0, 0)
    recurse(right, second, block(r, half, half, rest, rest), needs_t, scratch)
    if needs_t:
        multiply(1, adjoint(rows_of(left, half, a.rows)), right, 0, between, scratch, 1)
        multiply(1, first, between, 0, spare, scratch, 1)
        multiply(-1, spare, second, 0, between, scratch, 1)
        fill(spare, 0, 0)


cdef void triangularise(View a, View t, View r, bint needs_t, Scratch* scratch) noexcept nogil:
    """a = (I - V T V^H) R with LAPACK's signs, for a tall column-major a, which V replaces."""
    fill(t, 0, 0)
    fill(r, 0, 0)
    recurse(a, t, r, needs_t, scratch)


cdef void prepare_blocks(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    """T = (I + D U)^-1 D, where D holds the taus and U is V^H V above its diagonal."""
    cdef Expansion* job = <Expansion*>context
    cdef Index width = stop - start
    cdef View v = block(job.v, start, start, job.v.rows - start, width)
    cdef View t = block(job.t, 0, start, width, width)
    cdef View gram = take_matrix(scratch, width, width, v.dtype)
    cdef View scaled = take_matrix(scratch, width, width, v.dtype)
    if scratch.failed:
        return
    clear_upper(rows_of(v, 0, width))
    fill(diagonal(v), 1, 0)
    fill(t, 0, 0)
    copy(diagonal(t), rows_of(job.taus, start, stop))
    multiply(1, adjoint(v), v, 0, gram, scratch, 1)
    multiply(1, t, gram, 0, scaled, scratch, 1)
    substitute(scaled, False, True, t, scratch)


cdef void expand_columns(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    cdef Expansion* job = <Expansion*>context
    cdef Index m = job.target.rows, n = job.x.rows, count = job.v.columns, width = job.t.rows
    cdef Index start = (count - 1) // width * width, given = max(min(right, n) - left, 0), stop
    cdef View c = take_matrix(scratch, m, right - left, job.v.dtype)
    if scratch.failed:
        return
    copy(block(c, 0, 0, n, given), block(job.x, 0, left, n, given))
    fill(rows_of(c, n, m), 0, 0)
    fill(block(c, 0, given, n, c.columns - given), 0, 0)
    fill(diagonal(block(c, left + given, given, m - left - given, c.columns - given)), 1, 0)
    while start >= 0 and count:
        stop = min(start + width, count)
        reflect(
            block(job.v, start, start, job.v.rows - start, stop - start),
            block(job.t, 0, start, stop - start, stop - start),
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
        v, taus, take_matrix(scratch, width, v.columns, v.dtype), x, target
    )
    if not scratch.failed:
        share_range(prepare_blocks, &job, v.columns, width, scratch, threads)
    if not scratch.failed:
        width = 128 if blas_is_serial() else 2048  # the BLAS's threads need wide products
        share_columns(expand_columns, &job, target.columns, width, scratch, threads)
    scratch.used = mark
