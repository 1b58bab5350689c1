from .task cimport Task

cdef void plan_qr(Task* task) noexcept nogil
