# The sizes at which the spectral families change their method.

from pyblasops._core.view cimport DType, Index
from pyblasops._linalg.qr.tall cimport is_tall
from pyblasops._tuning.sides cimport sides

cdef enum:
    FEWEST_TO_REDUCE = 1000  # elements; a smaller matrix does not repay the extra step


cdef inline bint pays_to_reduce(Index rows, Index columns, DType dtype) noexcept nogil:
    """Our QR is so much faster than LAPACK's that it pays from twice as many rows as columns."""
    return is_tall(rows, columns, dtype) or (
        columns < sides.blas_threads and rows >= 2 * columns and rows * columns >= FEWEST_TO_REDUCE
    )


cdef inline Index kernel_side(bint has_vectors) noexcept nogil:
    """The largest side at which the SVD kernel beats LAPACK on one matrix."""
    return sides.svd.kernel if has_vectors else sides.svdvals.kernel
