from pyblasops._core.view cimport Status, View
from pyblasops._linalg.work cimport Work
from pyblasops._tasks.task cimport Problem

cdef void factor_in_blocks(Work work, View a, View taus, View q) noexcept nogil
cdef Status qr_blocked(Problem* p) noexcept nogil
