"""LU factors and determinants."""

from libc.math cimport INFINITY, M_LN2, M_SQRT2, log2

from pyblasops._core.view cimport FLOAT64, SINGULAR, Index, View, epsilon
from pyblasops._linalg.lu.closed_forms cimport CLOSED_ELEMENTS, find_determinant
from pyblasops._linalg.lu.lanes cimport factor
from pyblasops._linalg.lu.operands cimport FACTORS, LOGARITHM, PIVOTS, VALUE, A
from pyblasops._linalg.lu.screening cimport factor_and_judge
from pyblasops._linalg.lu.singularity cimport EXACT_SIDE
from pyblasops._simd.elementary cimport modulus
from pyblasops._simd.lanes cimport (
    accept,
    is_finite,
    is_moderate,
    is_nan,
    load,
    next_group,
    pitch_for,
    spoil,
    store,
    store_integers,
    store_reals,
    take_numbers,
    take_reals,
    total_magnitude,
)
from pyblasops._simd.postponing cimport postpone, redo_postponed
from pyblasops._simd.streams cimport Pass, in_whole_groups, next_in, stream, suits_dense_pass
from pyblasops._simd.table cimport DETERMINANT, LU, LU_FAMILY, UNFINISHED, Group, Kernel, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef void factor_run(Run* run, L* tag) noexcept nogil:
    cdef Index rows = run.views[A].rows, columns = run.views[A].columns, j
    cdef Index pitch = pitch_for(columns)
    cdef Num[L]* a = take_numbers(run, rows * pitch + rows, tag)
    cdef Real[L]* pivots = take_reals(run, rows, tag)
    cdef Real[L] size
    cdef Mask[L] fine
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, rows, columns, &run.views[A], group)
        if rows == columns <= EXACT_SIDE:
            factor_and_judge(run, LU, group, a, pitch, rows, pivots, &size)
        else:
            factor(a, pitch, rows, columns, pivots)
        fine = is_finite(total_magnitude(a, pitch, rows, columns))
        for j in range(min(rows, columns)):
            size = a[j * pitch + j].abs1()
            fine = fine & (is_moderate(size) | (size == 0.0))
        store(a, pitch, rows, columns, &run.views[FACTORS], group)
        store_integers(pivots, &run.views[PIVOTS], group)
        accept(run, group, fine)


cdef inline Real[L] logarithm(Real[L] x, Real[L] exponent) noexcept nogil:
    """log(x * 2^exponent), by the series of 2 atanh((m - 1) / (m + 1)) for m near 1."""
    cdef Real[L] power = (x * M_SQRT2).binade()
    cdef Real[L] m = x * power.inverse_power()
    cdef Real[L] ratio = (m - 1.0) / (m + 1.0)
    cdef Real[L] series
    cdef int terms = 11 if x.epsilon == epsilon(FLOAT64) else 5, k
    series = 0.0
    for k in range(terms - 1, -1, -1):
        series = series * ratio.abs2() + 2.0 / (2 * k + 1)
    return series * ratio + (exponent + power.exponent()) * M_LN2


cdef inline Num[L] times_power(Num[L] x, Real[L] exponent) noexcept nogil:
    """x * 2^exponent, in two steps, so that it overflows or underflows only as the product does."""
    cdef Real[L] limit, first
    limit = -log2(x.tiny)
    first = exponent.min(limit).max(-limit)
    return x * first.exp2() * (exponent - first).min(limit).max(-limit).exp2()


cdef inline void determinant_run(Run* run, Index n, L* tag) noexcept nogil:
    cdef Index pitch = pitch_for(n), j
    cdef Num[L]* a = take_numbers(run, n * pitch + n, tag)
    cdef Real[L]* pivots = take_reals(run, n, tag)
    cdef Num[L] value, term
    cdef Real[L] statuses, norm, smallest, power, exponent, size
    cdef Mask[L] fine, singular
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, n, &run.views[A], group)
        statuses = factor_and_judge(run, DETERMINANT, group, a, pitch, n, pivots, &norm)
        # The exponents are summed apart, so that no partial product leaves the range.
        value = 1.0
        exponent = 0.0
        smallest = norm
        for j in range(n):
            term = a[j * pitch + j]
            smallest = term.abs1().min(smallest)
            power = term.abs1().binade()
            exponent += power.exponent()
            value *= (pivots[j] == <double>j).select(term, -term) * power.inverse_power()
        fine = (
            is_moderate(norm) & is_moderate(smallest)
            & (smallest > norm * (norm.tiny / norm.epsilon))
        )
        # The condition test has ruled out that a zero pivot is an underflow.
        singular = (statuses == <double>SINGULAR) | (smallest == 0.0)
        fine = fine & is_finite(value.abs1())
        if run.views[LOGARITHM].data:
            size = value.abs2().sqrt() if a.is_complex else value.abs1()
            value = singular.select(0.0, value / size)
            size = singular.select(-INFINITY, logarithm(size, exponent)) + norm * 0.0
            store_reals(&size, 1, &run.views[LOGARITHM], group)
        else:
            value = singular.select(0.0, times_power(value, exponent))
        spoil(&value, 1, 1, 1, is_nan(norm))
        store(&value, 1, 1, 1, &run.views[VALUE], group)
        accept(run, group, (fine | singular | is_nan(norm)) & (statuses < <double>UNFINISHED))


cdef inline void sized_run(Run* run, Index n, L* tag) noexcept nogil:
    if run.options.operation == LU:
        factor_run(run, tag)
    else:
        determinant_run(run, n, tag)


cdef inline void closed_determinants(
    Run* run, Pass part, Index n, bint has_logarithm, L* tag
) noexcept nogil:
    cdef const View* views = run.views
    cdef Num[L] a[<int>CLOSED_ELEMENTS]
    cdef Num[L] value
    cdef Real[L] size, zero
    cdef Mask[L] fine
    cdef Group group = Group(part.start, 0)
    zero = 0.0
    while next_in(part, &group, &value):
        stream(&a[0], n, n, &views[A], part, group, False)
        fine = find_determinant(&value, &a[0], n)
        if has_logarithm:
            size = modulus(value)
            value = value / size
            size = logarithm(size, zero)
            if part.is_dense:  # and so real
                stream(<Num[L]*>&size, 1, 1, &views[LOGARITHM], part, group, True)
            else:
                store_reals(&size, 1, &views[LOGARITHM], group)
        stream(&value, 1, 1, &views[VALUE], part, group, True)
        postpone(run, group, fine)


cdef inline void closed_run(Run* run, Index n, L* tag) noexcept nogil:
    cdef const View* views = run.views
    cdef Num[L]* type = NULL
    cdef Index dense = 0
    if suits_dense_pass(&views[A], n, n, type) and suits_dense_pass(&views[VALUE], 1, 1, type):
        if not views[LOGARITHM].data:
            dense = in_whole_groups(run.count, type)
            closed_determinants(run, Pass(0, dense, True), n, False, tag)
        elif suits_dense_pass(&views[LOGARITHM], 1, 1, type):
            dense = in_whole_groups(run.count, type)
            closed_determinants(run, Pass(0, dense, True), n, True, tag)
    closed_determinants(run, Pass(dense, run.count, False), n, views[LOGARITHM].data != NULL, tag)


cdef void entry(Run* run, L* tag) noexcept nogil:
    if run.options.operation == DETERMINANT and tries_closed_form(run, tag):
        redo_postponed(
            <Kernel>sized_entry[L], run, LOGARITHM + 1, 1 << VALUE | 1 << LOGARITHM
        )
    else:
        sized_entry(run, tag)


cdef int FAMILY = LU_FAMILY
include "pyblasops/_linalg/lu/closed_sizes.pxi"
include "pyblasops/_simd/sizes.pxi"
include "pyblasops/_simd/register.pxi"
