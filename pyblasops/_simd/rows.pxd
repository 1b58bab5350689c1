# For kernels whose vectors run along the rows of one matrix, not across a stack.

from pyblasops._core.view cimport Index, View
from pyblasops._simd.vectors cimport C64, C128, F32, F64, REGISTERS, U32, U64, Num, is_constant

ctypedef fused T:
    F32
    F64
    C64
    C128
    U32
    U64

cdef enum:
    TILE_ROWS = 4
    MAX_VECTORS = 4
    CHAINED_DEPTH = 16  # from here, small tiles add their terms in another order than large ones

# The rows of a and the panel of b that make one tile of their product.
cdef struct Factors:
    char* a
    char* b
    Index a_row_stride
    Index a_column_stride
    Index b_row_stride
    Index depth
    Index columns


cdef inline Index most_vectors(Num[T]* type) noexcept nogil:
    """In a row of a tile, leaving registers for a row of b and an element of a."""
    return min((REGISTERS // (2 if type.is_complex else 1) - 1) // (TILE_ROWS + 1), 4)


cdef inline Index first_column(
    Index j, Index vectors, const Factors* f, Num[T]* type
) noexcept nogil:
    """Of vector j. The last of several overlaps the one before, so that it too is whole."""
    return j * type.width if j < vectors - 1 or j == 0 else f.columns - type.width


cdef inline Index lanes_used(Index vectors, const Factors* f, Num[T]* type) noexcept nogil:
    return type.width if vectors > 1 else f.columns


cdef inline void add_layer(
    Num[T]* sums, Index rows, Index vectors, const Factors* f, Index p, int packing
) noexcept nogil:
    """sums += column p of a times row p of b."""
    cdef Num[T] line[<int>MAX_VECTORS]
    cdef Num[T] element
    cdef Index i, j
    for j in range(vectors):
        line[j].load_unordered(
            f.b + p * f.b_row_stride + first_column(j, vectors, f, sums) * sums.itemsize,
            lanes_used(vectors, f, sums),
        )
        if rows > 1:
            line[j].keep_in_register()
    for i in range(rows):
        element.broadcast(f.a + i * f.a_row_stride + p * f.a_column_stride)
        for j in range(vectors):
            if T is U32 and packing == 2:
                sums[i * vectors + j].add_pair_products(element, line[j])
            elif T is U32 and packing == 4:
                sums[i * vectors + j].add_quad_products(element, line[j])
            else:
                sums[i * vectors + j].add_product(element, line[j])


cdef inline void accumulate(
    Num[T]* sums, Index rows, Index vectors, const Factors* f, int packing
) noexcept nogil:
    """sums += a b, unordered. `packing` is 1, or the number of small integers in each word."""
    cdef Num[T] others[4]  # a few sums would each wait for their last addition
    cdef Index count = rows * vectors, chains = 4 if count == 1 else 2, i, p = 0
    if is_constant(count) and count * (1 + sums.is_complex) <= 4 and f.depth >= CHAINED_DEPTH:
        for i in range((chains - 1) * count):
            others[i] = 0.0
        while p + chains <= f.depth:
            add_layer(sums, rows, vectors, f, p, packing)
            for i in range(1, chains):
                add_layer(&others[(i - 1) * count], rows, vectors, f, p + i, packing)
            p += chains
        for i in range((chains - 1) * count):
            sums[i % count] += others[i]
    for p in range(p, f.depth):
        add_layer(sums, rows, vectors, f, p, packing)


cdef inline Num[T] load_strided(char* place, Index stride, Index count, T* tag) noexcept nogil:
    """`count` numbers, one per lane. The other lanes are zero."""
    cdef Num[T] value
    cdef char* places[16]
    cdef int lane
    if stride == value.itemsize:
        value.load(place, count)
        return value
    if stride == 0:
        value.broadcast(place)
    else:
        for lane in range(value.width):
            places[lane] = place + min(lane, count - 1) * stride
        value.gather(places, 0)
    if count < value.width:
        value.keep_first(count)
    return value


cdef inline void pack_columns(
    char* to, Index row_stride, const View* b, Index left, Index count, T* tag
) noexcept nogil:
    """Copy `count` columns, a vector's worth at most, into whole vectors."""
    cdef Num[T] lines[4]
    cdef char* places[16]
    cdef char* first = b.data + left * b.column_stride
    cdef Index i, p, top = 0, rows = b.rows, stride = b.row_stride
    cdef Index width = lines[0].width, chunk = lines[0].chunk, size = lines[0].itemsize
    cdef bint conjugates = lines[0].is_complex and b.conjugate
    cdef bint contiguous = b.column_stride == size
    for i in range(width):
        places[i] = first + min(i, count - 1) * b.column_stride
    while stride == size and top + chunk <= rows:
        lines[0].load_chunk(1, places, top * size)
        for i in range(chunk):
            (lines[i].conj() if conjugates else lines[i]).store(to + (top + i) * row_stride, width)
        top += chunk
    for p in range(top, rows):
        if contiguous:
            lines[0].load(first + p * stride, count)
        else:
            lines[0].gather(places, p * stride)
        (lines[0].conj() if conjugates else lines[0]).store(to + p * row_stride, width)
