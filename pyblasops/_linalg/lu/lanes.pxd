# Gaussian elimination with partial pivoting, and substitution.
#
# Each element is finished by one sum of products (Crout's order), which keeps the sums in
# registers and stores the element once.

from libc.stdint cimport uint64_t

from pyblasops._core.view cimport Index
from pyblasops._simd.lanes cimport swap_where
from pyblasops._simd.vectors cimport L, Mask, Num, Real, is_constant, lowest_bit, outlined


cdef inline void subtract_block(
    Index count, Num[L]* target, Num[L]* lines, Index stride, Index line_stride,
    Num[L]* weights, Index weight_stride, Index depth,
) noexcept nogil:
    cdef Num[L] sums[8]
    cdef Index j, k
    for j in range(count):
        sums[j] = target[j * stride]
    for k in range(depth):
        for j in range(count):
            sums[j].subtract_product(
                weights[k * weight_stride], lines[k * line_stride + j * stride]
            )
    for j in range(count):
        target[j * stride] = sums[j]


cdef inline void subtract_lines(
    Index length, Num[L]* target, Num[L]* lines, Index stride, Index line_stride,
    Num[L]* weights, Index weight_stride, Index depth,
) noexcept nogil:
    """target -= the sum over k < depth of weights[k] * lines[k]; lines run like the target."""
    cdef Index j = 0, most = 4 if target.is_complex else 8
    while j + most <= length:
        subtract_block(
            most, target + j * stride, lines + j * stride, stride, line_stride,
            weights, weight_stride, depth,
        )
        j += most
    if most > 4 and j + 4 <= length:
        subtract_block(
            4, target + j * stride, lines + j * stride, stride, line_stride,
            weights, weight_stride, depth,
        )
        j += 4
    if j + 2 <= length:
        subtract_block(
            2, target + j * stride, lines + j * stride, stride, line_stride,
            weights, weight_stride, depth,
        )
        j += 2
    if j < length:
        subtract_block(
            1, target + j * stride, lines + j * stride, stride, line_stride,
            weights, weight_stride, depth,
        )


cdef inline void swap_rows(
    Num[L]* a, Index pitch, Index rows, Index columns, Index row, Real[L] other
) noexcept nogil:
    """Swap `row` with each lane's `other` row, of which there are 64 at most."""
    cdef uint64_t chosen = 0
    cdef Index i
    cdef int lane
    if a.width == 1:
        swap_where(other == other, a + row * pitch, a + <Index>other.lane(0) * pitch, 1, columns)
    elif rows - row <= 4:
        for i in range(row + 1, rows):
            swap_where(other == <double>i, a + row * pitch, a + i * pitch, 1, columns)
    else:
        for lane in range(a.width):
            chosen |= <uint64_t>1 << <int>other.lane(lane)
        chosen &= ~(<uint64_t>1 << row)
        while chosen:
            i = lowest_bit(chosen)
            swap_where(other == <double>i, a + row * pitch, a + i * pitch, 1, columns)
            chosen &= chosen - 1


cdef inline void eliminate(
    Num[L]* a, Index pitch, Index rows, Index columns, Index j, Real[L]* pivots
) noexcept nogil:
    """Finish column j of L and row j of U."""
    cdef Num[L]* corner = a + j * pitch + j
    cdef Num[L] pivot
    cdef Real[L] largest, choice
    cdef Mask[L] larger
    cdef Index i
    subtract_lines(rows - j, corner, a + j * pitch, pitch, 1, a + j, pitch, j)
    largest = corner.abs1()
    choice = <double>j
    for i in range(j + 1, rows):
        larger = a[i * pitch + j].abs1() > largest
        largest = a[i * pitch + j].abs1().max(largest)
        choice = larger.select(<double>i, choice)
    pivots[j] = choice
    swap_rows(a, pitch, rows, columns, j, choice)
    # True division makes the multiplier of an equal row exactly 1, and the matrix exactly singular.
    pivot = (largest == 0.0).select(1.0, corner[0])
    for i in range(j + 1, rows):
        a[i * pitch + j] = a[i * pitch + j] / pivot
    subtract_lines(columns - j - 1, corner + 1, a + j + 1, 1, pitch, a + j * pitch, 1, j)


cdef inline void eliminate_all(
    Num[L]* a, Index pitch, Index rows, Index columns, Real[L]* pivots
) noexcept nogil:
    cdef Index j
    for j in range(min(rows, columns)):
        eliminate(a, pitch, rows, columns, j, pivots)


cdef inline void factor(
    Num[L]* a, Index pitch, Index rows, Index columns, Real[L]* pivots
) noexcept nogil:
    """P A = L U in place, with LAPACK's pivots. A zero pivot leaves its column alone."""
    if is_constant(rows):
        eliminate_all(a, pitch, rows, columns, pivots)
    else:
        outlined(eliminate_all[L], a, pitch, rows, columns, pivots)


cdef inline void swap_with_pivots(
    Num[L]* b, Index pitch, Index rows, Index columns, Real[L]* pivots, bint undo
) noexcept nogil:
    cdef Index j, row
    for j in range(rows - 1):
        row = rows - 2 - j if undo else j
        swap_rows(b, pitch, rows, columns, row, pivots[row])


cdef inline void permute(
    Num[L]* b, Index pitch, Index rows, Index columns, Real[L]* pivots, bint undo
) noexcept nogil:
    if is_constant(rows):
        swap_with_pivots(b, pitch, rows, columns, pivots, undo)
    else:
        outlined(swap_with_pivots[L], b, pitch, rows, columns, pivots, undo)


cdef inline void solve_rows(
    Num[L]* a, Index a_pitch, Index n, Num[L]* b, Index pitch, Index columns,
    bint lower, bint unit_diagonal,
) noexcept nogil:
    cdef Num[L] scale
    cdef Index done, i, j, start = 0 if lower else n - 1, way = 1 if lower else -1
    for done in range(n):  # the newest row comes last in each sum, so the sums can overlap
        i = start + way * done
        subtract_lines(
            columns, b + i * pitch, b + start * pitch, 1, way * pitch, a + i * a_pitch + start, way,
            done,
        )
        if unit_diagonal:
            continue
        if columns == 1:
            b[i * pitch] = b[i * pitch] / a[i * a_pitch + i]
        else:
            scale = a[i * a_pitch + i].reciprocal()
            for j in range(columns):
                b[i * pitch + j] *= scale


cdef inline void solve_vector(
    Num[L]* a, Index a_pitch, Index n, Num[L]* b, bint lower, bint unit_diagonal
) noexcept nogil:
    solve_rows(a, a_pitch, n, b, 1, 1, lower, unit_diagonal)


cdef inline void substitute(
    Num[L]* a, Index a_pitch, Index n, Num[L]* b, Index pitch, Index columns,
    bint lower, bint unit_diagonal,
) noexcept nogil:
    """Overwrite b with the solution of a triangular system."""
    if is_constant(n):
        solve_rows(a, a_pitch, n, b, pitch, columns, lower, unit_diagonal)
    elif pitch == 1:
        outlined(solve_vector[L], a, a_pitch, n, b, lower, unit_diagonal)
    else:
        outlined(solve_rows[L], a, a_pitch, n, b, pitch, columns, lower, unit_diagonal)
