from pyblasops._core.view cimport Status
from pyblasops._tasks.task cimport Problem

cdef Status qr_blocked(Problem* p) noexcept nogil
