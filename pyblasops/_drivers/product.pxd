from .._runtime.view cimport DType
from .routes cimport Product
from .task cimport Task

cdef void plan_product(Task* task) noexcept nogil
cdef DType sum_type(const Product* product) noexcept nogil
cdef Product product_of(const Task* task) noexcept nogil
