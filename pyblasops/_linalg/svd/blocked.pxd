from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Status, View
from pyblasops._linalg.work cimport Work
from pyblasops._simd.table cimport Operation
from pyblasops._tasks.staging cimport Staging
from pyblasops._tasks.task cimport Problem

cdef Status decompose(
    Work work, View a, bint hermitian, View values, View u, View vh, double* factor
) noexcept nogil
cdef bint finish_in_kernel(
    Operation operation, View* views, Staging staging, Scratch* scratch
) noexcept nogil
cdef Status svd_blocked(Problem* p) noexcept nogil
