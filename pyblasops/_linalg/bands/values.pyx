"""The eigenvalues or singular values of a band, each to the precision that its elements give it.

All the values are sought at once, in rounds. A round probes some shifts in each bracket that
still has values, and cuts it at them. Most shifts are aimed by Laguerre's step, but only Sturm's
counts are trusted: a value is finished when its bracket is a few roundings wide.
"""

from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, copysign, fabs, ilogb, ldexp, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport is_sorted, sort

from pyblasops._core.lapack cimport bdsqr, steqr
from pyblasops._core.scratch cimport Mark, Scratch, take, take_matrix
from pyblasops._core.view cimport (
    FLOAT64,
    NO_CONVERGENCE,
    NO_MEMORY,
    OK,
    absent,
    ceiling_divide,
    columns_of,
)
from pyblasops._linalg.bands.entries cimport BATCH, Probes, doubles_of, kernels
from pyblasops._linalg.spectral.sharing cimport worthwhile
from pyblasops._simd.dense cimport copy, fill, has_nan, measure, take_copy
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tuning.settings cimport NEVER, tuning

cdef enum:
    # The largest element is scaled to 2 to this power. Then neither its square nor its square over
    # a pivot leaves the range, down to values of 2 to the second power.
    NORM_EXPONENT = 256
    FLOOR_EXPONENT = -500
    SINGULAR_FLOOR_EXPONENT = -400  # singular values are squared, so their norm is scaled to 1
    UNDERFLOWING_SPAN = 340  # LAPACK's eigenvalues come from squares, which underflow beyond it
    STEEP_SPAN = 2  # per row
    CLIFF = 1024  # a ratio of neighbours
    LAPACK_SIDE = 12
    AIMED_ROUNDS = 8  # from then on, each bracket is halved at least
    MAX_ROUNDS = 100  # which is more than halving needs
    MARGIN = 2  # roundings by which a step aims past its value, to close the bracket from there
    FINISHED_MARGINS = 4  # in the width of a finished bracket
    GALLOP = 4  # by which steps grow while they fail to converge or to pass their value
    SHORT_STEP = 16  # such a step is so many times shorter than its bracket
    PIVOTS_PER_NS = 4  # roughly

cdef struct Probe:
    double shift
    double reach
    Index count

cdef struct Bracket:
    Probe low
    Probe high
    double step  # the last that was aimed into it, or 0
    double boost  # by which that was lengthened
    Index shifts  # in this round

cdef struct Search:
    Probes probes
    double* values  # by their counts
    Bracket* brackets
    Bracket* next_brackets
    Index count
    Index next_count


cdef inline double margin_at(const Search* search, double x) noexcept nogil:
    return MARGIN * DBL_EPSILON * max(fabs(x), search.probes.floor)


cdef inline const Probe* nearer_end(const Bracket* bracket) noexcept nogil:
    """Among those whose nearest value seems to lie inside. NULL if there is none."""
    cdef double up = bracket.low.reach if bracket.low.reach > 0 else INFINITY
    cdef double down = -bracket.high.reach if bracket.high.reach < 0 else INFINITY
    if min(up, down) == INFINITY:
        return NULL
    return &bracket.low if up < down else &bracket.high


cdef inline double step_from(const Bracket* bracket, const Probe* end) noexcept nogil:
    """Exact if the bracket's values are equal and the others are far."""
    cdef Index count = bracket.high.count - bracket.low.count
    return end.reach if count == 1 else end.reach * sqrt(count)


cdef inline bint aim(const Search* search, Bracket* bracket, double* shift) noexcept nogil:
    """False if no shift inside the bracket is better than another."""
    cdef const Probe* end = nearer_end(bracket)
    cdef double low = bracket.low.shift, high = bracket.high.shift, last = bracket.step
    bracket.step = 0
    if low < 0 < high:
        shift[0] = 0
        return True
    if end == NULL:
        return False
    cdef double step = step_from(bracket, end)
    cdef bint is_stuck = (
        (step > 0) == (last > 0) and 0 < fabs(last) < 2 * fabs(step)
        and fabs(step) * SHORT_STEP < high - low
    )
    bracket.step, bracket.boost = step, bracket.boost * GALLOP if is_stuck else 1
    shift[0] = end.shift + (step + copysign(margin_at(search, end.shift), step)) * bracket.boost
    return low < shift[0] < high


cdef inline int64_t rank_of(double magnitude) noexcept nogil:
    """Its place among all the doubles, which grows like its logarithm."""
    cdef int64_t rank
    memcpy(&rank, &magnitude, sizeof(double))
    return rank


cdef inline void cut_evenly(
    const Search* search, double low, double high, double* shifts, Index count
) noexcept nogil:
    """Into parts that hold equally many doubles, unless the bracket holds zero inside."""
    cdef double least = DBL_EPSILON * search.probes.floor
    cdef int64_t first = rank_of(max(fabs(low), least)), rank
    cdef double step = <double>(rank_of(max(fabs(high), least)) - first) / (count + 1)
    cdef Index i
    for i in range(count):
        rank = first + <int64_t>((i + 1) * step)
        memcpy(&shifts[i], &rank, sizeof(double))
        shifts[i] = copysign(shifts[i], low + high)


cdef inline void cut_linearly(double low, double high, double* shifts, Index count) noexcept nogil:
    cdef double step = (high - low) / (count + 1)
    cdef Index i
    for i in range(count):
        shifts[i] = low + (i + 1) * step


cdef Index place_shifts(Search* search, Index round) noexcept nogil:
    """A shift for each value, and more if lanes are to spare. Returns their number."""
    cdef double* shifts = search.probes.shifts
    cdef double aimed, low, high
    cdef Bracket* bracket
    cdef Index wanted = 0, i, j, cuts
    cdef bint is_aimed
    for i in range(search.count):
        wanted += search.brackets[i].high.count - search.brackets[i].low.count
    cdef Index spare = max((-wanted & BATCH - 1) // search.count, 1 if round >= AIMED_ROUNDS else 0)
    for i in range(search.count):
        bracket = &search.brackets[i]
        low, high = bracket.low.shift, bracket.high.shift
        bracket.shifts = bracket.high.count - bracket.low.count + spare
        is_aimed = aim(search, bracket, &aimed)
        cuts = bracket.shifts - is_aimed
        if round == 0 or low < 0 < high:
            cut_linearly(low, high, shifts, cuts)
        elif cuts:
            cut_evenly(search, low, high, shifts, cuts)
        if is_aimed:
            j = cuts
            while j and shifts[j - 1] > aimed:
                shifts[j] = shifts[j - 1]
                j -= 1
            shifts[j] = aimed
        shifts += bracket.shifts
    return shifts - search.probes.shifts


cdef inline void keep_or_finish(Search* search, const Bracket* bracket) noexcept nogil:
    cdef double low = bracket.low.shift, high = bracket.high.shift, value = (low + high) / 2
    cdef const Probe* end
    cdef Index i
    if high - low > FINISHED_MARGINS * margin_at(search, value):
        search.next_brackets[search.next_count] = bracket[0]
        search.next_count += 1
        return
    end = nearer_end(bracket)
    if low <= 0 <= high:
        value = 0
    elif end:
        value = min(max(end.shift + step_from(bracket, end), low), high)
    for i in range(bracket.low.count, bracket.high.count):
        search.values[i] = value


cdef void cut_brackets(Search* search) noexcept nogil:
    """Rounding can put counts out of order, so each is kept between its neighbours."""
    cdef const Probes* probes = &search.probes
    cdef const Bracket* whole
    cdef Bracket part
    cdef Index place = 0, count, i, _
    search.next_count = 0
    for i in range(search.count):
        whole = &search.brackets[i]
        part = whole[0]
        for _ in range(whole.shifts):
            count = min(max(<Index>probes.counts[place], part.low.count), whole.high.count)
            part.high = Probe(probes.shifts[place], probes.reaches[place], count)
            if count > part.low.count:
                keep_or_finish(search, &part)
            part.low = part.high
            place += 1
        part.high = whole.high
        if part.high.count > part.low.count:
            keep_or_finish(search, &part)
    search.brackets, search.next_brackets = search.next_brackets, search.brackets
    search.count = search.next_count


cdef void probe_range(void* probes, Index start, Index stop, Scratch* scratch) noexcept nogil:
    kernels().probe(<const Probes*>probes, start, stop)


cdef void search_between(Work work, Search* search, double low, double high) noexcept nogil:
    cdef Index n = search.probes.n, room = 2 * n + 2 * BATCH, round = 0, count, i
    cdef Probes* probes = &search.probes
    cdef int threads
    probes.shifts = <double*>take(work.scratch, 3 * room, sizeof(double))
    probes.counts, probes.reaches = probes.shifts + room, probes.shifts + 2 * room
    search.brackets = <Bracket*>take(work.scratch, 2 * n, sizeof(Bracket))
    if work.scratch.failed:
        return
    search.next_brackets = search.brackets + n
    search.brackets[0], search.count = Bracket(Probe(low, 0, 0), Probe(high, 0, n), 0, 1, 0), 1
    while search.count and round < MAX_ROUNDS:
        count = place_shifts(search, round)
        for i in range(count, count + (-count & BATCH - 1)):
            probes.shifts[i] = high
        threads = worthwhile(work.threads, <double>count * n / PIVOTS_PER_NS)
        share_range(
            probe_range, probes, count, ceiling_divide(count, threads * BATCH) * BATCH,
            work.scratch, threads,
        )
        cut_brackets(search)
        round += 1


cdef inline bint is_coupled(const double* d, const double* e, Index i) noexcept nogil:
    """Whether e[i] changes a value by more than a rounding of that value's own size."""
    return fabs(e[i]) > DBL_EPSILON / 2 * sqrt(fabs(d[i])) * sqrt(fabs(d[i + 1]))


cdef Index gather_coupled(
    View bands, bint is_bidiagonal, double* diagonal, double* couplings, double* values
) noexcept nogil:
    """Copy the rows that are coupled to others, and count them. The rest give the last values."""
    cdef const double* d = doubles_of(bands, 0)
    cdef const double* e = doubles_of(bands, 1)
    cdef Index n = bands.rows, count = 0, i
    cdef double before = 0, after
    for i in range(n):
        after = fabs(e[i]) if i + 1 < n and (is_bidiagonal or is_coupled(d, e, i)) else 0
        if before or after:
            diagonal[count], couplings[count] = d[i], after
            count += 1
        else:
            values[n - 1 - (i - count)] = fabs(d[i]) if is_bidiagonal else d[i]
        before = after
    return count


cdef bint search_values(
    Work work, bint is_bidiagonal, double* d, double* e, Index n, double* values
) noexcept nogil:
    """False if one was not found, as a singular value near the floor is."""
    cdef double largest = DBL_MIN, least = INFINITY, low = INFINITY, high = -INFINITY
    cdef double before = 0, after
    cdef Search search
    cdef Index i
    for i in range(n):
        largest = max(largest, fabs(d[i]), e[i])
    cdef int exponent = (0 if is_bidiagonal else NORM_EXPONENT) - ilogb(largest)
    cdef double factor = ldexp(1, min(exponent, -ilogb(DBL_MIN)))
    for i in range(n):  # by Gershgorin's circles
        d[i], after = (fabs(d[i]) if is_bidiagonal else d[i]) * factor, e[i] * factor
        low, high = min(low, d[i] - before - after), max(high, d[i] + before + after)
        least = min(least, fabs(d[i]))
        e[i], before = max(before * before, DBL_MIN), after
        if is_bidiagonal:
            d[i] *= d[i]
    search.probes.n, search.probes.is_bidiagonal = n, is_bidiagonal
    search.probes.diagonal, search.probes.squares, search.values = d, e, values
    if is_bidiagonal:
        search.probes.floor = ldexp(1, SINGULAR_FLOOR_EXPONENT)
    else:  # roundings of the diagonal move every eigenvalue by one of its least element
        search.probes.floor = max(least / 2, ldexp(1, FLOOR_EXPONENT))
    cdef double slack = FINISHED_MARGINS * margin_at(&search, max(-low, high))
    search_between(work, &search, max(low - slack, 0 if is_bidiagonal else -INFINITY), high + slack)
    if work.scratch.failed or search.count:
        return False
    if is_bidiagonal and values[0] * DBL_EPSILON < search.probes.floor:
        return False
    for i in range(n):
        values[i] /= factor
    return True


cdef Status values_by_counts(
    Work work, View bands, bint is_bidiagonal, double* values
) noexcept nogil:
    cdef double* d = <double*>take(work.scratch, 2 * bands.rows, sizeof(double))
    cdef double* e = d + bands.rows
    if work.scratch.failed:
        return NO_MEMORY
    cdef Index count = gather_coupled(bands, is_bidiagonal, d, e, values)
    if count and not search_values(work, is_bidiagonal, d, e, count, values):
        return NO_MEMORY if work.scratch.failed else NO_CONVERGENCE
    return OK


cdef inline double magnitude_at(View bands, Index i) noexcept nogil:
    """Of the diagonal elements and the couplings by turns."""
    return fabs(doubles_of(bands, i % 2)[i // 2])


cdef Index span_of(View bands) noexcept nogil:
    """The doublings from the smallest element that is not zero to the largest."""
    cdef double largest = 0, smallest = INFINITY, size
    cdef Index i
    for i in range(2 * bands.rows - 1):
        size = magnitude_at(bands, i)
        largest, smallest = max(largest, size), min(smallest, size or INFINITY)
    return ilogb(largest) - ilogb(smallest) if largest else 0


cdef bint suits_lapack(View bands, bint is_bidiagonal) noexcept nogil:
    """It is the faster on a small band, and on singular values that split off at once."""
    cdef Index n = bands.rows, span = span_of(bands), cliffs = 0, i
    cdef double before, after
    if tuning.block or not is_bidiagonal and span > UNDERFLOWING_SPAN:
        return False
    if n <= LAPACK_SIDE or tuning.kernels == NEVER:
        return True
    if not is_bidiagonal:
        return False
    for i in range(2 * n - 2):
        before, after = magnitude_at(bands, i), magnitude_at(bands, i + 1)
        cliffs += min(before, after) * CLIFF <= max(before, after)
    return span > STEEP_SPAN * n or 2 * cliffs > n


cdef Status singular_values_in_lapack(Scratch* scratch, View bands, View source) noexcept nogil:
    """`bands` is a copy of the source. On ARM, LAPACK's dqds gives NaN where squares underflow."""
    cdef Status status = bdsqr(bands, absent(), absent(), scratch)
    if status != OK or not has_nan(measure(columns_of(bands, 0, 1))):
        return status
    cdef View unused = take_matrix(scratch, 1, bands.rows, FLOAT64)  # vectors make it iterate by QR
    if scratch.failed:
        return NO_MEMORY
    fill(unused, 0, 0)
    copy(bands, source)
    return bdsqr(bands, unused, absent(), scratch)


cdef Status values_in_lapack(
    Work work, View source, bint is_bidiagonal, double* values
) noexcept nogil:
    cdef Status status
    cdef View bands = take_copy(work.scratch, source, FLOAT64)
    if is_bidiagonal:
        status = singular_values_in_lapack(work.scratch, bands, source)
    else:
        status = steqr(bands, absent(), work.scratch)
    if status == OK:
        memcpy(values, bands.data, bands.rows * sizeof(double))
    return status


cdef Status band_values(Work work, View bands, bint is_bidiagonal, double* values) noexcept nogil:
    """In ascending order. The band is left as it was."""
    cdef Mark mark = work.scratch.used
    cdef Status status = NO_CONVERGENCE
    if suits_lapack(bands, is_bidiagonal):
        status = values_in_lapack(work, bands, is_bidiagonal, values)
    if status == NO_CONVERGENCE:
        status = values_by_counts(work, bands, is_bidiagonal, values)
    if status == NO_CONVERGENCE:
        status = values_in_lapack(work, bands, is_bidiagonal, values)
    if status == OK and not is_sorted(values, values + bands.rows):
        sort(values, values + bands.rows)
    work.scratch.used = mark
    return status
