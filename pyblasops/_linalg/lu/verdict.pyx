"""Takes one large matrix through the condition test, and equilibrates it if its LU was poor."""

from libc.limits cimport INT_MIN
from libc.math cimport INFINITY, fabs, frexp, ldexp
from libc.stdint cimport int32_t, uint32_t
from libcpp.algorithm cimport swap

from pyblasops._core.scratch cimport Mark, Scratch, take, take_matrix
from pyblasops._core.view cimport (
    NO_MEMORY,
    OK,
    SINGULAR,
    at,
    column_major,
    diagonal,
    epsilon,
    imag_at,
    put,
    real_at,
    real_type,
    transposed,
)
from pyblasops._linalg.lu.blocked cimport factor, take_factors
from pyblasops._linalg.lu.condition cimport Factored, Judge, passing_growth
from pyblasops._linalg.lu.singularity cimport EXACT_SIDE
from pyblasops._linalg.triangular.blocked cimport substitute
from pyblasops._linalg.work cimport Work
from pyblasops._simd.dense cimport (
    copy,
    has_nan,
    is_finite,
    is_moderate,
    measure,
    moderate_measured,
    smallest_in,
    take_copy,
)
from pyblasops._simd.table cimport (
    CONDITION_TEST,
    DETERMINANT,
    UNFINISHED,
    Group,
    Magnitudes,
    Operation,
    active,
)

cdef enum:
    LEAST_EXPONENT = -4000  # for a line of zeros: below any difference of two exponents
    # A probe may happen to lie nearly at right angles to the null vector. So one that passes by
    # less than this factor is repeated.
    SECOND_PROBE_RANGE = 100


cdef double growth_of_probe(
    View factors, View probe, double norm, uint32_t* state, Scratch* scratch
) noexcept nogil:
    """A lower bound on the condition number, from one solve with scattered numbers."""
    cdef Index i
    for i in range(probe.rows):
        state[0] = state[0] * 1664525u + 1013904223u  # the generator of Numerical Recipes
        put(at(probe, i, 0), probe.dtype, norm * (<int32_t>state[0] * 2.0 ** -31), 0)
    substitute(transposed(factors), True, False, probe, scratch)
    substitute(transposed(factors), False, True, probe, scratch)
    cdef Magnitudes size = measure(probe)
    return size.largest * probe.rows if is_finite(size) else INFINITY


cdef bint passes_screen(Work work, View factors, double norm) noexcept nogil:
    """Whether the matrix is plainly far from singular."""
    cdef Mark mark = work.scratch.used
    cdef View probe = take_matrix(work.scratch, factors.rows, 1, factors.dtype)
    cdef double passing = passing_growth(epsilon(probe.dtype)), growth = INFINITY
    cdef uint32_t state = 1
    if not work.scratch.failed and smallest_in(diagonal(factors)) > 0:
        growth = growth_of_probe(factors, probe, norm, &state, work.scratch)
    if passing / SECOND_PROBE_RANGE < growth < passing:
        growth = growth_of_probe(factors, probe, norm, &state, work.scratch)
    work.scratch.used = mark
    return growth < passing


cdef int judge(
    Work work, View original, Operation operation, View matrix, View factors,
    const Index* pivots, bint may_rescale
) noexcept nogil:
    """The status of the original, or UNFINISHED. `matrix` was factored: it, or a scaled copy."""
    cdef Mark mark = work.scratch.used
    cdef double number
    cdef View verdict = column_major(&number, 1, 1, real_type(work.dtype))
    cdef View real_pivots = take_matrix(work.scratch, factors.rows, 1, verdict.dtype)
    cdef Index i
    if matrix.dtype != work.dtype:
        matrix = take_copy(work.scratch, matrix, work.dtype)
    if work.scratch.failed:
        return NO_MEMORY
    if pivots:
        for i in range(factors.rows):
            put(at(real_pivots, i, 0), verdict.dtype, pivots[i], 0)
    cdef Factored factored = Factored(
        operation, factors.data, factors.row_stride, factors.column_stride,
        real_pivots.data, &matrix, &original, Group(0, 1), may_rescale, work.scratch,
    )
    put(verdict.data, verdict.dtype, UNFINISHED, 0)
    (<Judge>active.lane_entries[<int>CONDITION_TEST][<int>work.dtype][0])(&factored, verdict.data)
    work.scratch.used = mark
    return NO_MEMORY if work.scratch.failed else <int>real_at(verdict, 0, 0)


cdef void divide_by_powers(
    View a, const int* row_exponents, const int* column_exponents
) noexcept nogil:
    """In one step, so that nothing overflows on the way. Either list may be NULL."""
    cdef Index i, j
    cdef int exponent
    for j in range(a.columns):
        for i in range(a.rows):
            exponent = row_exponents[i] if row_exponents else 0
            exponent += column_exponents[j] if column_exponents else 0
            put(
                at(a, i, j), a.dtype,
                ldexp(real_at(a, i, j), -exponent), ldexp(imag_at(a, i, j), -exponent),
            )


cdef inline int exponent_at(View a, Index i, Index j) noexcept nogil:
    cdef double size = max(fabs(real_at(a, i, j)), fabs(imag_at(a, i, j)))
    cdef int exponent = INT_MIN // 2
    if size:
        frexp(size, &exponent)
    return exponent


cdef void equilibrate(View a, int* rows, int* columns) noexcept nogil:
    """Scale rows and then columns by powers of two, to a largest element near 1."""
    cdef Index i, j
    for i in range(a.rows):
        rows[i] = LEAST_EXPONENT
        for j in range(a.columns):
            rows[i] = max(rows[i], exponent_at(a, i, j))
    for j in range(a.columns):
        columns[j] = LEAST_EXPONENT
        for i in range(a.rows):
            columns[j] = max(columns[j], exponent_at(a, i, j) - rows[i])
    divide_by_powers(a, rows, columns)


cdef int factor_equilibrated(
    Judged* lu, Work work, View matrix, Operation operation
) noexcept nogil:
    cdef Index n = lu.factors.rows, i
    lu.row_exponents = <int*>take(work.scratch, 2 * n, sizeof(int))
    lu.column_exponents, lu.scale = lu.row_exponents + n, 1
    cdef View scaled = take_copy(work.scratch, matrix, work.dtype)
    if work.scratch.failed:
        return NO_MEMORY
    equilibrate(scaled, lu.row_exponents, lu.column_exponents)
    copy(lu.factors, scaled)
    factor(lu.factors, lu.pivots, work.scratch, work.threads)
    if work.scratch.failed:
        return NO_MEMORY
    for i in range(n):
        swap(lu.row_exponents[i], lu.row_exponents[lu.pivots[i]])
    return judge(work, matrix, operation, scaled, lu.factors, lu.pivots, False)


cdef bint has_moderate_pivots(View factors, double norm) noexcept nogil:
    cdef double smallest = smallest_in(diagonal(factors))
    return (
        is_moderate(smallest, factors.dtype) and is_moderate(smallest / norm, factors.dtype)
        and is_moderate(measure(diagonal(factors)).norm, factors.dtype)
    )


cdef void factor_and_judge(Judged* lu, Work work, View matrix, Operation operation) noexcept nogil:
    """The factors are unset if the matrix has a NaN."""
    cdef Magnitudes size
    cdef View a = take_factors(work, matrix, &size)
    lu[0] = Judged(
        a, <Index*>take(work.scratch, a.rows, sizeof(Index)), 1, NULL, NULL, has_nan(size), OK
    )
    if not (work.scratch.failed or lu.has_nan):
        lu.scale = moderate_measured(a, &size)
        factor(a, lu.pivots, work.scratch, work.threads)
    if work.scratch.failed:
        lu.status = NO_MEMORY
    if work.scratch.failed or lu.has_nan or not a.rows:
        return
    if not is_finite(size):
        lu.status = SINGULAR if smallest_in(diagonal(a)) == 0 else OK
        return
    if operation == DETERMINANT and a.rows > EXACT_SIDE:
        if has_moderate_pivots(a, size.norm):  # a determinant gives no warning
            return
    elif passes_screen(work, a, size.norm):
        return
    # One scale for the whole matrix may have pushed its small lines out of range.
    cdef int verdict = UNFINISHED
    if lu.scale == 1:
        verdict = judge(work, matrix, operation, matrix, a, lu.pivots, True)
    if verdict == UNFINISHED:
        verdict = factor_equilibrated(lu, work, matrix, operation)
    lu.status = <Status>verdict
