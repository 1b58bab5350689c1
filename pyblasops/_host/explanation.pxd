from .._drivers.task cimport Task

cdef bint take_request() noexcept
cdef int describe(Task* task, str name, tuple operand_names, dict copies) except -1
