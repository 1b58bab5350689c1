# The Schur form of matrices in lanes, for any kernel. `kernel.pyx` holds the algorithm.
#
# A = D Q T Q^H D^-1, where the diagonal D balances the matrix. The algorithm works in the operand's
# own type, and leaves blocks of side 1 and 2 on the diagonal of T. `triangle.pxd` goes on in
# complex numbers. Q lies in the n rows before T.

from pyblasops._core.view cimport Index
from pyblasops._simd.table cimport Group, Run
from pyblasops._simd.vectors cimport L, Mask, Real

cdef struct Memory:
    Index n
    bint has_q  # without it, only the diagonal blocks of T are right
    void* t
    void* spare  # n numbers
    void* scales  # the n reals of D; 3 n more are spare

# It loads the run's first operand. `sizes` becomes the Frobenius norm of each T.
ctypedef void (*Reduce)(
    Run* run, Group group, const Memory* memory, void* statuses, void* sizes
) noexcept nogil


cdef inline Real[L] distance_to_next(Real[L]* places, Index i, Index n) noexcept nogil:
    """For sorting by swaps: how far after line i is the line whose place is i. They swap places."""
    cdef Real[L] distance
    cdef Mask[L] is_next
    cdef Index j
    distance = 0.0
    for j in range(i + 1, n):
        is_next = places[j] == <double>i
        distance = is_next.select(<double>(j - i), distance)
        places[j] = is_next.select(places[i], places[j])
    return distance
