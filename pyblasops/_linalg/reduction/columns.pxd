# Columns that are held as whole vectors, so that a complex one has its parts apart as a register
# has. A scalar is a vector with the same number in every lane.

from pyblasops._core.view cimport Index, View, at
from pyblasops._linalg.reduction.entries cimport GROUP
from pyblasops._simd.vectors cimport C64, F32, REGISTERS, Floating, Num, Real

cdef enum:
    MOST_LEVELS = 4  # of pairing lanes: a vector has 16 at most
    REGISTERS_PER_COLUMN = 8  # four of its own, and as many for the rows and to spare


cdef inline Num[Floating]* column_of(View a, Index j, Floating* tag) noexcept nogil:
    return <Num[Floating]*>at(a, 0, j)


cdef inline Index columns_together(Num[Floating]* type, bint is_light) noexcept nogil:
    """In a pass over the matrix. A light one keeps fewer numbers for each, and can take more."""
    cdef Index most = REGISTERS // (2 if type.is_complex else 1) // REGISTERS_PER_COLUMN
    return min(2 * most if is_light else most, <Index>GROUP, type.width)


cdef inline Index work_for(Index elements, Num[Floating]* type) noexcept nogil:
    """In real vectors."""
    return elements * (2 if type.is_complex else 1) // type.width


cdef inline void split_parts(Num[Floating]* x, Index start, Index stop) noexcept nogil:
    """From the order in which numbers are stored to that of vectors."""
    cdef Num[Floating] value
    cdef Index i
    if x.is_complex:
        for i in range(start, stop):
            value.load(<char*>&x[i], x.width)
            x[i] = value


cdef inline void store_column(
    Num[Floating]* target, Num[Floating]* x, Index start, Index stop
) noexcept nogil:
    """The reverse, which may be in place too."""
    cdef Num[Floating] value
    cdef Index i
    for i in range(start, stop):
        value = x[i]
        value.store(<char*>&target[i], x.width)


cdef inline void clear(Num[Floating]* x, Index start, Index stop) noexcept nogil:
    cdef Index i
    for i in range(start, stop):
        x[i] = 0.0


cdef inline void swap_vectors(
    Num[Floating]* x, Num[Floating]* y, Index start, Index stop
) noexcept nogil:
    cdef Num[Floating] value
    cdef Index i
    for i in range(start, stop):
        value = x[i]
        x[i] = y[i]
        y[i] = value


cdef inline Index real_place(Num[Floating]* x, Index i) noexcept nogil:
    return i + (i & -x.width) if x.is_complex else i


cdef inline void put_element(Num[Floating]* x, Index i, Num[Floating] scalar) noexcept nogil:
    cdef Index size = sizeof(Real[Floating]) // x.width
    cdef char* real = <char*>x + real_place(x, i) * size
    scalar.real().store_lane(0, real)
    if x.is_complex:
        scalar.imag().store_lane(0, real + sizeof(Real[Floating]))


cdef inline Num[Floating] element(Num[Floating]* x, Index i) noexcept nogil:
    cdef Num[Floating] value
    cdef Index real = real_place(x, i)
    cdef Index imag = real + x.width if x.is_complex else real
    if Floating is F32 or Floating is C64:
        value.set((<float*>x)[real], (<float*>x)[imag])
    else:
        value.set((<double*>x)[real], (<double*>x)[imag])
    return value


cdef inline Real[Floating] lane_numbers(Floating* tag) noexcept nogil:
    cdef Real[Floating] numbers
    cdef int lane
    numbers = 0.0
    for lane in range(numbers.width):
        numbers.set_lane(lane, lane)
    return numbers


cdef inline void clear_before(Num[Floating]* x, Index i) noexcept nogil:
    """Zero the elements before number i that share its vector."""
    cdef Index lane = i % x.width
    x += i // x.width
    x[0] = (lane_numbers(<Floating*>NULL) < <double>lane).select(0.0, x[0])


cdef inline Num[Floating] total(Num[Floating] x) noexcept nogil:
    """The sum of the lanes, as a scalar."""
    cdef int level
    for level in range(MOST_LEVELS):
        if 1 << level < x.width:
            x = x.merged(x, 1 << level)
    return x


cdef inline Num[Floating] totals(Num[Floating]* sums, Index count) noexcept nogil:
    """Lane i gets the total of sums[i % count]. The count is a constant power of two."""
    cdef int level
    cdef Index i
    for level in range(MOST_LEVELS):
        if 1 << level < count:
            for i in range(count >> level + 1):
                sums[i] = sums[2 * i].merged(sums[2 * i + 1], 1 << level)
        elif 1 << level < sums.width:
            sums[0] = sums[0].merged(sums[0], 1 << level)
    return sums[0]


cdef inline Num[Floating] inner(
    Num[Floating]* x, Num[Floating]* y, Index start, Index stop
) noexcept nogil:
    """x^H y."""
    cdef Num[Floating] sums
    cdef Index i
    sums = 0.0
    for i in range(start, stop):
        sums.add_product(x[i].conj(), y[i])
    return total(sums)


cdef inline Real[Floating] sum_of_squares(Num[Floating]* x, Index start, Index stop) noexcept nogil:
    cdef Real[Floating] sums
    cdef Index i
    sums = 0.0
    for i in range(start, stop):
        sums += x[i].abs2()
    sums = sums.sum()
    return sums


cdef inline Num[Floating] make_reflector(
    Num[Floating]* x, Index k, Index stop, double* beta, Num[Floating]* multiplier
) noexcept nogil:
    """Replace x, from element k on, by the v for which H^H x = beta e_k. Returns tau.

    v is 1 at k, zero before that in the same vector, and after it x times `multiplier`.
    """
    cdef Index start = k // x.width, lane = k % x.width, i
    cdef Num[Floating] alpha = element(x, k), tau
    cdef Real[Floating] lanes = lane_numbers(<Floating*>NULL), size, power, norm
    x[start] = (lanes <= <double>lane).select(0.0, x[start])
    cdef Real[Floating] squares = sum_of_squares(x, start, stop)
    cdef double least = x.tiny / x.epsilon
    power = 1.0
    if not (squares.lane(0) > least and (squares + alpha.abs2()).lane(0) < 1 / least):
        size = alpha.imag().abs1()
        for i in range(start, stop):
            size = x[i].abs1().max(size)
        if size.largest() == 0:
            x[start] = (lanes == <double>lane).select(1.0, x[start])
            beta[0] = alpha.real().lane(0)
            multiplier[0] = tau = 0.0
            return tau
        power = size.max(alpha.abs1()).binade().largest()
        alpha = alpha * power.inverse_power()
        for i in range(start, stop):
            x[i] = x[i] * power.inverse_power()
        squares = sum_of_squares(x, start, stop)
    norm = (squares + alpha.abs2()).sqrt().with_sign_of(-alpha.real())
    beta[0] = (norm * power).lane(0)
    tau = norm
    alpha = alpha - tau
    tau = alpha.reciprocal()
    for i in range(start, stop):
        x[i] = x[i] * tau
    x[start] = (lanes == <double>lane).select(1.0, x[start])
    multiplier[0] = tau * power.inverse_power()
    return -alpha / norm


cdef inline bint is_zero(Num[Floating] scalar) noexcept nogil:
    return scalar.abs1().lane(0) == 0
