# Many short sums of products at once. Their vectors of partial sums are merged in pairs, which
# costs far less than summing across the lanes of each.

from libc.string cimport memcpy

from pyblasops._core.view cimport Index, Scalar
from pyblasops._products.kernels.layouts cimport sums_densely
from pyblasops._products.operands cimport RESULT, A, B
from pyblasops._simd.rows cimport TILE_ROWS, T, load_strided
from pyblasops._simd.table cimport Run
from pyblasops._simd.vectors cimport Num

cdef enum:
    DENSE_LENGTH = 8

# Evenly spaced lines or numbers.
cdef struct Series:
    char* first
    Index step


cdef inline void add_terms(
    Num[T]* sums, char** x, char** y, Index start, Index count, bint shares_y, bint conjugates
) noexcept nogil:
    cdef Num[T] left, right
    cdef Index i
    for i in range(min(<int>TILE_ROWS, sums.width)):
        if i == 0 or not shares_y:
            right.load_unordered(y[i] + start * sums.itemsize, count)
            if conjugates:
                right = right.conj()
        left.load_unordered(x[i] + start * sums.itemsize, count)
        sums[i].add_product(left, right)


cdef inline Num[T] merge(Num[T]* sums, Index count, int distance) noexcept nogil:
    """Merge `count` vectors, each with partial sums of `distance` lines, into one with all."""
    cdef Index i
    while count > 1:
        count //= 2
        for i in range(count):
            sums[i] = sums[2 * i].merged(sums[2 * i + 1], distance)
        distance *= 2
    return sums[0]


cdef inline Num[T] sum_lines(
    Series a, Series b, Index lines, Index length, bint shares_b, bint conjugates, T* tag
) noexcept nogil:
    """A sum in each lane. The last line is repeated to fill them."""
    cdef Num[T] sums[<int>TILE_ROWS]
    cdef Num[T] tiles[4]
    cdef char* x[<int>TILE_ROWS]
    cdef char* y[<int>TILE_ROWS]
    cdef Index tile, i, start, width = sums[0].width, rows = min(<int>TILE_ROWS, width)
    for tile in range(width // rows):
        for i in range(rows):
            x[i] = a.first + min(tile * rows + i, lines - 1) * a.step
            y[i] = b.first if shares_b else b.first + min(tile * rows + i, lines - 1) * b.step
            sums[i] = 0.0
        start = 0
        while start + width < length:
            add_terms(&sums[0], x, y, start, width, shares_b, conjugates)
            start += width
        add_terms(&sums[0], x, y, start, length - start, shares_b, conjugates)
        tiles[tile] = merge(&sums[0], rows, 1)
    return merge(&tiles[0], width // rows, rows)


cdef inline void store_sums(
    Num[T] sums, Series addend, Series c, Index index, Index count, const Run* run, T* tag
) noexcept nogil:
    cdef Scalar alpha = run.options.product.alpha, beta = run.options.product.beta
    cdef int lane
    if alpha.real != 1 or alpha.imag:
        sums = sums.scaled(alpha.real, alpha.imag)
    if addend.first:
        sums += load_strided(addend.first + index * addend.step, addend.step, count, tag).scaled(
            beta.real, beta.imag
        )
    if sums.is_complex and run.views[RESULT].conjugate:
        sums = sums.conj()
    if c.step == sums.itemsize:
        sums.store(c.first + index * c.step, count)
    else:
        for lane in range(count):
            sums.store_lane(lane, c.first + (index + lane) * c.step)


cdef inline Index halve_runs(Num[T]* terms, Index length) noexcept nogil:
    cdef Index i
    if length % 2:
        return length
    for i in range(length // 2):
        terms[2 * i].regroup(2, False)
        terms[i] = terms[2 * i] + terms[2 * i + 1]
    return length // 2


cdef inline Num[T] sum_runs(Num[T]* terms, Index length) noexcept nogil:
    """The sums of the runs of `length` numbers that so many vectors hold."""
    cdef Index i
    length = halve_runs(terms, halve_runs(terms, halve_runs(terms, length)))
    terms.regroup(length, False)
    for i in range(1, length):
        terms[0] += terms[i]
    return terms[0] + 0.0  # as in any other order of summing, -0 becomes +0


cdef inline Index sum_dense(
    Series a, Series b, Series addend, Series c, Index count, Index length, const Run* run, T* tag
) noexcept nogil:
    """Lines with no gaps between them fill whole vectors. Returns the number of sums done."""
    cdef Num[T] factors[<int>DENSE_LENGTH]
    cdef Num[T] terms[<int>DENSE_LENGTH]
    cdef char pattern[<int>DENSE_LENGTH * 128]
    cdef Index i, index = 0, width = terms[0].width, size = terms[0].itemsize
    cdef bint is_plain = c.step == size and not (
        addend.first or run.views[RESULT].conjugate or run.options.product.alpha.real != 1
        or run.options.product.alpha.imag
    )
    cdef Num[T] sums
    cdef char* y
    if not b.step:  # every sum has the same line of b, so repeat it to fill the vectors
        for i in range(width):
            memcpy(&pattern[i * length * size], b.first, length * size)
    while index + width <= count:
        if b.step or index == 0:
            y = b.first + index * b.step if b.step else pattern
            for i in range(length):
                factors[i].load(y + i * width * size, width)
        for i in range(length):
            terms[i].load(a.first + (index * length + i * width) * size, width)
            terms[i] = terms[i] * (factors[i].conj() if run.views[B].conjugate else factors[i])
        sums = sum_runs(&terms[0], length)
        if is_plain:
            sums.store(c.first + index * size, width)
        else:
            store_sums(sums, addend, c, index, width, run, tag)
        index += width
    return index


cdef inline void sum_series(
    Series a, Series b, Series addend, Series c, Index count, const Run* run, T* tag
) noexcept nogil:
    cdef Num[T] sums
    cdef Index index = 0, length = run.views[A].columns, width = sums.width
    cdef bint conjugates = sums.is_complex and run.views[B].conjugate
    if a.step == length * sums.itemsize and (b.step == a.step or not b.step) and count >= 2 * width:
        if length == 2:
            index = sum_dense(a, b, addend, c, count, 2, run, tag)
        elif length == 3:
            index = sum_dense(a, b, addend, c, count, 3, run, tag)
        elif length == 4:
            index = sum_dense(a, b, addend, c, count, 4, run, tag)
        elif length == 5 and sums_densely(5, width):
            index = sum_dense(a, b, addend, c, count, 5, run, tag)
        elif length == 6 and sums_densely(6, width):
            index = sum_dense(a, b, addend, c, count, 6, run, tag)
        elif length == 8 and sums_densely(8, width):
            index = sum_dense(a, b, addend, c, count, 8, run, tag)
        a.first, b.first = a.first + index * a.step, b.first + index * b.step
    while index < count:
        if count - index < width or b.step:
            sums = sum_lines(a, b, min(count - index, width), length, False, conjugates, tag)
        elif length <= width:  # the same call as below, but compiled without its loop
            sums = sum_lines(a, b, width, length, True, conjugates, tag)
        else:
            sums = sum_lines(a, b, width, length, True, conjugates, tag)
        store_sums(sums, addend, c, index, min(count - index, width), run, tag)
        a.first, b.first, index = a.first + width * a.step, b.first + width * b.step, index + width
