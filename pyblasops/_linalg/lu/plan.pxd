# Routes LU factors and determinants.

from pyblasops._core.view cimport Index
from pyblasops._linalg.lu.operands cimport A
from pyblasops._linalg.lu.results cimport determinant_blocked, factor_blocked
from pyblasops._simd.table cimport DETERMINANT, LU, LU_FAMILY
from pyblasops._tasks.task cimport Solver, Task, choose_kernel
from pyblasops._tuning.settings cimport tuning
from pyblasops._tuning.sides cimport sides


cdef inline void plan_on_lu(Task* task, Solver solver) noexcept nogil:
    cdef double m = task.views[A].rows, n = task.views[A].columns, steps = min(m, n)
    cdef double work = m * n * (sides.lu.element_work + steps / 3)
    task.uses_pool = steps >= sides.lu.pool or tuning.block
    choose_kernel(task, LU_FAMILY, solver, <Index>max(m, n), sides.lu, work)


cdef inline void plan_lu(Task* task) noexcept nogil:
    task.options.operation = LU
    plan_on_lu(task, factor_blocked)


cdef inline void plan_determinant(Task* task) noexcept nogil:
    task.options.operation = DETERMINANT
    plan_on_lu(task, determinant_blocked)
