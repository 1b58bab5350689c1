"""One product of any size: its route, its tiles for the pool, and the packing of its panels."""

from libc.math cimport sqrt

from .._kernels.table cimport INNER_PRODUCT_FAMILY, TILE_PRODUCT_FAMILY, Options, Run, active
from .._runtime.blas cimport gemm, gemv, syrk
from .._runtime.layout cimport BLAS_LIMIT, suits_blas, takes_as_factor
from .._runtime.scratch cimport Mark, take_matrix
from .._runtime.view cimport (
    COMPLEX128,
    INT8,
    INT32,
    Index,
    block,
    ceiling_divide,
    columns_of,
    conjugated,
    is_complex,
    itemsize,
    magnitude,
    rows_of,
    strided,
    transposed,
)
from .dense cimport copy, fill
from .ranges cimport share_range
from .task cimport DOTS, FILL, GEMM, GEMV, INT8_TILES, SYRK, TILES
from .tuning cimport ALWAYS, NEVER, block_size, tuning

cdef enum:
    A = 1
    B = 2
    ADDEND = 4
    C = 8
    TIME_SLICE_NS = 2000000  # a shorter tile usually ends before the scheduler interrupts it

cdef struct Job:
    Product* product
    Route route
    Scratch* scratch
    Index rows  # of a tile
    Index columns
    Index depth
    Index pairs  # of tiles, if each is cut in two; else 0
    View partial  # the sums of each slice of the inner axis, side by side


cdef inline void transpose_product(Product* p) noexcept nogil:
    p.a, p.b = transposed(p.b), transposed(p.a)
    p.addend, p.c = transposed(p.addend), transposed(p.c)
    p.transposed = not p.transposed


cdef inline bint has_rows(View view) noexcept nogil:
    """Whether its rows are contiguous."""
    return view.column_stride == itemsize(view.dtype) or view.columns == 1


cdef inline bint is_gram(const Product* p) noexcept nogil:
    return (
        p.a.data == p.b.data and p.a.rows == p.b.columns and p.a.dtype == p.b.dtype == p.dtype
        and p.a.row_stride == p.b.column_stride and p.a.column_stride == p.b.row_stride
        and not (p.a.conjugate or p.b.conjugate or p.addend.data)
        and p.c.dtype == p.dtype and suits_blas(p.a) and suits_blas(p.c)
    )


cdef inline Route vector_route(Product* p, bint has_blas) noexcept nogil:
    if p.c.columns > 1:
        transpose_product(p)
    if p.a.rows < 4 or p.a.rows * p.a.columns <= 16 or not has_rows(transposed(p.a)) and (has_rows(p.a) or p.a.rows * p.a.columns < 16384):
        if p.a.conjugate and not p.addend.data:
            p.a, p.b, p.c = conjugated(p.a), conjugated(p.b), conjugated(p.c)
        return DOTS
    if has_blas and not p.b.conjugate and (
        tuning.kernels == NEVER or p.a.columns > 16 and p.a.rows * p.a.columns > 16384
    ):
        return GEMV
    transpose_product(p)
    return TILES


cdef bint has_int8_route(const Product* p) noexcept nogil:
    return p.a.dtype == p.b.dtype == INT8 and p.dtype == INT32 and tuning.kernels != NEVER and (
        tuning.kernels == ALWAYS or active.bytes > 16 and min(p.c.rows, p.c.columns, p.a.columns) >= 8
    )


cdef Route choose_route(Product* p) noexcept nogil:
    """It may transpose the product, to suit the route."""
    cdef Index k = p.a.columns
    cdef bint has_blas = p.dtype <= COMPLEX128 and tuning.kernels != ALWAYS
    if k and (p.c.rows == 1 or p.c.columns == 1):
        return vector_route(p, has_blas)
    if magnitude(p.c.row_stride) < magnitude(p.c.column_stride) and p.c.rows > 1 or p.c.columns == 1:
        transpose_product(p)
    if k == 0:
        return FILL
    if has_int8_route(p):
        return INT8_TILES
    cdef Index m = p.c.rows, n = p.c.columns
    cdef Index size = itemsize(p.dtype), side = 64 if active.bytes > 16 else 8
    cdef bint is_thin = n * size <= 2 * side or m <= 4
    cdef bint is_small = k <= side // 2 or max(m, n, k) * size <= 16 * side or max(m, n) <= side // 2
    if is_complex(p.dtype) and active.bytes < 64:  # with 16 registers its tiles only equal BLAS's
        is_thin, is_small = min(m, n) <= 4, k <= 12 or m * n * k <= 8192
    if has_blas and (
        tuning.kernels == NEVER or not (is_thin or is_small) or is_gram(p) and n > side // 2
    ):
        return SYRK if is_gram(p) else GEMM
    # Sums along contiguous lines need no packing, but each ends in a sum across its lanes.
    if has_rows(p.a) and has_rows(transposed(p.b)) and not has_rows(p.b) and (
        k * size >= 2 * active.bytes * min(m, n) and (min(m, n) <= 4 or not is_complex(p.dtype))
    ):
        if m < 4 <= n:
            transpose_product(p)
        return DOTS
    return GEMM if has_blas and k > side and not (is_thin or has_rows(p.b)) else TILES


cdef unsigned packed_operands(const Product* p, Route route) noexcept nogil:
    """A bit for each of a, b, the addend and c that goes through scratch memory."""
    cdef unsigned packed = (
        A * (p.a.dtype != p.dtype) | B * (p.b.dtype != p.dtype)
        | ADDEND * (p.addend.data != NULL and p.addend.dtype != p.dtype)
        | C * (p.c.dtype != p.dtype or p.c.conjugate)
    )
    if route == GEMM or route == GEMV:
        if not suits_blas(p.c):
            packed |= C
        if not takes_as_factor(p.a, result_layout(p, route, packed & C)):
            packed |= A
        if not takes_as_factor(p.b, result_layout(p, route, packed & C)):
            packed |= B
        return packed
    if route == INT8_TILES:
        return packed & ~(A | B)
    if route == DOTS and p.a.rows > 4 and has_rows(p.a) and not has_rows(transposed(p.b)):
        packed |= B
    return packed | A * p.a.conjugate


cdef inline View result_layout(const Product* p, Route route, bint packed) noexcept nogil:
    """A packed result is row-major; gemv reads its operands as for a column-major one."""
    cdef Index size = itemsize(p.dtype)
    if route == GEMV:
        return strided(NULL, 2, 1, size, size, p.dtype)
    return strided(NULL, 2, 2, 2 * size, size, p.dtype) if packed else p.c


cdef double product_cost(const Product* p) noexcept nogil:
    cdef double m = p.c.rows, n = p.c.columns, k = p.a.columns, size = itemsize(p.dtype)
    cdef double products = m * k * max(n * size, <double>active.bytes if n > 1 else 0)
    return (
        3 + products * (0.3 if is_complex(p.dtype) else 0.15) / active.bytes
        + 0.015 * size * (m * k + k * n + m * n)
    )


cdef void run_kernel(Route route, Product* p, Scratch* scratch) noexcept nogil:
    """In bands of rows, so that a stays in cache while the kernel goes along b."""
    cdef View views[4]
    cdef Options options
    cdef Run run
    cdef Mark mark = scratch.used
    cdef Index top = 0, band = max(64, 4096 // (p.a.columns + p.c.columns) & -4)
    if route == INT8_TILES:
        band = 256
    elif route == DOTS:
        band = p.c.rows
    options.alpha, options.beta = p.alpha, p.beta
    run.views, run.count, run.options, run.scratch = views, 1, &options, scratch
    while top < p.c.rows:
        band = min(band, p.c.rows - top)
        views[0], views[1] = rows_of(p.a, top, top + band), p.b
        views[2], views[3] = rows_of(p.addend, top, top + band), rows_of(p.c, top, top + band)
        active.kernels[<int>(INNER_PRODUCT_FAMILY if route == DOTS else TILE_PRODUCT_FAMILY)][
            <int>p.dtype
        ][0](&run, NULL)
        scratch.used = mark
        top += band


cdef void run_block(Route route, Product* p, Scratch* scratch) noexcept nogil:
    cdef Product addition
    if route != GEMM and route != GEMV:
        run_kernel(route, p, scratch)
        return
    if not p.addend.data:
        p.beta = Scalar(0, 0)
        if route == GEMV:
            fill(p.c, 0, 0)  # some versions of OpenBLAS scale by a zero beta, and keep a NaN
    elif p.addend.data != p.c.data or is_complex(p.dtype) and (p.beta.real != 1 or p.beta.imag):
        addition = p[0]
        addition.a.columns = addition.b.rows = 0
        addition.alpha = Scalar(1, 0)
        run_kernel(choose_route(&addition), &addition, scratch)
        p.beta = Scalar(1, 0)
    if route == GEMV:
        gemv(p.alpha, p.a, p.b, p.beta, p.c)
    else:
        gemm(p.alpha, p.a, p.b, p.beta, p.c)


cdef inline View take_panel(
    Scratch* scratch, Index rows, Index columns, DType dtype, bint by_rows
) noexcept nogil:
    if by_rows:
        return transposed(take_matrix(scratch, columns, rows, dtype))
    return take_matrix(scratch, rows, columns, dtype)


cdef inline View through(View panel, View part, bint packs) noexcept nogil:
    if not packs:
        return part
    panel.rows, panel.columns = part.rows, part.columns
    copy(panel, part)
    return panel


cdef inline bint leans_to_rows(View view) noexcept nogil:
    return magnitude(view.column_stride) <= magnitude(view.row_stride)


cdef void multiply_serially(Route route, const Product* whole, Scratch* scratch) noexcept nogil:
    cdef unsigned packed = packed_operands(whole, route)
    cdef Index m = whole.c.rows, n = whole.c.columns, k = whole.a.columns
    cdef Index rows = BLAS_LIMIT, columns = BLAS_LIMIT, depth = BLAS_LIMIT, i, j, p
    if route == TILES:
        columns, depth = block_size(4096 // itemsize(whole.dtype)), block_size(256)
        if whole.b.conjugate or not has_rows(whole.b):  # its packed panels fit on the stack
            depth = block_size(2048 // active.bytes)
    elif route == INT8_TILES:
        depth = block_size(512)
    elif route == DOTS and min(m, n) > 4:
        columns, depth = block_size(48), block_size(4096 // itemsize(whole.dtype))
    if packed:
        rows, columns = block_size(1024 if min(m, n) > 64 else 128), min(columns, block_size(1024))
    if packed & (A | B):
        depth = block_size(512 if m * n > 16 else 2048)
    rows, columns, depth = min(rows, m), min(columns, n), min(depth, k)
    cdef Product part = whole[0], panels = whole[0]
    cdef Mark mark = scratch.used
    cdef View target
    cdef DType dtype = whole.dtype
    if packed & A:
        panels.a = take_panel(scratch, rows, depth, dtype, route == DOTS or leans_to_rows(part.a))
    if packed & B:
        panels.b = take_panel(
            scratch, depth, columns, dtype, route == TILES or route != DOTS and leans_to_rows(part.b)
        )
    if packed & ADDEND:
        panels.addend = take_panel(scratch, rows, columns, dtype, True)
    if packed & C:
        panels.c = take_panel(scratch, rows, columns, dtype, True)
    j = 0
    while j < n and not scratch.failed:
        i = 0
        while i < m:
            target = block(whole.c, i, j, min(rows, m - i), min(columns, n - j))
            part.c = block(panels.c, 0, 0, target.rows, target.columns) if packed & C else target
            part.addend, part.beta = whole.addend, whole.beta
            if whole.addend.data:
                part.addend = block(whole.addend, i, j, target.rows, target.columns)
                part.addend = through(panels.addend, part.addend, packed & ADDEND)
            p = 0
            while True:
                part.a = block(whole.a, i, p, target.rows, min(depth, k - p))
                if i == 0 or depth < k:
                    part.b = block(whole.b, p, j, part.a.columns, target.columns)
                    part.b = through(panels.b, part.b, packed & B)
                part.a = through(panels.a, part.a, packed & A)
                run_block(route, &part, scratch)
                part.addend, part.beta = part.c, Scalar(1, 0)
                p += depth
                if p >= k:
                    break
            if packed & C:
                copy(target, part.c)
            i += rows
        j += columns
    scratch.used = mark


cdef void mirror_lower(View c) noexcept nogil:
    cdef Index half = c.rows // 2, rest = c.rows - half, i
    if c.rows <= 8:
        for i in range(1, c.rows):
            copy(block(c, 0, i, i, 1), transposed(block(c, i, 0, 1, i)))
        return
    copy(block(c, 0, half, half, rest), transposed(block(c, half, 0, rest, half)))
    mirror_lower(block(c, 0, 0, half, half))
    mirror_lower(block(c, half, half, rest, rest))


cdef void multiply_part(Route route, Product* p, Scratch* scratch) noexcept nogil:
    if route == SYRK and p.a.data == p.b.data and p.a.columns <= BLAS_LIMIT:
        syrk(p.alpha, p.a, False, Scalar(0, 0), p.c)
        mirror_lower(p.c)
    else:
        multiply_serially(GEMM if route == SYRK else route, p, scratch)


cdef bint cut_unevenly(Product* p, bint is_remainder) noexcept nogil:
    """Keep two thirds, or the rest. False if that is nothing.

    A worker that shares its core with a spinning thread of NumPy's runs at half speed, and then
    leaves its remainder to the caller.
    """
    cdef bint by_rows = p.c.rows >= p.c.columns
    if by_rows:
        transpose_product(p)
    cdef Index cut = p.c.columns // 12 * 8
    cdef Index left = cut if is_remainder else 0, right = p.c.columns if is_remainder else cut
    p.b, p.c = columns_of(p.b, left, right), columns_of(p.c, left, right)
    p.addend = columns_of(p.addend, left, right)
    if by_rows:
        transpose_product(p)
    return left < right


cdef void multiply_tile(void* context, Index tile, Index _, Scratch* scratch) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Product p = job.product[0]
    cdef bint is_remainder = 0 < tile <= job.pairs
    tile -= 1 if is_remainder else job.pairs if tile else 0
    cdef Index across = ceiling_divide(p.c.columns, job.columns), start = tile * job.depth
    cdef Index i = tile // across * job.rows, j = tile % across * job.columns
    if job.partial.data:
        p.a = columns_of(p.a, start, min(start + job.depth, p.a.columns))
        p.b = rows_of(p.b, start, start + p.a.columns)
        p.c = block(job.partial, tile * p.c.rows, 0, p.c.rows, p.c.columns)
        p.addend, p.alpha = absent(), Scalar(1, 0)
    else:
        if job.route == SYRK:  # the lower blocks, and then the cheaper ones on the diagonal
            i, j = triangle_row(tile, across), 0
            j = tile - i * (i - 1) // 2 if i < across else tile - across * (across - 1) // 2
            i, j = (i if i < across else j) * job.rows, j * job.rows
        p.c = block(p.c, i, j, min(job.rows, p.c.rows - i), min(job.columns, p.c.columns - j))
        p.a, p.b = rows_of(p.a, i, i + p.c.rows), columns_of(p.b, j, j + p.c.columns)
        p.addend = block(p.addend, i, j, p.c.rows, p.c.columns)
        if job.pairs and not cut_unevenly(&p, is_remainder):
            return
    multiply_part(job.route, &p, scratch)
    if job.route == SYRK and i != j and not job.partial.data:
        copy(block(job.product.c, j, i, p.c.columns, p.c.rows), transposed(p.c))


cdef inline Index triangle_row(Index tile, Index side) noexcept nogil:
    """The row of this block among those below the diagonal, or `side` if it comes after them."""
    return min(<Index>((1 + sqrt(1 + 8.0 * tile)) / 2), side)


cdef void multiply_in_slices(Job* job, int threads) noexcept nogil:
    """Split the inner axis, and then add the partial sums in a fixed order."""
    cdef Product* p = job.product
    cdef Product row = p[0]
    cdef Mark mark = job.scratch.used
    cdef Index m = p.c.rows, n = p.c.columns, i
    job.depth = ceiling_divide(p.a.columns, threads)
    cdef Index slices = ceiling_divide(p.a.columns, job.depth)
    job.partial = take_panel(job.scratch, slices * m, n, p.dtype, True)
    row.a = take_panel(job.scratch, 1, slices, p.dtype, True)
    if job.scratch.failed:
        return
    share_range(multiply_tile, job, slices, 1, job.scratch, threads)
    fill(row.a, 1, 0)
    if n == 1:
        row.b = transposed(row.a)
        row.a = strided(job.partial.data, m, slices, itemsize(p.dtype), m * itemsize(p.dtype), p.dtype)
        transpose_product(&row)
        multiply_serially(TILES, &row, job.scratch)
    for i in range(m if n > 1 else 0):
        row.b = block(job.partial, i, 0, slices, n)
        row.b.row_stride *= m
        row.addend, row.c = rows_of(p.addend, i, i + 1), rows_of(p.c, i, i + 1)
        multiply_serially(TILES, &row, job.scratch)
    job.scratch.used = mark


cdef void choose_tiles(Job* job, int threads) noexcept nogil:
    """BLAS repacks an operand for every tile, so it gets one per thread, as square as can be."""
    cdef Index m = job.product.c.rows, n = job.product.c.columns, down = 1, across = 1, parts
    if job.route == SYRK:
        down = across = threads
    elif job.route == GEMM:
        across = threads
        for parts in range(2, threads + 1):
            if threads % parts == 0 and m // parts + n * parts // threads <= m // down + n // across:
                down, across = parts, threads // parts
    elif m >= 32 * threads or m >= n:
        down = threads * (1 if job.route == GEMV or job.route == INT8_TILES else 4)
    else:
        across = threads
    cdef Index unit = block_size(8)
    job.rows = ceiling_divide(m, down * unit) * unit
    job.columns = ceiling_divide(n, across * unit) * unit


cdef void multiply_on(Route route, Product* p, Scratch* scratch, int threads) noexcept nogil:
    cdef Job job = Job(p, route, scratch, 1, 1, 0, 0, absent())
    cdef Index m = p.c.rows, n = p.c.columns, k = p.a.columns, tiles
    if threads > 1 and tuning.parallel_ns:
        threads = <int>min(threads, 1 + product_cost(p) / tuning.parallel_ns)
    if threads <= 1:
        multiply_part(route, p, scratch)
        return
    if m * n <= 65536 and k > (16 * threads if route == GEMV else 8 * max(m, n)) and (
        route != DOTS or m < 8 * threads
    ):
        multiply_in_slices(&job, threads)
    else:
        choose_tiles(&job, threads)
        tiles = ceiling_divide(m, job.rows)
        tiles = tiles * (tiles + 1) // 2 if route == SYRK else tiles * ceiling_divide(n, job.columns)
        if route == GEMM and (tuning.block or product_cost(p) > threads * TIME_SLICE_NS):
            job.pairs = tiles
        share_range(multiply_tile, &job, tiles + job.pairs, 1, scratch, threads)
