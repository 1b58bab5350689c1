"""LU factors and determinants."""

from libc.math cimport INFINITY, M_LN2, NAN, fabs, frexp, hypot, ldexp, log, log2
from libc.stdint cimport int32_t

from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport (
    NO_MEMORY,
    OK,
    SINGULAR,
    Index,
    Scalar,
    Status,
    View,
    at,
    block,
    columns_of,
    diagonal,
    imag_at,
    put,
    real_at,
)
from pyblasops._linalg.lu.blocked cimport factor, take_factors
from pyblasops._linalg.lu.operands cimport FACTORS, LOGARITHM, PIVOTS, VALUE, A
from pyblasops._linalg.lu.singularity cimport EXACT_SIDE
from pyblasops._linalg.lu.verdict cimport Judged, factor_and_judge, judge, passes_screen
from pyblasops._linalg.work cimport work_of
from pyblasops._simd.dense cimport (
    copy,
    is_finite,
    is_moderate,
    measure,
    moderating_scale,
    scale,
    smallest_in,
)
from pyblasops._simd.table cimport DETERMINANT, LU, Magnitudes
from pyblasops._tasks.task cimport Problem

# A product within this factor of 1 can be multiplied by any moderate pivot without overflow.
cdef double PRODUCT_RANGE = 1e10
cdef double LARGEST_POWER = 5000  # beyond the range of any float, and within that of an int


cdef void factor_scaled(View a, Problem* p, Index* pivots) noexcept nogil:
    """Scaling a column changes neither the pivots nor L, and keeps its pivot in range."""
    cdef double* scales = <double*>take(p.scratch, a.columns, sizeof(double))
    cdef View given = p.views[A]
    cdef bint any_scaled = False
    cdef Index j
    if p.scratch.failed:
        return
    for j in range(a.columns):
        scales[j] = moderating_scale(measure(columns_of(given, j, j + 1)).largest, a.dtype)
        any_scaled |= scales[j] != 1
    if not any_scaled:
        return
    copy(a, given)
    for j in range(a.columns):
        scale(columns_of(a, j, j + 1), scales[j])
    factor(a, pivots, p.scratch, p.threads)
    for j in range(a.columns):
        scale(block(a, 0, j, min(j + 1, a.rows), 1), 1 / scales[j])


cdef Status factor_blocked(Problem* p) noexcept nogil:
    cdef Magnitudes size
    cdef View a = take_factors(work_of(p), p.views[A], &size)
    cdef Index steps = min(a.rows, a.columns), j
    cdef Index* pivots = <Index*>take(p.scratch, steps, sizeof(Index))
    if not p.scratch.failed:
        factor(a, pivots, p.scratch, p.threads)
    if steps and not p.scratch.failed and not (
        is_moderate(size.largest, a.dtype) and is_moderate(smallest_in(diagonal(a)), a.dtype)
    ):
        factor_scaled(a, p, pivots)
    if p.scratch.failed:
        return NO_MEMORY
    if 0 < a.rows == a.columns <= EXACT_SIDE:
        if is_finite(size) and not passes_screen(work_of(p), a, size.norm):
            # This zeroes a pivot if the matrix is singular.
            judge(work_of(p), p.views[A], LU, p.views[A], a, pivots, False)
    copy(p.views[FACTORS], a)
    for j in range(steps):
        (<int32_t*>at(p.views[PIVOTS], j, 0))[0] = <int32_t>pivots[j]
    return OK


cdef Scalar multiply_pivots(View a, Pivot* pivots, double* power) noexcept nogil:
    """The determinant is the result times 2^power."""
    cdef Scalar value = Scalar(1, 0), term
    cdef Index j
    cdef int exponent
    for j in range(a.rows):
        term = Scalar(real_at(a, j, j), imag_at(a, j, j))
        if pivots[j] != j:
            term = Scalar(-term.real, -term.imag)
        if term.imag or value.imag:
            value = Scalar(
                value.real * term.real - value.imag * term.imag,
                value.real * term.imag + value.imag * term.real,
            )
        else:
            value.real *= term.real
        if not 1 / PRODUCT_RANGE < fabs(value.real) + fabs(value.imag) < PRODUCT_RANGE:
            exponent = 0
            frexp(fabs(value.real) + fabs(value.imag), &exponent)
            value = Scalar(ldexp(value.real, -exponent), ldexp(value.imag, -exponent))
            power[0] += exponent
    return value


cdef void store_determinant(Scalar value, double power, View target, View logarithm) noexcept nogil:
    """With a view for the logarithm, the target gets the sign."""
    cdef double modulus
    if logarithm.data:
        modulus = hypot(value.real, value.imag)
        put(logarithm.data, logarithm.dtype, log(modulus) + power * M_LN2, 0)
        if modulus == INFINITY and not value.imag:
            value.real = 1 if value.real > 0 else -1
        elif modulus:
            value = Scalar(value.real / modulus, value.imag / modulus)
    else:
        power = min(max(power, -LARGEST_POWER), LARGEST_POWER)
        value = Scalar(ldexp(value.real, <int>power), ldexp(value.imag, <int>power))
    put(target.data, target.dtype, value.real + 0.0, value.imag + 0.0)


cdef Status determinant_blocked(Problem* p) noexcept nogil:
    cdef Judged lu
    cdef Scalar value = Scalar(NAN, NAN)
    cdef double power = 0
    cdef Index n = p.views[A].rows, i
    factor_and_judge(&lu, work_of(p), p.views[A], DETERMINANT)
    if lu.status == NO_MEMORY:
        return NO_MEMORY
    if lu.status == SINGULAR and is_finite(measure(p.views[A])):
        value = Scalar(0, 0)
    elif not lu.has_nan:
        power = -n * log2(lu.scale)
        if lu.row_exponents:
            for i in range(n):
                power += lu.row_exponents[i] + lu.column_exponents[i]
        value = multiply_pivots(lu.factors, lu.pivots, &power)
    store_determinant(value, power, p.views[VALUE], p.views[LOGARITHM])
    return OK
