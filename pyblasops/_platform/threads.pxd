cdef int thread_count() noexcept nogil
cdef void hold_blas(int threads) noexcept nogil
cdef void release_blas() noexcept nogil
cdef bint blas_is_serial() noexcept nogil
