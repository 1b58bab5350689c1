# Householder QR of a few columns, with vectors running down them and LAPACK's signs.
#
# Each column takes two passes: one for its products with all the columns, which give its norm, its
# weights in the later ones and its column of T; and one to update those.

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View, at, columns_of
from pyblasops._linalg.panels.columns cimport (
    largest_lane,
    most_columns,
    number_at,
    update_vector,
    vector_at,
)
from pyblasops._linalg.panels.operands cimport MOST_COLUMNS, Details
from pyblasops._linalg.panels.rows cimport return_columns, take_columns
from pyblasops._simd.vectors cimport Floating, Mask, Num, Real

# Long sums go in blocks of so many vectors. The rounding errors of equal terms, as in a column of
# ones, would otherwise add up and hide a deficient rank.
cdef enum:
    SUM_BLOCK = 16


cdef inline Real[Floating] lane_numbers(Floating* tag) noexcept nogil:
    """The row of each lane of an unordered vector."""
    cdef Num[Floating] numbers, number
    cdef int lane
    for lane in range(numbers.width):
        number = <double>lane
        number.store_lane(0, <char*>&numbers + lane * numbers.itemsize)
    return vector_at(<char*>&numbers, 0, numbers.width, tag).real()


cdef inline void add_products(
    Num[Floating]* sums, View a, Index i, Index count, Num[Floating] x
) noexcept nogil:
    cdef Floating* tag = NULL
    cdef Index k
    for k in range(most_columns(tag)):
        if k >= a.columns:
            break
        sums[k].add_product(x.conj(), vector_at(a.data + k * a.column_stride, i, count, tag))


cdef inline Real[Floating] find_products(
    Num[Floating]* totals, View a, char* column, Index j, Real[Floating] scale, Mask[Floating] below
) noexcept nogil:
    """Of x, the scaled part of a column below row j, with each column of a. Returns |x|^2."""
    cdef Floating* tag = NULL
    cdef Num[Floating] sums[<int>MOST_COLUMNS]
    cdef Num[Floating] x
    cdef Real[Floating] squares, all_squares
    cdef Index width = x.width, i = j & -width, count = min(width, a.rows - i), stop, k
    for k in range(most_columns(tag)):
        sums[k] = 0.0
        totals[k] = 0.0
    x = below.select(vector_at(column, i, count, tag), 0.0) * scale
    add_products(&sums[0], a, i, count, x)
    squares = x.abs2()
    all_squares = 0.0
    i += width
    while i + width <= a.rows:
        stop = min(i + SUM_BLOCK * width, a.rows)
        while i + width <= stop:
            x = vector_at(column, i, width, tag) * scale
            add_products(&sums[0], a, i, width, x)
            squares += x.abs2()
            i += width
        if i + width <= a.rows:
            for k in range(most_columns(tag)):
                totals[k] += sums[k]
                sums[k] = 0.0
            all_squares += squares
            squares = 0.0
    if i < a.rows:
        x = vector_at(column, i, a.rows - i, tag) * scale
        add_products(&sums[0], a, i, a.rows - i, x)
        squares += x.abs2()
    all_squares = (all_squares + squares).sum()
    for k in range(most_columns(tag)):
        if k >= a.columns:
            break
        x = totals[k] + sums[k]
        totals[k].set(x.real().sum(), x.imag().sum())
    return all_squares


cdef inline Real[Floating] reflect_vector(
    View a, Index i, Index count, Real[Floating] scale, Num[Floating] factor, Num[Floating]* weights
) noexcept nogil:
    cdef Num[Floating] v = vector_at(a.data, i, count, <Floating*>NULL) * scale * factor
    cdef char* place = a.data + i * v.itemsize
    v.store_unordered(place, count)
    return update_vector(MOST_COLUMNS, place, a.column_stride, count, a.columns - 1, v, weights)


cdef inline Real[Floating] reflect_columns(
    View a, Index j, Real[Floating] scale, Num[Floating] factor, Num[Floating]* weights,
    Real[Floating] lanes,
) noexcept nogil:
    """The first column becomes v below row j. Returns the next one's largest sizes below j + 1."""
    cdef Index width = lanes.width, i = j & -width, count = min(width, a.rows - i)
    cdef char* place = at(a, i, 0)
    cdef Num[Floating] given = vector_at(place, 0, count, <Floating*>NULL)
    cdef Mask[Floating] below = lanes > <double>(j - i)
    cdef Num[Floating] v = below.select(given, 0.0) * scale * factor
    below.select(v, given).store_unordered(place, count)
    v = (lanes == <double>(j - i)).select(1.0, v)
    cdef Real[Floating] largest = update_vector(
        MOST_COLUMNS, place, a.column_stride, count, a.columns - 1, v, weights
    )
    largest = (lanes > <double>(j + 1 - i)).select(largest, 0.0)
    i += width
    while i < a.rows:
        if i > j + 1 and i + width <= a.rows:
            largest = reflect_vector(a, i, width, scale, factor, weights).max(largest)
        else:
            largest = (lanes > <double>(j + 1 - i)).select(
                reflect_vector(a, i, min(width, a.rows - i), scale, factor, weights), 0.0
            ).max(largest)
        i += width
    return largest


cdef inline void triangularise_columns(View a, View t, View r, Floating* tag) noexcept nogil:
    cdef Num[Floating] products[<int>MOST_COLUMNS]
    cdef Num[Floating] weights[<int>MOST_COLUMNS]
    cdef Num[Floating] alpha, tau, factor, total, zero
    cdef Real[Floating] lanes = lane_numbers(tag), largest, power, scale, beta
    cdef Index width = lanes.width, i = 1, j, k
    zero = 0.0
    largest = 0.0
    while i < a.rows:
        largest = vector_at(a.data, i, min(width, a.rows - i), tag).abs1().max(largest)
        i += width
    for j in range(a.columns):
        alpha = number_at(at(a, j, j), tag)
        largest = largest_lane(largest)
        largest += alpha.imag().abs1()
        power = (largest + alpha.real().abs1()).binade()
        scale = power.inverse_power()
        k = 0
        while k < a.columns:
            beta = find_products(
                &products[k], columns_of(a, k, min(k + most_columns(tag), a.columns)), at(a, 0, j),
                j, scale, lanes > <double>(j & (width - 1)),
            )
            k += most_columns(tag)
        if (largest == 0.0).any():  # the column needs no reflector
            tau, factor = zero, zero
            alpha.store_lane(0, at(r, j, j))
        else:
            alpha = alpha * scale
            beta = (alpha.abs2() + beta).sqrt().with_sign_of(-alpha.real())
            (beta * power).store_lane(0, at(r, j, j))  # an imaginary part is already zero
            total = beta
            total = alpha - total
            tau, factor = -total / beta, total.reciprocal()
        for k in range(a.columns):  # these become v^H times each column
            total = number_at(at(a, j, k), tag)
            total.add_product(factor.conj(), products[k])
            products[k] = total
            if k > j:
                weights[k - j] = total * tau.conj()
        largest = reflect_columns(columns_of(a, j, a.columns), j, scale, factor, &weights[0], lanes)
        for i in range(j):
            total = zero
            for k in range(i, j):
                total.subtract_product(number_at(at(t, i, k), tag), products[k].conj())
            (total * tau).store_lane(0, at(t, i, j))
        tau.store_lane(0, at(t, j, j))
    total = 1.0
    for j in range(a.columns):
        for i in range(j):
            number_at(at(a, i, j), tag).store_lane(0, at(r, i, j))
            zero.store_lane(0, at(a, i, j))
        total.store_lane(0, at(a, j, j))


cdef inline void triangularise(
    const Details* details, Scratch* scratch, Floating* tag
) noexcept nogil:
    """The panel has no more columns than rows."""
    cdef View columns = take_columns(details.panel, scratch, tag)
    if not scratch.failed:
        triangularise_columns(columns, details.t, details.r, tag)
        return_columns(columns, details.panel, tag)
