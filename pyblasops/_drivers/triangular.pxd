from .._runtime.scratch cimport Scratch
from .._runtime.view cimport View

cdef void substitute(
    View a, bint lower, bint unit_diagonal, View b, Scratch* scratch
) noexcept nogil
