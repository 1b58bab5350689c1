"""Products as sums along the rows of a and the columns of b. Only b and c may be conjugated."""

from .._runtime.view cimport Index, Scalar, View
from .rows cimport MAX_VECTORS, TILE_ROWS, T, load_strided, most_vectors
from .simd cimport C64, F32, Num
from .table cimport INNER_PRODUCT_FAMILY, Options, Run

cdef enum:
    MAX_SUMS = 16
    CHAINS = 4  # of a lone sum, to hide the latency of an addition
    BLOCK_VECTORS = 64  # a single-precision sum moves on to double after this many terms per lane

# Some rows of a, and some columns of b.
cdef struct Lines:
    char* a
    char* b
    const View* views


cdef inline void add_terms(
    Num[T]* sums, Index rows, Index columns, Lines lines, Index start, Index count, bint contiguous
) noexcept nogil:
    cdef const View* a = &lines.views[0]
    cdef const View* b = &lines.views[1]
    cdef Index a_stride = sums.itemsize if contiguous else a.column_stride, i, j
    cdef Index b_stride = sums.itemsize if contiguous else b.row_stride
    cdef Num[T] terms[<int>MAX_VECTORS]
    cdef Num[T] line
    for j in range(columns):
        terms[j] = load_strided(
            lines.b + j * b.column_stride + start * b_stride, b_stride, count, <T*>NULL
        )
        if sums.is_complex and b.conjugate:
            terms[j] = terms[j].conj()
    for i in range(rows):
        line = load_strided(lines.a + i * a.row_stride + start * a_stride, a_stride, count, <T*>NULL)
        line.keep_in_register()
        for j in range(columns):
            sums[i * columns + j].add_product(line, terms[j])


cdef inline void sum_range(
    Num[T]* sums, Index rows, Index columns, Lines lines, Index start, Index stop, bint contiguous
) noexcept nogil:
    cdef Index i, width = sums.width
    cdef bint is_lone = rows * columns == 1
    for i in range(CHAINS if is_lone else rows * columns):
        sums[i] = 0.0
    while is_lone and start + CHAINS * width <= stop:
        for i in range(CHAINS):
            add_terms(sums + i, 1, 1, lines, start + i * width, width, contiguous)
        start += CHAINS * width
    while start + width <= stop:
        add_terms(sums, rows, columns, lines, start, width, contiguous)
        start += width
    if start < stop:
        add_terms(sums, rows, columns, lines, start, stop - start, contiguous)
    if is_lone:
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef void finish(
    Scalar* totals, Index rows, Index columns, char* to, char* added, const Run* run, T* tag
) noexcept nogil:
    """Store alpha * totals + beta * addend. Each total begins with a number of the type."""
    cdef const Options* options = run.options
    cdef const View* addend = &run.views[2]
    cdef const View* c = &run.views[3]
    cdef Num[T] value, term
    cdef Index i, j
    for i in range(rows):
        for j in range(columns):
            value.broadcast(<char*>&totals[i * columns + j])
            value = value.scaled(options.alpha.real, options.alpha.imag)
            if added:
                term.broadcast(added + i * addend.row_stride + j * addend.column_stride)
                value += term.scaled(options.beta.real, options.beta.imag)
            if c.conjugate:
                value = value.conj()
            value.store_lane(0, to + i * c.row_stride + j * c.column_stride)


cdef inline char* place(const View* view, Index problem, Index row, Index column) noexcept nogil:
    return view.data + problem * view.step + row * view.row_stride + column * view.column_stride


cdef inline void sum_tile(
    Index rows, Index columns, const Run* run, Index problem, Index row, Index column,
    bint contiguous, bint plain, T* tag,
) noexcept nogil:
    cdef Num[T] sums[<int>MAX_SUMS]
    cdef Num[T] value
    cdef Scalar totals[<int>MAX_SUMS]
    cdef const View* views = run.views
    cdef Lines lines = Lines(
        place(&views[0], problem, row, 0), place(&views[1], problem, 0, column), views
    )
    cdef Index i, j, start = 0, length = views[0].columns
    cdef Index block = BLOCK_VECTORS * value.width * (CHAINS if rows * columns == 1 else 1)
    cdef bint in_blocks = (T is F32 or T is C64) and length > block
    for i in range(rows * columns):
        totals[i] = Scalar(0, 0)
    while True:
        sum_range(
            &sums[0], rows, columns, lines, start,
            min(start + block, length) if in_blocks else length, contiguous,
        )
        if not in_blocks:
            break
        for i in range(rows * columns):
            totals[i].real += sums[i].real().sum()
            totals[i].imag += sums[i].imag().sum()
        start += block
        if start >= length:
            break
    for i in range(rows):
        for j in range(columns):
            if in_blocks:
                value.set(totals[i * columns + j].real, totals[i * columns + j].imag)
                value.store_lane(0, <char*>&totals[i * columns + j])
            elif plain:
                sums[i * columns + j].store_sum(place(&views[3], problem, row + i, column + j))
            else:
                sums[i * columns + j].store_sum(<char*>&totals[i * columns + j])
    if in_blocks or not plain:
        finish(
            totals, rows, columns, place(&views[3], problem, row, column),
            place(&views[2], problem, row, column), run, tag,
        )


cdef inline void sum_rows(
    Index rows, const Run* run, Index problem, Index row, bint plain, T* tag
) noexcept nogil:
    cdef Index columns = run.views[1].columns, most = most_vectors(<Num[T]*>NULL), j = 0
    while most > 2 and j + most <= columns and j + most + 1 != columns:
        sum_tile(rows, most, run, problem, row, j, True, plain, tag)
        j += most
    while most > 1 and j + 2 <= columns:
        sum_tile(rows, 2, run, problem, row, j, True, plain, tag)
        j += 2
    for j in range(j, columns):
        sum_tile(rows, 1, run, problem, row, j, True, plain, tag)


cdef void entry(Run* run, T* tag) noexcept nogil:
    cdef const View* views = run.views
    cdef Num[T]* type = NULL
    cdef Index problem, row, j
    cdef bint contiguous = views[0].column_stride == views[1].row_stride == type.itemsize
    cdef bint plain = (
        run.options.alpha.real == 1 and run.options.alpha.imag == 0
        and not (views[2].data or views[3].conjugate)
    )
    for problem in range(run.count):
        row = 0
        while contiguous and row + TILE_ROWS <= views[0].rows:
            sum_rows(TILE_ROWS, run, problem, row, plain, tag)
            row += TILE_ROWS
        for row in range(row, views[0].rows):
            for j in range(views[1].columns):
                if contiguous:
                    sum_tile(1, 1, run, problem, row, j, True, plain, tag)
                else:
                    sum_tile(1, 1, run, problem, row, j, False, plain, tag)


cdef int FAMILY = INNER_PRODUCT_FAMILY
include "register_rows.pxi"
