# The sizes at which the spectral families change their method.

from pyblasops._core.view cimport DType, Index
from pyblasops._linalg.qr.tall cimport is_tall


cdef enum:
    BLAS_THREADS_SIDE = 384  # below it, the BLAS's threads gain less than they can lose to NumPy's


cdef inline bint pays_to_reduce(Index rows, Index columns, DType dtype) noexcept nogil:
    """Our QR is so much faster than LAPACK's that it pays from twice as many rows as columns."""
    return is_tall(rows, columns, dtype) or (
        columns < BLAS_THREADS_SIDE and rows >= 2 * columns and rows * columns >= 1000
    )


cdef inline Index kernel_side(bint has_vectors) noexcept nogil:
    """Up to which the kernel beats LAPACK on one matrix."""
    return 64 if has_vectors else 16
