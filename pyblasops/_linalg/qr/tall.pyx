"""QR of a tall matrix in blocks of rows that fit in cache, and in parallel.

Demmel, Grigori, Hoemmen and Langou's TSQR. The signs of R's rows are not LAPACK's.
"""

from pyblasops._core.scratch cimport BLOCKS, Mark, take, take_matrix
from pyblasops._core.view cimport (
    absent,
    adjoint,
    at,
    ceiling_divide,
    column_major,
    columns_of,
    itemsize,
    rows_of,
    transposed,
)
from pyblasops._linalg.panels.operands cimport MOST_COLUMNS
from pyblasops._linalg.panels.padded cimport fetch_measured, take_padded
from pyblasops._linalg.qr.reflectors cimport triangularise
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport copy, is_finite, is_moderate, measure
from pyblasops._simd.table cimport Magnitudes
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tuning.settings cimport block_size, tuning

cdef enum:
    LEAF_BYTES = 256 << 10  # to stay in the second-level cache
    LEAF_ROWS = 2048
    ODD_LINES = 8  # with this bit set in their height, columns do not share their cache sets
    # A matrix is tall with so many rows per column, so many elements, and at most so many columns.
    TALL_RATIO = 8
    TALL_ELEMENTS = 4096
    TALL_COLUMNS = 512


cdef inline Index leaf_height(Index columns, DType dtype) noexcept nogil:
    if tuning.block:
        return 2 * columns
    cdef Index in_cache = min(LEAF_BYTES // (columns * itemsize(dtype)), <Index>LEAF_ROWS)
    return max(TALL_RATIO * columns, in_cache) | ODD_LINES


cdef bint is_tall(Index rows, Index columns) noexcept nogil:
    if tuning.block:
        return columns and rows >= 2 * columns
    return (
        0 < columns <= TALL_COLUMNS and rows >= TALL_RATIO * columns
        and rows * columns >= TALL_ELEMENTS
    )


cdef inline Index rows_in(const Tall* tall, Index leaf) noexcept nogil:
    return tall.height if leaf < tall.leaves - 1 else tall.a.rows - leaf * tall.height


cdef inline bint is_narrow(const Tall* tall) noexcept nogil:
    """Then a leaf is column-major, as the kernel needs it. Otherwise it is padded."""
    return tall.a.columns + tall.more.columns <= block_size(MOST_COLUMNS)


cdef inline View reflectors_of(const Tall* tall, Index leaf) noexcept nogil:
    cdef Index n = tall.stacked.columns
    cdef Index top = leaf * tall.height
    if is_narrow(tall):
        return column_major(at(tall.reflectors, top * n, 0), rows_in(tall, leaf), n, tall.dtype)
    return rows_of(tall.reflectors, top, top + rows_in(tall, leaf))


cdef void factor_leaves(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Tall* tall = <Tall*>context
    cdef Index n = tall.stacked.columns, leaf, top, rows
    cdef View v, t, given
    cdef Magnitudes size
    if not tall.reflectors.data:
        rows = rows_in(tall, stop - 1)
        if is_narrow(tall):
            v = take_matrix(scratch, rows, n, tall.dtype)
        else:
            v = take_padded(scratch, rows, n, tall.dtype)
        t = take_padded(scratch, n, n, tall.dtype)
    if scratch.failed:
        return
    for leaf in range(start, stop):
        top, rows = leaf * tall.height, rows_in(tall, leaf)
        if tall.reflectors.data:
            v, t = reflectors_of(tall, leaf), rows_of(tall.factors, leaf * n, leaf * n + n)
        v.rows = rows
        given = rows_of(tall.a, top, top + rows)
        if is_narrow(tall) or tall.more.columns:
            copy(columns_of(v, 0, tall.a.columns), given)
            copy(columns_of(v, tall.a.columns, n), rows_of(tall.more, top, top + rows))
            given = v
        size = measure(v) if is_narrow(tall) else fetch_measured(v, given, scratch)
        if not is_finite(size) or size.largest and not is_moderate(size.largest, tall.dtype):
            tall.immoderate = True
            return
        triangularise(
            v, t, rows_of(tall.stacked, leaf * n, leaf * n + n), tall.reflectors.data != NULL,
            scratch,
        )


cdef Tall* reduce_tall(
    View a, View more, DType dtype, bint keeps_q, Scratch* scratch, int threads
) noexcept nogil:
    """Factor [a, more]. NULL if an element is extreme or not finite, or if memory ran out."""
    cdef Index n = a.columns + more.columns
    cdef Mark mark = scratch.used
    cdef Tall* tall = <Tall*>take(scratch, 1, sizeof(Tall))
    if scratch.failed:
        return NULL
    tall.a, tall.more, tall.dtype, tall.immoderate = a, more, dtype, False
    tall.parent = NULL
    tall.height = leaf_height(n, dtype)
    if a.rows >= TALL_RATIO * n * threads:
        tall.height = min(tall.height, a.rows // threads)
    if scratch.used.blocks > BLOCKS // 3:  # each level holds some, so the tree must end here
        tall.height = a.rows
    tall.leaves = max(a.rows // tall.height, 1)
    tall.height = a.rows // tall.leaves
    tall.reflectors = absent()
    if keeps_q:
        if is_narrow(tall):
            tall.reflectors = take_matrix(scratch, a.rows * n, 1, dtype)
        else:
            tall.reflectors = take_padded(scratch, a.rows, n, dtype)
        tall.factors = take_padded(scratch, n * tall.leaves, n, dtype)
    tall.r = tall.stacked = take_matrix(scratch, n * tall.leaves, n, dtype)
    if scratch.failed:
        return NULL
    share_range(
        factor_leaves, tall, tall.leaves, ceiling_divide(tall.leaves, 4 * threads), scratch, threads
    )
    if tall.leaves > 1 and not (tall.immoderate or scratch.failed):
        tall.parent = reduce_tall(tall.stacked, absent(), dtype, keeps_q, scratch, threads)
        tall.immoderate = tall.parent == NULL
    if tall.immoderate or scratch.failed:
        scratch.used = mark
        return NULL
    if tall.parent:
        tall.r = tall.parent.r
    return tall


cdef void expand_leaves(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    """Q [x; 0] = [x; 0] - V (T (V_top^H x)), which is one large product."""
    cdef Tall* tall = <Tall*>context
    cdef Index n = tall.stacked.columns, leaf, columns = tall.multiplier.columns, top, rows
    cdef View first = take_matrix(scratch, n, columns, tall.dtype)
    cdef View second = transposed(take_matrix(scratch, columns, n, tall.dtype))
    cdef View v, x
    if scratch.failed:
        return
    for leaf in range(start, stop):
        v, x = reflectors_of(tall, leaf), rows_of(tall.multiplier, leaf * n, leaf * n + n)
        top = leaf * tall.height
        rows = min(v.rows, tall.target.rows - top)
        multiply(1, adjoint(rows_of(v, 0, n)), x, 0, first, scratch, 1)
        multiply(1, rows_of(tall.factors, leaf * n, leaf * n + n), first, 0, second, scratch, 1)
        multiply(-1, rows_of(v, 0, n), second, 1, x, scratch, 1)
        copy(rows_of(tall.target, top, top + n), x)
        multiply(
            -1, rows_of(v, n, rows), second, 0, rows_of(tall.target, top + n, top + rows),
            scratch, 1,
        )


cdef void multiply_by_q(
    Tall* tall, View x, View target, Scratch* scratch, int threads
) noexcept nogil:
    """target = Q x, where Q has as many columns as A. A target of that many rows gets the top."""
    cdef Index n = tall.stacked.columns, leaves = tall.leaves if target.rows > n else 1
    cdef Mark mark = scratch.used
    tall.multiplier, tall.target = take_matrix(scratch, leaves * n, x.columns, tall.dtype), target
    if scratch.failed:
        return
    if tall.parent:
        multiply_by_q(tall.parent, x, tall.multiplier, scratch, threads)
    else:
        copy(tall.multiplier, x)
    share_range(expand_leaves, tall, leaves, ceiling_divide(leaves, 4 * threads), scratch, threads)
    scratch.used = mark
