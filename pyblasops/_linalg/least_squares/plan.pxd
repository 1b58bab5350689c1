# Routes the pseudo-inverse and least squares.

from pyblasops._core.view cimport Index
from pyblasops._linalg.least_squares.blocked cimport lstsq_blocked, pinv_blocked
from pyblasops._linalg.least_squares.operands cimport A, B
from pyblasops._linalg.spectral.crossovers cimport pays_to_reduce
from pyblasops._linalg.svd.plan cimport is_long, plan_on_svd
from pyblasops._simd.table cimport LEAST_SQUARES, PSEUDO_INVERSE
from pyblasops._tasks.task cimport Task

cdef enum:
    TOO_MANY_COLUMNS = 1 << 30  # for the kernel, which needs a right-hand side


cdef inline void plan_pseudo_inverse(Task* task) noexcept nogil:
    task.options.operation = PSEUDO_INVERSE
    plan_on_svd(task, pinv_blocked, 0, is_long(task))


cdef inline void plan_least_squares(Task* task) noexcept nogil:
    cdef Index m = task.views[A].rows, n = task.views[A].columns, k = task.views[B].columns
    task.options.operation = LEAST_SQUARES
    cdef bint reduces = pays_to_reduce(m, n + k) or pays_to_reduce(n, m)
    plan_on_svd(task, lstsq_blocked, k - 1 if k else TOO_MANY_COLUMNS, reduces)
