"""One product on one thread: in blocks that suit the cache, packing the operands that need it."""

from pyblasops._core.blas cimport gemm, gemv, skips_zeros, syrk
from pyblasops._core.layout cimport BLAS_LIMIT
from pyblasops._core.scratch cimport Mark, take_panel
from pyblasops._core.view cimport (
    DType,
    Index,
    Scalar,
    View,
    block,
    even_part,
    is_complex,
    itemsize,
    rows_of,
)
from pyblasops._products.problem cimport has_rows, kernel_of, leans_to_rows, transpose_product
from pyblasops._products.routes cimport ADDEND, A, B, C, choose_route, packed_operands
from pyblasops._products.strips cimport multiply_in_strips, suits_own_gemm
from pyblasops._products.symmetry cimport SYMMETRIC, mirror_lower
from pyblasops._simd.dense cimport copy, fill
from pyblasops._simd.table cimport Options, Run, active
from pyblasops._tasks.task cimport DOTS, GEMM, GEMV, INT8_TILES, STRIDED_DOTS, SYRK, TILES
from pyblasops._tuning.settings cimport block_size

cdef enum:
    BAND = 64  # the fewest rows that a kernel is given at a time
    CACHE_BYTES = 512 << 10

cdef struct Blocks:
    Index rows
    Index columns
    Index depth


cdef void run_kernel(Route route, Product* p, Scratch* scratch) noexcept nogil:
    """In bands of rows, so that a stays in cache while the kernel goes along b."""
    cdef View views[4]
    cdef Options options
    cdef Run run
    cdef Mark mark = scratch.used
    cdef Index top = 0, band = max(<Index>BAND, 4096 // (p.a.columns + p.c.columns) & -4)
    if route == INT8_TILES:
        band = 256
    elif route == DOTS or route == STRIDED_DOTS:
        band = p.c.rows
    options.product.alpha, options.product.beta = p.alpha, p.beta
    run.views, run.count, run.options, run.scratch = views, 1, &options, scratch
    while top < p.c.rows:
        band = min(band, p.c.rows - top)
        views[0], views[1] = rows_of(p.a, top, top + band), p.b
        views[2], views[3] = rows_of(p.addend, top, top + band), rows_of(p.c, top, top + band)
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
    if skips_zeros and add_lines_in_tiles(p[0], scratch):
        return
    if not p.addend.data:
        p.beta = Scalar(route == GEMV, 0)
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


cdef inline View through(View panel, View part, bint packs) noexcept nogil:
    if not packs:
        return part
    panel.rows, panel.columns = part.rows, part.columns
    copy(panel, part)
    return panel


cdef inline Blocks blocks_for(Route route, const Product* p, unsigned packed) noexcept nogil:
    cdef Index m = p.c.rows, n = p.c.columns, k = p.a.columns, size = itemsize(p.dtype)
    cdef Index rows = (1024 if min(m, n) > 64 else 128) if packed & ~B else BLAS_LIMIT
    cdef Index columns = 1024 if packed else BLAS_LIMIT
    cdef Index depth = 512 if packed & (A | B) or route == INT8_TILES else BLAS_LIMIT
    if route == TILES:
        if m > BAND:  # b is used again by the next band
            columns = 4096 // size
        depth = 256 if m > BAND or packed else 1024
        if m <= BAND and n * size > 1024 and <double>k * n * size > CACHE_BYTES and has_rows(p.c):
            depth = 16 if m <= 4 else 32  # the prefetcher can follow only so many rows of b
        if p.b.conjugate or not has_rows(p.b):  # its packed panels fit on the stack
            depth = 2048 // active.bytes
    elif route == DOTS or route == STRIDED_DOTS:
        rows, columns = 1024 if packed & ~B else rows, 48
        if packed & (A | B) or n > 1 and m > 4:  # b, and a packed a, stay in the nearest caches
            depth = max(16384 // min(n, columns), 2048) // size
        if packed & A:
            rows = max(32768 // (size * min(k, depth)) & -4, 4)
    depth = block_size(depth)
    return Blocks(
        min(block_size(rows), m), min(block_size(columns), n),
        min(even_part(k, depth, block_size(16)), depth) if k > depth else k,
    )


cdef void multiply_serially(Route route, const Product* whole, Scratch* scratch) noexcept nogil:
    cdef unsigned packed = packed_operands(whole, route)
    cdef bint in_strips = route == GEMM and suits_own_gemm(whole)
    if in_strips:
        packed &= ~(A | B)
    cdef Blocks blocks = blocks_for(route, whole, packed)
    cdef Index m = whole.c.rows, n = whole.c.columns, k = whole.a.columns, i, j, p
    cdef Index rows = blocks.rows, columns = blocks.columns, depth = blocks.depth
    cdef Product part = whole[0], panels = whole[0]
    cdef Mark mark = scratch.used
    cdef View target
    cdef DType dtype = whole.dtype
    if packed & A:
        panels.a = take_panel(scratch, rows, depth, dtype, route == DOTS or leans_to_rows(part.a))
    if packed & B:
        panels.b = take_panel(
            scratch, depth, columns, dtype,
            route == TILES or route != DOTS and leans_to_rows(part.b),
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
                if in_strips:
                    multiply_in_strips(&part, scratch)
                else:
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


cdef void multiply_part(Route route, Product* p, Scratch* scratch) noexcept nogil:
    cdef bint is_gram = route == SYRK and p.a.data == p.b.data
    if is_gram and p.a.columns <= BLAS_LIMIT:
        syrk(p.alpha, p.a, False, Scalar(0, 0), p.c)
    else:
        multiply_serially(GEMM if route == SYRK else route, p, scratch)
    if is_gram:
        mirror_lower(p.c, 1, SYMMETRIC)
