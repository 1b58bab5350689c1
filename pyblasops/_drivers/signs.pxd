from .._runtime.scratch cimport Scratch
from .._runtime.view cimport Index, View

cdef void fix_signs(
    View vectors, View partners, Index paired, Scratch* scratch, int threads
) noexcept nogil
