"""Products as sums along the rows of a and the columns of b.

Long contiguous lines are summed in vectors, many short ones side by side, and all others one
number at a time. b and c may be marked as conjugated, but a must not be.
"""

from pyblasops._core.view cimport Index, Scalar, View, at
from pyblasops._products.kernels.layouts cimport are_short_sums, is_weighted_sum, lanes_hold_rows
from pyblasops._products.kernels.short_sums cimport Series, sum_series
from pyblasops._products.operands cimport ADDEND, OPERANDS, RESULT, A, B
from pyblasops._simd.rows cimport MAX_VECTORS, TILE_ROWS, T
from pyblasops._simd.table cimport INNER_PRODUCT_FAMILY, Options, Run
from pyblasops._simd.vectors cimport (
    C64,
    C128,
    F32,
    F64,
    REGISTERS,
    U32,
    U64,
    Num,
    OneC64,
    OneC128,
    OneF32,
    OneF64,
    OneU32,
    OneU64,
)

ctypedef fused S:
    F32
    F64
    C64
    C128
    U32
    U64
    OneF32
    OneF64
    OneC64
    OneC128
    OneU32
    OneU64

cdef enum:
    MAX_SUMS = 16
    VECTOR_LENGTH = 6  # a shorter line is summed faster one number at a time
    CHAINS = 4  # of a lone sum, to hide the latency of an addition
    BLOCK_VECTORS = 64  # a single-precision sum moves on to double after this many terms per lane

# Some rows of a, some columns of b, and where their sums go.
cdef struct Lines:
    char* a
    char* b
    char* addend
    char* c
    Index a_row_stride
    Index a_column_stride
    Index b_row_stride
    Index b_column_stride
    Index c_row_stride
    Index c_column_stride
    Index length
    bint conjugates
    bint interleaved  # the columns of a are short, and follow each other without gaps
    bint plain  # the sums are stored as they are


cdef inline void add_terms(
    Num[S]* sums, Index rows, Index columns, const Lines* lines, Index start, Index count
) noexcept nogil:
    cdef char* a = lines.a + start * (sums.itemsize if sums.width > 1 else lines.a_column_stride)
    cdef char* b = lines.b + start * (sums.itemsize if sums.width > 1 else lines.b_row_stride)
    cdef Num[S] terms[<int>MAX_VECTORS]
    cdef Num[S] mixed[<int>TILE_ROWS]
    cdef Num[S] line
    cdef Index i, j
    for j in range(columns):
        terms[j].load_unordered(b + j * lines.b_column_stride, count)
        if sums.is_complex and lines.conjugates:
            terms[j] = terms[j].conj()
        if rows > 1:
            terms[j].keep_in_register()
    if sums.width > 1 and lines.interleaved:
        terms[0].load(b, count)
        for i in range(rows):
            mixed[i].load(
                a + (start * (rows - 1) + i * sums.width) * sums.itemsize,
                max(min(count * rows - i * sums.width, sums.width), 0),
            )
        mixed[0].regroup(rows, False)
        for i in range(rows):
            sums[i].add_product(mixed[i], terms[0].conj() if lines.conjugates else terms[0])
        return
    for i in range(rows):
        line.load_unordered(a + i * lines.a_row_stride, count)
        if columns > 1:
            line.keep_in_register()
        for j in range(columns):
            sums[i * columns + j].add_product(line, terms[j])


cdef inline void sum_range(
    Num[S]* sums, Index rows, Index columns, const Lines* lines, Index start, Index stop
) noexcept nogil:
    cdef Index i, width = sums.width
    for i in range(rows * columns):
        sums[i] = 0.0
    if rows * columns == 1 and start + 2 * CHAINS * width <= stop:
        for i in range(CHAINS):
            sums[i] = 0.0
        while start + CHAINS * width <= stop:
            for i in range(CHAINS):
                add_terms(sums + i, 1, 1, lines, start + i * width, width)
            start += CHAINS * width
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3])
    while start + width <= stop:
        add_terms(sums, rows, columns, lines, start, width)
        sums[0].keep_in_register()  # vectorising the scalar loop would only add set-up
        start += width
    if width > 1 and start < stop:
        add_terms(sums, rows, columns, lines, start, stop - start)


cdef void finish(
    Scalar* totals, Index rows, Index columns, char* to, char* added, const Run* run, S* tag
) noexcept nogil:
    """Store alpha * totals + beta * addend. Each total is held at the start of a Scalar."""
    cdef const Options* options = run.options
    cdef const View* addend = &run.views[ADDEND]
    cdef const View* c = &run.views[RESULT]
    cdef Num[S] value, term
    cdef Index i, j
    for i in range(rows):
        for j in range(columns):
            value.broadcast(<char*>&totals[i * columns + j])
            value = value.scaled(options.product.alpha.real, options.product.alpha.imag)
            if added:
                term.broadcast(added + i * addend.row_stride + j * addend.column_stride)
                value += term.scaled(options.product.beta.real, options.product.beta.imag)
            if c.conjugate:
                value = value.conj()
            value.store_lane(0, to + i * c.row_stride + j * c.column_stride)


cdef inline Num[S] totals_of(Num[S]* sums, Index count) noexcept nogil:
    """The totals of 1, 2 or 4 vectors, in as many lanes. That is cheaper than one at a time."""
    cdef Num[S] totals = sums[0].merged(sums[1 if count > 1 else 0], 1)
    if count > 2:
        totals = totals.merged(sums[2].merged(sums[3], 1), 2)
    elif sums.width > 2:
        totals = totals.merged(totals, 2)
    if sums.width > 4:
        totals = totals.merged(totals, 4)
    if sums.width > 8:
        totals = totals.merged(totals, 8)
    return totals


cdef inline void sum_in_double(
    Scalar* totals, Index rows, Index columns, const Lines* lines, Index block, S* tag
) noexcept nogil:
    cdef Num[S] sums[<int>MAX_SUMS]
    cdef Num[S] total
    cdef Index i, start = 0
    for i in range(rows * columns):
        totals[i] = Scalar(0, 0)
    while start < lines.length:
        sum_range(&sums[0], rows, columns, lines, start, min(start + block, lines.length))
        for i in range(rows * columns):
            total = totals_of(&sums[i], 1)
            totals[i].real += total.real().lane(0)
            totals[i].imag += total.imag().lane(0)
        start += block
    for i in range(rows * columns):
        total.set(totals[i].real, totals[i].imag)
        total.store_lane(0, <char*>&totals[i])


cdef inline void store_plainly(
    Num[S]* sums, Index first, Index count, Index columns, const Lines* lines
) noexcept nogil:
    """Store `count` of a tile's sums, from number `first` in row-major order."""
    cdef Num[S] totals = totals_of(sums + first, count)
    cdef Index i
    if count > 1 and lines.c_row_stride == columns * sums.itemsize and (
        columns == 1 or lines.c_column_stride == sums.itemsize
    ):
        totals.store(lines.c + first * sums.itemsize, count)
        return
    for i in range(first, first + count):
        totals.store_lane(
            i - first,
            lines.c + i // columns * lines.c_row_stride + i % columns * lines.c_column_stride,
        )


cdef inline void sum_tile(
    Index rows, Index columns, Lines lines, Index row, Index column, const Run* run, S* tag
) noexcept nogil:
    cdef Num[S] sums[<int>MAX_SUMS]
    cdef Scalar totals[<int>MAX_SUMS]
    cdef Index i, block = BLOCK_VECTORS * sums[0].width * (CHAINS if rows * columns == 1 else 1)
    cdef Index group = 1 if rows == 3 else min(rows * columns, sums[0].width, 4)
    lines.a += row * lines.a_row_stride
    lines.b += column * lines.b_column_stride
    lines.c += row * lines.c_row_stride + column * lines.c_column_stride
    if (S is F32 or S is C64 or S is OneF32 or S is OneC64) and lines.length > block:
        sum_in_double(totals, rows, columns, &lines, block, tag)
    else:
        sum_range(&sums[0], rows, columns, &lines, 0, lines.length)
        if lines.plain:
            for i in range(rows * columns // group):
                store_plainly(&sums[0], i * group, group, columns, &lines)
            return
        for i in range(rows * columns):
            totals_of(&sums[i], 1).store_lane(0, <char*>&totals[i])
    lines.addend += row * run.views[ADDEND].row_stride + column * run.views[ADDEND].column_stride
    finish(totals, rows, columns, lines.c, lines.addend, run, tag)


cdef inline void sum_rows(Lines lines, Index row, const Run* run, S* tag) noexcept nogil:
    cdef Index columns = run.views[B].columns, j = 0
    cdef Num[S]* type = NULL
    if type.width > 1 and not (type.is_complex and REGISTERS == 16):
        while not type.is_complex and j + 3 <= columns and j + 4 != columns:
            sum_tile(TILE_ROWS, 3, lines, row, j, run, tag)
            j += 3
        while j + 2 <= columns:
            sum_tile(TILE_ROWS, 2, lines, row, j, run, tag)
            j += 2
    for j in range(j, columns):
        sum_tile(TILE_ROWS, 1, lines, row, j, run, tag)


cdef inline Lines first_lines(const Run* run, bint interleaved) noexcept nogil:
    cdef View a = run.views[A], b = run.views[B]
    cdef View addend = run.views[ADDEND], c = run.views[RESULT]
    cdef Scalar alpha = run.options.product.alpha
    return Lines(
        a.data, b.data, addend.data, c.data, a.row_stride, a.column_stride, b.row_stride,
        b.column_stride, c.row_stride, c.column_stride, a.columns, b.conjugate, interleaved,
        alpha.real == 1 and alpha.imag == 0 and not (addend.data or c.conjugate),
    )


cdef inline void next_problem(Lines* lines, const View* views) noexcept nogil:
    lines.a, lines.b = lines.a + views[A].step, lines.b + views[B].step
    lines.addend, lines.c = lines.addend + views[ADDEND].step, lines.c + views[RESULT].step


cdef void sum_stack(const Run* run, S* tag) noexcept nogil:
    cdef Lines lines = first_lines(run, False)
    cdef Index rows = run.views[A].rows, columns = run.views[B].columns, row, j, _
    cdef Index paired_rows, paired_columns  # where the tiles of two by two end
    if rows == columns == 1:
        for _ in range(run.count):
            sum_tile(1, 1, lines, 0, 0, run, tag)
            next_problem(&lines, run.views)
        return
    for _ in range(run.count):
        row = paired_rows = paired_columns = 0
        while row + TILE_ROWS <= rows:
            sum_rows(lines, row, run, tag)
            row += TILE_ROWS
        if row + 2 <= rows and columns > 1:
            for j in range(0, columns - 1, 2):
                sum_tile(2, 2, lines, row, j, run, tag)
            paired_rows, paired_columns = row + 2, columns - columns % 2
        for row in range(row, rows):
            for j in range(paired_columns if row < paired_rows else 0, columns):
                sum_tile(1, 1, lines, row, j, run, tag)
        next_problem(&lines, run.views)


cdef void sum_interleaved(const Run* run, T* tag) noexcept nogil:
    cdef Lines lines = first_lines(run, True)
    cdef Index _
    for _ in range(run.count):
        if run.views[A].rows == 2:
            sum_tile(2, 1, lines, 0, 0, run, tag)
        elif run.views[A].rows == 3:
            sum_tile(3, 1, lines, 0, 0, run, tag)
        else:
            sum_tile(4, 1, lines, 0, 0, run, tag)
        next_problem(&lines, run.views)


cdef void sum_side_by_side(const Run* run, bint by_rows, T* tag) noexcept nogil:
    cdef View* views = run.views
    cdef Series lines[<int>OPERANDS]
    cdef Index line, column, count = views[A].rows if by_rows else run.count
    cdef int i
    for line in range(run.count if by_rows else views[A].rows):
        for column in range(views[B].columns):
            for i in range(OPERANDS):
                lines[i].first = at(views[i], 0, 0 if i == A else column)
                lines[i].step = 0 if i == B else views[i].row_stride
                if by_rows:
                    lines[i].first += line * views[i].step
                else:
                    lines[i] = Series(lines[i].first + line * lines[i].step, views[i].step)
            sum_series(lines[A], lines[B], lines[ADDEND], lines[RESULT], count, run, tag)


cdef void entry(Run* run, T* tag) noexcept nogil:
    cdef const View* views = run.views
    cdef Num[T]* type = NULL
    cdef Index length = views[A].columns, rows = views[A].rows
    cdef bint are_lines = length == 1 or (
        views[A].column_stride == views[B].row_stride == type.itemsize
    )
    if are_lines and are_short_sums(
        rows, length, views[B].columns, run.count, type.width, type.itemsize
    ):
        sum_side_by_side(run, lanes_hold_rows(rows, run.count, type.width), tag)
    elif are_lines and length >= VECTOR_LENGTH:
        sum_stack(run, tag)
    elif is_weighted_sum(&views[A], &views[B], type.width, type.itemsize):
        sum_interleaved(run, tag)
    elif T is F32:
        sum_stack(run, <OneF32*>NULL)
    elif T is F64:
        sum_stack(run, <OneF64*>NULL)
    elif T is C64:
        sum_stack(run, <OneC64*>NULL)
    elif T is C128:
        sum_stack(run, <OneC128*>NULL)
    elif T is U32:
        sum_stack(run, <OneU32*>NULL)
    else:
        sum_stack(run, <OneU64*>NULL)


cdef int FAMILY = INNER_PRODUCT_FAMILY
include "pyblasops/_simd/register_integers.pxi"
