from .._kernels.table cimport active
from .._runtime.scratch cimport Scratch
from .routes cimport Product
from .tuning cimport ALWAYS, WHERE_FASTER, tuning

cdef void multiply_in_strips(const Product* product, Scratch* scratch) noexcept nogil


cdef inline bint has_own_gemm() noexcept nogil:
    return active.outruns_blas if tuning.own_gemm == WHERE_FASTER else tuning.own_gemm == ALWAYS
