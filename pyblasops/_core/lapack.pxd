from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Status, View

cdef void geqrf(View a, View taus, Scratch* scratch) noexcept nogil
cdef Status steqr(View bands, View vectors, Scratch* scratch) noexcept nogil
cdef Status bdsqr(View bands, View u, View vh, Scratch* scratch) noexcept nogil
cdef Status gees(View a, View values, View q, Scratch* scratch) noexcept nogil
cdef Status geev(View a, View values, View vectors, Scratch* scratch) noexcept nogil
