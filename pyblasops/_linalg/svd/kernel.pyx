"""Singular values and vectors. `lanes.pxd` describes the memory."""

from pyblasops._core.view cimport Index, View, transposed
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
from pyblasops._linalg.svd.lanes cimport Memory, load_and_decompose, take_memory
from pyblasops._linalg.svd.operands cimport VALUES, VH, A, U
from pyblasops._simd.lanes cimport accept, is_moderate, next_group, pitch_for, store, store_reals
from pyblasops._simd.table cimport LANE_SVD, SVD_FAMILY, Group, Run
from pyblasops._simd.vectors cimport UNROLLS, L, Mask, Num, Real, Unrolled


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


cdef inline Mask[L] reduce_and_iterate(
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


cdef void on_lanes(const Memory* memory, Real[L]* finished) noexcept nogil:
    cdef Index m = memory.m, n = memory.n, long_count = memory.long_count
    cdef Num[L]* a = <Num[L]*>memory.a
    cdef Num[L]* longer = <Num[L]*>memory.longer
    cdef Num[L]* shorter = <Num[L]*>memory.shorter
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef Mask[L] fine
    if UNROLLS and L in Unrolled and m == n == 2:
        fine = reduce_and_iterate(a, 2, 2, values, longer, 2 if long_count else 0, shorter)
    elif UNROLLS and L in Unrolled and m == n == 3:
        fine = reduce_and_iterate(a, 3, 3, values, longer, 3 if long_count else 0, shorter)
    else:
        fine = reduce_and_iterate(a, m, n, values, longer, long_count, shorter)
    finished[0] = 0.0
    finished[0] = fine.select(1.0, finished[0])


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
    cdef Index m = run.views[A].rows, n = run.views[A].columns
    if UNROLLS and L in Unrolled and m == n == 3:
        fix_sized_phases(values, left, 3, 3, right, 3, 3, wanted)
    else:
        fix_sized_phases(
            values, left, m, run.views[U].columns, right, n, run.views[VH].rows, wanted
        )


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef View u = transposed(run.views[U]), vh = run.views[VH]
    cdef Index rows = run.views[A].rows, columns = run.views[A].columns
    cdef bint tall = rows >= columns
    cdef Memory memory = take_memory(
        run, max(rows, columns), min(rows, columns), u.rows if tall else vh.rows, tag
    )
    cdef Num[L]* left = <Num[L]*>(memory.longer if tall else memory.shorter)
    cdef Num[L]* right = <Num[L]*>(memory.shorter if tall else memory.longer)
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef Mask[L] fine
    cdef Group group = Group(0, 0)
    while next_group(run, &group, left):
        fine = load_and_decompose(run, group, &memory, left)
        store_reals(values, memory.n, &run.views[VALUES], group)
        if memory.long_count:
            fix_phases(run, values, left, right, fine)
            store(left, pitch_for(u.columns), u.rows, u.columns, &u, group)
            store(right, pitch_for(vh.columns), vh.rows, vh.columns, &vh, group)
        accept(run, group, fine)


cdef int FAMILY = SVD_FAMILY, LANE_ENTRY = LANE_SVD
include "pyblasops/_simd/register.pxi"
include "pyblasops/_simd/register_on_lanes.pxi"
