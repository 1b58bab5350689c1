"""Blocks of Householder reflectors, I - V T V^H, by Elmroth and Gustavson's recursion.

V is stored with its ones and zeros, so that all the work is plain products.
"""

from .._kernels.table cimport NARROW_FAMILY, QR, Options
from .._runtime.scratch cimport Mark, take_matrix
from .._runtime.view cimport Index, adjoint, block, columns_of, rows_of, transposed
from .dense cimport copy, fill
from .lone cimport NARROW_COLUMNS, run_within, split_point
from .tiles cimport multiply
from .tuning cimport block_size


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
    cdef Options options
    if n <= block_size(NARROW_COLUMNS):
        views[0], views[1], views[2], options.operation = a, t, r, QR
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
