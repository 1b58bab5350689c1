from pyblasops._products.problem cimport Product
from pyblasops._tasks.task cimport Route

cdef double estimate(Route route, const Product* product) noexcept nogil
cdef double duration(const Product* product, Route route, double estimated) noexcept nogil
cdef void note_forced(Route route, const Product* product) noexcept nogil
