from pyblasops._core.view cimport Status
from pyblasops._tasks.task cimport Problem

cdef Status pinv_blocked(Problem* p) noexcept nogil
cdef Status lstsq_blocked(Problem* p) noexcept nogil
