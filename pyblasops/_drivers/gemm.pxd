from .._kernels.table cimport active
from .._runtime.scratch cimport Scratch
from .._runtime.threads cimport blas_is_serial
from .routes cimport Product
from .tuning cimport ALWAYS, WHERE_FASTER, tuning

cdef void multiply_in_strips(const Product* product, Scratch* scratch) noexcept nogil


cdef inline bint has_own_gemm() noexcept nogil:
    """It runs on one thread, and so never replaces a BLAS that may use several."""
    if tuning.own_gemm == WHERE_FASTER:
        return active.outruns_blas and blas_is_serial()
    return tuning.own_gemm == ALWAYS
