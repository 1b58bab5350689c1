# Moves the rows of a padded matrix.

from libc.math cimport NAN

from pyblasops._core.scratch cimport Scratch, take
from pyblasops._core.view cimport Index, View, at, strided
from pyblasops._linalg.panels.columns cimport largest_lane, number_at, sum_of_lanes
from pyblasops._linalg.panels.operands cimport NARROW_COLUMNS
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
    cdef Index whole = (to.columns - 1) // width * width
    cdef double norm = 0, row_sum
    cdef bint has_nan = False
    largest = 0.0
    for i in range(to.rows):
        value.load_unordered(at(source, i, whole), to.columns - whole)
        value.store_unordered(at(to, i, whole), width)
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


cdef inline void swap_rows(
    View a, const Index* pivots, Index start, Index stop, bint backwards, Floating* tag
) noexcept nogil:
    cdef Num[Floating] first, second
    cdef Num[Floating]* row
    cdef Num[Floating]* other
    cdef Index step, i, j
    for step in range(start, stop):
        i = start + stop - 1 - step if backwards else step
        if i == pivots[i]:
            continue
        if a.row_stride == first.itemsize:
            for j in range(a.columns):
                first, second = number_at(at(a, i, j), tag), number_at(at(a, pivots[i], j), tag)
                second.store_lane(0, at(a, i, j))
                first.store_lane(0, at(a, pivots[i], j))
            continue
        row, other = <Num[Floating]*>at(a, i, 0), <Num[Floating]*>at(a, pivots[i], 0)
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
    """A column-major panel itself; or else a copy whose columns are padded to whole vectors."""
    cdef Num[Floating]* type = NULL
    if panel.row_stride == type.itemsize:
        return panel
    # An odd number of vectors apart, the columns use different cache sets.
    cdef Index stride = ((panel.rows + type.width - 1) // type.width | 1) * sizeof(Num[Floating])
    cdef Index count = (panel.columns + type.chunk - 1) // type.chunk * type.chunk
    cdef View columns = strided(
        take(scratch, count, stride), panel.rows, panel.columns, type.itemsize, stride, panel.dtype
    )
    if not scratch.failed:
        transpose_panel(columns, panel, False, tag)
    return columns


cdef inline void return_columns(View columns, View panel, Floating* tag) noexcept nogil:
    if columns.data != panel.data:
        transpose_panel(columns, panel, True, tag)
