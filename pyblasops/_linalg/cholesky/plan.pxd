# Routes Cholesky factors.

from pyblasops._core.view cimport Index
from pyblasops._linalg.cholesky.blocked cimport cholesky_blocked
from pyblasops._simd.table cimport CHOLESKY, CHOLESKY_FAMILY
from pyblasops._tasks.task cimport Task, choose_kernel


cdef inline void plan_cholesky(Task* task) noexcept nogil:
    cdef double n = task.views[0].rows
    task.options.operation, task.uses_pool = CHOLESKY, n > 128
    choose_kernel(task, CHOLESKY_FAMILY, cholesky_blocked, <Index>n, 64, 20, n * n * (3 + n / 6))
