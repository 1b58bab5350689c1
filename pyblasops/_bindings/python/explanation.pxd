from pyblasops._tasks.task cimport Task

cdef int requests  # in all threads; spares ordinary calls the look at thread-local storage

cdef bint take_request() noexcept
cdef int describe(Task* task, str name, tuple operand_names, dict copies) except -1
cdef int describe_elsewhere(str name, str route, dict copies) except -1
