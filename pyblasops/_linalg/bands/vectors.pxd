from pyblasops._core.view cimport Status, View
from pyblasops._linalg.bands.entries cimport Basis
from pyblasops._linalg.work cimport Work

cdef Status band_vectors(
    Work work, View bands, bint is_bidiagonal, bint is_graded, double* values, Basis* basis
) noexcept nogil
