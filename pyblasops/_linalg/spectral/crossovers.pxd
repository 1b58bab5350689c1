# The sizes at which the spectral families change their method.

from libc.math cimport cbrt, round

from pyblasops._core.view cimport DType, Index, is_single
from pyblasops._linalg.qr.tall cimport is_tall
from pyblasops._simd.table cimport SVD, Operation
from pyblasops._tasks.task cimport side_for
from pyblasops._tuning.settings cimport NEVER, tuning
from pyblasops._tuning.sides cimport MAX_KERNEL_SIDE, Limits, sides

cdef enum:
    REDUCING_RATIO = 4  # rows per column
    FEWEST_TO_REDUCE = 1000  # elements; a smaller matrix does not repay the extra step


cdef inline bint pays_to_reduce(Index rows, Index columns) noexcept nogil:
    """Whether to begin with a QR factorisation, and go on with its triangle."""
    return is_tall(rows, columns) or (
        rows >= REDUCING_RATIO * columns and rows * columns >= FEWEST_TO_REDUCE
    )


cdef inline Index side_like(double m, double n, double more_columns) noexcept nogil:
    """That of a square with as much work as a tall matrix, unless it is too large for a kernel."""
    cdef Index side = side_for(m, n + more_columns)
    if m == n and not more_columns or side > MAX_KERNEL_SIDE:
        return side
    return <Index>round(cbrt(m * n * (n + more_columns)))


cdef inline Limits in_type(Limits limits, DType dtype) noexcept nogil:
    """Single precision doubles the lanes, while the blocked forms solve a band in double."""
    if is_single(dtype):
        limits.lanes = min(limits.lanes * 3 // 2, <Index>MAX_KERNEL_SIDE)
    return limits


cdef inline Limits svd_limits(Operation operation, bint has_vectors) noexcept nogil:
    cdef Limits limits = sides.svd if has_vectors else sides.svdvals
    if operation != SVD:  # at full rank, the blocked form needs no vectors
        limits.lanes, limits.kernel = limits.lanes * 3 // 4, limits.kernel // 2
    return limits


cdef inline bint suits_kernel(Operation operation, Index side, bint has_vectors) noexcept nogil:
    """Whether the kernel is the faster on the triangle that a long matrix was reduced to."""
    return tuning.kernels != NEVER and side <= svd_limits(operation, has_vectors).kernel
