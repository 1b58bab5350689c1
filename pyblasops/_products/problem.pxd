# One product, as every route sees it.

from pyblasops._core.view cimport (
    DType,
    Index,
    Scalar,
    View,
    ceiling_divide,
    itemsize,
    magnitude,
    transposed,
)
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


cdef enum:  # the bounds of `is_quick_product`
    QUICK_LONGEST_SIDE = 512
    QUICK_COUNT = 64  # of the problems in a stack
    QUICK_STRIDED_TERMS = 64  # in all the problems, where the rows of b must be packed
    QUICK_STACK_ROW_BYTES = 32  # in a row of b
    QUICK_STACK_BYTES = 8192  # in all of a
    QUICK_TILE_STEPS = 100  # the terms of a sum, times the tiles
    QUICK_SIDE = 48  # of a product that fills whole tiles
    QUICK_ITEMSIZE = 8  # of its numbers
    QUICK_TILE_ROWS = 4  # the tile that these bounds count in, on any CPU
    QUICK_TILE_BYTES = 64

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
    """Whether it is read faster row by row than column by column."""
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
    if min(m, n, k) < 1 or max(m, n, k) > QUICK_LONGEST_SIDE or count > QUICK_COUNT or a.conjugate:
        return False
    if b.conjugate or b.column_stride != size and n > 1:
        return count * m * k * n <= QUICK_STRIDED_TERMS
    if count > 1:
        return (
            n > 1 and n * size <= QUICK_STACK_ROW_BYTES
            and count * m * k * size <= QUICK_STACK_BYTES
        )
    cdef Index tiles = ceiling_divide(m, QUICK_TILE_ROWS) * (n * size // QUICK_TILE_BYTES + 1)
    return tiles * k <= QUICK_TILE_STEPS or (
        max(m, n, k) <= QUICK_SIDE and size <= QUICK_ITEMSIZE
        and m >= QUICK_TILE_ROWS and n * size >= QUICK_TILE_BYTES
    )
