from pyblasops._tasks.task cimport Task

cdef void plan_cholesky(Task* task) noexcept nogil
