from pyblasops._core.view cimport View
from pyblasops._products.problem cimport Product
from pyblasops._tasks.task cimport Route

cdef enum:
    FIRST_CACHE_BYTES = 32 << 10

cdef double estimate(Route route, const Product* product) noexcept nogil
cdef double duration(const Product* product, Route route, double estimated) noexcept nogil
cdef void note_forced(Route route, const Product* product) noexcept nogil
cdef double lane_moving_ns(View view) noexcept nogil
cdef double streaming_ns(double size) noexcept nogil
