# What `kernel.pyx` takes. It computes c -= a b, where b and c are padded (see `panels/padded.pxd`).

from pyblasops._core.view cimport Index, View

cdef struct Update:
    View a  # with any strides; it may be marked as conjugate
    View b
    View c
    # So many first rows of c continue b in memory. Each is solved by a triangle that continues a,
    # and then counts as a row of b for those after it.
    Index solved
    bint unit_diagonal
    # Only the upper triangle of c is wanted. If rows are solved, a must be the adjoint of b and c,
    # and those rows become Cholesky's factor.
    bint hermitian
    bint assigns  # c counts as zero beforehand

# With the operation TRIANGULAR_SOLVE, it takes these views instead, and solves in place.
cdef enum:
    TRIANGLE  # with one unit stride
    VECTOR  # contiguous
