from numpy cimport ndarray

# What a hook checks, besides that its operands are plain floating arrays.
cpdef enum:
    FINITE_OPERANDS = 1
    FINITE_RESULTS = 2
    ERRSTATE = 4  # the original obeys np.errstate
    VECTORS = 8  # all axes but the last are batch axes
    ANY_ORDER = 16  # the order of the batch axes in memory does not show in the result
    PRODUCT = 32  # of two factors, which the original gives to the BLAS
    DOT = 64  # with the rules of np.dot
    SQUARES = 128  # the original adds unscaled squares, which overflow and underflow early

cdef object screen_operand(operand, int checks)
cdef object screen_product(ndarray a, ndarray b, int checks)
cdef bint all_finite(result) except -1
cdef bint has_safe_squares(norms) except -1
cdef void clear_flags() noexcept
cdef bint flags_matter() except -1
