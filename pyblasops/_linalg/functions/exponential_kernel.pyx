"""The exponential, by scaling, Taylor's series and squaring.

The scaling follows the norms of A^3 and A^4, which for a non-normal matrix are far below those
powers of its own (Al-Mohy and Higham, 2009). While it is squared, the diagonal is held apart, and
also less 1. So the slow parts of a stiff matrix, which the scaling brings close to the identity,
keep their digits.
"""

from libc.math cimport pow, tgamma

from pyblasops._core.view cimport NOT_FINITE, OK, Index
from pyblasops._linalg.composed.steps cimport (
    clear_failed,
    deliver,
    fetch,
    flagged,
    multiply,
    rescale,
)
from pyblasops._linalg.functions.operands cimport RESULT, A
from pyblasops._simd.elementary cimport exponential
from pyblasops._simd.lane_products cimport by_rows, multiply_lanes
from pyblasops._simd.lanes cimport (
    all_lanes,
    is_finite,
    is_nan,
    next_group,
    report,
    take_numbers,
    take_reals,
)
from pyblasops._simd.table cimport EXPONENTIAL_FAMILY, Group, Run
from pyblasops._simd.vectors cimport UNROLLS, L, Mask, Num, Real, Unrolled, is_constant

cdef enum:
    POWERS = 4  # the series is a polynomial in A^4, of polynomials in A (Paterson and Stockmeyer)
    SINGLE_DEGREE = 8
    DOUBLE_DEGREE = 16
    TRUNCATION_MARGIN = 8  # the first term that is left out is so many times below a rounding

cdef double[DOUBLE_DEGREE + 1] COEFFICIENTS = [1 / tgamma(k + 1) for k in range(DOUBLE_DEGREE + 1)]


cdef double reach_of(int degree, double epsilon) noexcept:
    """The norm up to which so many terms suffice."""
    return pow(epsilon / TRUNCATION_MARGIN * tgamma(degree + 2), 1.0 / (degree + 1))


cdef double SINGLE_REACH = reach_of(SINGLE_DEGREE, 2.0 ** -23)
cdef double DOUBLE_REACH = reach_of(DOUBLE_DEGREE, 2.0 ** -52)


cdef inline bint is_single(Num[L]* type) noexcept nogil:
    return type.epsilon == 2.0 ** -23


cdef inline void product(Run* run, Num[L]* c, Num[L]* a, Num[L]* b, Index n) noexcept nogil:
    if is_constant(n):
        multiply_lanes(c, n, by_rows(a, n), by_rows(b, n), n, n, n)
    else:
        multiply(run, c, n, by_rows(a, n), by_rows(b, n), n, n, n)


cdef inline Real[L] norm_of(Num[L]* a, Index n, Real[L]* sums) noexcept nogil:
    """The largest sum down a column, or NaN if one is NaN."""
    cdef Real[L] largest, total
    cdef Index i, j
    for j in range(n):
        sums[j] = a[j].abs1()
    for i in range(1, n):
        for j in range(n):
            sums[j] += a[i * n + j].abs1()
    largest = 0.0
    total = 0.0
    for j in range(n):
        largest = sums[j].max(largest)
        total += sums[j]
    return is_nan(total).select(total, largest)


cdef inline Mask[L] is_triangular(Num[L]* a, Index n) noexcept nogil:
    cdef Mask[L] is_upper = all_lanes(a), is_lower = all_lanes(a)
    cdef Index i, j
    for i in range(1, n):
        for j in range(i):
            is_upper = is_upper & (a[i * n + j].abs1() == 0.0)
            is_lower = is_lower & (a[j * n + i].abs1() == 0.0)
        if not (is_upper | is_lower).any():
            break
    return is_upper | is_lower


cdef inline Real[L] choose_scale(Num[L]* powers, Index n, Real[L]* spare) noexcept nogil:
    """The largest power of two, up to 1, that brings the matrix within reach of the series."""
    cdef double reach = SINGLE_REACH if is_single(powers) else DOUBLE_REACH
    cdef Real[L] cube = norm_of(powers + 2 * n * n, n, spare) * reach
    cdef Real[L] fourth = norm_of(powers + 3 * n * n, n, spare), scale
    cdef Mask[L] is_large
    scale = 1.0
    while True:
        is_large = cube.max(fourth) > reach * reach * reach * reach
        if not is_large.any():
            return scale
        scale = is_large.select(scale * 0.5, scale)
        cube = cube * 0.5 ** 3
        fourth = fourth * 0.5 ** 4


cdef inline void sum_series(
    Run* run, Num[L]* powers, Index n, Real[L] scale, Num[L]* total, Num[L]* higher
) noexcept nogil:
    """exp(scale A) - I, from the first powers of A. `higher` is spare."""
    cdef Index size = n * n, degree = SINGLE_DEGREE if is_single(powers) else DOUBLE_DEGREE, i, k
    cdef Num[L]* fourth = powers + 3 * size
    cdef Real[L] last
    cdef const double* terms
    last = COEFFICIENTS[degree]
    rescale(fourth, size, scale.abs2().abs2())
    for i in range(size):
        higher[i] = fourth[i] * last
    for k in range(degree // POWERS - 1, -1, -1):
        terms = &COEFFICIENTS[k * POWERS]
        for i in range(size):
            total[i] = (
                higher[i] + powers[2 * size + i] * (scale * scale * scale * terms[3])
                + powers[size + i] * (scale * scale * terms[2])
                + powers[i] * (scale * terms[1])
            )
        if k:
            for i in range(n):
                total[i * n + i] = total[i * n + i] + terms[0]
            product(run, higher, fourth, total, n)


cdef inline void square(
    Run* run, Num[L]* a, Num[L]* diagonal, Num[L]* excess, Index n, Mask[L] lanes, Num[L]* spare
) noexcept nogil:
    """Of a + diag(diagonal), where `a` has zeros on its own, and `excess` is diagonal - 1."""
    cdef Num[L] own, element, new_excess
    cdef Mask[L] is_near_one
    cdef Index i, j
    product(run, spare, a, a, n)
    for i in range(n):
        own = diagonal[i]
        for j in range(n):
            element = spare[i * n + j]
            element.add_product(a[i * n + j], own + diagonal[j])
            a[i * n + j] = lanes.select(element, a[i * n + j])
        a[i * n + i] = 0.0
    for i in range(n):
        new_excess = excess[i] * (excess[i] + 2.0) + spare[i * n + i]
        own = diagonal[i] * diagonal[i] + spare[i * n + i]
        is_near_one = new_excess.abs1() < 0.5
        diagonal[i] = lanes.select(is_near_one.select(new_excess + 1.0, own), diagonal[i])
        excess[i] = lanes.select(is_near_one.select(new_excess, own + -1.0), excess[i])


cdef void renew_diagonal(
    Num[L]* diagonal, Num[L]* excess, Num[L]* given, Index n, Real[L] scale, Mask[L] lanes
) noexcept nogil:
    """That of a triangular matrix is known, and need not gather the errors of the squarings."""
    cdef Mask[L] is_far
    cdef Index i
    for i in range(n):
        is_far = lanes & ~(excess[i].abs1() < 0.5)
        if is_far.any():
            diagonal[i] = is_far.select(exponential(given[i] * scale), diagonal[i])
            excess[i] = is_far.select(diagonal[i] + -1.0, excess[i])


cdef inline void sized_run(Run* run, Index n, L* tag) noexcept nogil:
    cdef Index size = n * n, i
    cdef Num[L]* a = take_numbers(run, (POWERS + 2) * size + 3 * n, tag)
    cdef Num[L]* result = a + POWERS * size
    cdef Num[L]* spare = result + size
    cdef Num[L]* diagonal = spare + size
    cdef Num[L]* excess = diagonal + n
    cdef Num[L]* given = excess + n
    cdef Real[L]* sums = take_reals(run, n, tag)
    cdef Real[L] statuses, norm, scale, first_scale, squarings
    cdef Mask[L] triangular, lanes
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        fetch(a, n, n, n, &run.views[A], group)
        norm = norm_of(a, n, sums)
        statuses = <double>OK
        statuses = flagged(statuses, ~is_finite(norm), NOT_FINITE)
        clear_failed(a, n, n, statuses)
        triangular = is_triangular(a, n)
        for i in range(n):
            given[i] = a[i * n + i]
        # The powers of a huge matrix would overflow.
        lanes = is_finite(norm) & (norm > 1 / a.epsilon)
        first_scale = lanes.select((norm * a.epsilon).binade().inverse_power(), 1.0)
        if lanes.any():
            rescale(a, size, first_scale)
        for i in range(1, POWERS):
            product(run, a + i * size, a + (i - 1) // 2 * size, a + i // 2 * size, n)
        if run.scratch.failed:
            return
        scale = choose_scale(a, n, sums)
        sum_series(run, a, n, scale, result, spare)
        for i in range(n):
            excess[i] = result[i * n + i]
            diagonal[i] = excess[i] + 1.0
            result[i * n + i] = 0.0
        squarings = -(scale.exponent() + first_scale.exponent())
        scale *= first_scale
        lanes = all_lanes(a)
        while True:
            if (lanes & triangular).any():
                renew_diagonal(diagonal, excess, given, n, scale, lanes & triangular)
            lanes = squarings > 0.0
            if not lanes.any():
                break
            square(run, result, diagonal, excess, n, lanes, spare)
            squarings = squarings - 1.0
            scale = scale * 2.0
        for i in range(n):
            result[i * n + i] = diagonal[i]
        statuses = flagged(statuses, is_nan(norm_of(result, n, sums)), NOT_FINITE)
        deliver(result, n, n, n, run.views[RESULT], group, statuses)
        report(run, group, statuses)


cdef inline void scalar_run(Run* run, L* tag) noexcept nogil:
    cdef Num[L] number
    cdef Real[L] statuses
    cdef Group group = Group(0, 0)
    while next_group(run, &group, &number):
        fetch(&number, 1, 1, 1, &run.views[A], group)
        statuses = <double>OK
        statuses = flagged(statuses, ~is_finite(number.abs1()), NOT_FINITE)
        number = exponential(number)
        statuses = flagged(statuses, is_nan(number.abs1()), NOT_FINITE)
        deliver(&number, 1, 1, 1, run.views[RESULT], group, statuses)
        report(run, group, statuses)


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef Index n = run.views[A].rows
    if n == 1:
        scalar_run(run, tag)
    elif UNROLLS and L in Unrolled and n == 2:
        sized_run(run, 2, tag)
    elif UNROLLS and L in Unrolled and n == 3:
        sized_run(run, 3, tag)
    elif UNROLLS and L in Unrolled and n == 4:
        sized_run(run, 4, tag)
    else:
        sized_run(run, n, tag)


cdef int FAMILY = EXPONENTIAL_FAMILY
include "pyblasops/_simd/register.pxi"
