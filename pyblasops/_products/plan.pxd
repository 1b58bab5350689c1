from pyblasops._products.problem cimport Product
from pyblasops._tasks.task cimport Route, Task

cdef void plan_product(Task* task) noexcept nogil
cdef Route settle(Product* product, Route planned) noexcept nogil
cdef Product product_of(const Task* task) noexcept nogil
