from pyblasops._simd.table cimport (
    INNER_PRODUCT_FAMILY,
    LANE_PRODUCT_FAMILY,
    TILE_PRODUCT_FAMILY,
    Family,
    Kernel,
    active,
)
from pyblasops._core.view cimport DType, Index, Scalar, View, itemsize, magnitude, transposed
from pyblasops._tasks.task cimport DOTS, LANES, STRIDED_DOTS, Route

cdef enum:  # the bits of `packed_operands`
    A = 1
    B = 2
    ADDEND = 4
    C = 8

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

cdef bint has_int8_route(const Product* product) noexcept nogil
cdef Route choose_route(Product* product) noexcept nogil
cdef unsigned packed_operands(const Product* product, Route route) noexcept nogil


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
