from pyblasops._core.view cimport Status, View
from pyblasops._linalg.work cimport Work
from pyblasops._tasks.task cimport Problem

cdef Status eigenpairs(
    Work work, View source, View values, View vectors, double* factor
) noexcept nogil
cdef Status eigh_blocked(Problem* p) noexcept nogil
