# Applies an LU's pivots to the columns of an inverse.

from libc.string cimport memcpy

from pyblasops._core.view cimport Index, View, at, itemsize


cdef inline void find_places(Index* places, const Index* pivots, Index n) noexcept nogil:
    """Where the swaps put each row."""
    cdef Index i
    for i in range(n):
        places[i] = i
    for i in range(n - 1, -1, -1):
        places[i], places[pivots[i]] = places[pivots[i]], places[i]


cdef inline void gather_sized(View to, View source, const Index* places, Index size) noexcept nogil:
    """Four rows at a time share the reading of the places. The last rows may overlap others."""
    cdef Index group = 4 if to.rows >= 4 else 1, part, top, j
    cdef char* column
    cdef char* origin
    for part in range((to.rows + group - 1) // group):
        top = min(part * group, to.rows - group)
        for j in range(to.columns):
            column, origin = at(to, top, j), at(source, top, 0) + places[j] * size
            memcpy(column, origin, size)
            if group > 1:
                memcpy(column + to.row_stride, origin + source.row_stride, size)
                memcpy(column + 2 * to.row_stride, origin + 2 * source.row_stride, size)
                memcpy(column + 3 * to.row_stride, origin + 3 * source.row_stride, size)


cdef inline void gather_columns(View to, View source, const Index* places) noexcept nogil:
    """Column j is the one at places[j] in the source, which is of the same type and row-major."""
    if itemsize(to.dtype) == 4:
        gather_sized(to, source, places, 4)
    elif itemsize(to.dtype) == 8:
        gather_sized(to, source, places, 8)
    else:
        gather_sized(to, source, places, 16)
