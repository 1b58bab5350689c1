"""Products of booleans. As in NumPy, a sum stops soon after its first true term."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport Index, View, at, ceiling_divide, transposed
from pyblasops._products.operands cimport RESULT, A, B
from pyblasops._simd.table cimport LOGICAL_FAMILY, Run, tables
from pyblasops._simd.vectors cimport ISA

cdef enum:
    LINES = 256  # sums taken side by side
    MANY_SUMS = 32  # enough to fill a vector
    FIRST_BITS = 16  # the terms of each sum that the first pass takes
    BITS_GROWTH = 8  # each pass takes so many times more
    WORD_BITS = 64
    VECTOR_TERMS = 16  # contiguous ones that are tested together

# Where the terms of many sums lie in one factor.
cdef struct Terms:
    char* first
    Index step  # to the next sum
    Index stride  # to its next term

cdef struct Axis:
    Index length
    Index a_step
    Index b_step
    Index c_step


cdef inline unsigned short any_term(
    char* x, Index x_stride, char* y, Index y_stride, Index count
) noexcept nogil:
    """Any byte but zero is true."""
    cdef unsigned short total = 0
    cdef Index p
    for p in range(count):
        total |= <uint8_t>x[p * x_stride] * <uint8_t>y[p * y_stride]
    return total


cdef inline bint has_term(
    char* x, Index x_stride, char* y, Index y_stride, Index length
) noexcept nogil:
    """A few terms at a time, since a branch on each could not be predicted."""
    while x_stride == y_stride == 1 and length >= VECTOR_TERMS:
        if any_term(x, 1, y, 1, VECTOR_TERMS):
            return True
        x, y, length = x + VECTOR_TERMS, y + VECTOR_TERMS, length - VECTOR_TERMS
    while length >= 4:
        if x[0] | x[x_stride] | x[2 * x_stride] | x[3 * x_stride] and any_term(
            x, x_stride, y, y_stride, 4
        ):
            return True
        x, y, length = x + 4 * x_stride, y + 4 * y_stride, length - 4
    return any_term(x, x_stride, y, y_stride, length & 3) != 0


cdef void pack_rows(uint64_t* words, View a, Index terms) noexcept nogil:
    """The first `terms` of each row as bits: word 0 of every row, then word 1, and so on."""
    cdef Index i, word, bit
    cdef uint64_t bits
    for word in range(ceiling_divide(terms, WORD_BITS)):
        for i in range(a.rows):
            bits = 0
            for bit in range(min(terms - WORD_BITS * word, <Index>WORD_BITS)):
                bits = 2 * bits + (at(a, i, WORD_BITS * word + bit)[0] != 0)
            words[word * a.rows + i] = bits


cdef inline Index multiply_bits(View a, View b, View c, Index terms, uint64_t* rows) noexcept nogil:
    """With the first `terms` of each sum. Returns how many are false."""
    cdef Index words = ceiling_divide(terms, WORD_BITS), i, j, word, false_sums, all_false = 0
    cdef uint64_t* columns = rows + c.rows * words
    cdef uint64_t* sums = columns + c.columns * words
    cdef uint64_t row
    cdef char* line
    cdef bint is_true
    pack_rows(rows, a, terms)
    pack_rows(columns, transposed(b), terms)
    for i in range(c.rows):
        false_sums = 0
        for word in range(words - 1, 0, -1):
            for j in range(c.columns):
                sums[j] = rows[word * c.rows + i] & columns[word * c.columns + j] | (
                    sums[j] if word < words - 1 else 0
                )
        row, line = rows[i], at(c, i, 0)
        for j in range(c.columns):
            is_true = row & columns[j] | (sums[j] if words > 1 else 0) != 0
            line[j * c.column_stride] = is_true
            false_sums += 0 if is_true else 1
        all_false += false_sums
    return all_false


cdef inline void finish_false_sums(View a, View b, View c, Index start) noexcept nogil:
    """Look for a true term from `start` on, in the sums that have none before it."""
    cdef Index i, j, rest = a.columns - start
    for i in range(c.rows):
        for j in range(c.columns):
            if not at(c, i, j)[0]:
                at(c, i, j)[0] = has_term(
                    at(a, i, start), a.column_stride, at(b, start, j), b.row_stride, rest
                )


cdef void multiply_in_bits(Run* run) noexcept nogil:
    """More and more terms, until so few sums are false that they can be finished one by one."""
    cdef View a = run.views[A], b = run.views[B], c = run.views[RESULT]
    cdef Index terms, false_sums, _, k = a.columns, lines = c.rows + c.columns
    cdef uint64_t* bits = <uint64_t*>take(
        run.scratch, lines * (k // WORD_BITS + 2), sizeof(uint64_t)
    )
    if run.scratch.failed:
        return
    for _ in range(run.count):
        terms = min(k, <Index>FIRST_BITS)
        false_sums = multiply_bits(a, b, c, terms, bits)
        while false_sums > lines and terms < k:
            terms = min(k, BITS_GROWTH * terms)
            false_sums = multiply_bits(a, b, c, terms, bits)
        if false_sums and terms < k:
            finish_false_sums(a, b, c, terms)
        a.data, b.data, c.data = a.data + a.step, b.data + b.step, c.data + c.step


cdef void sum_side_by_side(
    Terms x, Terms y, char* c, Index c_step, Index count, Index length
) noexcept nogil:
    """The sums are neighbours in y, and in x too unless they share it."""
    cdef uint8_t sums[<int>LINES]
    cdef uint8_t least = 0
    cdef Index i, p = 0
    memset(sums, 0, count)
    while p < length and not least:
        if x.step or x.first[0]:
            least = 255
            for i in range(count):
                sums[i] |= min(<uint8_t>x.first[i] if x.step else 255, <uint8_t>y.first[i])
                least = min(least, sums[i])
        x.first, y.first, p = x.first + x.stride, y.first + y.stride, p + 1
    for i in range(count):
        c[i * c_step] = sums[i] != 0


cdef inline void sum_each(
    Terms x, Terms y, char* c, Index c_step, Index count, Index first, Index length
) noexcept nogil:
    """The `first` terms are taken together."""
    cdef Index _
    for _ in range(count):
        c[0] = any_term(x.first, x.stride, y.first, y.stride, first) != 0 or (
            length > first and has_term(
                x.first + first * x.stride, x.stride, y.first + first * y.stride, y.stride,
                length - first,
            )
        )
        x.first, y.first, c = x.first + x.step, y.first + y.step, c + c_step


cdef inline void sum_lines(
    Terms x, Terms y, char* c, Index c_step, Index count, Index length
) noexcept nogil:
    if count >= MANY_SUMS and (x.step | y.step) == 1 or length == 0:
        sum_side_by_side(x if y.step else y, y if y.step else x, c, c_step, count, length)
    elif length == 1:
        sum_each(x, y, c, c_step, count, 1, 1)
    elif length == 2:
        sum_each(x, y, c, c_step, count, 2, 2)
    elif length == 3:
        sum_each(x, y, c, c_step, count, 3, 3)
    elif length == 4:
        sum_each(x, y, c, c_step, count, 4, 4)
    else:
        sum_each(x, y, c, c_step, count, 3, length)


cdef void multiply_in_lines(Run* run) noexcept nogil:
    """Take the sums along the rows, the columns or the stack, whichever is long."""
    cdef View a = run.views[A], b = run.views[B], c = run.views[RESULT]
    cdef Axis outer = Axis(run.count, a.step, b.step, c.step)
    cdef Axis middle = Axis(c.rows, a.row_stride, 0, c.row_stride)
    cdef Axis inner = Axis(c.columns, 0, b.column_stride, c.column_stride)
    cdef Index start = 0, i, j
    cdef char* x
    cdef char* y
    if inner.length < min(middle.length, <Index>MANY_SUMS):
        inner, middle = middle, inner
    if inner.length < min(outer.length, <Index>MANY_SUMS):
        inner, outer = outer, inner
    while start < inner.length:
        for i in range(outer.length):
            for j in range(middle.length):
                x = a.data + i * outer.a_step + j * middle.a_step + start * inner.a_step
                y = b.data + i * outer.b_step + j * middle.b_step + start * inner.b_step
                sum_lines(
                    Terms(x, inner.a_step, a.column_stride), Terms(y, inner.b_step, b.row_stride),
                    c.data + i * outer.c_step + j * middle.c_step + start * inner.c_step,
                    inner.c_step, min(inner.length - start, <Index>LINES), a.columns,
                )
        start += LINES


cdef void entry(Run* run, void* tag) noexcept nogil:
    cdef double m = run.views[RESULT].rows, n = run.views[RESULT].columns
    cdef double k = run.views[A].columns
    if k > 1 and m * n >= (m + n) * (3 + min(k, <double>FIRST_BITS) / 3):  # packing pays
        multiply_in_bits(run)
    else:
        multiply_in_lines(run)


tables[ISA].kernels[<int>LOGICAL_FAMILY][0][0] = entry
