"""Singular values and vectors, and the pseudo-inverse and least squares that follow from them.

The work is on a tall matrix held by columns: A itself, or the transpose of a wide A. The result
is A = sum of values[k] * left[k] * right[k]^T, so transposing only exchanges the two sets.
"""

from libc.math cimport NAN

from pyblasops._core.view cimport Index, View, conjugated, transposed
from pyblasops._linalg.lu.lanes cimport subtract_lines
from pyblasops._linalg.qr.lanes cimport apply_reflectors, make_reflector, reflect
from pyblasops._linalg.spectral.phases cimport fix_phase, turn
from pyblasops._linalg.spectral.pivoting cimport (
    Lines,
    choose_pivot,
    is_banded,
    is_graded,
    swap_lines,
    undo_swaps,
)
from pyblasops._linalg.spectral.rotations cimport diagonalise, embed, normalise, sort_values
from pyblasops._simd.lanes cimport (
    accept,
    conjugate,
    is_finite,
    is_moderate,
    load,
    mirror_upper,
    next_group,
    pitch_for,
    store,
    store_integers,
    store_reals,
    take_numbers,
    take_reals,
    total_magnitude,
)
from pyblasops._simd.table cimport LEAST_SQUARES, PSEUDO_INVERSE, SVD, SVD_FAMILY, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real, Unrolled


cdef Real[L] pivot_row(Num[L]* a, Index m, Index n, Index j, Mask[L] graded) noexcept nogil:
    """Bring the pivot to row j, also in the reflectors so far. Returns its distance."""
    cdef Index pitch = pitch_for(m)
    cdef Num[L]* corner = a + j * pitch + j
    cdef Real[L] choice = choose_pivot(corner, corner, Lines(m - j, 1, n - j, pitch), graded)
    swap_lines(a + j, Lines(m - j, 1, n, pitch), choice)
    return choice


cdef Real[L] pivot_column(
    Num[L]* a, Index m, Index n, Index j, Num[L]* rows, Mask[L] graded
) noexcept nogil:
    """The same for column j, from the row above it on."""
    cdef Index pitch = pitch_for(m), top = max(j - 1, 0)
    cdef Num[L]* corner = a + j * pitch + j
    cdef Real[L] choice = choose_pivot(
        corner - 1 if j else <Num[L]*>NULL, corner, Lines(n - j, pitch, m - j, 1), graded
    )
    swap_lines(a + j * pitch + top, Lines(n - j, pitch, m - top, 1), choice)
    swap_lines(rows + top, Lines(n - j, 1, top, n), choice)
    return choice


cdef void restore_order(
    Num[L]* vectors, Index length, Index count, Real[L]* choices, Index steps
) noexcept nogil:
    undo_swaps(vectors, pitch_for(length), count, choices, steps)


cdef inline void bidiagonalise(
    Num[L]* a, Index pitch, Index m, Index n, Real[L]* d, Real[L]* e, Num[L]* taus, Num[L]* rows,
    Mask[L] graded, Real[L]* choices,
) noexcept nogil:
    """The columns' reflectors stay in `a`; those of the rows are copied to `rows`, n apart.

    For graded matrices, `choices` gets n pivots of rows, and then n of columns.
    """
    cdef Num[L]* corner
    cdef Index i, j
    if graded.any():
        choices[n] = pivot_column(a, m, n, 0, rows, graded)
    for j in range(n):
        corner = a + j * pitch + j
        if graded.any():
            choices[j] = pivot_row(a, m, n, j, graded)
        taus[j] = make_reflector(corner, 1, m - j)
        d[j] = corner.real()
        if j + 1 == n:
            break
        reflect(n - j - 1, corner + pitch, pitch, corner, 1, m - j, taus[j].conj())
        corner += pitch
        if graded.any():
            choices[n + j + 1] = pivot_column(a, m, n, j + 1, rows, graded)
        taus[n + j] = make_reflector(corner, pitch, n - j - 1)
        e[j] = corner.real()
        reflect(m - j - 1, corner + 1, 1, corner, pitch, n - j - 1, taus[n + j].conj())
        for i in range(1, n - j - 1):
            rows[j * n + j + i] = corner[i * pitch]


cdef inline Mask[L] decompose(
    Num[L]* a, Index m, Index n, Real[L]* d, Num[L]* longer, Index long_count, Num[L]* shorter
) noexcept nogil:
    """Find n values, `long_count` vectors of length m and, unless that is 0, n of length n."""
    cdef Index pitch = pitch_for(m), length = n if long_count else 0, i, j
    cdef Num[L]* taus = a + n * pitch
    cdef Num[L]* rows = taus + 2 * n
    cdef Real[L]* choices = d + 2 * n
    cdef Real[L]* left = choices + 2 * n
    cdef Real[L]* right = left + n * length
    cdef Real[L] size
    cdef Mask[L] graded = is_graded(a, Lines(m, 1, n, pitch), n, d, &size)
    graded = graded | is_graded(a, Lines(n, pitch, m, 1), n, d, &size)
    if graded.any():  # a bidiagonal matrix needs no reflectors, and keeps all its digits
        graded = graded & ~is_banded(a, Lines(n, pitch, m, 1), 1, 0)
    cdef Real[L] power = normalise(a, pitch, n, m, size)
    cdef Mask[L] converged, negative
    bidiagonalise(a, pitch, m, n, d, d + n, taus, rows, graded, choices)
    converged = diagonalise(d, d + n, n, False, left, right, length)
    for i in range(n):
        negative = d[i] < 0.0
        d[i] = d[i].abs1() * power
        for j in range(length):
            right[i * n + j] = negative.select(-right[i * n + j], right[i * n + j])
    sort_values(d, n, False, left, length, 2)
    if long_count:
        embed(longer, pitch, long_count, m, left, n)
        apply_reflectors(long_count, longer, pitch, m, a, pitch, taus, n, False)
        embed(shorter, pitch_for(n), n, n, right, n)
        apply_reflectors(n, shorter + 1, pitch_for(n), n - 1, rows, n, taus + n, n - 1, False)
        if graded.any():
            restore_order(longer, m, long_count, choices, n)
            restore_order(shorter, n, n, choices + n, n)
    return converged & (is_moderate(size) | (size == 0.0))


cdef Mask[L] decompose_any(
    Num[L]* a, Index m, Index n, Real[L]* d, Num[L]* longer, Index long_count, Num[L]* shorter
) noexcept nogil:
    if L in Unrolled and m == n == 2:
        return decompose(a, 2, 2, d, longer, 2 if long_count else 0, shorter)
    if L in Unrolled and m == n == 3:
        return decompose(a, 3, 3, d, longer, 3 if long_count else 0, shorter)
    return decompose(a, m, n, d, longer, long_count, shorter)


cdef inline void fix_sized_phases(
    Real[L]* values, Num[L]* left, Index m, Index left_count, Num[L]* right, Index n,
    Index right_count, Mask[L] wanted,
) noexcept nogil:
    cdef Num[L] phase
    cdef Mask[L] is_free
    cdef Index k
    for k in range(left_count):
        phase = fix_phase(left + k * pitch_for(m), m, wanted)
        if k < min(m, n):
            turn(right + k * pitch_for(n), n, phase.conj())
    for k in range(right_count):
        is_free = wanted & (values[k] == 0.0) if k < min(m, n) else wanted
        if is_free.any():
            fix_phase(right + k * pitch_for(n), n, is_free)


cdef void fix_phases(
    Run* run, Real[L]* values, Num[L]* left, Num[L]* right, Mask[L] wanted
) noexcept nogil:
    """A right vector follows its left one, unless it has none or their value is zero."""
    cdef Index m = run.views[0].rows, n = run.views[0].columns
    if L in Unrolled and m == n == 3:
        fix_sized_phases(values, left, 3, 3, right, 3, 3, wanted)
    else:
        fix_sized_phases(
            values, left, m, run.views[2].columns, right, n, run.views[3].rows, wanted
        )


cdef inline Real[L] invert_values(
    Run* run, Group group, Real[L]* values, Index count, Real[L]* inverses
) noexcept nogil:
    """The reciprocals of the values above the cutoff, and 0 for the others. Returns the rank."""
    cdef const View* view = &run.views[1]
    cdef Real[L] cutoff, rank
    cdef Mask[L] kept
    cdef Index k
    cdef int lane
    cutoff = 0.0
    for lane in range(group.count):
        cutoff.set_lane(lane, (<double*>(view.data + (group.first + lane) * view.step))[0])
    for lane in range(group.count, cutoff.width):
        cutoff.set_lane(lane, cutoff.lane(group.count - 1))
    rank = 0.0
    for k in range(count):
        kept = values[k] > cutoff * values[0]
        inverses[k] = kept.select(values[k].reciprocal(), 0.0)
        rank += kept.select(1.0, rank * 0.0)
    return rank


cdef inline void combine(
    Num[L]* result, Index rows, Index columns, Num[L]* vectors, Index stride, Index vector_stride,
    Num[L]* lines, Index count,
) noexcept nogil:
    """result[i] = -sum over k of vectors[k][i] * lines[k], for rows like the result's."""
    cdef Index pitch = pitch_for(columns), i, j
    for i in range(rows):
        for j in range(columns):
            result[i * pitch + j] = 0.0
        subtract_lines(
            columns, result + i * pitch, lines, 1, pitch, vectors + i * stride, vector_stride, count
        )


cdef Mask[L] pseudo_invert(
    Run* run, Group group, Real[L]* values, Num[L]* left, Num[L]* right, Num[L]* work
) noexcept nogil:
    cdef Index rows = run.views[0].rows, columns = run.views[0].columns, j, k
    cdef Index count = min(rows, columns), pitch = pitch_for(rows)
    cdef View target = conjugated(run.views[2])
    cdef Real[L]* inverses = values + count
    cdef Mask[L] fine
    invert_values(run, group, values, count, inverses)
    for k in range(count):
        for j in range(rows):
            left[k * pitch + j] = left[k * pitch + j] * -inverses[k]
    combine(work, columns, rows, right, 1, pitch_for(columns), left, count)
    fine = is_finite(total_magnitude(work, pitch, columns, rows))
    store(work, pitch, columns, rows, &target, group)
    return fine


cdef Mask[L] fit(
    Run* run, Group group, Real[L]* values, Num[L]* left, Num[L]* right, Num[L]* b
) noexcept nogil:
    cdef Index rows = run.views[0].rows, columns = run.views[0].columns, i, j
    cdef Index count = min(rows, columns), targets = run.views[2].columns
    cdef Index pitch = pitch_for(targets), left_pitch = pitch_for(rows)
    cdef Num[L]* projections = b + rows * pitch
    cdef Num[L]* x = projections + count * pitch
    cdef Real[L]* inverses = values + count
    cdef Real[L]* squares = <Real[L]*>x
    cdef Real[L] rank = invert_values(run, group, values, count, inverses)
    cdef Mask[L] fine
    load(b, pitch, rows, targets, &run.views[2], group)
    fine = is_finite(total_magnitude(b, pitch, rows, targets))
    conjugate(left, left_pitch, count, rows)
    combine(projections, count, targets, left, left_pitch, 1, b, rows)

    for j in range(targets):
        squares[j] = 0.0 if rows > columns else NAN
    if rows > columns:
        conjugate(left, left_pitch, count, rows)
        for i in range(rows):
            for j in range(targets):
                b[i * pitch + j] = -b[i * pitch + j]
            subtract_lines(
                targets, b + i * pitch, projections, 1, pitch, left + i, left_pitch, count
            )
            for j in range(targets):
                squares[j] += (rank == <double>columns).select(b[i * pitch + j].abs2(), NAN)
    store_reals(squares, targets, &run.views[4], group)

    for i in range(count):
        for j in range(targets):
            projections[i * pitch + j] = projections[i * pitch + j] * inverses[i]
    conjugate(right, pitch_for(columns), count, columns)
    combine(x, columns, targets, right, 1, pitch_for(columns), projections, count)
    fine = fine & is_finite(total_magnitude(x, pitch, columns, targets))
    store(x, pitch, columns, targets, &run.views[3], group)
    store_integers(&rank, &run.views[5], group)
    store_reals(values, count, &run.views[6], group)
    return fine


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef bint tall = run.views[0].rows >= run.views[0].columns
    cdef View source = transposed(run.views[0]) if tall else run.views[0]
    cdef View u
    cdef Index m = source.columns, n = source.rows, pitch = pitch_for(m), long_count = n, extra = 0
    if run.options.operation == SVD:
        u = transposed(run.views[2])
        long_count = u.rows if tall else run.views[3].rows
    elif run.options.operation == PSEUDO_INVERSE:
        extra = (m + 1) * (n + 1)
    else:
        extra = (m + 2 * n) * pitch_for(run.views[2].columns)
    cdef Num[L]* a = take_numbers(run, n * pitch + (2 + n) * n, tag)
    cdef Num[L]* longer = take_numbers(run, long_count * pitch + n * pitch_for(n) + extra, tag)
    cdef Num[L]* shorter = longer + long_count * pitch
    cdef Num[L]* work = shorter + n * pitch_for(n)
    cdef Num[L]* left = longer if tall else shorter
    cdef Num[L]* right = shorter if tall else longer
    cdef Real[L]* values = take_reals(run, max((4 + 2 * n) * n, m), tag)
    cdef Mask[L] fine
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, m, &source, group)
        if run.options.svd.hermitian:
            mirror_upper(a, pitch, n)
        fine = decompose_any(a, m, n, values, longer, long_count, shorter)
        if run.options.operation == PSEUDO_INVERSE:
            fine = fine & pseudo_invert(run, group, values, left, right, work)
        elif run.options.operation == LEAST_SQUARES:
            fine = fine & fit(run, group, values, left, right, work)
        else:
            store_reals(values, n, &run.views[1], group)
            if long_count:
                fix_phases(run, values, left, right, fine)
                store(left, pitch_for(u.columns), u.rows, u.columns, &u, group)
                store(
                    right, pitch_for(run.views[3].columns), run.views[3].rows,
                    run.views[3].columns, &run.views[3], group,
                )
        accept(run, group, fine)


cdef int FAMILY = SVD_FAMILY
include "pyblasops/_simd/register.pxi"
