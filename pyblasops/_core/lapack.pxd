from pyblasops._core.fortran cimport blas_int
from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Status, View

cdef enum:  # the largest sides whose workspace, with vectors, a 32-bit integer can count
    STEDC_SIDE = 46338
    BDSDC_SIDE = 26754

cdef bint potrf(View a) noexcept nogil
cdef void geqrf(View a, View taus, Scratch* scratch) noexcept nogil
cdef void sytrd(View a, View bands, View taus, Scratch* scratch) noexcept nogil
cdef Status stedc(View bands, View vectors, Scratch* scratch) noexcept nogil
cdef void gebrd(View a, View bands, View taus, Scratch* scratch) noexcept nogil
cdef Status bdsdc(View bands, View u, View vh, Scratch* scratch) noexcept nogil
cdef Status gesdd(View a, void* values, View u, View vh, Scratch* scratch) noexcept nogil
cdef Status gesvd(View a, void* values, View u, View vh, Scratch* scratch) noexcept nogil
cdef Status gees(View a, View values, View q, Scratch* scratch) noexcept nogil
cdef Status geev(View a, View values, View vectors, Scratch* scratch) noexcept nogil
cdef Status gelsd(
    View a, View b, void* values, double cutoff, blas_int* rank, Scratch* scratch
) noexcept nogil
