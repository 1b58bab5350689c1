from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Scalar, View, absent
from pyblasops._products.problem cimport Product
from pyblasops._products.routes cimport choose_route
from pyblasops._tasks.task cimport Route

cdef void multiply_on(Route route, Product* product, Scratch* scratch, int threads) noexcept nogil


cdef inline void multiply(
    double alpha, View a, View b, double beta, View c, Scratch* scratch, int threads
) noexcept nogil:
    """c = alpha a b + beta c, under the caller's hold on the BLAS. It may fail the scratch."""
    cdef Product product = Product(
        a, b, c if beta else absent(), c, Scalar(alpha, 0), Scalar(beta, 0), a.dtype, False, 1, 0
    )
    if c.rows and c.columns:
        multiply_on(choose_route(&product), &product, scratch, threads)
