from pyblasops._tasks.task cimport Task

cdef void plan_lu(Task* task) noexcept nogil
cdef void plan_determinant(Task* task) noexcept nogil
