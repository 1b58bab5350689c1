from pyblasops._core.view cimport Scalar, View

# Whether a product with one vector skips the lines of the matrix that a zero multiplies, and with
# them any NaN or inf. BLIS does.
cdef bint skips_zeros

cdef void gemm(Scalar alpha, View a, View b, Scalar beta, View c) noexcept nogil
cdef void gemv(Scalar alpha, View a, View x, Scalar beta, View y) noexcept nogil
cdef void syrk(Scalar alpha, View a, bint hermitian, Scalar beta, View c) noexcept nogil
