# Copies from contiguous columns to contiguous rows, in vectors.

from pyblasops._core.view cimport Index, View, at, transposed
from pyblasops._simd.vectors cimport Floating, Num

cdef enum:
    BAND = 64  # lines copied at a time where the other direction is scattered


cdef inline void transpose_chunks(View to, View source, Floating* tag) noexcept nogil:
    """Each lane reads one column, 16 bytes at a time."""
    cdef Num[Floating] rows[4]
    cdef char* places[16]
    cdef Index width = rows[0].width, chunk = rows[0].chunk, size = rows[0].itemsize
    cdef Index band = 0, left, top, i, row, count
    while band < to.rows:
        left = 0
        while left < to.columns:
            count = min(to.columns - left, width)
            for i in range(width):
                places[i] = at(source, 0, left + min(i, count - 1))
            top = band
            while top < min(band + BAND, to.rows):
                row = min(top, to.rows - chunk)
                rows[0].load_chunk(1, places, row * size)
                for i in range(chunk):
                    if to.conjugate != source.conjugate:
                        rows[i] = rows[i].conj()
                    rows[i].store(at(to, row + i, left), count)
                top += chunk
            left += width
        band += BAND


cdef inline void regroup_runs(
    View lines, char* runs, Index count, bint joins, bint conjugates, Floating* tag
) noexcept nogil:
    """Between `count` long rows and their columns, which follow each other without gaps."""
    cdef Num[Floating] x[4]
    cdef Index width = x[0].width, size = x[0].itemsize, group, left, i
    cdef char* places[2][4]
    for group in range((lines.columns + width - 1) // width):
        left = min(group * width, lines.columns - width)  # the last group overlaps another
        for i in range(count):
            places[0][i] = runs + (left * count + i * width) * size
            places[1][i] = lines.data + i * lines.row_stride + left * size
            x[i].load(places[joins][i], width)
        x[0].regroup(count, joins)
        for i in range(count):
            (x[i].conj() if conjugates else x[i]).store(places[not joins][i], width)


cdef inline bint transpose_runs(View lines, View runs, bint joins, Floating* tag) noexcept nogil:
    cdef Num[Floating]* type = NULL
    cdef bint conjugates = lines.conjugate != runs.conjugate
    if runs.column_stride != lines.rows * type.itemsize or lines.columns < type.width:
        return False
    if lines.rows == 2:
        regroup_runs(lines, runs.data, 2, joins, conjugates, tag)
    elif lines.rows == 3:
        regroup_runs(lines, runs.data, 3, joins, conjugates, tag)
    elif lines.rows == 4:
        regroup_runs(lines, runs.data, 4, joins, conjugates, tag)
    return 2 <= lines.rows <= 4


cdef inline bint transpose_numbers(View to, View source, Floating* tag) noexcept nogil:
    """False if the matrix is too small for vectors."""
    cdef Num[Floating]* type = NULL
    if transpose_runs(to, source, False, tag):
        return True
    if transpose_runs(transposed(source), transposed(to), True, tag):
        return True
    if to.rows < 4 or 2 * to.columns < type.width:
        return False
    transpose_chunks(to, source, tag)
    return True
