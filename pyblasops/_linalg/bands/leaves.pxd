# The smallest nodes of divide and conquer, by QR iteration with a node in each lane.
#
# A shorter node is continued by zeros, and so is the missing last row of a wide one. Those rows
# are never rotated, and the null vector of a wide node ends in its last column.

from pyblasops._core.scratch cimport Mark, Scratch, take
from pyblasops._core.view cimport Index, View
from pyblasops._linalg.bands.doubles cimport Doubles, spread, width
from pyblasops._linalg.bands.entries cimport LARGEST_LEAF, Basis, Node, doubles_of
from pyblasops._linalg.spectral.rotations cimport diagonalise
from pyblasops._simd.vectors cimport F64, Mask

cdef enum:
    SIDE = LARGEST_LEAF + 1


cdef inline double* lane_of(Doubles* vectors, Index lane) noexcept nogil:
    """Its numbers lie `width()` apart."""
    return <double*>vectors + lane


cdef inline void store_block(
    View target, Index start, Index size, const double* lane, Index n
) noexcept nogil:
    cdef Index i, j
    for j in range(size):
        for i in range(size):
            doubles_of(target, start + j)[start + i] = lane[(j * n + i) * width()]


cdef inline bint solve_group(
    View bands, const Node* leaves, Index count, Basis basis, Doubles* left
) noexcept nogil:
    cdef Doubles d[<int>SIDE]
    cdef Doubles e[<int>SIDE]
    cdef Doubles* right = left + SIDE * SIDE
    cdef bint symmetric = not basis.left.data
    cdef Doubles power = spread(0), sign
    cdef double* diagonal = doubles_of(bands, 0)
    cdef Index n = 0, lane, size, start, i, j
    for lane in range(count):
        n = max(n, leaves[lane].stop - leaves[lane].start + leaves[lane].is_wide)
    for i in range(n):
        d[i] = e[i] = spread(0)
    for lane in range(count):
        start, size = leaves[lane].start, leaves[lane].stop - leaves[lane].start
        for i in range(size):
            lane_of(d, lane)[i * width()] = diagonal[start + i]
        for i in range(size - 1 + leaves[lane].is_wide):
            lane_of(e, lane)[i * width()] = doubles_of(bands, 1)[start + i]
    for i in range(n):
        power = power.max(d[i].abs1()).max(e[i].abs1())
    power = power.binade()
    for i in range(n):
        d[i] *= power.inverse_power()
        e[i] *= power.inverse_power()
    cdef Mask[F64] converged = diagonalise[F64](
        &d[0], &e[0], n, symmetric, right if symmetric else left, right, n
    )
    for i in range(n):
        if not symmetric:
            sign = spread(1).with_sign_of(d[i])
            d[i] = d[i].abs1()
            for j in range(n):
                right[i * n + j] *= sign
        d[i] *= power
    for lane in range(count):
        start, size = leaves[lane].start, leaves[lane].stop - leaves[lane].start
        for i in range(size):
            diagonal[start + i] = lane_of(d, lane)[i * width()]
        store_block(basis.right, start, size + leaves[lane].is_wide, lane_of(right, lane), n)
        if not symmetric:
            store_block(basis.left, start, size, lane_of(left, lane), n)
    return not (~converged).any()


cdef inline bint solve_leaves(
    View bands, const Node* leaves, Index count, Basis basis, Scratch* scratch
) noexcept nogil:
    """The values replace the diagonal, in any order. False if one did not converge."""
    cdef Mark mark = scratch.used
    cdef Doubles* vectors = <Doubles*>take(scratch, 2 * SIDE * SIDE, sizeof(Doubles))
    cdef bint converged = not scratch.failed
    cdef Index start = 0
    while converged and start < count:
        converged = solve_group(bands, leaves + start, min(count - start, width()), basis, vectors)
        start += width()
    scratch.used = mark
    return converged
