from pyblasops._core.view cimport Status
from pyblasops._tasks.task cimport Problem

cdef Status compose_blocked(Problem* p) noexcept nogil
