from .task cimport Task

cdef void plan_cholesky(Task* task) noexcept nogil
