"""Triangular systems, and the updates of the factorisations that are made of them."""

from pyblasops._core.scratch cimport Mark, take_matrix
from pyblasops._core.view cimport (
    block,
    columns_of,
    even_part,
    is_complex,
    itemsize,
    reversed_axes,
    rows_of,
    upside_down,
)
from pyblasops._linalg.panels.padded cimport clear_padding, take_padded
from pyblasops._linalg.triangular.operands cimport TRIANGLE, VECTOR
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport copy
from pyblasops._simd.rows cimport MAX_VECTORS, TILE_ROWS
from pyblasops._simd.table cimport (
    SUBSTITUTION_FAMILY,
    TRIANGULAR_SOLVE,
    Options,
    Run,
    active,
    detailed_options,
    solve_options,
)
from pyblasops._tasks.task cimport lane_count
from pyblasops._tasks.unplanned cimport run_within
from pyblasops._tuning.settings cimport block_size

cdef enum:
    # A strip of so many rows stays in the first-level cache.
    REAL_DEPTH = 128
    COMPLEX_DEPTH = 80
    COPIED_COLUMNS = 192  # of right-hand sides at a time: whole strips of any type
    BLAS_ROWS = 16  # from here, the BLAS's products are faster than the baseline's tiles
    BASELINE_BYTES = 16  # in a register
    BASELINE_SIDE = 32  # of a triangle that its tiles solve


cdef Index deepest_update(DType dtype) noexcept nogil:
    if active.bytes == BASELINE_BYTES:
        return block_size(BASELINE_SIDE)
    return block_size(COMPLEX_DEPTH if is_complex(dtype) else REAL_DEPTH)


cdef inline void run_in_tiles(Update* update) noexcept nogil:
    cdef Options options = detailed_options(update)
    cdef Run run
    run.options = &options
    active.kernels[<int>SUBSTITUTION_FAMILY][<int>update.c.dtype][0](&run, NULL)


cdef void run_in_products(Update update, Scratch* scratch) noexcept nogil:
    """Only the solved rows are left to the tiles."""
    cdef View a = rows_of(update.a, update.solved, update.c.rows), b = update.b
    cdef View c = rows_of(update.c, update.solved, update.c.rows)
    cdef Index top = 0, height = BASELINE_SIDE if update.hermitian else c.rows, bottom
    update.c.rows, b.rows = update.solved, b.rows + update.solved
    run_in_tiles(&update)
    if c.row_stride < 0:
        a, b, c = reversed_axes(a), upside_down(b), upside_down(c)
    while top < c.rows:  # a band of a triangle, or else all the rows
        bottom = min(top + height, c.rows)
        multiply(
            -1, rows_of(a, top, bottom), columns_of(b, top, b.columns), not update.assigns,
            block(c, top, top, bottom - top, c.columns - top), scratch, 1,
        )
        top = bottom


cdef void run_update(Update* update, Scratch* scratch) noexcept nogil:
    if active.bytes == BASELINE_BYTES and update.c.rows - update.solved >= BLAS_ROWS:
        run_in_products(update[0], scratch)
    else:
        run_in_tiles(update)


cdef inline Index even_depth(Index depth, View c) noexcept nogil:
    """Narrow strips can be deeper, and then a is read in longer runs."""
    cdef Index most = deepest_update(c.dtype)
    if depth <= most:
        return depth
    if active.bytes != BASELINE_BYTES and c.columns <= lane_count(c.dtype):
        most *= MAX_VECTORS
    return even_part(depth, most, TILE_ROWS)


cdef void subtract_product(View a, View b, View c, bint assigns, Scratch* scratch) noexcept nogil:
    """c -= a b, or c = -a b if it assigns. b and c are padded, and b has rows."""
    cdef Index depth = even_depth(b.rows, c), start = 0, stop
    cdef Update update = Update(a, b, c, 0, False, False, assigns)
    while start < b.rows:
        stop = min(start + depth, b.rows)
        update.a, update.b = columns_of(a, start, stop), rows_of(b, start, stop)
        run_update(&update, scratch)
        start, update.assigns = stop, False


cdef void eliminate(View a, bint unit_diagonal, View x, Scratch* scratch) noexcept nogil:
    """Solve the top of a padded x by the lower triangle atop a, and update the rest by a's rest."""
    cdef Index depth = even_depth(a.columns, x), start = 0
    cdef Update update = Update(a, x, x, 0, unit_diagonal, False, False)
    while start < a.columns:
        update.solved = min(depth, a.columns - start)
        update.a = block(a, start, start, a.rows - start, update.solved)
        update.b, update.c = rows_of(x, start, start), rows_of(x, start, a.rows)
        run_update(&update, scratch)
        start += depth


cdef void substitute_padded(
    View a, bint lower, bint unit_diagonal, View x, Scratch* scratch
) noexcept nogil:
    """x = a^-1 x. An upper triangle is a lower one with both axes reversed."""
    if lower:
        eliminate(a, unit_diagonal, x, scratch)
    else:
        eliminate(reversed_axes(a), unit_diagonal, upside_down(x), scratch)


cdef void substitute_vector(
    View a, bint lower, bint unit_diagonal, View b, Scratch* scratch
) noexcept nogil:
    """In a copy where that is needed, which is conjugated if a is."""
    cdef View views[VECTOR + 1]
    cdef Options options = solve_options(TRIANGULAR_SOLVE, lower, unit_diagonal, False)
    cdef bint copies = b.row_stride != itemsize(b.dtype) or a.conjugate != b.conjugate
    views[TRIANGLE], views[VECTOR] = a, b
    if copies:
        views[VECTOR] = take_matrix(scratch, b.rows, 1, b.dtype)
        views[VECTOR].conjugate = a.conjugate
        if scratch.failed:
            return
        copy(views[VECTOR], b)
    run_within(SUBSTITUTION_FAMILY, views, &options, scratch)
    if copies:
        copy(b, views[VECTOR])


cdef void substitute(
    View a, bint lower, bint unit_diagonal, View b, Scratch* scratch
) noexcept nogil:
    """b = a^-1 b, where they have one type and any strides."""
    cdef Mark mark = scratch.used
    cdef Index left = 0, right, size = itemsize(a.dtype)
    cdef View x
    if b.columns == 1 and (a.row_stride == size or a.column_stride == size):
        substitute_vector(a, lower, unit_diagonal, b, scratch)
        left, scratch.used = 1, mark
    while left < b.columns and b.rows:
        right = min(left + block_size(COPIED_COLUMNS), b.columns)
        x = take_padded(scratch, b.rows, right - left, b.dtype)
        if scratch.failed:
            return
        clear_padding(x)
        copy(x, columns_of(b, left, right))
        substitute_padded(a, lower, unit_diagonal, x, scratch)
        copy(columns_of(b, left, right), x)
        left, scratch.used = right, mark
