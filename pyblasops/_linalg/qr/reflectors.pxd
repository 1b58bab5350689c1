from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport View

cdef void triangularise(View a, View t, View r, bint needs_t, Scratch* scratch) noexcept nogil
cdef void reflect(View v, View t, View c, Scratch* scratch) noexcept nogil
cdef void find_block_factor(View v, View taus, View t, Scratch* scratch) noexcept nogil
