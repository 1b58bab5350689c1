from .._kernels.table cimport Magnitudes
from .._runtime.scratch cimport Scratch
from .._runtime.view cimport Index, View
from .task cimport Problem

cdef View take_measured(Problem* p, Magnitudes* size) noexcept nogil
cdef void factor(View a, Index* pivots, Scratch* scratch, int threads) noexcept nogil
cdef void swap_rows(View a, Index start, Index stop, const Index* pivots, bint undo) noexcept nogil
