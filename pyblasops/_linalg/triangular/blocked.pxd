from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport DType, Index, View
from pyblasops._linalg.triangular.operands cimport Update

cdef Index deepest_update(DType dtype) noexcept nogil
cdef void run_update(Update* update, Scratch* scratch) noexcept nogil
cdef void subtract_product(View a, View b, View c, bint assigns, Scratch* scratch) noexcept nogil
cdef void eliminate(View a, bint unit_diagonal, View x, Scratch* scratch) noexcept nogil
cdef void substitute_padded(
    View a, bint lower, bint unit_diagonal, View x, Scratch* scratch
) noexcept nogil
cdef void substitute(
    View a, bint lower, bint unit_diagonal, View b, Scratch* scratch
) noexcept nogil
