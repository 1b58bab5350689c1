"""A matrix times a few vectors, as sums along its rows. Only the vectors may be conjugated."""

from .._runtime.view cimport Index, Scalar, View, at, is_single
from .rows cimport T, load_strided
from .simd cimport Num
from .table cimport INNER_PRODUCT_FAMILY, Options, Run

cdef enum:
    SUMS = 4  # independent sums, to hide the latency of an addition
    BLOCK_VECTORS = 64  # a single-precision sum moves on to double after this many terms per lane


cdef inline void add_terms(
    Num[T]* sums, Index rows, const View* a, const View* x, Index start, Index count,
    bint contiguous, T* tag,
) noexcept nogil:
    cdef Index a_stride = sums.itemsize if contiguous else a.column_stride, i
    cdef Index x_stride = sums.itemsize if contiguous else x.row_stride
    cdef Num[T] terms = load_strided(x.data + start * x_stride, x_stride, count, tag)
    if sums.is_complex and x.conjugate:
        terms = terms.conj()
    for i in range(rows):
        sums[i].add_product(
            load_strided(a.data + i * a.row_stride + start * a_stride, a_stride, count, tag), terms
        )


cdef inline void sum_block(
    Num[T]* sums, Index rows, const View* a, const View* x, Index start, Index stop,
    bint contiguous, T* tag,
) noexcept nogil:
    cdef Index i, unroll = SUMS // rows, width = sums.width
    for i in range(SUMS):
        sums[i] = 0.0
    while start + unroll * width <= stop:
        for i in range(unroll):
            add_terms(sums + i * rows, rows, a, x, start + i * width, width, contiguous, tag)
        start += unroll * width
    while start < stop:
        add_terms(sums, rows, a, x, start, min(stop - start, width), contiguous, tag)
        start += width
    if rows == 1:
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline void sum_rows(
    Index rows, View* views, Index row, Index column, const Options* options, bint contiguous,
    T* tag,
) noexcept nogil:
    cdef Num[T] sums[SUMS]
    cdef Num[T] value, addend
    cdef Scalar totals[SUMS]
    cdef Scalar buffer, alpha = options.alpha, beta = options.beta
    cdef View a = views[0], x = views[1]
    cdef Index i, start = 0, length = a.columns, block = BLOCK_VECTORS * value.width * SUMS // rows
    cdef bint in_blocks = is_single(a.dtype) and length > block
    a.data, x.data = at(a, row, 0), at(x, 0, column)
    if in_blocks:
        for i in range(rows):
            totals[i] = Scalar(0, 0)
    while True:
        sum_block(
            sums, rows, &a, &x, start, min(start + block, length) if in_blocks else length,
            contiguous, tag,
        )
        if not in_blocks:
            break
        for i in range(rows):
            totals[i].real += sums[i].real().sum()
            totals[i].imag += sums[i].imag().sum()
        start += block
        if start >= length:
            break
    for i in range(rows):
        if in_blocks:
            value.set(totals[i].real, totals[i].imag)
        else:
            sums[i].store_sum(<char*>&buffer)
            value.broadcast(<char*>&buffer)
        value = value.scaled(alpha.real, alpha.imag)
        if views[2].data:
            addend.broadcast(at(views[2], row + i, column))
            value += addend.scaled(beta.real, beta.imag)
        if views[3].conjugate:
            value = value.conj()
        value.store_lane(0, at(views[3], row + i, column))


cdef void entry(Run* run, T* tag) noexcept nogil:
    cdef View views[4]
    cdef Num[T]* type = NULL
    cdef Index i, j, row, _
    for i in range(4):
        views[i] = run.views[i]
    cdef bint contiguous = views[0].column_stride == views[1].row_stride == type.itemsize
    for _ in range(run.count):
        row = 0
        while contiguous and row + SUMS <= views[0].rows:
            for j in range(views[1].columns):
                sum_rows(SUMS, views, row, j, run.options, True, tag)
            row += SUMS
        for row in range(row, views[0].rows):
            for j in range(views[1].columns):
                if contiguous:
                    sum_rows(1, views, row, j, run.options, True, tag)
                else:
                    sum_rows(1, views, row, j, run.options, False, tag)
        for i in range(4):
            views[i].data += views[i].step


cdef int FAMILY = INNER_PRODUCT_FAMILY
include "register_rows.pxi"
