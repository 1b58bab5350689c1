"""Cuts one large product into tiles of the result or slices of the sums, for the pool's threads."""

from libc.math cimport sqrt

from pyblasops._core.scratch cimport Mark, take_panel
from pyblasops._core.view cimport (
    COMPLEX128,
    Index,
    block,
    ceiling_divide,
    columns_of,
    itemsize,
    rows_of,
    strided,
    transposed,
)
from pyblasops._products.blocks cimport blocks_per_sum, multiply_part
from pyblasops._products.problem cimport transpose_product
from pyblasops._products.symmetry cimport SYMMETRIC, mirror_lower
from pyblasops._simd.dense cimport copy, fill
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tasks.task cimport DOTS, GEMM, GEMV, INT8_TILES, STRIDED_DOTS, SYRK, TILES
from pyblasops._tuning.settings cimport block_size, threads_for, tuning

cdef enum:
    TIME_SLICE_NS = 2000000  # a shorter tile usually ends before the scheduler interrupts it
    TILE_UNIT = 8  # a tile's sides are multiples of this
    ROWS_PER_THREAD = 32  # with fewer, a wide result is cut into columns
    TILES_PER_THREAD = 4  # where nothing is packed again, smaller tiles balance the threads

cdef enum:  # when the sums are cut into slices, and not the result into tiles
    SLICED_ELEMENTS = 65536  # the most in the result
    SLICED_DEPTH_PER_SIDE = 8  # the sums are more than so many times as long as its sides
    GEMV_TERMS_PER_THREAD = 16
    DOTS_ROWS_PER_THREAD = 8  # with so many, the dots are shared by rows
    LONG_SUM = 32768  # terms, from which a floating sum is sliced even on one thread
    MOST_ACCURACY_SLICES = 256

cdef struct Job:
    Product* product
    Route route
    Scratch* scratch
    Index rows  # of a tile
    Index columns
    Index depth
    Index cut_tiles  # how many tiles are cut in two: all or none
    View partial  # the sums of each slice of the inner axis, side by side


cdef bint cut_unevenly(Product* p, bint is_remainder) noexcept nogil:
    """Narrow a tile to its first two thirds, or to the remainder. False if that part is empty.

    A worker that shares its core with a spinning thread of NumPy's runs at half speed, and then
    leaves its remainder to the caller.
    """
    cdef bint by_rows = p.c.rows >= p.c.columns
    if by_rows:
        transpose_product(p)
    cdef Index cut = p.c.columns // (3 * TILE_UNIT // 2) * TILE_UNIT
    cdef Index left = cut if is_remainder else 0, right = p.c.columns if is_remainder else cut
    p.b, p.c = columns_of(p.b, left, right), columns_of(p.c, left, right)
    p.addend = columns_of(p.addend, left, right)
    if by_rows:
        transpose_product(p)
    return left < right


cdef void multiply_tile(void* context, Index tile, Index _, Scratch* scratch) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Product p = job.product[0]
    cdef bint is_remainder = 0 < tile <= job.cut_tiles
    # Cut tiles are numbered: the first one's larger part, all remainders, the other larger parts.
    if is_remainder:
        tile -= 1
    elif tile:
        tile -= job.cut_tiles
    cdef Index across = ceiling_divide(p.c.columns, job.columns), start = tile * job.depth
    cdef Index i = tile // across * job.rows, j = tile % across * job.columns
    if job.partial.data:
        p.a = columns_of(p.a, start, min(start + job.depth, p.a.columns))
        p.b = rows_of(p.b, start, start + p.a.columns)
        p.c = block(job.partial, tile * p.c.rows, 0, p.c.rows, p.c.columns)
        p.addend, p.alpha = absent(), Scalar(1, 0)
    else:
        if job.route == SYRK:  # the lower blocks, and then the cheaper ones on the diagonal
            i = triangle_row(tile, across)
            j = tile - i * (i - 1) // 2
            if i == across:
                i = j
            i, j = i * job.rows, j * job.rows
        p.c = block(p.c, i, j, min(job.rows, p.c.rows - i), min(job.columns, p.c.columns - j))
        p.a, p.b = rows_of(p.a, i, i + p.c.rows), columns_of(p.b, j, j + p.c.columns)
        p.addend = block(p.addend, i, j, p.c.rows, p.c.columns)
        if job.cut_tiles and not cut_unevenly(&p, is_remainder):
            return
    multiply_part(job.route, &p, scratch)
    if job.route == SYRK and i != j and not job.partial.data:
        copy(block(job.product.c, j, i, p.c.columns, p.c.rows), transposed(p.c))


cdef inline Index triangle_row(Index tile, Index side) noexcept nogil:
    """The row of this block among those below the diagonal, or `side` if it comes after them."""
    return min(<Index>((1 + sqrt(1 + 8.0 * tile)) / 2), side)


cdef inline void share_tiles(Job* job, Index tiles, int threads) noexcept nogil:
    share_range(multiply_tile, job, tiles, 1, job.scratch, threads_for(threads, job.product.cost))


cdef void multiply_in_slices(Job* job, Index slices, int threads) noexcept nogil:
    """Split the inner axis, and then add the partial sums in a fixed order."""
    cdef Product* p = job.product
    cdef Product row = p[0]
    cdef Mark mark = job.scratch.used
    cdef Index m = p.c.rows, n = p.c.columns, i
    job.depth = ceiling_divide(p.a.columns, slices)
    slices = ceiling_divide(p.a.columns, job.depth)
    job.partial = take_panel(job.scratch, slices * m, n, p.dtype, True)
    row.a = take_panel(job.scratch, 1, slices, p.dtype, True)
    if job.scratch.failed:
        return
    share_tiles(job, slices, threads)
    fill(row.a, 1, 0)
    if n == 1:
        row.b = transposed(row.a)
        row.a = strided(
            job.partial.data, m, slices, itemsize(p.dtype), m * itemsize(p.dtype), p.dtype
        )
        transpose_product(&row)
        multiply_part(TILES, &row, job.scratch)
    else:
        for i in range(m):
            row.b = block(job.partial, i, 0, slices, n)
            row.b.row_stride *= m
            row.addend, row.c = rows_of(p.addend, i, i + 1), rows_of(p.c, i, i + 1)
            multiply_part(TILES, &row, job.scratch)
    if job.route == SYRK:
        mirror_lower(p.c, 1, SYMMETRIC)
    job.scratch.used = mark


cdef void choose_tiles(Job* job, int threads) noexcept nogil:
    """BLAS repacks an operand for every tile, so it gets one per thread, as square as can be."""
    cdef Index m = job.product.c.rows, n = job.product.c.columns, down = 1, across = 1, parts
    if job.route == SYRK:
        down = across = threads
    elif job.route == GEMM:
        across = threads
        for parts in range(2, threads + 1):
            if threads % parts == 0 and (
                m // parts + n * parts // threads <= m // down + n // across
            ):
                down, across = parts, threads // parts
    elif m >= ROWS_PER_THREAD * threads or m >= n:
        down = threads * (1 if n == 1 or job.route == INT8_TILES else TILES_PER_THREAD)
    else:
        across = threads
    cdef Index unit = block_size(TILE_UNIT)
    job.rows = ceiling_divide(m, down * unit) * unit
    job.columns = ceiling_divide(n, across * unit) * unit


cdef inline bint suits_slices(Route route, const Product* p, int threads) noexcept nogil:
    cdef Index m = p.c.rows, n = p.c.columns, k = p.a.columns
    if m * n > SLICED_ELEMENTS:
        return False
    if route == GEMV:
        return k > GEMV_TERMS_PER_THREAD * threads
    if (route == DOTS or route == STRIDED_DOTS) and m >= DOTS_ROWS_PER_THREAD * threads:
        return False
    return k > SLICED_DEPTH_PER_SIDE * max(m, n)


cdef inline Index slices_for_accuracy(Route route, const Product* p) noexcept nogil:
    """A sum's blocks are added one after another, so its error grows with their number. In slices
    of the square root of that number, it grows only with the root.
    """
    if p.a.columns < LONG_SUM or p.dtype > COMPLEX128:
        return 1
    cdef Index room = SLICED_ELEMENTS // max(p.c.rows * p.c.columns, 1)
    return min(<Index>sqrt(blocks_per_sum(route, p)), room, <Index>MOST_ACCURACY_SLICES)


cdef void multiply_on(Route route, Product* p, Scratch* scratch, int threads) noexcept nogil:
    cdef Job job = Job(p, route, scratch, 1, 1, 0, 0, absent())
    cdef Index m = p.c.rows, n = p.c.columns, slices = slices_for_accuracy(route, p), tiles
    if threads > 1 and tuning.parallel_ns:
        threads = <int>min(threads, 1 + p.cost / tuning.parallel_ns)
    if slices > 1:
        multiply_in_slices(&job, ceiling_divide(slices, threads) * threads, threads)
    elif threads <= 1:
        multiply_part(route, p, scratch)
    elif suits_slices(route, p, threads):
        multiply_in_slices(&job, threads, threads)
    else:
        choose_tiles(&job, threads)
        tiles = ceiling_divide(m, job.rows)
        if route == SYRK:
            tiles = tiles * (tiles + 1) // 2
        else:
            tiles *= ceiling_divide(n, job.columns)
        if route == GEMM and (tuning.block or p.cost > threads * TIME_SLICE_NS):
            job.cut_tiles = tiles
        share_tiles(&job, tiles + job.cut_tiles, threads)
