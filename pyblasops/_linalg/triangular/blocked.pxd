from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport View

cdef void substitute(
    View a, bint lower, bint unit_diagonal, View b, Scratch* scratch
) noexcept nogil
