# The places of the operands among a problem's views, and what its kernel is to do with them.

from pyblasops._core.view cimport Index

cdef enum:
    X  # of a reduction, all of whose elements make one number
    TOTAL

cdef enum:
    FIRST  # of a product of vectors
    SECOND
    PRODUCTS

cdef enum Measure:
    LENGTH  # the 2-norm
    MODULI  # their sum
    LARGEST
    SMALLEST
    NONZEROS  # their count
    SUM  # of real numbers
    # The square of LENGTH, for a piece of a vector. It is not rescaled, and is 0 only for zeros.
    SQUARES

cdef struct Reduction:
    Measure measure
    bint in_lanes  # each lane has a problem of its own
    # A short batch axis that the planner has taken from the walk. The kernel follows it itself.
    Index neighbours
    Index neighbour_stride
    Index neighbour_total_stride

cdef enum VectorProduct:
    CROSS  # of two rows of three numbers
    OUTER  # a number times a row, which is the same in every problem


cdef inline double least_exact_sum(double tiny, double epsilon) noexcept nogil:
    """Below it, the squares that underflowed may exceed the rounding error of their sum."""
    return tiny / epsilon / epsilon
