# Running sums and extremes, one per lane.
#
# A few terms at a time are added plainly. Their sum joins the total together with the error of
# that addition, so a long sum is as accurate as a short one.

from libc.math cimport INFINITY

from pyblasops._core.view cimport Index, View, at, columns_of
from pyblasops._simd.elementary cimport modulus
from pyblasops._simd.lanes cimport is_finite, is_nan
from pyblasops._simd.vectors cimport Floating, Mask, Num, Real
from pyblasops._vectors.operands cimport (
    LARGEST,
    LENGTH,
    MODULI,
    NONZEROS,
    SMALLEST,
    SQUARES,
    Measure,
    least_exact_sum,
)


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void*)  # never faults

# A tally is so many consecutive vectors of reals.
cdef enum:
    ROUNDED  # the total
    ERROR  # of its roundings
    EXTREME  # the largest scaled magnitude
    SCALE  # of every element: a power of two, or -1 to find the smallest magnitude
    TALLY

cdef enum:
    CHAINS = 4  # to hide the latency of an addition
    DEPTH = 64  # the rows that are added plainly
    SHORT_DEPTH = 8  # instead, unless the rows are exactly one vector long


cdef inline Measure term_of(Measure measure) noexcept nogil:
    """Which terms it needs: those of LENGTH, MODULI, NONZEROS or SUM."""
    if measure == LARGEST or measure == SMALLEST:
        return MODULI
    return LENGTH if measure == SQUARES else measure


cdef inline double first_scale(Measure measure) noexcept nogil:
    return -1 if measure == SMALLEST else 1


cdef inline void restart(Real[Floating]* tally) noexcept nogil:
    """The scale is kept."""
    tally[<int>ROUNDED] = 0.0
    tally[<int>ERROR] = 0.0
    tally[<int>EXTREME] = -INFINITY


cdef inline Real[Floating] total_of(Real[Floating]* tally) noexcept nogil:
    cdef Real[Floating] total = tally[<int>ROUNDED], error = tally[<int>ERROR]
    return is_finite(error).select(total + error, total)


cdef inline void add_to(Real[Floating]* tally, Real[Floating] term) noexcept nogil:
    """Knuth's sum of two numbers, which finds its own rounding error."""
    cdef Real[Floating] before = tally[<int>ROUNDED]
    cdef Real[Floating] after = before + term
    cdef Real[Floating] added = after - before
    tally[<int>ROUNDED] = after
    tally[<int>ERROR] += (before - (after - added)) + (term - added)


cdef inline Real[Floating] absolute(Num[Floating] value) noexcept nogil:
    """As in NumPy, an infinite part outweighs a NaN."""
    cdef Mask[Floating] is_infinite = (
        (value.real().abs1() == INFINITY) | (value.imag().abs1() == INFINITY)
    )
    return is_infinite.select(INFINITY, modulus(value)) if value.is_complex else value.abs1()


cdef inline void include_in(
    Real[Floating]* total, Real[Floating]* extreme, Num[Floating] value, Real[Floating] scale,
    Measure term,
) noexcept nogil:
    cdef Real[Floating] size
    if term == LENGTH:
        value = value * scale
        total[0] += value.abs2()
        extreme[0] = value.abs1().max(extreme[0])
    elif term == SQUARES:  # with neither scale nor extreme
        total[0] += value.abs2()
    elif term == MODULI:
        size = absolute(value) * scale
        total[0] += size
        extreme[0] = size.max(extreme[0])
    elif term == NONZEROS:
        total[0] += (value.abs1() == 0.0).select(0.0, scale)
    else:
        total[0] += value.real()


cdef inline void sum_plainly(
    Real[Floating]* total, Real[Floating]* extreme, View terms, Index top, Index bottom,
    Real[Floating] scale, Measure term,
) noexcept nogil:
    """Some rows, each column in its own lane. The lanes beyond the last column get zeros."""
    cdef Num[Floating] value
    cdef Real[Floating] totals[<int>CHAINS]
    cdef Real[Floating] extremes[<int>CHAINS]
    cdef Index i = top, k
    total[0] = 0.0
    extreme[0] = -INFINITY
    if top + 2 * CHAINS <= bottom and terms.columns == value.width:
        for k in range(CHAINS):
            totals[k], extremes[k] = total[0], extreme[0]
        while i + CHAINS <= bottom:
            for k in range(CHAINS):
                prefetch(at(terms, i + k + bottom - top, 0))  # for the next call
                value.load(at(terms, i + k, 0), value.width)
                include_in(&totals[k], &extremes[k], value, scale, term)
            i += CHAINS
        total[0] = (totals[0] + totals[1]) + (totals[2] + totals[3])
        extreme[0] = extremes[0].max(extremes[1]).max(extremes[2].max(extremes[3]))
    for i in range(i, bottom):
        value.load(at(terms, i, 0), terms.columns)
        include_in(total, extreme, value, scale, term)


cdef inline void tally_columns(Real[Floating]* tallies, View terms, Measure term) noexcept nogil:
    """Include the columns of a matrix with dense rows, a vector's worth in each tally."""
    cdef Real[Floating] total, extreme
    cdef Real[Floating]* tally
    cdef Index width = total.width, depth = DEPTH if terms.columns == width else SHORT_DEPTH
    cdef Index top = 0, bottom, left
    cdef View part
    while top < terms.rows:
        bottom, left, tally = min(top + depth, terms.rows), 0, tallies
        while left < terms.columns:
            part = columns_of(terms, left, min(left + width, terms.columns))
            sum_plainly(&total, &extreme, part, top, bottom, tally[<int>SCALE], term)
            add_to(tally, total)
            tally[<int>EXTREME] = extreme.max(tally[<int>EXTREME])
            left, tally = left + width, tally + <int>TALLY
        top = bottom


cdef inline Index tally_ordinary_squares(Real[Floating]* tally, View terms) noexcept nogil:
    """Include the first of consecutive vectors, and return their number.

    So long as their sums are far from both ends of the range, they need no scale and no extreme.
    """
    cdef Real[Floating] total, extreme
    cdef double least = least_exact_sum(total.tiny, total.epsilon)
    cdef Index top = 0
    if tally[<int>SCALE].lane(0) != 1:
        return 0
    terms.columns, terms.row_stride = total.width, sizeof(Num[Floating])
    while top + DEPTH <= terms.rows:
        sum_plainly(&total, &extreme, terms, top, top + DEPTH, tally[<int>SCALE], SQUARES)
        if (~((total > least) & (total < 1 / least))).any():
            break
        add_to(tally, total)
        top += DEPTH
    return top


cdef inline bint conclude(
    Real[Floating]* result, Real[Floating]* tally, Measure measure
) noexcept nogil:
    """Whether some squares left the range. Their lanes then have a scale that will suit them."""
    cdef Real[Floating] total = total_of(tally), extreme = tally[<int>EXTREME], least
    cdef Mask[Floating] is_out
    if measure == LENGTH:
        result[0] = total.sqrt() * tally[<int>SCALE].inverse_power()
        is_out = (total == INFINITY) | (
            (total < least_exact_sum(total.tiny, total.epsilon)) & (extreme > 0.0)
        )
        if is_out.any():
            tally[<int>SCALE] = is_out.select(extreme.binade().inverse_power(), 1.0)
            return True
    elif measure == LARGEST or measure == SMALLEST:
        # Without elements the extreme is still -inf. Only the total keeps a NaN.
        extreme = (extreme > -INFINITY).select(extreme.abs1(), total.abs1())
        result[0] = is_nan(total).select(total, extreme)
    elif measure == SQUARES:
        least = total.tiny
        result[0] = (extreme > 0.0).select(least.max(total), total)
    else:
        result[0] = total
    return False


cdef inline void measure_short_columns(
    Real[Floating]* results, View terms, Measure measure
) noexcept nogil:
    """For columns so short that they are added plainly, with their tally in registers."""
    cdef Num[Floating] value
    cdef Real[Floating] tally[<int>TALLY]
    cdef Index left = 0, i
    cdef bint is_rescaled = False
    while left < terms.columns:
        if not is_rescaled:
            tally[<int>SCALE] = first_scale(measure)
        restart(&tally[0])
        for i in range(terms.rows):
            value.load(at(terms, i, left), min(terms.columns - left, value.width))
            include_in(
                &tally[<int>ROUNDED], &tally[<int>EXTREME], value, tally[<int>SCALE],
                term_of(measure),
            )
        is_rescaled = conclude(results, &tally[0], measure) and not is_rescaled
        if not is_rescaled:
            left, results = left + value.width, results + 1
