cpdef double pinv_cutoff(Py_ssize_t m, Py_ssize_t n, double epsilon=*) noexcept
cpdef double lstsq_cutoff(Py_ssize_t m, Py_ssize_t n, double epsilon=*) noexcept
