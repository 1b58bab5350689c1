# What the lanes and the blocked forms must agree on.

cdef enum:
    GRADING = 16  # in a graded matrix, some lines are so many times smaller than the largest


cdef inline double leading_square() noexcept nogil:
    """A vector's leader is its first element with so much of the largest squared magnitude.

    The margin, 0.1% of the magnitude, is too wide for rounding to decide a tie.
    """
    return 1 - 2.0 ** -9
