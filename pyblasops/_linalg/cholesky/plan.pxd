# Routes Cholesky factors.

from pyblasops._core.view cimport Index
from pyblasops._linalg.cholesky.blocked cimport cholesky_blocked
from pyblasops._linalg.cholesky.operands cimport A
from pyblasops._simd.table cimport CHOLESKY, CHOLESKY_FAMILY
from pyblasops._tasks.task cimport Task, choose_kernel
from pyblasops._tuning.sides cimport sides


cdef inline void plan_cholesky(Task* task) noexcept nogil:
    cdef double n = task.views[A].rows
    cdef double work = n * n * (sides.cholesky.element_work + n / 6)
    task.options.operation, task.uses_pool = CHOLESKY, n >= sides.cholesky.pool
    choose_kernel(task, CHOLESKY_FAMILY, cholesky_blocked, <Index>n, sides.cholesky, work)
