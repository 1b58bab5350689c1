"""Passes over all the columns of one large matrix, in its order in memory."""

from pyblasops._core.view cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, Index, Scalar, View, at
from pyblasops._simd.table cimport ColumnPass, tables
from pyblasops._simd.vectors cimport ISA, Num, OneC64, OneC128, OneF32, OneF64

ctypedef fused One:
    OneF32
    OneF64
    OneC64
    OneC128

cdef enum:
    RUN = 64  # numbers that the compiler takes in vectors, each with a state of its own
    COLUMN_RUN = 16  # for a single column, whose states must be merged again soon


cdef inline void visit_line(
    bint scales, char* line, Index stride, Index length, Num[One]* states
) noexcept nogil:
    cdef Num[One]* number
    cdef Num[One] zero
    cdef Index j
    zero = 0.0
    for j in range(length):
        number = <Num[One]*>(line + j * stride)
        if scales:
            number[0] = number[0] * states[j] + zero  # which leaves no -0
        else:
            states[j] = number.abs2().max(states[j].real())


cdef inline void visit_band(bint scales, View a, Scalar* results, One* tag) noexcept nogil:
    """At most RUN columns. Short rows that follow each other are joined into longer ones."""
    cdef Num[One] states[<int>RUN]
    cdef Index size = sizeof(Num[One]), joined = 1, top = 0, i, j, length
    if a.columns == 1:
        a.column_stride = a.row_stride
    if a.row_stride == a.columns * a.column_stride:
        joined = min(RUN // a.columns if a.columns > 1 else <Index>COLUMN_RUN, a.rows)
    for i in range(joined):
        for j in range(a.columns):
            states[i * a.columns + j].set(results[j].real, results[j].imag)
    while top < a.rows:
        length = min(joined, a.rows - top) * a.columns
        if a.column_stride == size:
            visit_line(scales, at(a, top, 0), size, length, states)
        else:
            visit_line(scales, at(a, top, 0), a.column_stride, length, states)
        top += joined
    if not scales:
        for i in range(joined):
            for j in range(a.columns):
                results[j].real = max(results[j].real, states[i * a.columns + j].real().lane(0))


cdef inline void visit(bint scales, const View* a, Scalar* results, One* tag) noexcept nogil:
    cdef Index width = 1 if a.row_stride == sizeof(Num[One]) else RUN, left = 0
    cdef View band = a[0]
    while left < a.columns:
        band.data, band.columns = at(a[0], 0, left), min(width, a.columns - left)
        if not (scales and width == 1 and results[left].real == 1 and results[left].imag == 0):
            visit_band(scales, band, results + left, tag)
        left += width


cdef void find_largest_squares(const View* a, Scalar* squares, One* tag) noexcept nogil:
    visit(False, a, squares, tag)


cdef void scale_columns(const View* a, Scalar* factors, One* tag) noexcept nogil:
    visit(True, a, factors, tag)


cdef void register(int dtype, One* tag) noexcept:
    tables[ISA].find_largest_squares[dtype] = <ColumnPass>find_largest_squares[One]
    tables[ISA].scale_columns[dtype] = <ColumnPass>scale_columns[One]


register(FLOAT32, <OneF32*>NULL)
register(FLOAT64, <OneF64*>NULL)
register(COMPLEX64, <OneC64*>NULL)
register(COMPLEX128, <OneC128*>NULL)
