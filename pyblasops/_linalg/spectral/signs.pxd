from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View

cdef void fix_signs(
    View vectors, View partners, Index paired, Scratch* scratch, int threads
) noexcept nogil
