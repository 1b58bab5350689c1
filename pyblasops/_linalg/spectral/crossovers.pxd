# The sizes at which the spectral families change their method.

from pyblasops._core.view cimport DType, Index
from pyblasops._linalg.qr.tall cimport is_tall
from pyblasops._tuning.settings cimport NEVER, tuning
from pyblasops._tuning.sides cimport sides

cdef enum:
    REDUCING_RATIO = 2
    FEWEST_TO_REDUCE = 1000  # elements; a smaller matrix does not repay the extra step


cdef inline bint pays_to_reduce(Index rows, Index columns, DType dtype) noexcept nogil:
    """Whether to begin with a QR factorisation, and go on with its triangle."""
    return is_tall(rows, columns, dtype) or (
        rows >= REDUCING_RATIO * columns and rows * columns >= FEWEST_TO_REDUCE
    )


cdef inline bint suits_kernel(Index side, bint has_vectors) noexcept nogil:
    """Whether the SVD kernel is the faster on the triangle that a long matrix was reduced to."""
    return tuning.kernels != NEVER and side <= (sides.svd if has_vectors else sides.svdvals).kernel
