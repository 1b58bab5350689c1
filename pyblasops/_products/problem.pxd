# One product, as every route sees it.

from pyblasops._core.view cimport DType, Index, Scalar, View, itemsize, magnitude, transposed
from pyblasops._simd.table cimport (
    INNER_PRODUCT_FAMILY,
    LANE_PRODUCT_FAMILY,
    TILE_PRODUCT_FAMILY,
    Family,
    Kernel,
    active,
)
from pyblasops._tasks.task cimport DOTS, LANES, STRIDED_DOTS, Route
from pyblasops._tasks.unplanned cimport are_small
from pyblasops._tuning.settings cimport NEVER, tuning


cdef enum:
    QUICK_SIDE = 48

# c = alpha a b + beta addend, summed in `dtype`. The addend may be absent, or be c itself.
cdef struct Product:
    View a
    View b
    View addend
    View c
    Scalar alpha
    Scalar beta
    DType dtype
    bint transposed  # it has been turned into c^T = b^T a^T
    Index count  # of the problems that follow at the views' steps
    double cost  # of one, in rough nanoseconds


cdef inline Kernel kernel_of(Route route, DType dtype) noexcept nogil:
    cdef Family family = LANE_PRODUCT_FAMILY if route == LANES else TILE_PRODUCT_FAMILY
    if route == DOTS or route == STRIDED_DOTS:
        family = INNER_PRODUCT_FAMILY
    return active.kernels[<int>family][<int>dtype][0]


cdef inline void transpose_product(Product* p) noexcept nogil:
    p.a, p.b = transposed(p.b), transposed(p.a)
    p.addend, p.c = transposed(p.addend), transposed(p.c)
    p.transposed = not p.transposed


cdef inline bint has_rows(View view) noexcept nogil:
    """Whether its rows are contiguous."""
    return view.column_stride == itemsize(view.dtype) or view.columns == 1


cdef inline bint leans_to_rows(View view) noexcept nogil:
    if view.rows == 1 or view.columns == 1:
        return view.rows == 1
    return magnitude(view.column_stride) <= magnitude(view.row_stride)


cdef inline bint is_quick_product(const View* a, const View* b, Index count) noexcept nogil:
    """Whether the tiles should take it, because comparing routes costs more than any could save."""
    cdef Index m = a.rows, k = a.columns, n = b.columns, size = itemsize(b.dtype)
    if tuning.kernels == NEVER or tuning.candidate:
        return False
    if count == 1 and are_small(m, n, k):
        return True
    if min(m, n, k) < 1 or max(m, n, k) > 512 or count > 64 or a.conjugate:
        return False
    if b.column_stride != size and n > 1:
        return count * m * k * n <= 64
    if count > 1:
        return 1 < n and n * size <= 32 and count * m * k * size <= 8192
    return (m + 3) // 4 * k * (n * size // 64 + 1) <= 100 or (
        max(m, n, k) <= QUICK_SIDE and m >= 4 and n * size >= 64 and size <= 8
    )
