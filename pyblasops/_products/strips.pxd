from pyblasops._core.scratch cimport Scratch
from pyblasops._platform.threads cimport blas_is_serial
from pyblasops._products.problem cimport Product
from pyblasops._simd.table cimport active
from pyblasops._tuning.settings cimport ALWAYS, WHERE_FASTER, tuning

cdef enum:
    OWN_GEMM_ROWS = 128
    CACHED_ELEMENTS = 1 << 18  # of b

cdef void multiply_in_strips(const Product* product, Scratch* scratch) noexcept nogil


cdef inline bint suits_own_gemm(const Product* p) noexcept nogil:
    """Our gemm runs on one thread, so it never replaces a BLAS that has several."""
    if tuning.own_gemm != WHERE_FASTER:
        return tuning.own_gemm == ALWAYS
    # With few rows, packing a b that is not in cache is the limit, and the BLAS does that faster.
    return active.outruns_blas and blas_is_serial() and (
        p.c.rows >= OWN_GEMM_ROWS or <double>p.b.rows * p.b.columns <= CACHED_ELEMENTS
    )
