"""Square roots, logarithms and powers of Hermitian matrices: f(A) = V f(values) V^H."""

from libc.math cimport sqrt

from pyblasops._core.view cimport NOT_POSITIVE_DEFINITE, OK, Index, View, transposed
from pyblasops._linalg.composed.hermitian cimport diagonalise
from pyblasops._linalg.composed.recipe cimport LOGARITHM, SQUARE_ROOT, Function, recipe_of
from pyblasops._linalg.composed.steps cimport (
    deliver,
    fetch,
    flagged,
    make_hermitian,
    multiply,
    noise_of,
    nullities,
)
from pyblasops._linalg.eigh.lanes cimport Memory, take_memory
from pyblasops._linalg.functions.operands cimport EXPONENT, HERMITIAN_RESULT, A
from pyblasops._simd.elementary cimport real_logarithm, real_power
from pyblasops._simd.lane_products cimport by_columns, by_rows
from pyblasops._simd.lanes cimport next_group, pitch_for, report, take_numbers
from pyblasops._simd.table cimport HERMITIAN_FUNCTION_FAMILY, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef inline void load_exponents(Real[L]* exponents, View view, Group group) noexcept nogil:
    cdef int lane
    for lane in range(exponents.width):
        exponents.set_lane(
            lane, (<double*>(view.data + (group.first + min(lane, group.count - 1)) * view.step))[0]
        )


cdef inline Real[L] apply_function(
    Run* run, Group group, Real[L]* values, Index n, Real[L] statuses
) noexcept nogil:
    """To the ascending values. Returns the new statuses."""
    cdef Function function = recipe_of(run).function
    cdef Real[L] noise = noise_of(run, values[n - 1].abs1()) * sqrt(<double>n), exponents
    cdef Mask[L] is_doubtful = (statuses == <double>OK) & (values[0].abs1() <= noise)
    cdef Real[L] zeros = nullities(run, run.views[A], group, is_doubtful, True, False)
    cdef Mask[L] is_zero
    cdef Index k
    if function == SQUARE_ROOT:
        statuses = flagged(statuses, values[0] < -noise, NOT_POSITIVE_DEFINITE)
        for k in range(n):
            is_zero = (values[k] < 0.0) | (zeros > <double>k) & (values[k] <= noise)
            values[k] = is_zero.select(0.0, values[k]).sqrt()
        return statuses
    statuses = flagged(statuses, (values[0] <= 0.0) | (zeros > 0.0), NOT_POSITIVE_DEFINITE)
    if function == LOGARITHM:
        for k in range(n):
            values[k] = real_logarithm(values[k])
        return statuses
    exponents = 0.0
    load_exponents(&exponents, run.views[EXPONENT], group)
    for k in range(n):
        values[k] = real_power(values[k], exponents)
    return statuses


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef View source = transposed(run.views[A])
    cdef Index n = source.rows, pitch = pitch_for(n), i, k
    cdef Memory memory = take_memory(run, n, True, tag)
    cdef Num[L]* a = <Num[L]*>memory.a
    cdef Num[L]* vectors = <Num[L]*>memory.vectors
    cdef Num[L]* result = take_numbers(run, n * pitch, tag)
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef Real[L] statuses
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        fetch(a, pitch, n, n, &source, group)
        statuses = diagonalise(run, &memory, a)
        if (statuses == <double>OK).any():
            statuses = apply_function(run, group, values, n, statuses)
            for k in range(n):
                for i in range(n):
                    a[k * pitch + i] = vectors[k * pitch + i].conj() * values[k]
            multiply(run, result, pitch, by_columns(vectors, pitch), by_rows(a, pitch), n, n, n)
            make_hermitian(result, pitch, n)
            deliver(result, pitch, n, n, run.views[HERMITIAN_RESULT], group, statuses)
        report(run, group, statuses)


cdef int FAMILY = HERMITIAN_FUNCTION_FAMILY
include "pyblasops/_simd/register.pxi"
