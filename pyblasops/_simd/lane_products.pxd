# Products of matrices in lanes, a tile of sums at a time.

from pyblasops._core.view cimport Index
from pyblasops._simd.vectors cimport REGISTERS, L, Num

cdef enum:
    LARGEST_TILE = 4

# A matrix in working memory. The strides count numbers.
cdef struct Grid:
    void* data
    Index row_stride
    Index column_stride


cdef inline Grid by_rows(void* data, Index pitch) noexcept nogil:
    return Grid(data, pitch, 1)


cdef inline Grid by_columns(void* data, Index pitch) noexcept nogil:
    return Grid(data, 1, pitch)


cdef inline void multiply_tile(
    Index rows, Index columns, Num[L]* c, Index pitch, Grid a, Grid b, Index depth
) noexcept nogil:
    cdef Num[L] sums[LARGEST_TILE * LARGEST_TILE]
    cdef Num[L]* left = <Num[L]*>a.data
    cdef Num[L]* right = <Num[L]*>b.data
    cdef Index i, j, _
    for i in range(rows * columns):
        sums[i] = 0.0
    for _ in range(depth):
        for i in range(rows):
            for j in range(columns):
                sums[i * columns + j].add_product(
                    left[i * a.row_stride], right[j * b.column_stride]
                )
        left += a.column_stride
        right += b.row_stride
    for i in range(rows):
        for j in range(columns):
            c[i * pitch + j] = sums[i * columns + j]


cdef inline void multiply_in_tiles(
    Index rows, Index columns, Num[L]* c, Index pitch, Grid a, Grid b, Index m, Index depth, Index n
) noexcept nogil:
    """The last tile of a line may overlap the one before it."""
    cdef Index down, across, i, j
    for down in range((m + rows - 1) // rows):
        i = min(down * rows, m - rows)
        for across in range((n + columns - 1) // columns):
            j = min(across * columns, n - columns)
            multiply_tile(
                rows, columns, c + i * pitch + j, pitch,
                Grid(<Num[L]*>a.data + i * a.row_stride, a.row_stride, a.column_stride),
                Grid(<Num[L]*>b.data + j * b.column_stride, b.row_stride, b.column_stride), depth,
            )


cdef inline void multiply_lanes(
    Num[L]* c, Index pitch, Grid a, Grid b, Index m, Index depth, Index n
) noexcept nogil:
    """c = a b, where c is m by n and overlaps neither factor."""
    cdef Index side = min(m, n), height = 4 if REGISTERS > 16 else 2
    if not c.is_complex and side >= 3 and (side < 4 or -m % 3 + -n % 3 > -m % 4 + -n % 4):
        multiply_in_tiles(3, 3, c, pitch, a, b, m, depth, n)  # less of them overlaps
    elif not c.is_complex and side >= 4:
        multiply_in_tiles(height, 4, c, pitch, a, b, m, depth, n)
    elif side >= 2:
        multiply_in_tiles(2, 2, c, pitch, a, b, m, depth, n)
    else:
        multiply_in_tiles(1, 1, c, pitch, a, b, m, depth, n)
