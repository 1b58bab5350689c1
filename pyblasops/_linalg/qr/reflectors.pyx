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
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport clear_upper, copy, fill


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


cdef void find_block_factor(View v, View taus, View t, Scratch* scratch) noexcept nogil:
    """The T of the reflectors that geqrf left in v, whose ones and zeros this writes.

    T = (I + D U)^-1 D, where D holds the taus and U is V^H V above its diagonal.
    """
    cdef Mark mark = scratch.used
    cdef View gram = take_matrix(scratch, t.rows, t.rows, v.dtype)
    cdef View scaled = take_matrix(scratch, t.rows, t.rows, v.dtype)
    if scratch.failed:
        return
    clear_upper(rows_of(v, 0, t.rows))
    fill(diagonal(v), 1, 0)
    clear(t)
    copy(diagonal(t), taus)
    multiply(1, adjoint(v), v, 0, gram, scratch, 1)
    multiply(1, t, gram, 0, scaled, scratch, 1)
    substitute_padded(scaled, False, True, t, scratch)
    scratch.used = mark
