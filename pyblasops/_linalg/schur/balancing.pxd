# Balancing (Parlett and Reinsch, 1969): a similarity by a permutation and by powers of two.
#
# The permutation moves to the ends each eigenvalue that can be read off the diagonal. The other
# indices are the core, and have a weight of 1 in place of 0. The scaling makes their rows and
# columns alike in norm. A graded core is also sorted, because the iteration keeps small values
# only if the large rows come first.

from libc.math cimport sqrt

from pyblasops._core.view cimport Index
from pyblasops._linalg.schur.lanes cimport distance_to_next
from pyblasops._linalg.spectral.conventions cimport GRADING
from pyblasops._linalg.spectral.pivoting cimport Lines, swap_lines
from pyblasops._simd.vectors cimport L, Mask, Num, Real

cdef enum:
    MOST_PASSES = 100
    WORTHWHILE_PERCENT = 95  # of the norms of a row and its column, that a scaling must get below


cdef inline void measure_cross(
    Num[L]* a, Index pitch, Index n, Index i, Real[L]* weights, Real[L]* row, Real[L]* column
) noexcept nogil:
    """The sums of magnitudes in row and column i, within the core and off the diagonal."""
    cdef Real[L] across, down
    cdef Index j
    across = 0.0
    down = 0.0
    for j in range(n):
        if j != i:
            across += a[i * pitch + j].abs1() * weights[j]
            down += a[j * pitch + i].abs1() * weights[j]
    row[0] = across
    column[0] = down


cdef inline void isolate(
    Num[L]* a, Index pitch, Index n, Real[L]* weights, Real[L]* places
) noexcept nogil:
    """Find the core, and the new place of each index."""
    cdef Real[L] low, high, row, column
    cdef Mask[L] goes_first, goes_last
    cdef bint is_searching = True
    cdef Index i
    low = 0.0
    high = <double>(n - 1)
    for i in range(n):
        weights[i] = 1.0
        places[i] = 0.0
    while is_searching:
        is_searching = False
        for i in range(n):
            measure_cross(a, pitch, n, i, weights, &row, &column)
            goes_first = (weights[i] > 0.0) & (column == 0.0)
            goes_last = (weights[i] > 0.0) & (row == 0.0) & ~goes_first
            if (goes_first | goes_last).any():
                is_searching = True
                weights[i] = (goes_first | goes_last).select(0.0, weights[i])
                places[i] = goes_first.select(low, goes_last.select(high, places[i]))
                low = goes_first.select(low + 1.0, low)
                high = goes_last.select(high - 1.0, high)
    for i in range(n):
        places[i] = (weights[i] > 0.0).select(low, places[i])
        low += weights[i]


cdef inline void scale_core(
    Num[L]* a, Index pitch, Index n, Real[L]* weights, Real[L]* scales, Real[L]* sizes
) noexcept nogil:
    """The norms include the diagonal, which keeps the scaling from harming the vectors.

    That is the remedy of James, Langou and Lowery (2014), as in LAPACK. `sizes` becomes the sum of
    the two norms of each index.
    """
    cdef Real[L] row, column, factor, scale
    cdef Mask[L] pays
    cdef double least = sqrt(a.tiny)
    cdef bint has_changed
    cdef Index i, j, _
    for i in range(n):
        scales[i] = 1.0
    for _ in range(MOST_PASSES):
        has_changed = False
        for i in range(n):
            measure_cross(a, pitch, n, i, weights, &row, &column)
            row += a[i * pitch + i].abs1()
            column += a[i * pitch + i].abs1()
            sizes[i] = row + column
            pays = (weights[i] > 0.0) & (row.max(column) > row.min(column) * 2.0)
            if not pays.any():
                continue
            factor = (row * 2.0 / column).sqrt().binade()
            scale = scales[i] * factor
            pays = pays & (scale > least) & (scale < 1 / least) & (
                column * factor + row * factor.inverse_power()
                < sizes[i] * (WORTHWHILE_PERCENT / 100.0)
            )
            if not pays.any():
                continue
            has_changed = True
            factor = pays.select(factor, 1.0)
            scales[i] *= factor
            for j in range(n):
                if j != i:
                    a[i * pitch + j] = a[i * pitch + j] * factor.inverse_power()
                    a[j * pitch + i] = a[j * pitch + i] * factor
        if not has_changed:
            break


cdef inline void sort_graded(
    Index n, Real[L]* weights, Real[L]* sizes, Real[L]* places
) noexcept nogil:
    cdef Real[L] largest
    cdef Mask[L] is_graded, overtakes
    cdef Index i, j
    largest = 0.0
    for i in range(n):
        largest = (sizes[i] * weights[i]).max(largest)
    is_graded = largest < 0.0
    for i in range(n):
        is_graded = is_graded | (weights[i] > 0.0) & (sizes[i] * <double>GRADING < largest)
    if not is_graded.any():
        return
    for i in range(n):
        for j in range(i + 1, n):
            overtakes = is_graded & (weights[i] * weights[j] > 0.0) & (sizes[j] > sizes[i])
            places[i] = overtakes.select(places[i] + 1.0, places[i])
            places[j] = overtakes.select(places[j] - 1.0, places[j])


cdef inline Real[L]* balance(Num[L]* a, Index pitch, Index n, Real[L]* scales) noexcept nogil:
    """Scale the matrix, and return the new places of its indices. 3 n reals follow the scales."""
    cdef Real[L]* weights = scales + n
    cdef Real[L]* sizes = weights + n
    cdef Real[L]* places = sizes + n
    isolate(a, pitch, n, weights, places)
    scale_core(a, pitch, n, weights, scales, sizes)
    sort_graded(n, weights, sizes, places)
    return places


cdef inline void permute(
    Num[L]* a, Index pitch, Index n, Index q_rows, Real[L]* places
) noexcept nogil:
    """The columns of the `q_rows` rows before `a` go along."""
    cdef Real[L] distance
    cdef Index i
    for i in range(n - 1):
        if (~(places[i] == <double>i)).any():
            distance = distance_to_next(places, i, n)
            swap_lines(a + i * pitch, Lines(n - i, pitch, n, 1), distance)
            swap_lines(a - q_rows * pitch + i, Lines(n - i, 1, q_rows + n, pitch), distance)
