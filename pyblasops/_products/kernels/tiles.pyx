"""Products of one matrix at a time, with vectors along its rows and tiles held in registers."""

from libc.stdint cimport uint32_t

from pyblasops._core.scratch cimport LOCAL_BYTES, Mark, take
from pyblasops._core.view cimport INT8, Index, Scalar, View, at, ceiling_divide, columns_of, rows_of
from pyblasops._products.kernels.int8_words cimport QUAD_BIAS, pack_panel_of_b, pack_rows_of_a
from pyblasops._products.kernels.layouts cimport CACHE_LINE, are_long_rows, maps_points, stage_depth
from pyblasops._products.kernels.placement cimport (
    GENERAL,
    PLAIN,
    Panels,
    Tile,
    along_stack,
    begin_tiles,
    finish,
    place_panel,
    problems_together,
    scatter,
)
from pyblasops._products.kernels.points cimport map_rows_of_length
from pyblasops._products.operands cimport ADDEND, OPERANDS, RESULT, A, B
from pyblasops._simd.rows cimport (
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
from pyblasops._simd.table cimport TILE_PRODUCT_FAMILY, Options, Run, product_options, tables
from pyblasops._simd.vectors cimport C128, F64, ISA, U32, U64, Num


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* place, int for_writing)

cdef enum:
    LONG_SUM = 64  # terms, in whose time a tile of c can come from memory
    ROW_PADDING = 16  # words after each packed row of a, so that rows use different cache sets
    PIECE_UNIT = 256  # bytes
    ALIGNED_ROW_BYTES = 16384  # a shorter row does not repay being cut in two
    NARROW_ROWS = 16  # from here, the set-up of the general loops no longer matters
    # Rows of b that lie a multiple of this far apart share a few cache sets. They are packed if
    # there are enough of them, and enough rows of a to read them often.
    ALIASING_BYTES = 512
    ALIASING_B_ROWS = 16
    ALIASING_A_ROWS = 32

# A tile whose sums have left the registers, for `finish_generally`.
cdef struct SpilledTile:
    Tile tile
    Index rows
    Index vectors


cdef void finish_generally(Num[T]* sums, const SpilledTile* spilled) noexcept nogil:
    """Store alpha * sums + beta * addend, for any strides. The addend may be c itself."""
    cdef const Tile* tile = &spilled.tile
    cdef Index rows = spilled.rows, vectors = spilled.vectors
    cdef Scalar alpha = tile.run.options.product.alpha, beta = tile.run.options.product.beta
    cdef View addend = tile.run.views[ADDEND], c = tile.run.views[RESULT]
    cdef Num[T] value
    cdef Index i, j, left, count = lanes_used(vectors, &tile.factors, sums)
    addend.data, c.data = tile.addend, tile.c
    if sums.is_complex or addend.data or alpha.real != 1:
        for j in range(vectors):
            left = first_column(j, vectors, &tile.factors, sums)
            for i in range(rows):
                value.load(<char*>&sums[i * vectors + j], sums.width)
                value = value.scaled(alpha.real, alpha.imag)
                if addend.data:
                    value += load_strided(
                        at(addend, i, left), addend.column_stride, count, <T*>NULL
                    ).scaled(beta.real, beta.imag)
                sums[i * vectors + j] = value
    for j in range(vectors):
        left = first_column(j, vectors, &tile.factors, sums)
        if c.column_stride != sums.itemsize:
            scatter(sums + j, vectors, columns_of(c, left, c.columns), rows, count)
            continue
        for i in range(rows):
            sums[i * vectors + j].store(at(c, i, left), count)


cdef inline void multiply_tile(
    Index rows, Index vectors, Tile* tile, int packing, Num[T]* start
) noexcept nogil:
    cdef Num[T] sums[<int>TILE_ROWS * <int>MAX_VECTORS]
    cdef Num[T] spilled[<int>TILE_ROWS * <int>MAX_VECTORS]
    cdef SpilledTile spilled_tile  # copies, so that the originals can stay in registers
    cdef Index i, j
    for i in range(rows):
        for j in range(vectors):
            sums[i * vectors + j] = start[j]
    if rows == TILE_ROWS and vectors >= 3 and tile.factors.depth >= LONG_SUM:
        for i in range(rows):
            for j in range(vectors * <Index>sizeof(Num[T]) // CACHE_LINE + 1):
                prefetch(tile.c + i * tile.c_row_stride + CACHE_LINE * j, 1)
    accumulate(&sums[0], rows, vectors, &tile.factors, packing)
    if tile.finish == GENERAL:
        for i in range(rows * vectors):
            sums[i].keep_in_register()
            sums[i].store_unordered(<char*>&spilled[i], start.width)
        spilled_tile.tile = tile[0]
        spilled_tile.rows, spilled_tile.vectors = rows, vectors
        finish_generally(&spilled[0], &spilled_tile)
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
    while vectors == 1 and not type.is_complex and rows >= 2 * TILE_ROWS:
        multiply_tile(2 * TILE_ROWS, vectors, tile, packing, &start[0])
        rows -= 2 * TILE_ROWS
    while rows >= TILE_ROWS:
        multiply_tile(TILE_ROWS, vectors, tile, packing, &start[0])
        rows -= TILE_ROWS
    if rows == 3:
        multiply_tile(3, vectors, tile, packing, &start[0])
    elif rows == 2:
        multiply_tile(2, vectors, tile, packing, &start[0])
    elif rows == 1:
        multiply_tile(1, vectors, tile, packing, &start[0])


cdef inline void multiply_panels(
    Index rows, Index vectors, Tile first, Panels panels, int packing, Num[T]* type
) noexcept nogil:
    cdef Tile tile
    cdef Index _
    for _ in range(panels.count):
        tile = first
        multiply_panel(rows, vectors, &tile, packing, type)
        first.factors.a += panels.a_step
        first.factors.b += panels.b_step
        first.addend += panels.addend_step
        first.c += panels.c_step


cdef inline void multiply_any_panels(
    Index rows, Index vectors, Tile tile, Panels panels, int packing, Num[T]* type
) noexcept nogil:
    cdef Index most = most_vectors(type)
    if vectors == 1:
        multiply_panels(rows, 1, tile, panels, packing, type)
    elif most >= 2 and vectors == 2:
        multiply_panels(rows, 2, tile, panels, packing, type)
    elif most >= 3 and vectors == 3:
        multiply_panels(rows, 3, tile, panels, packing, type)
    elif most >= 4:
        multiply_panels(rows, 4, tile, panels, packing, type)


cdef inline void multiply_bytes(Run* run, int packing, Num[U32]* type) noexcept nogil:
    """One product of int8 factors."""
    cdef View a = run.views[A], b = run.views[B]
    cdef Index depth = ceiling_divide(a.columns, packing), width = type.width
    cdef Index pitch = most_vectors(type) * width, left = 0, vectors, word = sizeof(uint32_t)
    cdef uint32_t* rows = <uint32_t*>take(run.scratch, a.rows * (depth + ROW_PADDING), word)
    cdef uint32_t* panel = <uint32_t*>take(run.scratch, depth * pitch, word)
    cdef Tile tile
    if run.scratch.failed:
        return
    begin_tiles(&tile, run, type)
    pack_rows_of_a(rows, depth + ROW_PADDING, a, packing)
    while left < b.columns:
        tile.factors = Factors(
            <char*>rows, <char*>panel, word * (depth + ROW_PADDING), word, word * pitch, depth, 0
        )
        vectors = place_panel(&tile, 0, left, type)
        pack_panel_of_b(panel, pitch, columns_of(b, left, min(left + pitch, b.columns)), packing)
        multiply_any_panels(a.rows, vectors, tile, Panels(1, 0, 0, 0, 0), packing, type)
        left += vectors * width


cdef void multiply_int8(Run* run, Num[U32]* type) noexcept nogil:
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


cdef void multiply_row(Tile tile, Panels panels, Num[T]* type) noexcept nogil:
    """Tiles of a single row do so little work that the general loops would double their time."""
    if tile.factors.depth == 1 and tile.finish == PLAIN:
        # These assignments change nothing, but give the compiler constants.
        tile.factors.depth, tile.finish, panels.addend_step = 1, PLAIN, 0
        tile.addend = NULL
        multiply_panels(1, most_vectors(type), tile, panels, 1, type)
    else:
        multiply_panels(1, most_vectors(type), tile, panels, 1, type)


cdef void map_stack(const Run* run, T* tag) noexcept nogil:
    cdef View a = run.views[A], b = run.views[B], c = run.views[RESULT]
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
    cdef const View* a = &run.views[A]
    cdef const View* b = &run.views[B]
    cdef Num[T]* type = NULL
    cdef Index problem = 0, left, vectors, width = type.width
    cdef Index columns = run.views[RESULT].columns
    cdef Index pitch = most_vectors(type) * sizeof(Num[T]), panel = most_vectors(type) * width
    cdef char* packed = NULL
    cdef Panels panels
    cdef Tile tile
    begin_tiles(&tile, run, type)
    if not (T is U32 or T is U64) and tile.finish == PLAIN and not b.conjugate and (
        maps_points(a, &run.views[RESULT], width, type.itemsize)
    ):
        map_stack(run, tag)
        return
    if b.rows and (
        b.conjugate or b.column_stride != type.itemsize and columns > 1
        or a.rows >= ALIASING_A_ROWS and b.row_stride % ALIASING_BYTES == 0
        and ALIASING_B_ROWS <= b.rows <= LOCAL_BYTES // pitch
    ):
        packed = <char*>take(run.scratch, b.rows, pitch)
        if run.scratch.failed:
            return
    tile.factors.a_row_stride, tile.factors.a_column_stride = a.row_stride, a.column_stride
    tile.factors.b_row_stride, tile.factors.depth = pitch if packed else b.row_stride, a.columns
    cdef Index group = problems_together(run, panel, packed != NULL, type.itemsize)
    while problem < run.count:
        left, group = 0, min(group, run.count - problem)
        while left < columns:
            vectors = place_panel(&tile, problem, left, type)
            tile.factors.a = a.data + problem * a.step
            tile.factors.b = packed if packed else b.data + problem * b.step + left * type.itemsize
            panels = along_stack(run, group) if group > 1 else Panels(
                1 if packed else max(<Index>(<size_t>(columns - left) // panel) - 1, 1), 0,
                panel * type.itemsize, panel * run.views[ADDEND].column_stride,
                panel * run.views[RESULT].column_stride,
            )
            if packed:
                pack_panel(packed, b, problem, left, min(left + vectors * width, columns), tag)
            if a.rows == 1 and vectors == most_vectors(type):
                multiply_row(tile, panels, type)
            else:
                multiply_any_panels(a.rows, vectors, tile, panels, 1, type)
            left += (1 if group > 1 else panels.count) * vectors * width
        problem += group


cdef void multiply_in_pieces(const Run* run, T* tag) noexcept nogil:
    """A b of a few long, scattered rows is copied in pieces that fit on the stack."""
    cdef Num[T]* type = NULL
    cdef View views[<int>OPERANDS]
    cdef View piece = run.views[B]
    cdef Run part
    cdef Index problem, left, i, columns = piece.columns
    cdef Index length = LOCAL_BYTES // piece.rows // PIECE_UNIT * PIECE_UNIT // type.itemsize
    piece.data = <char*>take(run.scratch, piece.rows * length, type.itemsize)
    if run.scratch.failed:
        return
    piece.row_stride, piece.column_stride = length * type.itemsize, type.itemsize
    piece.conjugate = False
    part.views, part.count, part.options, part.scratch = views, 1, run.options, run.scratch
    for problem in range(run.count):
        left = 0
        while left < columns:
            piece.columns = min(length, columns - left)
            for i in range(OPERANDS):
                views[i] = run.views[i]
                if i != A:
                    views[i] = columns_of(views[i], left, left + piece.columns)
                views[i].data += problem * views[i].step
            if problem == 0 or piece.step or columns > length:
                tables[ISA].copy(&piece, &views[B], 1)
            views[B] = piece
            multiply_stack(&part, tag)
            left += length


cdef inline void multiply_narrow(const Run* run, Index rows, Index depth, T* tag) noexcept nogil:
    """Problems of one vector's width, for which setting up the loops would be most of the time."""
    cdef const View* views = run.views
    cdef Tile first
    begin_tiles(&first, run, <Num[T]*>NULL)
    first.factors = Factors(
        views[A].data, views[B].data, views[A].row_stride, views[A].column_stride,
        views[B].row_stride, depth, views[B].columns,
    )
    first.c, first.addend = views[RESULT].data, views[ADDEND].data
    multiply_panels(rows, 1, first, along_stack(run, run.count), 1, <Num[T]*>NULL)


cdef void multiply_in_stages(const Run* run, Index depth, T* tag) noexcept nogil:
    """A long sum's first stage is a product, and the others a stack that all add to its result."""
    cdef View views[<int>OPERANDS]
    cdef View a = run.views[A], b = run.views[B]
    cdef Options adding = product_options(run.options.product.alpha, Scalar(1, 0))
    cdef Index later = (a.columns - 1) // depth, first = a.columns - later * depth, problem, i
    cdef Run part
    part.views, part.scratch = views, run.scratch
    cdef Mark mark = run.scratch.used
    for problem in range(run.count):
        for i in range(OPERANDS):
            views[i] = run.views[i]
            views[i].data += problem * views[i].step
            views[i].step = 0
        views[A].columns = views[B].rows = first
        part.count, part.options = 1, run.options
        entry(&part, tag)
        views[A] = columns_of(views[A], first, first + depth)
        views[B] = rows_of(views[B], first, first + depth)
        views[A].step, views[B].step = depth * a.column_stride, depth * b.row_stride
        views[ADDEND], part.count, part.options = views[RESULT], later, &adding
        run.scratch.used = mark
        entry(&part, tag)
        run.scratch.used = mark


cdef void multiply_in_two(const Run* run, Index middle, T* tag) noexcept nogil:
    """The columns before `middle`, and then the others."""
    cdef View views[<int>OPERANDS]
    cdef Index columns = run.views[B].columns, half, i
    cdef Run part
    part.views, part.count, part.options, part.scratch = views, run.count, run.options, run.scratch
    views[A] = run.views[A]
    for half in range(2):
        for i in range(B, OPERANDS):
            views[i] = columns_of(run.views[i], middle if half else 0, columns if half else middle)
        multiply_stack(&part, tag)


cdef inline Index columns_before_a_line(const Run* run, Index size) noexcept nogil:
    """Of a long multiple of one row, whose stores would otherwise cross cache lines; or else 0."""
    cdef const View* c = &run.views[RESULT]
    if c.columns * size < ALIGNED_ROW_BYTES or c.column_stride != size:
        return 0
    return -<size_t>c.data % CACHE_LINE // size if c.rows == run.views[A].columns == 1 else 0


cdef void entry(Run* run, T* tag) noexcept nogil:
    """Only b may be marked as conjugated."""
    cdef const View* a = &run.views[A]
    cdef const View* b = &run.views[B]
    cdef Num[T]* type = NULL
    if T is U32 and a.dtype == INT8:
        multiply_int8(run, <Num[U32]*>NULL)
    elif not (T is U32 or T is U64) and a.columns > stage_depth(type.is_complex):
        multiply_in_stages(run, stage_depth(type.is_complex), tag)
    elif (b.conjugate or b.column_stride != type.itemsize) and are_long_rows(b, type.itemsize):
        multiply_in_pieces(run, tag)
    elif columns_before_a_line(run, type.itemsize):
        multiply_in_two(run, columns_before_a_line(run, type.itemsize), tag)
    elif not (
        a.rows < NARROW_ROWS and 1 < b.columns <= type.width
        and b.column_stride == type.itemsize and not b.conjugate
    ):
        multiply_stack(run, tag)
    elif T is F64 and a.rows == a.columns == 4:
        multiply_narrow(run, 4, 4, tag)
    elif T is F64 and a.rows == a.columns == 3:
        multiply_narrow(run, 3, 3, tag)
    else:
        multiply_narrow(run, a.rows, a.columns, tag)


tables[ISA].tile_bytes[0] = most_vectors(<Num[F64]*>NULL) * sizeof(Num[F64])
tables[ISA].tile_bytes[1] = most_vectors(<Num[C128]*>NULL) * sizeof(Num[C128])
cdef int FAMILY = TILE_PRODUCT_FAMILY
include "pyblasops/_simd/register_integers.pxi"
