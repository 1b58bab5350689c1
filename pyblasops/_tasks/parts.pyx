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


cdef void aim(Parts* parts, Task* task) noexcept nogil:
    cdef const View* whole = parts.whole
    cdef Index top = parts.top, rows = min(parts.rows, whole[3].rows - top)
    cdef Index left = parts.left, columns = min(parts.columns, whole[3].columns - left)
    if task.options.operation == PRODUCT:
        task.views[0] = rows_of(whole[0], top, top + rows)
        task.views[2] = block(whole[2], top, left, rows, columns)
    task.views[1] = columns_of(whole[1], left, left + columns)
    task.views[3] = block(whole[3], top, left, rows, columns)


cdef inline Index part_of(Index length, Index across, double area) noexcept nogil:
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
    cdef Index m = task.views[3].rows, n = task.views[3].columns
    cdef double area = (SIDE_UNIT * tuning.block) ** 2 or allowed_ns / task.cost * m * n
    for i in range(4):
        parts.whole[i] = task.views[i]
    parts.rows, parts.columns = part_of(m, n, area), part_of(n, m, area)
    if not is_product:
        parts.rows = m
        parts.columns = min(even_part(n, <Index>max(area / m, 1), block_size(SIDE_UNIT)), n)
    task.is_cut = True
    task.cost *= <double>parts.rows / m * parts.columns / n
    aim(&parts, task)
    return parts


cdef bint next_part(Parts* parts, Task* task) noexcept nogil:
    """Move the task on to the next part. False if there is none."""
    if not parts.rows:
        return False
    parts.top += parts.rows
    if parts.top >= parts.whole[3].rows:
        parts.top, parts.left = 0, parts.left + parts.columns
    if parts.left >= parts.whole[3].columns:
        return False
    aim(parts, task)
    return True
