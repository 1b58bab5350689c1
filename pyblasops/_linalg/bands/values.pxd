from pyblasops._core.view cimport Index, Status, View
from pyblasops._linalg.work cimport Work

cdef Index span_of(View bands) noexcept nogil
cdef Status band_values(Work work, View bands, bint is_bidiagonal, double* values) noexcept nogil
