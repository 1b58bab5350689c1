from pyblasops._tasks.task cimport Task

cdef void plan_qr(Task* task) noexcept nogil
