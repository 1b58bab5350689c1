from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index
from pyblasops._products.problem cimport Product
from pyblasops._tasks.task cimport Route

cdef Index blocks_per_sum(Route route, const Product* product) noexcept nogil
cdef void multiply_part(Route route, Product* product, Scratch* scratch) noexcept nogil
