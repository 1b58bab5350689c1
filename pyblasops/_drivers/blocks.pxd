from .._runtime.scratch cimport Scratch
from .._runtime.view cimport DType, Scalar, Status, View, absent
from .task cimport Route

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
cdef void multiply_on(Route route, Product* product, Scratch* scratch, int threads) noexcept nogil


cdef inline void multiply(
    double alpha, View a, View b, double beta, View c, Scratch* scratch, int threads
) noexcept nogil:
    """c = alpha a b + beta c, under the caller's hold on the BLAS. It may fail the scratch."""
    cdef Product product = Product(
        a, b, c if beta else absent(), c, Scalar(alpha, 0), Scalar(beta, 0), a.dtype, False
    )
    if c.rows and c.columns:
        multiply_on(choose_route(&product), &product, scratch, threads)
