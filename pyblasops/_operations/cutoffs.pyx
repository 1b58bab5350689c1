"""The default cutoffs below which a singular value counts as zero, relative to the largest."""

# In units of the rounding error: 1e-15 and 1e-13 in double precision.
cdef double LEAST_UNITS = 1e-15 * 2.0 ** 52
cdef double MOST_UNITS = 1e-13 * 2.0 ** 52


cpdef double pinv_cutoff(Py_ssize_t m, Py_ssize_t n, double epsilon=2.0 ** -52) noexcept nogil:
    """Above the SVD's noise, which grows with the sides, but far below a condition of 1e12.

    `epsilon` is that of the type in which the SVD is computed.
    """
    return min(max(<double>max(m, n), LEAST_UNITS), MOST_UNITS) * epsilon


cpdef double lstsq_cutoff(Py_ssize_t m, Py_ssize_t n, double epsilon=2.0 ** -52) noexcept nogil:
    """NumPy's. In single precision that would drop real values of long matrices."""
    return max(m, n) * epsilon if epsilon == 2.0 ** -52 else pinv_cutoff(m, n, epsilon)
