# A triangular system with one right-hand side, a few rows at a time. The matrix has one unit
# stride, and is read along it.

from pyblasops._core.view cimport Index, View, at
from pyblasops._linalg.panels.columns cimport number_at, vector_at
from pyblasops._simd.vectors cimport Floating, Num

cdef enum:
    LINES = 4  # rows or columns that are read together


cdef inline void subtract_rows(
    Num[Floating]* y, Index lines, char* a, Index stride, char* x, Index length
) noexcept nogil:
    """y -= a x, for so many contiguous rows."""
    cdef Floating* tag = NULL
    cdef Num[Floating] sums[<int>LINES]
    cdef Num[Floating] part
    cdef Index width = y.width, j = <size_t>length % width, i
    part = vector_at(x, 0, j, tag)
    for i in range(lines):
        sums[i] = vector_at(a + i * stride, 0, j, tag) * part
    while j < length:
        part = vector_at(x, j, width, tag)
        for i in range(lines):
            sums[i].add_product(vector_at(a + i * stride, j, width, tag), part)
        j += width
    for i in range(lines):
        part.set(sums[i].real().sum(), sums[i].imag().sum())
        y[i] -= part


cdef inline void subtract_vector(
    char* x, Index i, Index count, Index lines, char* a, Index stride, Num[Floating]* y
) noexcept nogil:
    cdef Floating* tag = NULL
    cdef Num[Floating] total = vector_at(a, i, count, tag) * y[0]
    cdef Index j
    for j in range(1, lines):
        total.add_product(vector_at(a + j * stride, i, count, tag), y[j])
    (vector_at(x, i, count, tag) - total).store_unordered(x + i * y.itemsize, count)


cdef inline void subtract_columns(
    char* x, Index length, Index lines, char* a, Index stride, Num[Floating]* y, bint from_end
) noexcept nogil:
    """x -= a y, for so many contiguous columns.

    The short vector lies at the end that moves, so the others lie where the last call left them.
    """
    cdef Index width = y.width, short = <size_t>length % width, i = short if from_end else 0
    if short:
        subtract_vector(x, 0 if from_end else length - short, short, lines, a, stride, y)
    while i + width <= length:
        subtract_vector(x, i, width, lines, a, stride, y)
        i += width


cdef inline void solve_lines(
    Index lines, View a, bint lower, bint unit_diagonal, char* x, Index known, Floating* tag
) noexcept nogil:
    """y holds them in the order of solving. GCC 12 miscompiles these loops if they run down.

    The unknowns that were found last are taken singly, so that the long sums need not wait.
    """
    cdef Num[Floating] y[<int>LINES]
    cdef Num[Floating] found
    cdef Index size = found.itemsize, way = 1 if lower else -1, i, j
    cdef Index first = known if lower else a.rows - 1 - known, pending = a.rows - known - lines
    cdef Index recent = min(known, <Index>LINES), before = 0 if lower else first + recent + 1
    cdef Index after = first + lines if lower else 0
    cdef Index down = way * a.row_stride, across = way * a.column_stride
    cdef char* corner = at(a, first, first)
    for i in range(lines):
        y[i] = number_at(x + (first + way * i) * size, tag)
    if a.column_stride == size:
        if known > recent:
            subtract_rows(
                &y[0], lines, at(a, first, before), down, x + before * size, known - recent
            )
        for j in range(-recent, 0):
            found = number_at(x + (first + way * j) * size, tag)
            for i in range(lines):
                y[i].subtract_product(number_at(corner + i * down + j * across, tag), found)
    for j in range(lines):
        if not unit_diagonal:
            y[j] = y[j] / number_at(corner + j * (down + across), tag)
        found = y[j]
        found.store_lane(0, x + (first + way * j) * size)
        for i in range(lines):
            if i > j:
                y[i].subtract_product(number_at(corner + i * down + j * across, tag), y[j])
    if a.column_stride != size:
        subtract_columns(
            x + after * size, pending, lines, at(a, after, first), across, &y[0], lower
        )


cdef inline void solve_vector(
    View a, bint lower, bint unit_diagonal, char* x, Floating* tag
) noexcept nogil:
    """x = a^-1 x, for a contiguous x. It ignores whether a is marked as conjugate."""
    cdef Index n = a.rows, done = 0
    while done < n % LINES:
        solve_lines(1, a, lower, unit_diagonal, x, done, tag)
        done += 1
    while done < n:
        solve_lines(LINES, a, lower, unit_diagonal, x, done, tag)
        done += LINES
