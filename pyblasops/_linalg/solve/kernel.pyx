"""Inverses, and solutions from a matrix or from its factors."""

from pyblasops._core.view cimport OK, SINGULAR, Index
from pyblasops._linalg.lu.closed_forms cimport CLOSED_SIDE
from pyblasops._linalg.lu.lanes cimport permute, substitute
from pyblasops._linalg.lu.screening cimport factor_and_judge
from pyblasops._linalg.solve.closed_forms cimport closed_inverses, closed_solutions
from pyblasops._linalg.solve.operands cimport PIVOTS, RESULT, A, B, X
from pyblasops._simd.lanes cimport (
    all_lanes,
    conjugate,
    is_finite,
    is_moderate,
    is_nan,
    load,
    load_integers,
    next_group,
    pitch_for,
    report,
    set_identity,
    spoil,
    store,
    take_numbers,
    take_reals,
    total_magnitude,
)
from pyblasops._simd.postponing cimport redo_postponed
from pyblasops._simd.table cimport (
    CHOLESKY_SOLVE,
    INVERSE,
    LU_SOLVE,
    SOLVE,
    SOLVE_FAMILY,
    TRIANGULAR_SOLVE,
    UNFINISHED,
    Group,
    Kernel,
    Operation,
    Run,
)
from pyblasops._simd.vectors cimport UNROLLS, L, Mask, Num, Real, Unrolled, is_constant


cdef inline Mask[L] is_lost(Real[L] statuses, Real[L] total) noexcept nogil:
    """Whether the whole result is NaN, because the matrix is singular or has a NaN."""
    return (statuses == <double>SINGULAR) | is_nan(total)


cdef inline void inverse_run(Run* run, Index n, L* tag) noexcept nogil:
    cdef Index pitch = pitch_for(n)
    cdef Num[L]* a = take_numbers(run, 2 * n * pitch, tag)
    cdef Num[L]* x = a + n * pitch
    cdef Real[L]* pivots = take_reals(run, n, tag)
    cdef Real[L] statuses, total
    cdef Mask[L] lost, finite
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, n, &run.views[A], group)
        statuses = factor_and_judge(run, INVERSE, group, a, pitch, n, pivots, &total)
        set_identity(x, pitch, n, n)
        permute(x, pitch, n, n, pivots, False)
        substitute(a, pitch, n, x, pitch, n, True, True)
        substitute(a, pitch, n, x, pitch, n, False, False)
        # The first row is finished last, from all the others.
        finite = is_finite(total_magnitude(x, pitch, 1, n))
        lost = is_lost(statuses, total)
        spoil(x, pitch, n, n, lost)
        store(x, pitch, n, n, &run.views[RESULT], group)
        report(run, group, (finite | lost).select(statuses, <double>UNFINISHED))


cdef inline Real[L] prepare(
    Run* run, Operation operation, Group group, Num[L]* a, Index pitch, Index n, Real[L]* pivots,
    Real[L]* total,
) noexcept nogil:
    """Load and factor the matrices, and return their statuses. `total` is NaN if they have one."""
    cdef Real[L] statuses, size
    cdef Mask[L] fine, singular
    cdef Index i, j
    load(a, pitch, n, n, &run.views[A], group)
    if operation == SOLVE:
        return factor_and_judge(run, SOLVE, group, a, pitch, n, pivots, total)
    if operation == LU_SOLVE:
        load_integers(pivots, &run.views[PIVOTS], group)
    elif operation == CHOLESKY_SOLVE:
        for i in range(n):
            for j in range(i):
                a[j * pitch + i] = a[i * pitch + j].conj()
    statuses = <double>OK
    total[0] = 0.0
    if run.options.solve.unit_diagonal:
        return statuses
    fine = all_lanes(a)
    singular = ~fine
    for i in range(n):
        size = a[i * pitch + i].abs1()
        fine = fine & is_moderate(size)
        singular = singular | (size == 0.0)
        total[0] += size
    statuses = (fine | is_nan(total[0])).select(statuses, <double>UNFINISHED)
    return singular.select(<double>SINGULAR, statuses)


cdef Mask[L] has_only_inherited_nan(
    Run* run, Group group, Num[L]* x, Index n, Index columns, Num[L]* b
) noexcept nogil:
    """Whether each column of x is finite, unless its right-hand side has a NaN."""
    cdef Index pitch = pitch_for(columns), j
    cdef Mask[L] fine = all_lanes(x)
    load(b, pitch, n, columns, &run.views[B], group)
    for j in range(columns):
        fine = fine & (
            is_finite(total_magnitude(x + j, pitch, n, 1))
            | is_nan(total_magnitude(b + j, pitch, n, 1))
        )
    return fine


cdef inline void apply_inverse(
    Run* run, Operation operation, Num[L]* a, Index a_pitch, Index n, Real[L]* pivots,
    Num[L]* b, Index columns,
) noexcept nogil:
    cdef bint is_lu = operation == SOLVE or operation == LU_SOLVE
    cdef bint transposed = operation == LU_SOLVE and run.options.solve.transposed
    cdef bint unit = operation == TRIANGULAR_SOLVE and run.options.solve.unit_diagonal
    cdef Index pitch = pitch_for(columns), shared_diagonal = n if operation == CHOLESKY_SOLVE else 0
    if is_lu and not transposed:
        permute(b, pitch, n, columns, pivots, False)
    if operation != TRIANGULAR_SOLVE or run.options.solve.lower:
        substitute(a, a_pitch, n, b, pitch, columns, True, unit or (is_lu and not transposed))
    if operation != TRIANGULAR_SOLVE or not run.options.solve.lower:
        conjugate(a, a_pitch + 1, shared_diagonal, 1)
        substitute(a, a_pitch, n, b, pitch, columns, False, unit or transposed)
        conjugate(a, a_pitch + 1, shared_diagonal, 1)
    if transposed:
        permute(b, pitch, n, columns, pivots, True)


cdef inline void solve_run(
    Run* run, Operation operation, Index n, Index columns, L* tag
) noexcept nogil:
    cdef Index a_pitch = pitch_for(n), pitch = pitch_for(columns)
    cdef Num[L]* a = take_numbers(run, n * a_pitch + n + 2 * n * pitch, tag)
    cdef Num[L]* b = a + n * a_pitch + n
    cdef Real[L]* pivots = take_reals(run, n, tag)
    cdef bint shared = not (run.views[A].step or operation == LU_SOLVE and run.views[PIVOTS].step)
    cdef Real[L] statuses, total
    cdef Mask[L] lost, finished
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(b, pitch, n, columns, &run.views[B], group)
        if group.first == 0 or not shared:
            statuses = prepare(run, operation, group, a, a_pitch, n, pivots, &total)
        if is_constant(n) and columns == 1:
            apply_inverse(run, operation, a, a_pitch, n, pivots, b, 1)
        else:
            apply_inverse(run, operation, a, a_pitch, n, pivots, b, columns)
        lost = is_lost(statuses, total)
        finished = lost | is_finite(total_magnitude(b, pitch, n, columns))
        if (~finished).any():
            finished = lost | has_only_inherited_nan(run, group, b, n, columns, b + n * pitch)
        spoil(b, pitch, n, columns, lost)
        store(b, pitch, n, columns, &run.views[X], group)
        report(run, group, finished.select(statuses, <double>UNFINISHED))


cdef void general_run(Run* run, L* tag) noexcept nogil:
    cdef Index n = run.views[A].rows
    if UNROLLS and L in Unrolled and n == 3:
        solve_run(run, run.options.operation, 3, run.views[B].columns, tag)
    elif UNROLLS and L in Unrolled and n == 4:
        solve_run(run, run.options.operation, 4, run.views[B].columns, tag)
    else:
        solve_run(run, run.options.operation, n, run.views[B].columns, tag)


cdef inline void sized_run(Run* run, Index n, L* tag) noexcept nogil:
    if run.options.operation == INVERSE:
        inverse_run(run, n, tag)
    elif is_constant(n) and run.options.operation == SOLVE and run.views[B].columns == 1:
        solve_run(run, SOLVE, n, 1, tag)
    else:
        general_run(run, tag)


cdef inline void closed_run(Run* run, Index n, L* tag) noexcept nogil:
    if run.options.operation == INVERSE:
        closed_inverses(run, n, tag)
    else:
        closed_solutions(run, n, tag)


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef Operation operation = run.options.operation
    cdef int result = <int>RESULT if operation == INVERSE else <int>X
    # With many right-hand sides to a matrix, its LU is the faster.
    cdef bint suits = operation == INVERSE or (
        operation == SOLVE and run.views[B].columns <= CLOSED_SIDE
        and (run.views[A].step or not run.views[X].step)
    )
    if suits and tries_closed_form(run, tag):
        redo_postponed(<Kernel>sized_entry[L], run, result + 1, 1 << result)
    else:
        sized_entry(run, tag)


cdef int FAMILY = SOLVE_FAMILY
include "pyblasops/_linalg/lu/closed_sizes.pxi"
include "pyblasops/_simd/sizes.pxi"
include "pyblasops/_simd/register.pxi"
