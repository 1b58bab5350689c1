from pyblasops._tasks.task cimport Task

cdef void plan_inverse(Task* task) noexcept nogil
cdef void plan_solve(Task* task) noexcept nogil
