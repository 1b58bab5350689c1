from pyblasops._core.view cimport Status
from pyblasops._tasks.task cimport Problem

cdef Status factor_blocked(Problem* p) noexcept nogil
cdef Status determinant_blocked(Problem* p) noexcept nogil
