# Products and triangular solves with one vector, for a matrix of lanes that has any strides.
#
# They serve a group of small matrices, where the sides may be constants, and also one large
# matrix in a single lane, which they read in its order in memory.

from pyblasops._core.view cimport Index, magnitude
from pyblasops._simd.vectors cimport L, Num

cdef enum:
    LINES = 8  # rows or columns that are summed together, to hide the latency of an addition

cdef enum Term:
    MAGNITUDES  # y += |m| x, where x is real
    PRODUCTS  # y -= m x

cdef struct Matrix:
    char* data
    Index row_stride  # in bytes
    Index column_stride


cdef inline Matrix turned(Matrix m) noexcept nogil:
    return Matrix(m.data, m.column_stride, m.row_stride)


cdef inline Matrix corner(Matrix m, Index row, Index column) noexcept nogil:
    m.data += row * m.row_stride + column * m.column_stride
    return m


cdef inline bint runs_along_rows(Matrix m) noexcept nogil:
    return magnitude(m.column_stride) <= magnitude(m.row_stride)


cdef inline void add_term(Term term, Num[L]* y, Matrix m, Num[L] x) noexcept nogil:
    """With the first element of m."""
    cdef Num[L] element = (<Num[L]*>m.data)[0]
    if term == MAGNITUDES:
        y[0] = y.real() + element.abs1() * x.real()
    else:
        y.subtract_product(element, x)


cdef inline void add_rows(
    Term term, Num[L]* y, Matrix m, Index rows, Index columns, Num[L]* x
) noexcept nogil:
    """For at most LINES rows."""
    cdef Num[L] sums[<int>LINES]
    cdef Index i, j
    for i in range(rows):
        sums[i] = y[i]
    for j in range(columns):
        for i in range(rows):
            add_term(term, &sums[i], corner(m, i, j), x[j])
    for i in range(rows):
        y[i] = sums[i]


cdef inline void add_columns(
    Term term, Num[L]* y, Matrix m, Index rows, Index columns, Num[L]* x
) noexcept nogil:
    """For at most LINES columns."""
    cdef Num[L] weights[<int>LINES]
    cdef Num[L] total
    cdef Index i, j
    for j in range(columns):
        weights[j] = x[j]
    for i in range(rows):
        total = y[i]
        for j in range(columns):
            add_term(term, &total, corner(m, i, j), weights[j])
        y[i] = total


cdef inline void add_in_blocks(
    Term term, Num[L]* y, Matrix m, Index rows, Index columns, Num[L]* x
) noexcept nogil:
    cdef Index i = 0, j = 0
    if runs_along_rows(m) or m.row_stride != sizeof(Num[L]):
        while i + LINES <= rows:
            add_rows(term, y + i, corner(m, i, 0), LINES, columns, x)
            i += LINES
        while i < rows:
            add_rows(term, y + i, corner(m, i, 0), 1, columns, x)
            i += 1
        return
    m.row_stride = sizeof(Num[L])  # as a constant, it lets the compiler use vectors for one lane
    while j + LINES // 2 <= columns:
        add_columns(term, y, corner(m, 0, j), rows, LINES // 2, x + j)
        j += LINES // 2
    while j < columns:
        add_columns(term, y, corner(m, 0, j), rows, 1, x + j)
        j += 1
