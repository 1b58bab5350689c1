from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport View

cdef enum:
    EXACT_SIDE = 48  # above it the test would take several times as long as a solve

cdef bint is_singular(View a, bint hermitian, Scratch* scratch) noexcept nogil
cdef int nullity(View a, bint hermitian, bint of_square, Scratch* scratch) noexcept nogil
