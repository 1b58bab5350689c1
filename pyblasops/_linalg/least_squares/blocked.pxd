from pyblasops._tasks.task cimport Task

cdef void plan_pseudo_inverse(Task* task) noexcept nogil
cdef void plan_least_squares(Task* task) noexcept nogil
