"""Cuts the result of a long call into parts, between which its caller can check for Ctrl-C.

That is for a stack which the planner has folded into one large problem. A product's parts are as
square as can be, because the factors are packed anew for each. A solution is cut into columns, and
the matrix is factored once for all of them.
"""

from libc.math cimport sqrt

from pyblasops._core.view cimport block, columns_of, even_part, rows_of
from pyblasops._simd.table cimport PRODUCT
from pyblasops._tuning.settings cimport block_size, tuning

cdef enum:
    PART_NS = 100000000  # on each thread, by an estimate that a slow BLAS exceeds several times
    SIDE_UNIT = 8  # a whole number of vectors


cdef void narrow_to_part(Parts* parts, Task* task) noexcept nogil:
    cdef const View* whole = parts.whole
    cdef Index top = parts.top, rows = min(parts.rows, whole[RESULT].rows - top)
    cdef Index left = parts.left, columns = min(parts.columns, whole[RESULT].columns - left)
    if task.options.operation == PRODUCT:
        task.views[A] = rows_of(whole[A], top, top + rows)
        task.views[ADDEND] = block(whole[ADDEND], top, left, rows, columns)
    task.views[B] = columns_of(whole[B], left, left + columns)
    task.views[RESULT] = block(whole[RESULT], top, left, rows, columns)


cdef inline Index side_of_part(Index length, Index across, double area) noexcept nogil:
    """One side of a part with about this area, where the result's other side is `across`."""
    cdef Index most = <Index>max(sqrt(area), area / across, 1)
    return min(even_part(length, most, block_size(SIDE_UNIT)), length)


cdef Parts first_part(Task* task) noexcept nogil:
    """Narrow a planned task, and its cost, to its first part, if it needs cutting."""
    cdef Parts parts
    cdef double allowed_ns = <double>PART_NS * max(task.threads // task.count, 1)
    cdef int i
    parts.rows = parts.columns = parts.top = parts.left = 0
    cdef bint is_product = task.options.operation == PRODUCT
    cdef bint is_folded = task.count < task.positions if is_product else task.shares_status
    if not (is_folded and (task.cost > allowed_ns or tuning.block)):
        return parts
    cdef Index m = task.views[RESULT].rows, n = task.views[RESULT].columns
    cdef double area = allowed_ns / task.cost * m * n
    if tuning.block:
        area = (SIDE_UNIT * tuning.block) ** 2
    for i in range(OPERANDS):
        parts.whole[i] = task.views[i]
    parts.rows, parts.columns = side_of_part(m, n, area), side_of_part(n, m, area)
    if not is_product:
        parts.rows = m
        parts.columns = min(even_part(n, <Index>max(area / m, 1), block_size(SIDE_UNIT)), n)
    task.is_cut = True
    task.cost *= <double>parts.rows / m * parts.columns / n
    narrow_to_part(&parts, task)
    return parts


cdef bint next_part(Parts* parts, Task* task) noexcept nogil:
    """Move the task on to the next part. False if there is none."""
    if not parts.rows:
        return False
    parts.top += parts.rows
    if parts.top >= parts.whole[RESULT].rows:
        parts.top, parts.left = 0, parts.left + parts.columns
    if parts.left >= parts.whole[RESULT].columns:
        return False
    narrow_to_part(parts, task)
    return True
