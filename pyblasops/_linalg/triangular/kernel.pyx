"""The step that the large factorisations share: a product, with a triangular solve fused in.

Vectors run along the rows of b and c. A strip of their columns stays in the first-level cache
while tiles, held in registers, go down it.
"""

from pyblasops._core.view cimport Index, at
from pyblasops._linalg.triangular.operands cimport TRIANGLE, VECTOR, Update
from pyblasops._linalg.triangular.vectors cimport solve_vector
from pyblasops._simd.rows cimport MAX_VECTORS, TILE_ROWS, most_vectors
from pyblasops._simd.streams cimport CACHE_LINE, prefetch
from pyblasops._simd.table cimport SUBSTITUTION_FAMILY, TRIANGULAR_SOLVE, Run
from pyblasops._simd.vectors cimport Floating, Num, Real

cdef enum:
    LONG_SUM = 32  # terms, in whose time a tile of c can come from a far cache
    PREFETCHED_ROWS = 12  # ahead in a, which the first strip may find in another core's cache
    FEW_SUMS = 4  # would each wait for their last addition, so their terms go to two sets by turns

cdef struct Tile:
    char* a
    char* b
    char* c
    Index a_row_stride
    Index a_column_stride
    Index b_row_stride
    Index c_row_stride
    Index depth
    bint conjugates


cdef inline void add_layer(
    Num[Floating]* sums, Index rows, Index vectors, Tile* tile, bint conjugates
) noexcept nogil:
    """Add a column of a times a row of b, and step to the next."""
    cdef Num[Floating] line[<int>MAX_VECTORS]
    cdef Num[Floating] element
    cdef Index i, j
    for j in range(vectors):
        line[j].load_unordered(tile.b + j * sizeof(Num[Floating]), sums.width)
        line[j].keep_in_register()
    for i in range(rows):
        element.broadcast(tile.a + i * tile.a_row_stride)
        for j in range(vectors):
            sums[i * vectors + j].add_product(element.conj() if conjugates else element, line[j])
    tile.a += tile.a_column_stride
    tile.b += tile.b_row_stride


cdef inline void accumulate(
    Num[Floating]* sums, Index rows, Index vectors, Tile tile, bint conjugates
) noexcept nogil:
    cdef Num[Floating] others[<int>FEW_SUMS]
    cdef Index count = rows * vectors, i, _
    if count * (1 + sums.is_complex) <= FEW_SUMS:
        for i in range(count):
            others[i] = 0.0
        for _ in range(tile.depth >> 1):
            add_layer(sums, rows, vectors, &tile, conjugates)
            add_layer(&others[0], rows, vectors, &tile, conjugates)
        for i in range(count):
            sums[i] += others[i]
        tile.depth &= 1
    for _ in range(tile.depth):
        add_layer(sums, rows, vectors, &tile, conjugates)


cdef inline Num[Floating] on_diagonal(Tile tile, Index i, Index j, Floating* tag) noexcept nogil:
    """An element of the block of a's triangle that lies beside this tile."""
    cdef Num[Floating] element
    element.broadcast(tile.a + i * tile.a_row_stride + (tile.depth + j) * tile.a_column_stride)
    return element.conj() if element.is_complex and tile.conjugates else element


cdef inline void store_row(Num[Floating]* row, Index vectors, char* place) noexcept nogil:
    cdef Index j
    for j in range(vectors):
        row[j].store_unordered(place + j * sizeof(Num[Floating]), row.width)


cdef inline void solve_tile(
    Num[Floating]* x, Index rows, Index vectors, Tile tile, bint unit_diagonal, bint takes_roots
) noexcept nogil:
    """For Cholesky's factor, the triangle is read back from the rows that were just stored."""
    cdef Num[Floating] element, root
    cdef Num[Floating]* row
    cdef Real[Floating] scale
    cdef Index i, j, p
    cdef Floating* tag = NULL
    for i in range(rows):
        row = x + i * vectors
        for p in range(i):
            element = on_diagonal(tile, i, p, tag)
            for j in range(vectors):
                row[j].subtract_product(element, x[p * vectors + j])
        if takes_roots:
            store_row(row, 1, tile.c + i * tile.c_row_stride)
            root = on_diagonal(tile, i, i, tag).real().sqrt()
            scale = root.real().reciprocal()
            for j in range(vectors):
                row[j] = row[j] * scale
        elif not unit_diagonal:
            element = on_diagonal(tile, i, i, tag).reciprocal()
            for j in range(vectors):
                row[j] *= element
        store_row(row, vectors, tile.c + i * tile.c_row_stride)
        if takes_roots:
            root.store_lane(
                0, tile.a + i * tile.a_row_stride + (tile.depth + i) * tile.a_column_stride
            )


cdef inline void update_tile(
    Index rows, Index vectors, Tile* tile, const Update* update, bint solves, bint takes_roots,
    Floating* tag,
) noexcept nogil:
    """The products are summed apart from c, so that they are not rounded at its scale."""
    cdef Num[Floating] sums[<int>TILE_ROWS * <int>MAX_VECTORS]
    cdef Num[Floating] given
    cdef Index i, j
    for i in range(rows * vectors):
        sums[i] = 0.0
    if vectors > 1 and tile.depth >= LONG_SUM:
        for i in range(rows):
            for j in range((vectors * <Index>sizeof(given) + CACHE_LINE - 1) // CACHE_LINE):
                prefetch(tile.c + i * tile.c_row_stride + j * CACHE_LINE)
    if given.is_complex and tile.conjugates:
        accumulate(&sums[0], rows, vectors, tile[0], True)
    else:
        accumulate(&sums[0], rows, vectors, tile[0], False)
    if solves or not update.assigns:
        for i in range(rows):
            for j in range(vectors):
                given.load_unordered(
                    tile.c + i * tile.c_row_stride + j * sizeof(given), given.width
                )
                sums[i * vectors + j] = given - sums[i * vectors + j]
    else:
        for i in range(rows * vectors):
            sums[i] = -sums[i]
    if solves:
        solve_tile(&sums[0], rows, vectors, tile[0], update.unit_diagonal, takes_roots)
        tile.depth += rows
    else:
        for i in range(rows):
            store_row(&sums[i * vectors], vectors, tile.c + i * tile.c_row_stride)
    tile.a += rows * tile.a_row_stride
    tile.c += rows * tile.c_row_stride


cdef inline void prefetch_ahead(char* a, Index stride, Index row_bytes) noexcept nogil:
    cdef Index i, line
    for line in range((row_bytes + CACHE_LINE - 1) // CACHE_LINE):
        for i in range(TILE_ROWS):
            prefetch(a + (PREFETCHED_ROWS + i) * stride + line * CACHE_LINE)


cdef inline void update_strip(
    Index vectors, const Update* update, Index left, Index top, Index bottom, Floating* tag
) noexcept nogil:
    cdef Num[Floating]* type = NULL
    cdef Index solved = min(update.solved, bottom)
    cdef Index row_bytes = update.a.columns * type.itemsize
    cdef bint takes_roots
    cdef bint prefetches = (
        left == 0 and update.a.columns >= LONG_SUM and update.a.column_stride == type.itemsize
    )
    cdef Tile tile
    tile.a, tile.b = at(update.a, top, 0), at(update.b, 0, left)
    tile.c, tile.depth = at(update.c, top, left), update.b.rows + min(top, update.solved)
    tile.a_row_stride, tile.a_column_stride = update.a.row_stride, update.a.column_stride
    tile.b_row_stride, tile.c_row_stride = update.b.row_stride, update.c.row_stride
    tile.conjugates = update.a.conjugate
    while top < solved:
        takes_roots = update.hermitian and top >= left
        # Odd rows come first, while the sums are short; but Cholesky's keep to their vectors.
        if (
            top + TILE_ROWS <= solved and type.width >= TILE_ROWS if update.hermitian
            else (solved - top) % TILE_ROWS == 0
        ):
            update_tile(TILE_ROWS, vectors, &tile, update, True, takes_roots, tag)
            top += TILE_ROWS
        else:
            update_tile(1, vectors, &tile, update, True, takes_roots, tag)
            top += 1
    while vectors == 1 and not type.is_complex and top + 2 * TILE_ROWS <= bottom:
        update_tile(2 * TILE_ROWS, vectors, &tile, update, False, False, tag)
        top += 2 * TILE_ROWS
    while top + TILE_ROWS <= bottom:
        if prefetches and top + PREFETCHED_ROWS + TILE_ROWS <= bottom:
            prefetch_ahead(tile.a, tile.a_row_stride, row_bytes)
        update_tile(TILE_ROWS, vectors, &tile, update, False, False, tag)
        top += TILE_ROWS
    while top < bottom:
        update_tile(1, vectors, &tile, update, False, False, tag)
        top += 1


cdef void update_any_strip(
    Index vectors, const Update* update, Index left, Index top, Index bottom, Floating* tag
) noexcept nogil:
    cdef Index most = most_vectors(<Num[Floating]*>NULL)
    if vectors == 1:
        update_strip(1, update, left, top, bottom, tag)
    elif most >= 2 and vectors == 2:
        update_strip(2, update, left, top, bottom, tag)
    elif most >= 3 and vectors == 3:
        update_strip(3, update, left, top, bottom, tag)
    elif most >= 4:
        update_strip(4, update, left, top, bottom, tag)


cdef inline void update_strips(const Update* update, Floating* tag) noexcept nogil:
    cdef Num[Floating]* type = NULL
    cdef Index width = type.width, most = most_vectors(type), rows = update.c.rows
    cdef Index remaining = (update.c.columns + width - 1) // width, left = 0, vectors, top, bottom
    while remaining:
        # The last two strips share their columns evenly, so that neither is very narrow.
        vectors = (remaining + 1) // 2 if most < remaining < 2 * most else min(remaining, most)
        remaining -= vectors
        if not update.hermitian:
            update_any_strip(vectors, update, left, 0, rows, tag)
            left += vectors * width
            continue
        top = 0
        while vectors:  # the strip loses a vector wherever the diagonal leaves one behind
            bottom = min(left + width, rows)
            if top < bottom:
                update_any_strip(vectors, update, left, top, bottom, tag)
            top, left, vectors = bottom, left + width, vectors - 1


cdef void entry(Run* run, Floating* tag) noexcept nogil:
    cdef bint unit_diagonal = run.options.solve.unit_diagonal
    if run.options.operation != TRIANGULAR_SOLVE:
        update_strips(<const Update*>run.options.details, tag)
    elif run.options.solve.lower:
        solve_vector(run.views[TRIANGLE], True, unit_diagonal, run.views[VECTOR].data, tag)
    else:
        solve_vector(run.views[TRIANGLE], False, unit_diagonal, run.views[VECTOR].data, tag)


cdef int FAMILY = SUBSTITUTION_FAMILY
include "pyblasops/_simd/register_floating.pxi"
