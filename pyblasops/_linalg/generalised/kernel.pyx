"""Reduces the problem to a standard one with b = L L^H, as LAPACK's sygv does.

| Type | Problem       | Standard matrix | Vectors, from its own |
| 1    | a x = w b x   | L^-1 a L^-H     | L^-H y                |
| 2    | a b x = w x   | L^H a L         | L^-H y                |
| 3    | b a x = w x   | L^H a L         | L y                   |
"""

from libc.math cimport NAN

from pyblasops._core.view cimport NOT_FINITE, NOT_POSITIVE_DEFINITE, OK, Index, View, adjoint
from pyblasops._linalg.cholesky cimport blocked as large_cholesky
from pyblasops._linalg.cholesky.lanes cimport factor
from pyblasops._linalg.composed.hermitian cimport diagonalise
from pyblasops._linalg.composed.recipe cimport recipe_of
from pyblasops._linalg.composed.steps cimport (
    clear_failed,
    deliver,
    fetch,
    flagged,
    is_careful,
    make_adjoint,
    multiply,
    nullities,
    view_of,
)
from pyblasops._linalg.eigh.lanes cimport Memory, take_memory
from pyblasops._linalg.generalised.operands cimport VALUES, VECTORS, A, B
from pyblasops._linalg.lu.lanes cimport solve_rows
from pyblasops._linalg.spectral.phases cimport fix_phase
from pyblasops._linalg.triangular.blocked cimport substitute
from pyblasops._simd.dense cimport clear_upper
from pyblasops._simd.lane_products cimport by_rows
from pyblasops._simd.lanes cimport (
    all_lanes,
    is_finite,
    next_group,
    pitch_for,
    report,
    store_reals,
    take_numbers,
)
from pyblasops._simd.table cimport GENERALISED_FAMILY, UNFINISHED, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef Real[L] load_normalised(
    Num[L]* a, Index n, const View* view, Group group, Real[L]* statuses
) noexcept nogil:
    """Fill in a Hermitian matrix from its lower triangle, over the square of the returned power."""
    cdef Index pitch = pitch_for(n), i, j
    cdef Real[L] largest, total, power, scale
    fetch(a, pitch, n, n, view, group)
    largest = 0.0
    for i in range(n):
        a[i * pitch + i] = a[i * pitch + i].real()
        for j in range(i + 1):
            largest = a[i * pitch + j].abs1().max(largest)
    power = largest.binade().sqrt().binade()
    scale = power.inverse_power().abs2()
    total = 0.0
    for i in range(n):
        for j in range(i + 1):
            a[i * pitch + j] = a[i * pitch + j] * scale
            a[j * pitch + i] = a[i * pitch + j].conj()
            total += a[i * pitch + j].abs1()
    statuses[0] = flagged(statuses[0], ~is_finite(total), NOT_FINITE)
    return power


cdef inline Real[L] factor_b(
    Run* run, Group group, Num[L]* b, Index n, Real[L] statuses
) noexcept nogil:
    """Returns the new statuses."""
    cdef Index pitch = pitch_for(n)
    cdef Real[L] margin
    cdef Mask[L] is_doubtful = all_lanes(b)
    if not is_careful(run, b):
        statuses = flagged(statuses, ~factor(b, pitch, n, &margin), UNFINISHED)
        is_doubtful = margin < 0.0
    elif large_cholesky.factor(view_of(b, pitch, n, n), run.scratch, recipe_of(run).threads):
        clear_upper(view_of(b, pitch, n, n))
    else:
        statuses = flagged(statuses, is_doubtful, NOT_POSITIVE_DEFINITE)
    is_doubtful = is_doubtful & (statuses == <double>OK)
    is_doubtful = nullities(run, run.views[B], group, is_doubtful, True, False) > 0.0
    return flagged(statuses, is_doubtful, NOT_POSITIVE_DEFINITE)


cdef void apply_triangle(
    Run* run, Num[L]* triangle, bint lower, bint inverts, Num[L]* x, Index n, Num[L]* spare
) noexcept nogil:
    """x becomes the adjoint of the triangle, or of its inverse, times x."""
    cdef Index pitch = pitch_for(n), i
    if not inverts:
        multiply(run, spare, pitch, by_rows(triangle, pitch), by_rows(x, pitch), n, n, n)
        for i in range(n * pitch):
            x[i] = spare[i]
    elif is_careful(run, x):
        substitute(
            view_of(triangle, pitch, n, n), lower, False, view_of(x, pitch, n, n), run.scratch
        )
    else:
        solve_rows(triangle, pitch, n, x, pitch, n, lower, False)
    make_adjoint(x, n)


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef Index n = run.views[A].rows, pitch = pitch_for(n), i, k, _
    cdef int problem_type = recipe_of(run).problem_type
    cdef bint has_vectors = run.views[VECTORS].data != NULL
    cdef Memory memory = take_memory(run, n, has_vectors, tag)
    cdef Num[L]* a = <Num[L]*>memory.a
    cdef Num[L]* vectors = <Num[L]*>memory.vectors
    cdef Num[L]* b = take_numbers(run, 2 * n * pitch, tag)
    cdef Num[L]* spare = b + n * pitch
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef Real[L] statuses, a_power, b_power, scale
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        statuses = <double>OK
        a_power = load_normalised(a, n, &run.views[A], group, &statuses)
        b_power = load_normalised(b, n, &run.views[B], group, &statuses)
        statuses = factor_b(run, group, b, n, statuses)
        if problem_type != 1:
            make_adjoint(b, n)
        for _ in range(2):
            apply_triangle(run, b, True, problem_type == 1, a, n, spare)
        clear_failed(a, pitch, n, statuses)
        # It reads the matrix by columns, and so finds the conjugates of the vectors, as rows.
        statuses = (statuses > <double>OK).select(statuses, diagonalise(run, &memory, a))
        scale = a_power * (b_power.inverse_power() if problem_type == 1 else b_power)
        for k in range(n):
            values[k] = (statuses > <double>OK).select(<double>NAN, values[k] * scale * scale)
        store_reals(values, n, &run.views[VALUES], group)
        if has_vectors:
            make_adjoint(vectors, n)
            if problem_type != 2:
                make_adjoint(b, n)
            apply_triangle(run, b, False, problem_type != 3, vectors, n, spare)
            scale = b_power if problem_type == 3 else b_power.inverse_power()
            for k in range(n):
                fix_phase(vectors + k * pitch, n, all_lanes(a))
                for i in range(n):
                    vectors[k * pitch + i] = vectors[k * pitch + i] * scale
            deliver(vectors, pitch, n, n, adjoint(run.views[VECTORS]), group, statuses)
        report(run, group, statuses)


cdef int FAMILY = GENERALISED_FAMILY
include "pyblasops/_simd/register.pxi"
