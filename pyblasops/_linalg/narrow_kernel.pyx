"""LU and QR of a few long columns, with vectors running down them. Scalars fill a vector."""

from pyblasops._core.view cimport Index, View, at
from pyblasops._linalg.narrow cimport PANEL, PANEL_PIVOTS, PANEL_R, PANEL_T
from pyblasops._simd.table cimport LU, NARROW_FAMILY, Run
from pyblasops._simd.vectors cimport Floating, Num, Real, lowest_bit

cdef enum:
    CHAINS = 4  # of a sum or a maximum, to hide its latency


cdef inline Num[Floating] number_at(char* place, Floating* tag) noexcept nogil:
    cdef Num[Floating] value
    value.broadcast(place)
    return value


cdef inline Num[Floating] vector_at(char* x, Index i, Index count, Floating* tag) noexcept nogil:
    cdef Num[Floating] value
    value.load_unordered(x + i * value.itemsize, count)
    return value


cdef inline Real[Floating] largest_of(char* x, Index length, Floating* tag) noexcept nogil:
    """By |re| + |im|, NaN apart."""
    cdef Real[Floating] chains[<int>CHAINS]
    cdef Index i = 0, j, width = chains[0].width
    for j in range(CHAINS):
        chains[j] = 0.0
    while i + CHAINS * width <= length:
        for j in range(CHAINS):
            chains[j] = vector_at(x, i + j * width, width, tag).abs1().max(chains[j])
        i += CHAINS * width
    while i < length:
        chains[0] = vector_at(x, i, min(length - i, width), tag).abs1().max(chains[0])
        i += width
    chains[0] = chains[0].max(chains[1]).max(chains[2].max(chains[3])).largest()
    return chains[0]


cdef inline Num[Floating] dot(char* x, char* y, Index length, Floating* tag) noexcept nogil:
    """The sum of conj(x) y."""
    cdef Num[Floating] chains[<int>CHAINS]
    cdef Index i = 0, j, count, width = chains[0].width
    for j in range(CHAINS):
        chains[j] = 0.0
    while i + CHAINS * width <= length:
        for j in range(CHAINS):
            chains[j].add_product(vector_at(x, i, width, tag).conj(), vector_at(y, i, width, tag))
            i += width
    while i < length:
        count = min(length - i, width)
        chains[0].add_product(vector_at(x, i, count, tag).conj(), vector_at(y, i, count, tag))
        i += width
    chains[0] = (chains[0] + chains[1]) + (chains[2] + chains[3])
    chains[1].set(chains[0].real().sum(), chains[0].imag().sum())
    return chains[1]


cdef enum Update:
    SUBTRACT  # y -= x * factor
    MULTIPLY  # y *= factor
    DIVIDE  # y /= factor


cdef inline void update_vector(
    Update update, char* y, char* x, Index i, Index count, Num[Floating] factor
) noexcept nogil:
    cdef Num[Floating] value = vector_at(y, i, count, <Floating*>NULL)
    if update == SUBTRACT:
        value.subtract_product(vector_at(x, i, count, <Floating*>NULL), factor)
    elif update == MULTIPLY:
        value *= factor
    else:
        value = value / factor
    value.store_unordered(y + i * value.itemsize, count)


cdef inline void update_column(
    Update update, char* y, char* x, Index length, Num[Floating] factor
) noexcept nogil:
    """The short vector comes first, so that the others lie where the last update left them."""
    cdef Index i = <size_t>length % factor.width
    if i:
        update_vector(update, y, x, 0, i, factor)
    while i < length:
        update_vector(update, y, x, i, factor.width, factor)
        i += factor.width


cdef inline Index find_pivot(char* x, Index length, Floating* tag) noexcept nogil:
    cdef Real[Floating] largest = largest_of(x, length, tag)
    cdef Index i = 0
    cdef Num[Floating] value
    cdef unsigned found
    while i < length:
        value.load(x + i * value.itemsize, min(length - i, largest.width))
        found = (value.abs1() == largest).bits()
        if found:
            return min(i + lowest_bit(found), length - 1)
        i += largest.width
    return 0


cdef void eliminate(View a, Index* pivots, Floating* tag) noexcept nogil:
    """P a = L U in place. A zero pivot leaves its column alone."""
    cdef Num[Floating] pivot, upper, lower
    cdef Index j, k, below
    for j in range(a.columns):
        pivots[j], below = j + find_pivot(at(a, j, j), a.rows - j, tag), a.rows - j - 1
        for k in range(a.columns):
            upper, lower = number_at(at(a, j, k), tag), number_at(at(a, pivots[j], k), tag)
            upper.store_lane(0, at(a, pivots[j], k))
            lower.store_lane(0, at(a, j, k))
        pivot = number_at(at(a, j, j), tag)
        if not (pivot.abs1() == 0.0).any():
            update_column(DIVIDE, at(a, j + 1, j), NULL, below, pivot)
        for k in range(j + 1, a.columns):
            update_column(
                SUBTRACT, at(a, j + 1, k), at(a, j + 1, j), below, number_at(at(a, j, k), tag)
            )


cdef inline Num[Floating] make_reflector(
    char* x, Index length, char* beta, Floating* tag
) noexcept nogil:
    """As householder.make_reflector, but x becomes the whole of v."""
    cdef Num[Floating] alpha = number_at(x, tag), divisor
    cdef char* tail = x + alpha.itemsize
    cdef Real[Floating] size = largest_of(tail, length - 1, tag) + alpha.imag().abs1()
    cdef Real[Floating] power = (size + alpha.real().abs1()).binade(), norm
    divisor = 1.0
    divisor.store_lane(0, x)
    if (size == 0.0).any():
        alpha.store_lane(0, beta)
        divisor = 0.0
        return divisor
    divisor = power.inverse_power()
    update_column(MULTIPLY, tail, NULL, length - 1, divisor)
    alpha = alpha * power.inverse_power()
    norm = (alpha.abs2() + dot(tail, tail, length - 1, tag).real()).sqrt()
    norm = norm.with_sign_of(-alpha.real())
    (norm * power).store_lane(0, beta)  # an imaginary part is already zero
    divisor = norm
    divisor = alpha - divisor
    update_column(MULTIPLY, tail, NULL, length - 1, divisor.reciprocal())
    return -divisor / norm


cdef void triangularise(View a, View t, View r, Floating* tag) noexcept nogil:
    """a = (I - V T V^H) R, and V replaces a. The zeroed t and r get their upper triangles."""
    cdef Num[Floating] tau, weight, total, zero
    cdef Index i, j, k, length
    zero = 0.0
    for j in range(a.columns):
        length = a.rows - j
        tau = make_reflector(at(a, j, j), length, at(r, j, j), tag)
        for k in range(j + 1, a.columns):
            weight = dot(at(a, j, j), at(a, j, k), length, tag) * tau.conj()
            update_column(SUBTRACT, at(a, j, k), at(a, j, j), length, weight)
            number_at(at(a, j, k), tag).store_lane(0, at(r, j, k))
            zero.store_lane(0, at(a, j, k))
        for k in range(j):
            weight = dot(at(a, j, k), at(a, j, j), length, tag) * tau
            for i in range(k + 1):
                total = number_at(at(t, i, j), tag)
                total.subtract_product(number_at(at(t, i, k), tag), weight)
                total.store_lane(0, at(t, i, j))
        tau.store_lane(0, at(t, j, j))


cdef void entry(Run* run, Floating* tag) noexcept nogil:
    """The first operand is column-major, and has no more columns than rows."""
    if run.options.operation == LU:
        eliminate(run.views[PANEL], <Index*>run.views[PANEL_PIVOTS].data, tag)
    else:
        triangularise(run.views[PANEL], run.views[PANEL_T], run.views[PANEL_R], tag)


cdef int FAMILY = NARROW_FAMILY
include "pyblasops/_simd/register_floating.pxi"
