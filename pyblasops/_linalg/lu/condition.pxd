# What the condition test takes, and the bounds of the screens before it.

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View
from pyblasops._simd.table cimport Group, Operation

# The LU or Cholesky factors of a group of matrices, for the condition test.
cdef struct Factored:
    Operation operation
    void* factors
    Index row_stride
    Index column_stride
    void* pivots  # as real numbers
    const View* matrix  # what was factored, in the type of the factors
    const View* original  # the same before any scaling, in any floating type
    Group group
    bint may_rescale  # a matrix whose pivots were poor can be left UNFINISHED
    Scratch* scratch

# `verdicts` holds a real number per lane: above OK for those to judge, and then their statuses.
ctypedef void (*Judge)(const Factored* factored, void* verdicts) noexcept nogil


cdef inline double passing_growth(double epsilon) noexcept nogil:
    """One solve bounds the condition number from below, so it must clear 1 / eps by far."""
    return 1e11 if epsilon < 1e-10 else 1e5


cdef inline double doubtful_pivot(double epsilon) noexcept nogil:
    """A Cholesky pivot that has lost a third of its digits may hide an exactly singular matrix."""
    return 6e-6 if epsilon < 1e-10 else 5e-3
