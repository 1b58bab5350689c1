from pyblasops._core.view cimport Status, View
from pyblasops._linalg.work cimport Work

cdef Status schur_form(Work work, View a, View q) noexcept nogil
cdef Status eigenpairs(Work work, View a, View values, View vectors) noexcept nogil
