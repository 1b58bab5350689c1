"""One small product, with any strides and no set-up.

Every element gets its terms in order, and then the same roundings. So a Gram product is exactly
symmetric.
"""

from pyblasops._core.view cimport FLOAT32, FLOAT64, Index
from pyblasops._products.small cimport TINY_SIDE, Matrix, SmallKernel, SmallProduct, small_kernels
from pyblasops._simd.vectors cimport F32, F64, ISA, Num, OneF32, OneF64
from pyblasops._tasks.unplanned cimport LONE_SIDE


cdef extern from * nogil:
    """
    #include <utility>

    // Four lanes, or a whole register if that has fewer.
    using ShortF32 = simd::Tag<float, false, 4>;
    using ShortF64 = simd::Tag<double, false, simd::BYTES == 16 ? 2 : 4>;

    // Fills a table with function(product, columns, depth, tag) for each pair of constant sizes.
    template <auto function, class Tag, class Product, int side, int... places>
    static void enter_sizes(void (*table[][side])(const Product*, void*), Tag*,
                            std::integer_sequence<int, places...>) {
        ((table[places / side][places % side] = [](const Product* product, void*) {
            function(product, places / side + 1, places % side + 1, (Tag*)nullptr);
        }), ...);
    }
    #define enter_all(table, function, tag) enter_sizes<function>( \
        table, tag, std::make_integer_sequence<int, sizeof(table) / sizeof(void*)>())
    """
    cppclass ShortF32:
        pass
    cppclass ShortF64:
        pass
    void enter_all(...)

ctypedef fused Lanes:
    F32
    F64
    ShortF32
    ShortF64
    OneF32
    OneF64

ctypedef fused Short:
    ShortF32
    ShortF64

ctypedef fused WholeOrOne:
    F32
    F64
    OneF32
    OneF64

cdef enum:
    TINY_VECTORS = 8  # in a tiny result, two numbers to a vector
    MOST_PANELS = 8  # in a row of LONE_SIDE numbers, two to a vector


cdef inline Matrix in_bytes(const Matrix* matrix, Index unit) noexcept nogil:
    return Matrix(matrix.data, matrix.row_stride * unit, matrix.column_stride * unit)


cdef inline char* place(Matrix matrix, Index i, Index j) noexcept nogil:
    return matrix.data + i * matrix.row_stride + j * matrix.column_stride


cdef inline void load_row(
    Num[Lanes]* line, Matrix matrix, Index i, Index left, Index count
) noexcept nogil:
    """A short row comes a number at a time, which can be read straight from the store buffer."""
    cdef char* places[16]
    cdef int lane
    if Lanes is F32 or Lanes is F64:
        if matrix.column_stride == line.itemsize:
            line.load(place(matrix, i, left), count)
            return
    for lane in range(line.width):
        places[lane] = place(matrix, 0, left + min(lane, count - 1))
    line.gather(places, i * matrix.row_stride)


cdef inline void store_row(
    Num[Lanes]* line, Matrix matrix, Index i, Index left, Index count
) noexcept nogil:
    cdef int lane
    if Lanes is F32 or Lanes is F64:
        if matrix.column_stride == line.itemsize:
            line.store(place(matrix, i, left), count)
            return
    for lane in range(count):
        line.store_lane(lane, place(matrix, i, left + lane))


cdef inline void sum_tile(
    const SmallProduct* p, Num[Lanes]* sums, Index top, Index bands, Index left, Index count,
    Index depth,
) noexcept nogil:
    """One vector of the rows of a b from `top`, in one or two bands of TINY_SIDE rows.

    A lone band repeats the product's last row in place of any beyond it. A second band moves up
    instead, so that both have the same offsets, for which there are enough registers.
    """
    cdef Num[Lanes] tile[2][<int>TINY_SIDE]
    cdef Num[Lanes] element, line
    cdef Index offsets[<int>TINY_SIDE]
    cdef char* firsts[2]
    cdef Matrix a = in_bytes(p.a, p.unit), b = in_bytes(p.b, p.unit)
    cdef Index second = min(top + TINY_SIDE, p.rows - TINY_SIDE), band, i, term
    for band in range(bands):
        firsts[band] = place(a, second if band else top, 0)
        for i in range(TINY_SIDE):
            tile[band][i] = 0.0
            offsets[i] = (min(i, p.rows - 1 - top) if i and bands == 1 else i) * a.row_stride
    for term in range(depth):
        load_row(&line, b, term, left, count)
        for band in range(bands):
            for i in range(TINY_SIDE):
                element.broadcast(firsts[band] + offsets[i])
                tile[band][i].add_product(element, line)
            firsts[band] += a.column_stride
    for band in range(bands):
        for i in range(TINY_SIDE):
            tile[band][i].keep_in_register()  # or the tile would be copied through memory
            sums[(second if band else top) + i] = tile[band][i]


cdef inline void weigh_row(
    const SmallProduct* p, Num[Lanes]* line, Index i, Index left, Index count
) noexcept nogil:
    cdef Num[Lanes] beta, addend
    line[0] = line.scaled(p.alpha, 0)
    line.keep_in_register()  # or either product might be fused with the addition
    if p.addend:
        beta = p.beta
        load_row(&addend, in_bytes(p.addend, p.unit), i, left, count)
        line.add_product(beta, addend)


cdef inline bint has_weights(const SmallProduct* p) noexcept nogil:
    return p.addend != NULL or p.alpha != 1


cdef inline void finish_tiny(
    const SmallProduct* p, Num[Short]* sums, Index n, bint weighs
) noexcept nogil:
    cdef Num[Short] line
    cdef Index width = sums.width, panels = (n + width - 1) // width, m = p.rows, panel, i
    if weighs:
        for i in range(TINY_SIDE):
            for panel in range(panels):
                weigh_row(
                    p, &sums[panel * TINY_SIDE + i], min(i, m - 1), panel * width,
                    min(n - panel * width, width),
                )
    cdef Matrix c = in_bytes(p.c, p.unit)
    for i in range(TINY_SIDE):
        for panel in range(panels):
            if i == 0 or i < m:
                line = sums[panel * TINY_SIDE + i]
                store_row(&line, c, i, panel * width, min(n - panel * width, width))


cdef inline void multiply_tiny(
    const SmallProduct* p, Index n, Index depth, Short* tag
) noexcept nogil:
    cdef Num[Short] sums[<int>TINY_VECTORS]
    cdef Index width = sums[0].width, panel
    for panel in range((n + width - 1) // width):
        sum_tile(
            p, &sums[panel * TINY_SIDE], 0, 1, panel * width,
            min(n - panel * width, width), depth,
        )
    if has_weights(p):  # in two copies, since the sums would leave the registers where paths join
        finish_tiny(p, &sums[0], n, True)
    else:
        finish_tiny(p, &sums[0], n, False)


cdef inline void multiply_panels(
    const SmallProduct* p, Num[WholeOrOne]* sums, Index n
) noexcept nogil:
    cdef Num[WholeOrOne]* panel = sums
    cdef Index width = sums.width, m = p.rows, left = 0, top, count, i
    while left < n:
        top, count = 0, min(n - left, width)
        while top + TINY_SIDE < m:
            sum_tile(p, panel, top, 2, left, count, p.depth)
            top += 2 * TINY_SIDE
        if top < m:
            sum_tile(p, panel, top, 1, left, count, p.depth)
        if has_weights(p):
            for i in range(m):
                weigh_row(p, panel + i, i, left, count)
        panel, left = panel + LONE_SIDE, left + width
    cdef Matrix c = in_bytes(p.c, p.unit)
    panel, left = sums, 0
    while left < n:
        for i in range(m):
            store_row(panel + i, c, i, left, min(n - left, width))
        panel, left = panel + LONE_SIDE, left + width


cdef void multiply_any(const SmallProduct* p, WholeOrOne* tag) noexcept nogil:
    cdef Num[WholeOrOne] sums[<int>MOST_PANELS * <int>LONE_SIDE]
    multiply_panels(p, &sums[0], 1 if sums[0].width == 1 else p.columns)


enter_all(small_kernels[ISA][<int>FLOAT32].tiny, multiply_tiny[ShortF32], <ShortF32*>NULL)
enter_all(small_kernels[ISA][<int>FLOAT64].tiny, multiply_tiny[ShortF64], <ShortF64*>NULL)
small_kernels[ISA][<int>FLOAT32].vector = <SmallKernel>multiply_any[OneF32]
small_kernels[ISA][<int>FLOAT64].vector = <SmallKernel>multiply_any[OneF64]
small_kernels[ISA][<int>FLOAT32].general = <SmallKernel>multiply_any[F32]
small_kernels[ISA][<int>FLOAT64].general = <SmallKernel>multiply_any[F64]
