from libc.stdint cimport int64_t

from pyblasops._platform.atomics cimport atomic_get
from pyblasops._tasks.task cimport Task

cdef int64_t requests  # in all threads; spares ordinary calls the look at thread-local storage

cdef bint is_explaining_here() noexcept
cdef bint take_request() noexcept
cdef int describe(Task* task, str name, tuple operand_names, dict copies) except -1
cdef int describe_elsewhere(str name, str route, dict copies) except -1


cdef inline bint is_explaining() noexcept:
    """Whether this thread is inside `explain`, where a call must take no shortcut."""
    return atomic_get(&requests) and is_explaining_here()
