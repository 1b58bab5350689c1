# Many short rows times one tiny matrix, as when points are rotated: one row in each lane.

from pyblasops._core.view cimport Index, View, at
from pyblasops._products.kernels.layouts cimport SHORT_ROW
from pyblasops._simd.rows cimport T
from pyblasops._simd.vectors cimport Num


cdef inline void map_rows(View a, View b, View c, Index k, Index n, T* tag) noexcept nogil:
    """c = a b. The last group of rows overlaps the one before it."""
    cdef Num[T] weights[<int>SHORT_ROW * <int>SHORT_ROW]
    cdef Num[T] x[<int>SHORT_ROW]
    cdef Num[T] y[<int>SHORT_ROW]
    cdef Index group, top, p, j, width = x[0].width, size = x[0].itemsize
    for p in range(k):
        for j in range(n):
            weights[p * n + j].broadcast(at(b, p, j))
    for group in range((a.rows + width - 1) // width):
        top = min(group * width, a.rows - width)
        if a.row_stride == size:
            for p in range(k):
                x[p].load(a.data + top * size + p * a.column_stride, width)
        else:
            for p in range(k):
                x[p].load(a.data + (top * k + p * width) * size, width)
            x[0].regroup(k, False)
        for j in range(n):
            y[j] = 0.0
            for p in range(k):
                y[j].add_product(x[p], weights[p * n + j])
        y[0].regroup(n, True)
        for j in range(n):
            y[j].store(c.data + (top * n + j * width) * size, width)


cdef inline void map_rows_of_length(View a, View b, View c, Index k, T* tag) noexcept nogil:
    if c.columns == 2:
        map_rows(a, b, c, k, 2, tag)
    elif c.columns == 3:
        map_rows(a, b, c, k, 3, tag)
    else:
        map_rows(a, b, c, k, 4, tag)
