from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View
from pyblasops._linalg.work cimport Work
from pyblasops._simd.table cimport Magnitudes

cdef View take_factors(Work work, View source, Magnitudes* size) noexcept nogil
cdef void factor(View a, Index* pivots, Scratch* scratch, int threads) noexcept nogil
