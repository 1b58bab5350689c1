from pyblasops._core.scratch cimport Scratch
from pyblasops._products.problem cimport Product
from pyblasops._tasks.task cimport Route

cdef void multiply_part(Route route, Product* product, Scratch* scratch) noexcept nogil
