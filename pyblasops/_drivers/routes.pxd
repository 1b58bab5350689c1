from .._runtime.view cimport DType, Scalar, View, itemsize, magnitude, transposed
from .task cimport Route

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

cdef bint has_int8_route(const Product* product) noexcept nogil
cdef Route choose_route(Product* product) noexcept nogil
cdef unsigned packed_operands(const Product* product, Route route) noexcept nogil
cdef double product_cost(const Product* product) noexcept nogil


cdef inline void transpose_product(Product* p) noexcept nogil:
    p.a, p.b = transposed(p.b), transposed(p.a)
    p.addend, p.c = transposed(p.addend), transposed(p.c)
    p.transposed = not p.transposed


cdef inline bint has_rows(View view) noexcept nogil:
    """Whether its rows are contiguous."""
    return view.column_stride == itemsize(view.dtype) or view.columns == 1


cdef inline bint leans_to_rows(View view) noexcept nogil:
    return magnitude(view.column_stride) <= magnitude(view.row_stride)
