# Moves the rows of a padded matrix.

from libc.math cimport NAN
from libc.string cimport memcpy

from pyblasops._core.scratch cimport Scratch, take
from pyblasops._core.view cimport Index, View, at, strided
from pyblasops._linalg.panels.columns cimport largest_lane, sum_of_lanes
from pyblasops._linalg.panels.operands cimport NARROW_COLUMNS, PIECE_BYTES
from pyblasops._simd.table cimport Magnitudes
from pyblasops._simd.vectors cimport Floating, Num, Real


cdef inline Real[Floating] largest_part(Num[Floating] value) noexcept nogil:
    value = value.real().abs1().max(value.imag().abs1()) if value.is_complex else value.abs1()
    value.keep_in_register()  # or GCC makes a running maximum of it a slower masked operation
    return value.real()


cdef inline Magnitudes fetch_rows(View to, View source, Floating* tag) noexcept nogil:
    """The source has contiguous rows, and may be the target. The norm is of the rows."""
    cdef Num[Floating] value
    cdef Real[Floating] largest, in_row, total
    cdef Index width = value.width, size = value.itemsize, i, j
    cdef Index whole = (to.columns - 1) // width * width, last = min(width, to.row_stride // size)
    cdef double norm = 0, row_sum
    cdef bint has_nan = False
    largest = 0.0
    for i in range(to.rows):
        value.load_unordered(at(source, i, whole), to.columns - whole)
        value.store_unordered(at(to, i, whole), last)
        total, in_row, j = value.abs1(), largest_part(value), 0
        while j < whole:
            value.load_unordered(at(source, i, 0) + j * size, width)
            value.store_unordered(at(to, i, 0) + j * size, width)
            total += value.abs1()
            in_row = largest_part(value).max(in_row)
            j += width
        largest, row_sum = in_row.max(largest), sum_of_lanes(total)
        norm = max(norm, row_sum)
        has_nan |= row_sum != row_sum
    return Magnitudes(NAN if has_nan else norm, largest_lane(largest))


cdef inline void swap_pieces(char* row, char* other, Index count) noexcept nogil:
    cdef char held[<int>PIECE_BYTES]
    cdef Index j, size = PIECE_BYTES
    for j in range(count):
        memcpy(held, row + j * size, size)
        memcpy(row + j * size, other + j * size, size)
        memcpy(other + j * size, held, size)


cdef inline void swap_rows(
    View a, const Index* pivots, Index start, Index stop, Floating* tag
) noexcept nogil:
    cdef Num[Floating] first, second
    cdef Num[Floating]* row
    cdef Num[Floating]* other
    cdef Index i, j
    for i in range(start, stop):
        row, other = <Num[Floating]*>at(a, i, 0), <Num[Floating]*>at(a, pivots[i], 0)
        if row == other:
            continue
        if a.row_stride < <Index>sizeof(first):
            swap_pieces(<char*>row, <char*>other, a.row_stride // PIECE_BYTES)
            continue
        for j in range((a.columns + row.width - 1) // row.width):
            first, second = row[j], other[j]
            row[j], other[j] = second, first


cdef inline void transpose_vector(
    View columns, Index top, char** places, bint stores, Floating* tag
) noexcept nogil:
    """Between a vector of each column, and the rows at these places."""
    cdef Num[Floating] piece[4]
    cdef char* first = columns.data + top * piece[0].itemsize
    cdef Index left = 0, i, width = piece[0].width, chunk = piece[0].chunk
    while left < columns.columns:
        if not stores:
            piece[0].load_chunk(1, places, left * piece[0].itemsize)
        for i in range(chunk):
            if stores:
                piece[i].load(first + (left + i) * columns.column_stride, width)
            else:
                piece[i].store(first + (left + i) * columns.column_stride, width)
        if stores:
            piece[0].store_chunk(1, places, left * piece[0].itemsize)
        left += chunk


cdef inline void transpose_panel(
    View columns, View panel, bint stores, Floating* tag
) noexcept nogil:
    cdef Num[Floating] beyond[<int>NARROW_COLUMNS]  # stands for each row below the last
    cdef char* places[16]
    cdef Index width = beyond[0].width, top = 0, i
    while top + width <= panel.rows:
        for i in range(width):
            places[i] = at(panel, top, 0) + i * panel.row_stride
        transpose_vector(columns, top, places, stores, tag)
        top += width
    if top < panel.rows:
        for i in range(max(<Index>NARROW_COLUMNS // width, 1)):
            beyond[i] = 0.0
        for i in range(width):
            places[i] = at(panel, top + i, 0) if top + i < panel.rows else <char*>beyond
        transpose_vector(columns, top, places, stores, tag)


cdef inline View take_columns(View panel, Scratch* scratch, Floating* tag) noexcept nogil:
    """A column-major copy of a narrow panel, whose columns are padded by zeros to whole vectors."""
    cdef Num[Floating]* type = NULL
    # An odd number of vectors apart, the columns use different cache sets.
    cdef Index stride = ((panel.rows + type.width - 1) // type.width | 1) * sizeof(Num[Floating])
    cdef Index count = (panel.columns + type.chunk - 1) // type.chunk * type.chunk
    cdef View columns = strided(
        take(scratch, count, stride), panel.rows, panel.columns, type.itemsize, stride, panel.dtype
    )
    if not scratch.failed:
        transpose_panel(columns, panel, False, tag)
    return columns
