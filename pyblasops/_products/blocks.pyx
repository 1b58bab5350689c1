"""One product on one thread: in blocks that suit the cache, packing the operands that need it."""

from pyblasops._core.blas cimport gemm, gemv, skips_zeros, syrk
from pyblasops._core.layout cimport BLAS_LIMIT
from pyblasops._core.scratch cimport Mark, take_panel
from pyblasops._core.view cimport (
    DType,
    Scalar,
    View,
    block,
    ceiling_divide,
    even_part,
    is_complex,
    itemsize,
    rows_of,
)
from pyblasops._products.kernels.layouts cimport stage_depth
from pyblasops._products.operands cimport ADDEND, OPERANDS, RESULT, A, B
from pyblasops._products.problem cimport has_rows, kernel_of, leans_to_rows, transpose_product
from pyblasops._products.routes cimport (
    PACKS_A,
    PACKS_ADDEND,
    PACKS_B,
    PACKS_FACTORS,
    PACKS_RESULT,
    choose_route,
    packed_operands,
)
from pyblasops._products.strips cimport multiply_in_strips, suits_own_gemm
from pyblasops._products.symmetry cimport SYMMETRIC, mirror_lower
from pyblasops._simd.dense cimport copy, fill
from pyblasops._simd.rows cimport TILE_ROWS
from pyblasops._simd.table cimport Options, Run, active, product_options
from pyblasops._tasks.task cimport DOTS, GEMM, GEMV, INT8_TILES, STRIDED_DOTS, SYRK, TILES
from pyblasops._tuning.settings cimport block_size

cdef enum:
    BAND = 64  # the fewest rows that a kernel is given at a time
    BAND_ELEMENTS = 4096  # in a band of a and of c together, where their rows are short
    INT8_BAND = 256  # rows; that kernel packs b again for each band
    CACHE_BYTES = 512 << 10
    DEPTH_UNIT = 16

cdef enum:  # the blocks of packed operands, on any route
    PACKED_SIDE = 1024
    PACKED_DEPTH = 512
    THIN_SIDE = 64  # a result with a side no longer than this has blocks of fewer rows
    THIN_ROWS = 128

cdef enum:  # the blocks of the tiles
    TILES_ROW_BYTES = 4096  # in a row of a block of b that is used again
    TILES_REUSED_DEPTH = 256
    TILES_DEPTH = 1024
    STREAMED_ROW_BYTES = 1024  # longer rows of a large b are streamed from memory
    STREAMED_DEPTH = 32  # the prefetcher can follow only so many rows
    STACK_PANEL_BYTES = 2048  # in a column of registers of a packed panel, which fits on the stack

cdef enum:  # the blocks of the dots, where b and a packed a stay in the nearest caches
    DOTS_COLUMNS = 48
    DOTS_A_BYTES = 32 << 10
    DOTS_B_BYTES = 16 << 10
    DOTS_LINE_BYTES = 2048  # the least in a line of a block

cdef struct Blocks:
    Index rows
    Index columns
    Index depth


cdef inline Index whole_tiles(Index rows, Index fewest) noexcept nogil:
    """Round down to the rows of whole tiles."""
    return max(rows - rows % TILE_ROWS, fewest)


cdef void run_kernel(Route route, Product* p, Scratch* scratch) noexcept nogil:
    """In bands of rows, so that a stays in cache while the kernel goes along b."""
    cdef View views[<int>OPERANDS]
    cdef Options options = product_options(p.alpha, p.beta)
    cdef Run run
    cdef Mark mark = scratch.used
    cdef Index top = 0, band = whole_tiles(BAND_ELEMENTS // (p.a.columns + p.c.columns), BAND)
    if route == INT8_TILES:
        band = INT8_BAND
    elif route == DOTS or route == STRIDED_DOTS:
        band = p.c.rows
    run.views, run.count, run.options, run.scratch = views, 1, &options, scratch
    while top < p.c.rows:
        band = min(band, p.c.rows - top)
        views[A], views[B] = rows_of(p.a, top, top + band), p.b
        views[ADDEND] = rows_of(p.addend, top, top + band)
        views[RESULT] = rows_of(p.c, top, top + band)
        kernel_of(route, p.dtype)(&run, NULL)
        scratch.used = mark
        top += band


cdef bint add_lines_in_tiles(Product p, Scratch* scratch) noexcept nogil:
    """Take over a weighted sum of a matrix's contiguous lines. False for any other product."""
    if p.c.columns == 1:
        transpose_product(&p)
    if p.c.rows > 1 or not has_rows(p.b):
        return False
    multiply_serially(TILES, &p, scratch)
    return True


cdef void run_block(Route route, Product* p, Scratch* scratch) noexcept nogil:
    cdef Product addition
    if route != GEMM and route != GEMV:
        run_kernel(route, p, scratch)
        return
    # A BLAS that skips zero weights would lose the NaN of 0 * inf.
    if skips_zeros and add_lines_in_tiles(p[0], scratch):
        return
    if not p.addend.data:
        p.beta = Scalar(0, 0)
        if route == GEMV:  # some versions of OpenBLAS multiply by a zero beta, which keeps a NaN
            fill(p.c, 0, 0)
            p.beta = Scalar(1, 0)
    elif p.addend.data != p.c.data or is_complex(p.dtype) and (p.beta.real != 1 or p.beta.imag):
        addition = p[0]  # c = beta addend, as a product with no terms
        addition.a.columns = addition.b.rows = 0
        addition.alpha = Scalar(1, 0)
        run_kernel(choose_route(&addition), &addition, scratch)
        p.beta = Scalar(1, 0)
    if route == GEMV:
        gemv(p.alpha, p.a, p.b, p.beta, p.c)
    else:
        gemm(p.alpha, p.a, p.b, p.beta, p.c)


cdef inline View packed_if(bint packs, View panel, View part) noexcept nogil:
    if not packs:
        return part
    panel.rows, panel.columns = part.rows, part.columns
    copy(panel, part)
    return panel


cdef inline Blocks blocks_for(Route route, const Product* p, unsigned packed) noexcept nogil:
    cdef Index m = p.c.rows, n = p.c.columns, k = p.a.columns, size = itemsize(p.dtype)
    cdef Index rows = BLAS_LIMIT, columns = PACKED_SIDE if packed else BLAS_LIMIT
    cdef Index depth = PACKED_DEPTH if packed & PACKS_FACTORS or route == INT8_TILES else BLAS_LIMIT
    cdef bint is_dots = route == DOTS or route == STRIDED_DOTS
    if packed & ~PACKS_B:
        rows = PACKED_SIDE if is_dots or min(m, n) > THIN_SIDE else THIN_ROWS
    if route == TILES:
        depth = TILES_REUSED_DEPTH if m > BAND or packed else TILES_DEPTH
        if m > BAND:  # b is used again by the next band
            columns = TILES_ROW_BYTES // size
        elif n * size > STREAMED_ROW_BYTES and <double>k * n * size > CACHE_BYTES and has_rows(p.c):
            depth = STREAMED_DEPTH // 2 if m <= TILE_ROWS else STREAMED_DEPTH
        if p.b.conjugate or not has_rows(p.b):
            depth = STACK_PANEL_BYTES // active.bytes
    elif is_dots:
        columns = DOTS_COLUMNS
        if packed & PACKS_FACTORS or n > 1 and m > TILE_ROWS:
            depth = max(DOTS_B_BYTES // min(n, columns), <Index>DOTS_LINE_BYTES) // size
        if packed & PACKS_A:
            rows = whole_tiles(DOTS_A_BYTES // (size * min(k, depth)), TILE_ROWS)
    depth = block_size(depth)
    return Blocks(
        min(block_size(rows), m), min(block_size(columns), n),
        min(even_part(k, depth, block_size(DEPTH_UNIT)), depth) if k > depth else k,
    )


cdef Index blocks_per_sum(Route route, const Product* p) noexcept nogil:
    """How many partial sums are added to the result, one after another."""
    cdef Index depth = blocks_for(route, p, packed_operands(p, route)).depth
    if route == TILES:
        depth = min(depth, stage_depth(is_complex(p.dtype)))
    return ceiling_divide(p.a.columns, depth)


cdef void multiply_serially(Route route, const Product* whole, Scratch* scratch) noexcept nogil:
    cdef unsigned packed = packed_operands(whole, route)
    cdef bint in_strips = route == GEMM and suits_own_gemm(whole)
    if in_strips:
        packed &= ~PACKS_FACTORS
    cdef Blocks blocks = blocks_for(route, whole, packed)
    cdef Index m = whole.c.rows, n = whole.c.columns, k = whole.a.columns, i, j, p
    cdef Index rows = blocks.rows, columns = blocks.columns, depth = blocks.depth
    cdef Product part = whole[A], panels = whole[A]
    cdef Mark mark = scratch.used
    cdef View target
    cdef DType dtype = whole.dtype
    if packed & PACKS_A:
        panels.a = take_panel(scratch, rows, depth, dtype, route == DOTS or leans_to_rows(part.a))
    if packed & PACKS_B:
        panels.b = take_panel(
            scratch, depth, columns, dtype,
            route == TILES or route != DOTS and leans_to_rows(part.b),
        )
    if packed & PACKS_ADDEND:
        panels.addend = take_panel(scratch, rows, columns, dtype, True)
    if packed & PACKS_RESULT:
        panels.c = take_panel(scratch, rows, columns, dtype, True)
    j = 0
    while j < n and not scratch.failed:
        i = 0
        while i < m:
            target = block(whole.c, i, j, min(rows, m - i), min(columns, n - j))
            part.c = target
            if packed & PACKS_RESULT:
                part.c = block(panels.c, 0, 0, target.rows, target.columns)
            part.addend, part.beta = whole.addend, whole.beta
            if whole.addend.data:
                part.addend = block(whole.addend, i, j, target.rows, target.columns)
                part.addend = packed_if(packed & PACKS_ADDEND, panels.addend, part.addend)
            p = 0
            while True:
                part.a = block(whole.a, i, p, target.rows, min(depth, k - p))
                if i == 0 or depth < k:
                    part.b = block(whole.b, p, j, part.a.columns, target.columns)
                    part.b = packed_if(packed & PACKS_B, panels.b, part.b)
                part.a = packed_if(packed & PACKS_A, panels.a, part.a)
                if in_strips:
                    multiply_in_strips(&part, scratch)
                else:
                    run_block(route, &part, scratch)
                part.addend, part.beta = part.c, Scalar(1, 0)
                p += depth
                if p >= k:
                    break
            if packed & PACKS_RESULT:
                copy(target, part.c)
            i += rows
        j += columns
    scratch.used = mark


cdef void multiply_part(Route route, Product* p, Scratch* scratch) noexcept nogil:
    cdef bint is_gram = route == SYRK and p.a.data == p.b.data
    if is_gram and p.a.columns <= BLAS_LIMIT:
        syrk(p.alpha, p.a, False, Scalar(0, 0), p.c)
    else:
        multiply_serially(GEMM if route == SYRK else route, p, scratch)
    if is_gram:
        mirror_lower(p.c, 1, SYMMETRIC)
