"""Our own gemm, for the CPUs on which our register tiles are faster than the BLAS's.

A block of b is packed into strips as wide as a tile, which the kernel takes as a stack. The
factors may have any strides and type; c and the addend have the type of the sums.
"""

from pyblasops._core.scratch cimport Mark, take, take_panel
from pyblasops._core.view cimport (
    Index,
    Scalar,
    View,
    block,
    columns_of,
    even_part,
    is_complex,
    itemsize,
    strided,
    swap_rows_and_stack,
)
from pyblasops._products.operands cimport ADDEND, OPERANDS, RESULT, A, B
from pyblasops._products.problem cimport has_rows, leans_to_rows
from pyblasops._simd.dense cimport copy
from pyblasops._simd.table cimport TILE_PRODUCT_FAMILY, Options, Run, active, product_options
from pyblasops._tuning.settings cimport block_size

cdef enum:
    DEPTH = 128  # a strip of so many rows stays in the first-level cache
    BLOCK_BYTES = 2 << 20  # of b
    NEAR_BYTES = 384 << 10  # of a block that must stay in the second-level cache
    BAND = 384  # rows of a, which stay in the second-level cache while the strips pass
    SPARE_DEPTH = 32  # a few more terms than DEPTH are not worth a second pass
    FEW_TERMS = 96
    LOW_BAND = 16  # rows of a, where there are few terms
    PACKING_COLUMNS = 512  # of b, from which a is read often enough to repay packing it


cdef inline View strips_of(View view, Index width) noexcept nogil:
    view.columns, view.step = width, width * view.column_stride
    return view


cdef void pack_strips(View strips, View b) noexcept nogil:
    cdef Index count = b.columns // strips.columns
    cdef View to = strips, source = strips_of(b, strips.columns)
    if count and leans_to_rows(b):  # then read it a whole row at a time
        swap_rows_and_stack(&to, count)
        swap_rows_and_stack(&source, count)
        active.copy(&to, &source, b.rows)
    elif count:
        active.copy(&to, &source, count)
    b = columns_of(b, count * strips.columns, b.columns)
    strips.data += count * strips.step
    copy(columns_of(strips, 0, b.columns), b)


cdef void multiply_band(Run* run, View strips, View addend, View c) noexcept nogil:
    """Run the kernel on all the strips of full width, and then on a narrower last one."""
    cdef Index left = 0, width = strips.columns
    while left < c.columns:
        width = min(width, c.columns - left)
        run.count = (c.columns - left) // width
        run.views[B] = columns_of(strips, 0, width)
        run.views[ADDEND] = strips_of(columns_of(addend, left, c.columns), width)
        run.views[RESULT] = strips_of(columns_of(c, left, c.columns), width)
        active.kernels[<int>TILE_PRODUCT_FAMILY][<int>c.dtype][0](run, NULL)
        left += run.count * width
        strips.data += run.count * strips.step


cdef void multiply_in_strips(const Product* p, Scratch* scratch) noexcept nogil:
    cdef Index m = p.c.rows, n = p.c.columns, k = p.a.columns, size = itemsize(p.dtype)
    cdef Index width = active.tile_bytes[is_complex(p.dtype)] // size
    cdef bint packs_a = (
        p.a.dtype != p.dtype or p.a.conjugate or not has_rows(p.a) or n >= PACKING_COLUMNS
    )
    cdef Index depth = k
    if k > block_size(DEPTH + SPARE_DEPTH):
        depth = even_part(k, block_size(DEPTH), 1)
    # With few terms, writing c is the limit. That goes best along a few rows, with b nearby.
    cdef Index band = block_size(BAND if k >= FEW_TERMS else LOW_BAND), top, left = 0, start, rows
    cdef Index block_bytes = BLOCK_BYTES if k >= FEW_TERMS else NEAR_BYTES
    cdef Index columns = even_part(n, block_size(block_bytes // (depth * size)), width)
    cdef Mark mark = scratch.used
    cdef View strips = strided(
        take(scratch, depth * columns, size), depth, width, width * size, size, p.dtype
    )
    cdef View panel, b, c
    cdef View views[<int>OPERANDS]
    cdef Options options = product_options(p.alpha, p.beta)
    cdef Run run
    if packs_a:
        panel = take_panel(scratch, min(band, m), depth, p.dtype, True)
    strips.step = depth * strips.row_stride
    run.views, run.options, run.scratch = views, &options, scratch
    while left < n and not scratch.failed:
        start = 0
        while start < k:
            b = block(p.b, start, left, min(depth, k - start), min(columns, n - left))
            strips.rows, top = b.rows, 0
            pack_strips(strips, b)
            options.product.beta = Scalar(1, 0) if start else p.beta
            while top < m:
                rows = min(band, m - top)
                c = block(p.c, top, left, rows, b.columns)
                views[A] = block(p.a, top, start, rows, b.rows)
                if packs_a:
                    copy(block(panel, 0, 0, rows, b.rows), views[A])
                    views[A] = block(panel, 0, 0, rows, b.rows)
                views[A].step = 0
                multiply_band(
                    &run, strips, c if start else block(p.addend, top, left, rows, b.columns), c
                )
                top += band
            start += depth
        left += columns
    scratch.used = mark
