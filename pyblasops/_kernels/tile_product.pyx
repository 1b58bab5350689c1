"""Products of one matrix at a time, with vectors along its rows and tiles held in registers."""

from .._runtime.scratch cimport take
from .._runtime.view cimport Index, Scalar, View, at, columns_of, strided
from .rows cimport T, load_strided
from .simd cimport ISA, REGISTERS, Num
from .table cimport TILE_PRODUCT_FAMILY, Options, Run, tables

cdef enum:
    MAX_ROWS = 4
    MAX_VECTORS = 4

# Where one tile reads and writes.
cdef struct Tile:
    char* a
    char* b
    char* c
    char* addend
    Index a_row_stride
    Index a_column_stride
    Index b_row_stride
    Index c_row_stride
    Index depth
    Index tail  # the lanes of the last vector that are in use
    bint plain  # the sums go to contiguous rows as they are
    Run* run


cdef void finish(
    Num[T]* sums, Index rows, Index vectors, const Tile* tile, T* tag
) noexcept nogil:
    """Store alpha * sums + beta * addend, for any strides."""
    cdef Scalar alpha = tile.run.options.alpha, beta = tile.run.options.beta
    cdef View addend = tile.run.views[2], c = tile.run.views[3]
    cdef Num[T] value
    cdef Index i, j, count
    cdef int lane
    addend.data, c.data = tile.addend, tile.c
    for j in range(vectors):
        count = sums.width if j < vectors - 1 else tile.tail
        for i in range(rows):
            value = sums[i * vectors + j].scaled(alpha.real, alpha.imag)
            if addend.data:
                value += load_strided(
                    at(addend, i, j * sums.width), addend.column_stride, count, tag
                ).scaled(beta.real, beta.imag)
            if c.conjugate:
                value = value.conj()
            if c.column_stride == sums.itemsize:
                value.store(at(c, i, j * sums.width), count)
            else:
                for lane in range(count):
                    value.store_lane(lane, at(c, i, j * sums.width + lane))


cdef inline void multiply_tile(Index rows, Index vectors, Tile* tile, T* tag) noexcept nogil:
    cdef Num[T] sums[MAX_ROWS * MAX_VECTORS]
    cdef Num[T] spilled[MAX_ROWS * MAX_VECTORS]
    cdef Num[T] line[MAX_VECTORS]
    cdef Num[T] element
    cdef Index i, j, p, size = element.width * element.itemsize
    for i in range(rows * vectors):
        sums[i] = 0.0
    for p in range(tile.depth):
        for j in range(vectors):
            line[j].load(
                tile.b + p * tile.b_row_stride + j * size,
                element.width if j < vectors - 1 else tile.tail,
            )
        for i in range(rows):
            element.broadcast(tile.a + i * tile.a_row_stride + p * tile.a_column_stride)
            for j in range(vectors):
                sums[i * vectors + j].add_product(element, line[j])
    if tile.plain:
        for i in range(rows):
            for j in range(vectors):
                sums[i * vectors + j].store(
                    tile.c + i * tile.c_row_stride + j * size,
                    element.width if j < vectors - 1 else tile.tail,
                )
    else:
        for i in range(rows * vectors):
            spilled[i] = sums[i]
        finish_from(tile, spilled, rows, vectors, tag)
    tile.a += rows * tile.a_row_stride
    tile.c += rows * tile.c_row_stride
    if tile.addend:
        tile.addend += rows * tile.run.views[2].row_stride


cdef inline void finish_from(
    Tile* tile, Num[T]* sums, Index rows, Index vectors, T* tag
) noexcept nogil:
    cdef Tile copy = tile[0]  # lets the caller's stay in registers
    finish(sums, rows, vectors, &copy, tag)


cdef inline void multiply_panel(Index rows, Index vectors, Tile tile, T* tag) noexcept nogil:
    while rows >= MAX_ROWS:
        multiply_tile(MAX_ROWS, vectors, &tile, tag)
        rows -= MAX_ROWS
    if rows == 3:
        multiply_tile(3, vectors, &tile, tag)
    elif rows == 2:
        multiply_tile(2, vectors, &tile, tag)
    elif rows == 1:
        multiply_tile(1, vectors, &tile, tag)


cdef inline Index most_vectors(Num[T]* type) noexcept nogil:
    """The sums fill half of the registers."""
    return REGISTERS // (2 * MAX_ROWS) // (2 if type.is_complex else 1)


cdef void entry(Run* run, T* tag) noexcept nogil:
    """The panels of b are packed where its rows are not contiguous. Only b may be conjugated."""
    cdef View a = run.views[0], b = run.views[1], addend = run.views[2], c = run.views[3]
    cdef View panel, packed
    cdef Num[T]* type = NULL
    cdef Index most = most_vectors(type), width = type.width, size = type.itemsize
    cdef Index _, start, vectors, remaining
    cdef bint packs = b.rows and (b.conjugate or b.column_stride != size and b.columns > 1)
    cdef bint packs_once = b.step == 0 and b.columns <= most * width
    cdef Tile tile
    if packs:
        packed = strided(NULL, b.rows, 0, min(b.columns, most * width) * size, size, b.dtype)
        packed.data = <char*>take(run.scratch, b.rows, packed.row_stride)
        if run.scratch.failed:
            return
    tile.a_row_stride, tile.a_column_stride = a.row_stride, a.column_stride
    tile.b_row_stride = packed.row_stride if packs else b.row_stride
    tile.c_row_stride, tile.depth, tile.run = c.row_stride, a.columns, run
    tile.plain = is_plain(run) and (c.column_stride == size or c.columns == 1)
    for _ in range(run.count):
        start = 0
        while start < c.columns:
            remaining = (c.columns - start + width - 1) // width
            vectors = (remaining + 1) // 2 if most < remaining < 2 * most else min(remaining, most)
            panel = columns_of(b, start, min(start + vectors * width, c.columns))
            tile.a, tile.b, tile.c = a.data, panel.data, at(c, 0, start)
            tile.addend = at(addend, 0, start) if addend.data else NULL
            tile.tail = panel.columns - (vectors - 1) * width
            if packs:
                tile.b, packed.columns = packed.data, panel.columns
                if a.data == run.views[0].data or not packs_once:
                    tables[ISA].copy(&packed, &panel, 1)
            if vectors == 1:
                multiply_panel(a.rows, 1, tile, tag)
            elif most >= 2 and vectors == 2:
                multiply_panel(a.rows, 2, tile, tag)
            elif most >= 4 and vectors == 3:
                multiply_panel(a.rows, 3, tile, tag)
            elif most >= 4:
                multiply_panel(a.rows, 4, tile, tag)
            start += panel.columns
        a.data += a.step
        b.data += b.step
        c.data += c.step
        addend.data += addend.step


cdef inline bint is_plain(const Run* run) noexcept nogil:
    cdef const Options* options = run.options
    return (
        options.alpha.real == 1 and options.alpha.imag == 0
        and not run.views[2].data and not run.views[3].conjugate
    )


cdef int FAMILY = TILE_PRODUCT_FAMILY
include "register_rows.pxi"
