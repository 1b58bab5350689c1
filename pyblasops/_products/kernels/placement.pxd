# Where a register tile of a product lies, and how its sums are stored there.

from pyblasops._core.view cimport Index, View, at
from pyblasops._products.operands cimport ADDEND, RESULT, A, B
from pyblasops._simd.rows cimport TILE_ROWS, Factors, T, first_column, lanes_used, most_vectors
from pyblasops._simd.table cimport ProductOptions, Run
from pyblasops._simd.vectors cimport Num

cdef enum Finish:
    PLAIN  # the sums go to contiguous rows as they are
    FUSED  # alpha and beta are real, and any addend has contiguous rows
    GENERAL

cdef enum:
    GROUP_BYTES = 16384  # in the operands of the problems that go together
    GROUPED_PANELS = 4  # a problem with so many has enough work on its own

# Where one tile reads and writes.
cdef struct Tile:
    Factors factors
    char* c
    char* addend
    Index c_row_stride
    Index addend_row_stride
    Finish finish
    const Run* run

# Equal panels at even steps: across one problem, or along a stack.
cdef struct Panels:
    Index count
    Index a_step
    Index b_step
    Index addend_step
    Index c_step


cdef inline void begin_tiles(Tile* tile, const Run* run, Num[T]* type) noexcept nogil:
    cdef const View* addend = &run.views[ADDEND]
    cdef const View* c = &run.views[RESULT]
    cdef const ProductOptions* weights = &run.options.product
    tile.run, tile.c_row_stride, tile.addend_row_stride = run, c.row_stride, addend.row_stride
    if (
        c.columns > 1 and (
            c.column_stride != type.itemsize
            or addend.data and addend.column_stride != type.itemsize
        )
        or type.is_complex and (weights.alpha.imag or weights.beta.imag)
    ):
        tile.finish = GENERAL
    else:
        tile.finish = FUSED if addend.data or weights.alpha.real != 1 else PLAIN


cdef inline void store_runs(Num[T]* sums, Index pitch, char* to, Index rows) noexcept nogil:
    cdef Num[T] runs[<int>TILE_ROWS + 1]
    cdef Index i
    for i in range(rows):
        runs[i] = sums[i * pitch]
    runs[0].regroup(rows, True)
    for i in range(rows):
        runs[i].store(to + i * sizeof(Num[T]), sums.width)


cdef inline void scatter(
    Num[T]* sums, Index pitch, View c, Index rows, Index count
) noexcept nogil:
    """Store one vector of each row, where the rows of c are not contiguous."""
    cdef char* places[16]
    cdef Index i, width = sums.width, size = sums.itemsize
    cdef bint are_runs = c.row_stride == size and c.column_stride == rows * size and count == width
    cdef int lane
    if are_runs and rows == 2:
        store_runs(sums, pitch, c.data, 2)
    elif are_runs and rows == 3:
        store_runs(sums, pitch, c.data, 3)
    elif are_runs and rows == 4:
        store_runs(sums, pitch, c.data, 4)
    elif c.row_stride == size and rows >= sums.chunk and count == width:
        for lane in range(width):
            places[lane] = at(c, 0, lane)
        for i in range((rows + sums.chunk - 1) // sums.chunk):
            i = min(i * sums.chunk, rows - sums.chunk)
            sums[i * pitch].store_chunk(pitch, places, i * size)
    else:
        for i in range(rows):
            for lane in range(count):
                sums[i * pitch].store_lane(lane, at(c, i, lane))


cdef inline void finish(Num[T]* sums, Index rows, Index vectors, const Tile* tile) noexcept nogil:
    cdef Num[T] addend
    cdef Index i, j, offset, count = lanes_used(vectors, &tile.factors, sums)
    if tile.finish == FUSED and tile.run.options.product.alpha.real != 1:
        for i in range(rows * vectors):
            sums[i] = sums[i].scaled(tile.run.options.product.alpha.real, 0)
    if tile.addend:
        for j in range(vectors):
            offset = first_column(j, vectors, &tile.factors, sums) * sums.itemsize
            for i in range(rows):
                addend.load_unordered(tile.addend + i * tile.addend_row_stride + offset, count)
                sums[i * vectors + j] += addend.scaled(tile.run.options.product.beta.real, 0)
    for i in range(rows):
        for j in range(vectors):
            offset = first_column(j, vectors, &tile.factors, sums) * sums.itemsize
            sums[i * vectors + j].store_unordered(tile.c + i * tile.c_row_stride + offset, count)


cdef inline Panels along_stack(const Run* run, Index count) noexcept nogil:
    cdef const View* views = run.views
    return Panels(count, views[A].step, views[B].step, views[ADDEND].step, views[RESULT].step)


cdef inline Index problems_together(
    const Run* run, Index panel, bint packs, Index size
) noexcept nogil:
    """How many problems go through a panel together. They must stay in cache for the next one."""
    cdef Index m = run.views[A].rows, k = run.views[A].columns, n = run.views[B].columns
    if run.count == 1 or packs and run.views[B].step:
        return 1
    if n <= panel:
        return run.count
    if n >= GROUPED_PANELS * panel:
        return 1
    return max(GROUP_BYTES // ((m * k + k * n + m * n) * size), 1)


cdef inline Index place_panel(Tile* tile, Index problem, Index left, Num[T]* type) noexcept nogil:
    """Move the tile to the columns from `left`, and return how many vectors wide it is there.

    The last two panels share their columns evenly, so that neither is very narrow.
    """
    cdef const View* addend = &tile.run.views[ADDEND]
    cdef const View* c = &tile.run.views[RESULT]
    cdef Index most = most_vectors(type), width = type.width
    cdef Index remaining = <size_t>(c.columns - left + width - 1) // width
    cdef Index vectors = (
        (remaining + 1) >> 1 if most < remaining < 2 * most else min(remaining, most)
    )
    tile.c = c.data + problem * c.step + left * c.column_stride
    tile.addend = addend.data + problem * addend.step + left * addend.column_stride
    tile.factors.columns = min(c.columns - left, vectors * width)
    return vectors
