# Routes LU factors and determinants.

from pyblasops._core.view cimport Index
from pyblasops._linalg.lu.results cimport determinant_blocked, factor_blocked
from pyblasops._simd.table cimport DETERMINANT, LU, LU_FAMILY
from pyblasops._tasks.task cimport Task, choose_kernel
from pyblasops._tuning.settings cimport tuning


cdef inline void plan_lu(Task* task) noexcept nogil:
    cdef double m = task.views[0].rows, n = task.views[0].columns, steps = min(m, n)
    task.options.operation, task.uses_pool = LU, steps >= 192 or tuning.block
    choose_kernel(task, LU_FAMILY, factor_blocked, <Index>max(m, n), 64, 20, m * n * (4 + steps / 3))


cdef inline void plan_determinant(Task* task) noexcept nogil:
    cdef double n = task.views[0].rows
    task.options.operation, task.uses_pool = DETERMINANT, n >= 192 or tuning.block
    choose_kernel(task, LU_FAMILY, determinant_blocked, <Index>n, 64, 20, n * n * (4 + n / 3))
