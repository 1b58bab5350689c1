from numpy cimport ndarray

from pyblasops._core.view cimport Index, View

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
    TRIED_ONCE = 256  # the original would show a singular matrix to another of our hooks
    FACTORED = 512  # a square operand is factored, or solved by

cpdef enum:
    SMALL_SIDE = 8  # up to here, programs may rest on the very bits of LAPACK's noise
    MIDDLE_SIDE = 20  # up to here, a call costs mostly the Python around it
    LARGE_SIDE = 64  # beyond this, a stack does not run in lanes

cdef View last_axes(ndarray array) noexcept
cdef View matrix_at(ndarray array, Index index) noexcept
cdef Index matrix_count(ndarray array) noexcept
cdef object screen_operand(operand, int checks)
cdef object screen_product(ndarray a, ndarray b, int checks)
cdef bint all_finite(result) except -1
cdef bint has_safe_squares(norms) except -1
cdef void clear_flags() noexcept
cdef bint flags_matter() except -1
