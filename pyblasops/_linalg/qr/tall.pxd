from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport DType, Index, View

# A = Q R, with Q kept as a tree of reflectors.
cdef struct Tall:
    View a
    View more  # further columns of A, or absent
    DType dtype
    Index height  # of a leaf; the last one also takes the remaining rows
    Index leaves
    View reflectors  # leaf after leaf, or absent if Q is not wanted
    View factors  # the triangular factor of each leaf's block reflector, one below the other
    View stacked  # each leaf's R, one below the other
    Tall* parent  # the factorisation of `stacked`, if there are several leaves
    View r
    bint immoderate
    View multiplier
    View target

cdef bint is_tall(Index rows, Index columns) noexcept nogil
cdef Tall* reduce_tall(
    View a, View more, DType dtype, bint keeps_q, Scratch* scratch, int threads
) noexcept nogil
cdef void multiply_by_q(
    Tall* tall, View x, View target, Scratch* scratch, int threads
) noexcept nogil
