"""Inverses, and solutions from a matrix or from its factors."""

from .._runtime.view cimport Index
from .elimination cimport factor, one_norm, permute, substitute
from .lanes cimport (
    accept,
    conjugate,
    is_finite,
    is_moderate,
    load,
    load_integers,
    next_group,
    pitch_for,
    set_identity,
    store,
    take_numbers,
    take_reals,
    total_magnitude,
)
from .simd cimport L, Mask, Num, Real, is_constant, Unrolled
from .table cimport (
    CHOLESKY_SOLVE,
    INVERSE,
    LU_SOLVE,
    SOLVE,
    SOLVE_FAMILY,
    TRIANGULAR_SOLVE,
    Group,
    Operation,
    Run,
)


cdef inline void inverse_run(Run* run, Index n, L* tag) noexcept nogil:
    cdef Index pitch = pitch_for(n)
    cdef Num[L]* a = take_numbers(run, 2 * n * pitch, tag)
    cdef Num[L]* x = a + n * pitch
    cdef Real[L]* pivots = take_reals(run, n, tag)
    cdef Real[L] norm, condition
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, n, &run.views[0], group)
        norm = one_norm(a, pitch, n)
        factor(a, pitch, n, n, pivots)
        set_identity(x, pitch, n, n)
        permute(x, pitch, n, n, pivots, False)
        substitute(a, pitch, n, x, pitch, n, True, True)
        substitute(a, pitch, n, x, pitch, n, False, False)
        condition = norm * one_norm(x, pitch, n)
        store(x, pitch, n, n, &run.views[1], group)
        accept(run, group, is_moderate(norm) & (condition < 0.5 / a.epsilon))


cdef inline Mask[L] seems_well_conditioned(
    Num[L]* a, Index pitch, Index n, Real[L] norm, Num[L]* z
) noexcept nogil:
    """Solve (LU)^T z = (±1, ...), each sign chosen to make z grow, as LINPACK's estimate does.

    That bounds the condition number from below, so it must clear 1 / eps by a wide margin.
    """
    cdef Real[L] growth
    cdef Num[L] partial
    cdef Index i, k
    for i in range(n):
        partial = 0.0
        for k in range(i):
            partial.subtract_product(a[k * pitch + i], z[k])
        z[i] = norm.with_sign_of(partial.real())
        z[i] = (z[i] + partial) / a[i * pitch + i]
    growth = 0.0
    for i in range(n - 1, -1, -1):
        partial = z[i]
        for k in range(n - 1, i, -1):
            partial.subtract_product(a[k * pitch + i], z[k])
        z[i] = partial
        growth += partial.abs1()
    return growth < (1e11 if a.epsilon < 1e-10 else 1e5)


cdef inline Mask[L] prepare(
    Run* run, Operation operation, Group group, Num[L]* a, Index pitch, Index n, Real[L]* pivots
) noexcept nogil:
    """Load and factor the matrices, and say which are fit for plain substitution."""
    cdef Real[L] norm
    cdef Mask[L] fine
    cdef Index i, j
    load(a, pitch, n, n, &run.views[0], group)
    if operation == SOLVE:
        norm = one_norm(a, pitch, n)
        factor(a, pitch, n, n, pivots)
        return is_moderate(norm) & seems_well_conditioned(a, pitch, n, norm, a + n * pitch)
    if operation == LU_SOLVE:
        load_integers(pivots, &run.views[2], group)
    elif operation == CHOLESKY_SOLVE:
        for i in range(n):
            for j in range(i):
                a[j * pitch + i] = a[i * pitch + j].conj()
    norm = 1.0
    fine = is_moderate(norm)
    if not run.options.unit_diagonal:
        for i in range(n):
            fine = fine & is_moderate(a[i * pitch + i].abs1())
    return fine


cdef inline void apply_inverse(
    Run* run, Operation operation, Num[L]* a, Index a_pitch, Index n, Real[L]* pivots,
    Num[L]* b, Index columns,
) noexcept nogil:
    cdef bint is_lu = operation == SOLVE or operation == LU_SOLVE
    cdef bint transposed = operation == LU_SOLVE and run.options.transposed
    cdef bint unit = operation == TRIANGULAR_SOLVE and run.options.unit_diagonal
    cdef Index pitch = pitch_for(columns), shared_diagonal = n if operation == CHOLESKY_SOLVE else 0
    if is_lu and not transposed:
        permute(b, pitch, n, columns, pivots, False)
    if operation != TRIANGULAR_SOLVE or run.options.lower:
        substitute(a, a_pitch, n, b, pitch, columns, True, unit or (is_lu and not transposed))
    if operation != TRIANGULAR_SOLVE or not run.options.lower:
        conjugate(a, a_pitch + 1, shared_diagonal, 1)
        substitute(a, a_pitch, n, b, pitch, columns, False, unit or transposed)
        conjugate(a, a_pitch + 1, shared_diagonal, 1)
    if transposed:
        permute(b, pitch, n, columns, pivots, True)


cdef inline void solve_run(
    Run* run, Operation operation, Index n, Index columns, L* tag
) noexcept nogil:
    cdef Index a_pitch = pitch_for(n), pitch = pitch_for(columns)
    cdef Num[L]* a = take_numbers(run, n * a_pitch + n + n * pitch, tag)
    cdef Num[L]* b = a + n * a_pitch + n
    cdef Real[L]* pivots = take_reals(run, n, tag)
    cdef bint shared = not (run.views[0].step or operation == LU_SOLVE and run.views[2].step)
    cdef Real[L] size
    cdef Mask[L] fit
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(b, pitch, n, columns, &run.views[1], group)
        if group.first == 0 or not shared:
            fit = prepare(run, operation, group, a, a_pitch, n, pivots)
        if columns == 1:
            apply_inverse(run, operation, a, a_pitch, n, pivots, b, 1)
        else:
            apply_inverse(run, operation, a, a_pitch, n, pivots, b, columns)
        size = total_magnitude(b, pitch, n, columns)
        store(b, pitch, n, columns, &run.views[3], group)
        accept(run, group, fit & is_finite(size))


cdef void general_run(Run* run, L* tag) noexcept nogil:
    cdef Index n = run.views[0].rows
    if L in Unrolled and n == 3:
        solve_run(run, run.options.operation, 3, run.views[1].columns, tag)
    elif L in Unrolled and n == 4:
        solve_run(run, run.options.operation, 4, run.views[1].columns, tag)
    else:
        solve_run(run, run.options.operation, n, run.views[1].columns, tag)


cdef inline void sized_run(Run* run, Index n, L* tag) noexcept nogil:
    if run.options.operation == INVERSE:
        inverse_run(run, n, tag)
    elif is_constant(n) and run.options.operation == SOLVE and run.views[1].columns == 1:
        solve_run(run, SOLVE, n, 1, tag)
    else:
        general_run(run, tag)


cdef int FAMILY = SOLVE_FAMILY
include "sizes.pxi"
include "register.pxi"
