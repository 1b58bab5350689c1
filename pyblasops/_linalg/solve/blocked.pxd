from pyblasops._core.view cimport Status
from pyblasops._tasks.task cimport Problem

cdef Status invert_blocked(Problem* p) noexcept nogil
cdef Status solve_blocked(Problem* p) noexcept nogil
