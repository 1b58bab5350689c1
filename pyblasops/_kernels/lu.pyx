"""LU factors and determinants."""

from libc.math cimport INFINITY

from .._runtime.view cimport Index
from .elimination cimport factor
from .lanes cimport (
    accept,
    is_finite,
    is_moderate,
    load,
    next_group,
    pitch_for,
    store,
    store_integers,
    store_reals,
    take_numbers,
    take_reals,
    total_magnitude,
)
from .simd cimport L, Mask, Num, Real
from .table cimport LU, LU_FAMILY, Group, Run


cdef void factor_run(Run* run, L* tag) noexcept nogil:
    cdef Index rows = run.views[0].rows, columns = run.views[0].columns, j
    cdef Index pitch = pitch_for(columns)
    cdef Num[L]* a = take_numbers(run, rows * pitch, tag)
    cdef Real[L]* pivots = take_reals(run, rows, tag)
    cdef Real[L] size
    cdef Mask[L] fine
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, rows, columns, &run.views[0], group)
        factor(a, pitch, rows, columns, pivots)
        fine = is_finite(total_magnitude(a, pitch, rows, columns))
        for j in range(min(rows, columns)):
            size = a[j * pitch + j].abs1()
            fine = fine & (is_moderate(size) | (size == 0.0))
        store(a, pitch, rows, columns, &run.views[1], group)
        store_integers(pivots, &run.views[2], group)
        accept(run, group, fine)


cdef inline Real[L] logarithm(Real[L] x, Real[L] exponent) noexcept nogil:
    """log(x * 2^exponent), by the series of 2 atanh((m - 1) / (m + 1)) for m near 1."""
    cdef Real[L] power = (x * 1.4142135623730951).binade()
    cdef Real[L] m = x * power.inverse_power()
    cdef Real[L] ratio = (m - 1.0) / (m + 1.0)
    cdef Real[L] series
    cdef int k
    series = 0.0
    for k in range(10 if x.epsilon < 1e-10 else 4, -1, -1):
        series = series * ratio.abs2() + 2.0 / (2 * k + 1)
    return series * ratio + (exponent + power.exponent()) * 0.6931471805599453


cdef Mask[L] has_moderate_elements(
    Run* run, Group group, Num[L]* a, Index pitch, Index n
) noexcept nogil:
    """Whether the elements are so near 1, or zero, that a zero pivot is no underflow."""
    cdef Real[L] size
    cdef Mask[L] fine
    cdef Index i, j
    load(a, pitch, n, n, &run.views[0], group)
    fine = is_finite(a[0].abs1())
    for i in range(n):
        for j in range(n):
            size = a[i * pitch + j].abs1()
            fine = fine & (is_moderate(size.abs2().abs2()) | (size == 0.0))
    return fine


cdef inline void determinant_run(Run* run, Index n, L* tag) noexcept nogil:
    cdef Index pitch = pitch_for(n), j
    cdef Num[L]* a = take_numbers(run, n * pitch, tag)
    cdef Real[L]* pivots = take_reals(run, n, tag)
    cdef Num[L] value, term
    cdef Real[L] norm, smallest, power, exponent, size
    cdef Mask[L] fine, singular
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, n, &run.views[0], group)
        norm = total_magnitude(a, pitch, n, n)
        factor(a, pitch, n, n, pivots)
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
        fine = fine & is_finite(value.abs1())
        singular = smallest == 0.0
        if singular.any():
            fine = fine | (singular & has_moderate_elements(run, group, a, pitch, n))
            exponent = singular.select(0.0, exponent)
        if run.views[2].data:
            size = value.abs2().sqrt() if a.is_complex else value.abs1()
            value = singular.select(0.0, value / size)
            size = singular.select(-INFINITY, logarithm(size, exponent))
            store_reals(&size, 1, &run.views[2], group)
        else:
            fine = fine & (exponent.abs1() < (1000.0 if a.epsilon < 1e-10 else 120.0))
            value = singular.select(0.0, value * exponent.exp2())
        store(&value, 1, 1, 1, &run.views[1], group)
        accept(run, group, fine)


cdef inline void sized_run(Run* run, Index n, L* tag) noexcept nogil:
    if run.options.operation == LU:
        factor_run(run, tag)
    else:
        determinant_run(run, n, tag)


cdef int FAMILY = LU_FAMILY
include "sizes.pxi"
include "register.pxi"
