"""Products of one matrix at a time, with vectors along its rows and tiles held in registers."""

from libc.stdint cimport uint32_t

from .._runtime.scratch cimport LOCAL_BYTES, take
from .._runtime.view cimport INT8, Index, Scalar, View, at, ceiling_divide, columns_of
from .rows cimport (
    MAX_VECTORS,
    TILE_ROWS,
    Factors,
    T,
    accumulate,
    first_column,
    lanes_used,
    load_strided,
    most_vectors,
    pack_columns,
)
from .short_rows cimport are_short_rows, map_rows_of_length
from .simd cimport F64, ISA, U32, U64, Num
from .table cimport TILE_PRODUCT_FAMILY, Run, tables
from .words cimport QUAD_BIAS, pack_panel_of_b, pack_rows_of_a

cdef enum Finish:
    PLAIN  # the sums go to contiguous rows as they are
    FUSED  # with real factors, and any addend from contiguous rows
    GENERAL

# Where one tile reads and writes.
cdef struct Tile:
    Factors factors
    char* c
    char* addend
    Index c_row_stride
    Index addend_row_stride
    Finish finish
    const Run* run


cdef inline void begin_tiles(Tile* tile, const Run* run, Num[T]* type) noexcept nogil:
    cdef const View* addend = &run.views[2]
    cdef const View* c = &run.views[3]
    tile.run, tile.c_row_stride, tile.addend_row_stride = run, c.row_stride, addend.row_stride
    if (
        c.columns > 1 and (
            c.column_stride != type.itemsize
            or addend.data and addend.column_stride != type.itemsize
        )
        or type.is_complex and (c.conjugate or run.options.alpha.imag or run.options.beta.imag)
    ):
        tile.finish = GENERAL
    else:
        tile.finish = FUSED if addend.data or run.options.alpha.real != 1 else PLAIN


cdef void finish_generally(
    Num[T]* sums, Index rows, Index vectors, const Tile* tile
) noexcept nogil:
    """Store alpha * sums + beta * addend, for any strides. The addend may be c itself."""
    cdef Scalar alpha = tile.run.options.alpha, beta = tile.run.options.beta
    cdef View addend = tile.run.views[2], c = tile.run.views[3]
    cdef Num[T] value
    cdef Index i, j, left, count = lanes_used(vectors, &tile.factors, sums)
    cdef int lane
    addend.data, c.data = tile.addend, tile.c
    for j in range(vectors):
        left = first_column(j, vectors, &tile.factors, sums)
        for i in range(rows):
            value.load(<char*>&sums[i * vectors + j], sums.width)
            value = value.scaled(alpha.real, alpha.imag)
            if addend.data:
                value += load_strided(
                    at(addend, i, left), addend.column_stride, count, <T*>NULL
                ).scaled(beta.real, beta.imag)
            sums[i * vectors + j] = value.conj() if c.conjugate else value
    for j in range(vectors):
        left = first_column(j, vectors, &tile.factors, sums)
        for i in range(rows):
            if c.column_stride == sums.itemsize:
                sums[i * vectors + j].store(at(c, i, left), count)
            else:
                for lane in range(count):
                    sums[i * vectors + j].store_lane(lane, at(c, i, left + lane))


cdef inline void finish(Num[T]* sums, Index rows, Index vectors, const Tile* tile) noexcept nogil:
    cdef Num[T] addend
    cdef Index i, j, offset, count = lanes_used(vectors, &tile.factors, sums)
    if tile.finish == FUSED and tile.run.options.alpha.real != 1:
        for i in range(rows * vectors):
            sums[i] = sums[i].scaled(tile.run.options.alpha.real, 0)
    if tile.addend:
        for j in range(vectors):
            offset = first_column(j, vectors, &tile.factors, sums) * sums.itemsize
            for i in range(rows):
                addend.load_unordered(tile.addend + i * tile.addend_row_stride + offset, count)
                sums[i * vectors + j] += addend.scaled(tile.run.options.beta.real, 0)
    for i in range(rows):
        for j in range(vectors):
            offset = first_column(j, vectors, &tile.factors, sums) * sums.itemsize
            sums[i * vectors + j].store_unordered(tile.c + i * tile.c_row_stride + offset, count)


cdef inline void multiply_tile(
    Index rows, Index vectors, Tile* tile, int packing, Num[T]* start
) noexcept nogil:
    cdef Num[T] sums[<int>TILE_ROWS * <int>MAX_VECTORS]
    cdef Num[T] spilled[<int>TILE_ROWS * <int>MAX_VECTORS]
    cdef Tile spilled_tile  # copies, so that the originals can stay in registers
    cdef Index i, j
    for i in range(rows):
        for j in range(vectors):
            sums[i * vectors + j] = start[j]
    accumulate(&sums[0], rows, vectors, &tile.factors, packing)
    if tile.finish == GENERAL:
        for i in range(rows * vectors):
            sums[i].keep_in_register()
            sums[i].store_unordered(<char*>&spilled[i], start.width)
        spilled_tile = tile[0]
        finish_generally(&spilled[0], rows, vectors, &spilled_tile)
    else:
        finish(&sums[0], rows, vectors, tile)
    tile.factors.a += rows * tile.factors.a_row_stride
    tile.c += rows * tile.c_row_stride
    tile.addend += rows * tile.addend_row_stride  # an absent view has no strides


cdef inline void multiply_panel(
    Index rows, Index vectors, Tile* tile, int packing, Num[T]* type
) noexcept nogil:
    cdef Num[T] start[<int>MAX_VECTORS]
    cdef Factors biases = tile.factors
    cdef uint32_t bias = QUAD_BIAS
    cdef Index j
    for j in range(vectors):
        start[j] = 0.0
    if packing == 4:
        biases.a, biases.a_column_stride = <char*>&bias, 0
        accumulate(&start[0], 1, vectors, &biases, packing)
        for j in range(vectors):
            start[j] = -start[j]
    while rows >= TILE_ROWS:
        multiply_tile(TILE_ROWS, vectors, tile, packing, &start[0])
        rows -= TILE_ROWS
    if rows == 3 and vectors == 1:
        multiply_tile(3, vectors, tile, packing, &start[0])
        return
    if rows & 2:
        multiply_tile(2, vectors, tile, packing, &start[0])
    if rows & 1:
        multiply_tile(1, vectors, tile, packing, &start[0])


cdef inline void multiply_any_panel(
    Index rows, Index vectors, Tile* tile, int packing, Num[T]* type
) noexcept nogil:
    cdef Index most = most_vectors(type)
    if vectors == 1:
        multiply_panel(rows, 1, tile, packing, type)
    elif most >= 2 and vectors == 2:
        multiply_panel(rows, 2, tile, packing, type)
    elif most >= 3 and vectors == 3:
        multiply_panel(rows, 3, tile, packing, type)
    elif most >= 4:
        multiply_panel(rows, 4, tile, packing, type)


cdef inline Index place_panel(Tile* tile, Index problem, Index left, Num[T]* type) noexcept nogil:
    """Aim at the columns from `left`, and return their vectors. The last two panels are even."""
    cdef const View* addend = &tile.run.views[2]
    cdef const View* c = &tile.run.views[3]
    cdef Index most = most_vectors(type), width = type.width
    cdef Index remaining = <size_t>(c.columns - left + width - 1) // width
    cdef Index vectors = (
        (remaining + 1) >> 1 if most < remaining < 2 * most else min(remaining, most)
    )
    tile.c = c.data + problem * c.step + left * c.column_stride
    tile.addend = addend.data + problem * addend.step + left * addend.column_stride
    tile.factors.columns = min(c.columns - left, vectors * width)
    return vectors


cdef inline void multiply_bytes(Run* run, int packing, Num[U32]* type) noexcept nogil:
    """One product of int8 factors."""
    cdef View a = run.views[0], b = run.views[1]
    cdef Index depth = ceiling_divide(a.columns, packing), width = type.width
    cdef Index pitch = most_vectors(type) * width, left = 0, vectors
    cdef uint32_t* rows = <uint32_t*>take(run.scratch, a.rows * (depth + 16), 4)
    cdef uint32_t* panel = <uint32_t*>take(run.scratch, depth * pitch, 4)
    cdef Tile tile
    if run.scratch.failed:
        return
    begin_tiles(&tile, run, type)
    pack_rows_of_a(rows, depth + 16, a, packing)
    while left < b.columns:
        tile.factors = Factors(<char*>rows, <char*>panel, 4 * (depth + 16), 4, 4 * pitch, depth, 0)
        vectors = place_panel(&tile, 0, left, type)
        pack_panel_of_b(panel, pitch, columns_of(b, left, min(left + pitch, b.columns)), packing)
        multiply_any_panel(a.rows, vectors, &tile, packing, type)
        left += vectors * width


cdef void multiply_packed(Run* run, Num[U32]* type) noexcept nogil:
    if ISA != 1 and tables[ISA].int8_packing == 4:
        multiply_bytes(run, 4, type)
    elif ISA != 0:
        multiply_bytes(run, 2, type)


cdef void pack_panel(
    char* to, const View* b, Index problem, Index left, Index right, T* tag
) noexcept nogil:
    cdef Num[T]* type = NULL
    cdef View source = b[0]
    source.data += problem * b.step
    while left < right:
        pack_columns(
            to, most_vectors(type) * sizeof(Num[T]), &source, left,
            min(right - left, type.width), tag
        )
        to += sizeof(Num[T])
        left += type.width


cdef Index multiply_along(Index columns, Tile tile, Num[T]* type) noexcept nogil:
    """One long row, up to its last two panels. Returns the columns done."""
    cdef Index most = most_vectors(type), panel = most * type.width, _
    cdef Index c_stride = panel * tile.run.views[3].column_stride
    cdef Index addend_stride = panel * tile.run.views[2].column_stride
    tile.factors.a_row_stride = tile.c_row_stride = tile.addend_row_stride = 0
    tile.factors.columns = panel
    for _ in range(columns // panel - 1):
        multiply_panel(1, most, &tile, 1, type)
        tile.factors.b += panel * type.itemsize
        tile.c += c_stride
        tile.addend += addend_stride
    return (columns // panel - 1) * panel


cdef void map_stack(const Run* run, T* tag) noexcept nogil:
    cdef View a = run.views[0], b = run.views[1], c = run.views[3]
    cdef Index _
    if T is U32 or T is U64:
        return
    else:
        for _ in range(run.count):
            if a.columns == 2:
                map_rows_of_length(a, b, c, 2, tag)
            elif a.columns == 3:
                map_rows_of_length(a, b, c, 3, tag)
            else:
                map_rows_of_length(a, b, c, 4, tag)
            a.data, b.data, c.data = a.data + a.step, b.data + b.step, c.data + c.step


cdef void multiply_stack(Run* run, T* tag) noexcept nogil:
    cdef const View* a = &run.views[0]
    cdef const View* b = &run.views[1]
    cdef Num[T]* type = NULL
    cdef Index problem, left, vectors, width = type.width, columns = run.views[3].columns
    cdef Index pitch = most_vectors(type) * sizeof(Num[T])
    cdef char* packed = NULL
    cdef Tile tile
    begin_tiles(&tile, run, type)
    if not (T is U32 or T is U64) and tile.finish == PLAIN and not b.conjugate and (
        are_short_rows(a, type) and are_short_rows(&run.views[3], type)
    ):
        map_stack(run, tag)
        return
    # Rows a multiple of 512 bytes apart would share a few cache sets.
    if b.rows and (
        b.conjugate or b.column_stride != type.itemsize and columns > 1
        or a.rows >= 32 and b.row_stride % 512 == 0 and 16 <= b.rows <= LOCAL_BYTES // pitch
    ):
        packed = <char*>take(run.scratch, b.rows, pitch)
        if run.scratch.failed:
            return
    tile.factors.a_row_stride, tile.factors.a_column_stride = a.row_stride, a.column_stride
    tile.factors.b_row_stride, tile.factors.depth = pitch if packed else b.row_stride, a.columns
    for problem in range(run.count):
        left = 0
        while left < columns:
            vectors = place_panel(&tile, problem, left, type)
            tile.factors.a = a.data + problem * a.step
            tile.factors.b = packed if packed else b.data + problem * b.step + left * type.itemsize
            if packed and (problem == 0 or b.step or columns > vectors * width):
                pack_panel(packed, b, problem, left, min(left + vectors * width, columns), tag)
            if a.rows == 1 and not packed and columns - left > 4 * vectors * width:
                left += multiply_along(columns - left, tile, type)
                continue
            multiply_any_panel(a.rows, vectors, &tile, 1, type)
            left += vectors * width


cdef inline void multiply_narrow(const Run* run, Index rows, Index depth, T* tag) noexcept nogil:
    """Problems of one vector's width, for which setting up the loops would be most of the time."""
    cdef const View* views = run.views
    cdef Tile first, tile
    cdef Index _
    begin_tiles(&first, run, <Num[T]*>NULL)
    first.factors = Factors(
        views[0].data, views[1].data, views[0].row_stride, views[0].column_stride,
        views[1].row_stride, depth, views[1].columns,
    )
    first.c, first.addend = views[3].data, views[2].data
    for _ in range(run.count):
        tile = first
        multiply_panel(rows, 1, &tile, 1, <Num[T]*>NULL)
        first.factors.a += views[0].step
        first.factors.b += views[1].step
        first.addend += views[2].step
        first.c += views[3].step


cdef void entry(Run* run, T* tag) noexcept nogil:
    """Only b and c may be conjugated."""
    cdef const View* a = &run.views[0]
    cdef const View* b = &run.views[1]
    cdef Num[T]* type = NULL
    if T is U32 and a.dtype == INT8:
        multiply_packed(run, <Num[U32]*>NULL)
    elif not (
        a.rows < 16 and 1 < b.columns <= type.width
        and b.column_stride == type.itemsize and not b.conjugate
    ):
        multiply_stack(run, tag)
    elif T is F64 and a.rows == a.columns == 4:
        multiply_narrow(run, 4, 4, tag)
    elif T is F64 and a.rows == a.columns == 3:
        multiply_narrow(run, 3, 3, tag)
    else:
        multiply_narrow(run, a.rows, a.columns, tag)


cdef int FAMILY = TILE_PRODUCT_FAMILY
include "register_rows.pxi"
