# Pivoting for the reductions of graded matrices, whose rows or columns differ widely in size.
#
# A reflector that is nearly an exchange adds a large line to a small one and takes it away again,
# which wipes out the small values. With the largest element moved to the front first, every
# reflector stays near the identity (Powell and Reid, 1969). Lanes that are not graded keep their
# order, so their results do not depend on their neighbours.

from pyblasops._core.view cimport Index
from pyblasops._linalg.spectral.conventions cimport GRADING
from pyblasops._simd.lanes cimport swap_where
from pyblasops._simd.vectors cimport L, Mask, Num, Real, lowest_bit

# Some parallel rows or columns of a matrix in working memory. The strides count numbers.
cdef struct Lines:
    Index count
    Index line_stride
    Index length
    Index stride


cdef inline Real[L] size_of(Num[L]* line, Lines lines) noexcept nogil:
    cdef Real[L] size = line[0].abs1()
    cdef Index j
    for j in range(1, lines.length):
        size += line[j * lines.stride].abs1()
    return size


cdef inline Mask[L] is_graded(
    Num[L]* a, Lines lines, Index needed, Real[L]* sizes, Real[L]* total
) noexcept nogil:
    """Whether fewer than `needed` lines are large. `total` becomes the sum of all magnitudes."""
    cdef Real[L] largest, large_lines
    cdef Index i
    total[0] = 0.0
    largest = 0.0
    for i in range(lines.count):
        sizes[i] = size_of(a + i * lines.line_stride, lines)
        total[0] += sizes[i]
        largest = sizes[i].max(largest)
    large_lines = 0.0
    for i in range(lines.count):
        large_lines = (sizes[i] * <double>GRADING < largest).select(large_lines, large_lines + 1.0)
    return large_lines < <double>needed


cdef inline Mask[L] is_banded(Num[L]* a, Lines lines, Index before, Index after) noexcept nogil:
    """Whether line i is zero outside its elements from i - before to i + after."""
    cdef Real[L] outside
    cdef Index i, j
    outside = 0.0
    for i in range(lines.count):
        for j in range(lines.length):
            if not i - before <= j <= i + after:
                outside += a[i * lines.line_stride + j * lines.stride].abs1()
    return outside == 0.0


cdef inline Real[L] largest_line(Num[L]* a, Lines lines, Real[L]* largest) noexcept nogil:
    cdef Real[L] choice, size
    cdef Index i
    choice = 0.0
    largest[0] = 0.0
    for i in range(lines.count):
        size = size_of(a + i * lines.line_stride, lines)
        choice = (size > largest[0]).select(<double>i, choice)
        largest[0] = size.max(largest[0])
    return choice


cdef inline Real[L] choose_pivot(Num[L]* x, Num[L]* a, Lines lines, Mask[L] graded) noexcept nogil:
    """The line of `a` that has the largest element of x, which has one in each line.

    Where x is NULL or zero, a new block of the matrix begins, and its largest line is chosen.
    """
    cdef Real[L] choice, largest
    cdef Mask[L] begins = graded
    choice = 0.0
    if x:
        choice = largest_line(x, Lines(lines.count, lines.line_stride, 1, 0), &largest)
        begins = graded & (largest == 0.0)
    if begins.any():
        choice = begins.select(largest_line(a, lines, &largest), choice)
    return graded.select(choice, 0.0)


cdef inline void swap_lines(Num[L]* a, Lines lines, Real[L] choice) noexcept nogil:
    """Swap the first line with each lane's chosen one."""
    cdef unsigned pending = (choice > 0.0).bits()
    cdef Mask[L] mask
    cdef Index i
    while pending:
        i = <Index>choice.lane(lowest_bit(pending))
        mask = choice == <double>i
        swap_where(mask, a, a + i * lines.line_stride, lines.stride, lines.length)
        pending &= ~mask.bits()


cdef inline void undo_swaps(
    Num[L]* vectors, Index pitch, Index count, Real[L]* choices, Index steps
) noexcept nogil:
    """Put the elements of contiguous vectors back in the order of the matrix."""
    cdef Index j
    for j in range(steps - 1, -1, -1):
        swap_lines(vectors + j, Lines(0, 1, count, pitch), choices[j])
