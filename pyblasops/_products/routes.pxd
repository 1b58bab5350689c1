from pyblasops._products.operands cimport ADDEND, RESULT, A, B
from pyblasops._products.problem cimport Product
from pyblasops._tasks.task cimport Route

cdef enum:  # the bits of `packed_operands`
    PACKS_A = 1 << A
    PACKS_B = 1 << B
    PACKS_ADDEND = 1 << ADDEND
    PACKS_RESULT = 1 << RESULT
    PACKS_FACTORS = PACKS_A | PACKS_B

cdef bint has_int8_route(const Product* product) noexcept nogil
cdef Route choose_route(Product* product) noexcept nogil
cdef unsigned packed_operands(const Product* product, Route route) noexcept nogil
