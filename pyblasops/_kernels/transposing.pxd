# Copies from contiguous columns to contiguous rows, in vectors.

from .._runtime.view cimport Index, View, at
from .simd cimport Floating, Num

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


cdef inline void transpose_runs(View to, View source, Index rows, Floating* tag) noexcept nogil:
    """Short columns with no gaps between them. The last group overlaps the one before."""
    cdef Num[Floating] lines[4]
    cdef Index width = lines[0].width, size = lines[0].itemsize, group, left, i
    for group in range((to.columns + width - 1) // width):
        left = min(group * width, to.columns - width)
        for i in range(rows):
            lines[i].load(source.data + (left * rows + i * width) * size, width)
        lines[0].regroup(rows, False)
        for i in range(rows):
            if to.conjugate != source.conjugate:
                lines[i] = lines[i].conj()
            lines[i].store(to.data + i * to.row_stride + left * size, width)


cdef inline bint transpose_numbers(View to, View source, Floating* tag) noexcept nogil:
    """False if the matrix is too small for vectors."""
    cdef Num[Floating]* type = NULL
    cdef bint are_runs = (
        source.column_stride == to.rows * type.itemsize and to.columns >= type.width
    )
    if are_runs and to.rows == 2:
        transpose_runs(to, source, 2, tag)
    elif are_runs and to.rows == 3:
        transpose_runs(to, source, 3, tag)
    elif are_runs and to.rows == 4:
        transpose_runs(to, source, 4, tag)
    elif to.rows >= 4 and 2 * to.columns >= type.width:
        transpose_chunks(to, source, tag)
    else:
        return False
    return True
