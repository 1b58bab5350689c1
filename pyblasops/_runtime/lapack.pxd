from .fortran cimport blas_int
from .scratch cimport Scratch
from .view cimport Index, Status, View

cdef double gecon(View factors, double norm, Scratch* scratch) noexcept nogil
cdef bint potrf(View a) noexcept nogil
cdef Status syevd(View a, void* values, bint vectors, Scratch* scratch) noexcept nogil
cdef Status gesdd(View a, void* values, View u, View vh, Scratch* scratch) noexcept nogil
cdef Status gesvd(View a, void* values, View u, View vh, Scratch* scratch) noexcept nogil
cdef Status gelsd(
    View a, View b, void* values, double cutoff, blas_int* rank, Scratch* scratch
) noexcept nogil
