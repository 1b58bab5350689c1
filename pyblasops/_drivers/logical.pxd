from .._kernels.table cimport Run

cdef void multiply_booleans(Run* run, void* tag) noexcept nogil
