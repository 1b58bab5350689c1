from pyblasops._products.problem cimport Product
from pyblasops._tasks.task cimport Route

cdef enum:  # the bits of `packed_operands`
    A = 1
    B = 2
    ADDEND = 4
    C = 8

cdef bint has_int8_route(const Product* product) noexcept nogil
cdef Route choose_route(Product* product) noexcept nogil
cdef unsigned packed_operands(const Product* product, Route route) noexcept nogil
