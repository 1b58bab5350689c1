cpdef double pinv_cutoff(Py_ssize_t m, Py_ssize_t n, double epsilon=*) noexcept nogil
cpdef double lstsq_cutoff(Py_ssize_t m, Py_ssize_t n, double epsilon=*) noexcept nogil


cdef inline double as_lapack_reads(double cutoff, double epsilon) noexcept nogil:
    """For least squares, a cutoff outside (0, 1) means the rounding error."""
    return cutoff if 0 < cutoff < 1 else epsilon / 2
