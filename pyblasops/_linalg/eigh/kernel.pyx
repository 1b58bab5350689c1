"""Eigenvalues and eigenvectors of Hermitian matrices. `lanes.pxd` describes the memory."""

from pyblasops._core.view cimport Index, View, transposed
from pyblasops._linalg.eigh.lanes cimport Memory, decompose, take_memory
from pyblasops._linalg.eigh.operands cimport VALUES, VECTORS, A
from pyblasops._linalg.qr.lanes cimport apply_reflectors, make_reflector
from pyblasops._linalg.spectral.phases cimport fix_phase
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
    is_moderate,
    load,
    mirror_upper,
    next_group,
    pitch_for,
    store,
    store_reals,
)
from pyblasops._simd.table cimport EIGH_FAMILY, LANE_EIGH, Group, Run
from pyblasops._simd.vectors cimport UNROLLS, L, Mask, Num, Real, Unrolled, outlined


cdef inline void reflect_both_sides(
    Num[L]* a, Index pitch, Index n, Num[L]* v, Num[L] tau, Num[L]* w
) noexcept nogil:
    """A = H^H A H in the lower triangle, as the update A - v w^H - w v^H. Here v[0] is stored."""
    cdef Num[L] total, element, other
    cdef Index i, j
    for j in range(n):
        w[j] = 0.0
    for j in range(n):
        element = v[j]
        total = w[j] + element * a[j * pitch + j].real()
        for i in range(j + 1, n):
            w[i].add_product(a[j * pitch + i], element)
            total.add_product(a[j * pitch + i].conj(), v[i])
        w[j] = total * tau
    total = 0.0
    for j in range(n):
        total.add_product(w[j].conj(), v[j])
    other = (total * tau).real() * 0.5
    for j in range(n):
        w[j].subtract_product(other, v[j])
    for j in range(n):
        element = v[j].conj()
        other = w[j].conj()
        for i in range(j, n):
            total = a[j * pitch + i]
            total.subtract_product(v[i], other)
            total.subtract_product(w[i], element)
            a[j * pitch + i] = total


cdef inline void pivot(
    Num[L]* a, Index pitch, Index n, Index j, Mask[L] graded, Real[L]* choices
) noexcept nogil:
    """Bring the pivot to row and column j, also in the reflectors so far, and note its distance."""
    cdef Num[L]* corner = a + j * pitch + j
    cdef Index rest = n - j
    cdef Real[L] larger_end
    mirror_upper(corner, pitch, rest)
    cdef Real[L] choice = choose_pivot(
        corner - pitch if j else <Num[L]*>NULL, corner, Lines(rest, 1, rest, pitch), graded
    )
    if j == 0:  # a tridiagonal matrix stays so only if it is taken from one of its ends
        larger_end = (a[(n - 1) * (pitch + 1)].abs1() > a[0].abs1()).select(n - 1.0, choice * 0.0)
        choice = (graded & is_banded(a, Lines(n, pitch, n, 1), 1, 1)).select(larger_end, choice)
    swap_lines(corner, Lines(rest, pitch, rest, 1), choice)
    swap_lines(a + j, Lines(rest, 1, n, pitch), choice)
    choices[j] = choice


cdef inline void tridiagonalise(
    Num[L]* a, Index pitch, Index n, Real[L]* d, Real[L]* e, Num[L]* taus, Num[L]* work,
    Mask[L] graded, Real[L]* choices,
) noexcept nogil:
    cdef Num[L]* v
    cdef Index j
    if n > 2 and graded.any():
        outlined(pivot[L], a, pitch, n, <Index>0, graded, choices)
    for j in range(n - 1):
        if j < n - 2 and graded.any():
            outlined(pivot[L], a, pitch, n, <Index>(j + 1), graded, choices)
        d[j] = a[j * pitch + j].real()
        v = a + j * pitch + j + 1
        taus[j] = make_reflector(v, 1, n - j - 1)
        e[j] = v[0].real()
        v[0] = 1.0
        if j < n - 2:
            reflect_both_sides(v + pitch, pitch, n - j - 1, v, taus[j], work)
    d[n - 1] = a[(n - 1) * pitch + n - 1].real()


cdef inline Mask[L] reduce_and_iterate(const Memory* memory, Index n, Num[L]* a) noexcept nogil:
    cdef Num[L]* vectors = <Num[L]*>memory.vectors
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef bint with_vectors = vectors != NULL
    cdef Index pitch = pitch_for(n), length = n if with_vectors else 0, j
    cdef Num[L]* taus = a + n * pitch
    cdef Real[L]* couplings = values + n
    cdef Real[L]* choices = couplings + n
    cdef Real[L]* rotated = choices + n
    cdef Real[L] size
    mirror_upper(a, pitch, n)
    cdef Mask[L] graded = is_graded(a, Lines(n, pitch, n, 1), n, choices, &size)
    cdef Real[L] power = normalise(a, pitch, n, n, size)
    tridiagonalise(a, pitch, n, values, couplings, taus, taus + n, graded, choices)
    cdef Mask[L] converged = diagonalise(values, couplings, n, True, rotated, rotated, length)
    sort_values(values, n, True, rotated, length, 1)
    for j in range(n):
        values[j] = values[j] * power + 0.0
    if with_vectors:
        embed(vectors, pitch, n, n, rotated, n)
        apply_reflectors(n, vectors + 1, pitch, n - 1, a + 1, pitch, taus, n - 1, False)
        if n > 2 and graded.any():
            outlined(undo_swaps[L], vectors, pitch, n, choices, <Index>(n - 1))
    return converged & (is_moderate(size) | (size == 0.0))


cdef void on_lanes(const Memory* memory, Real[L]* finished) noexcept nogil:
    cdef Num[L]* a = <Num[L]*>memory.a
    cdef Mask[L] fine
    if UNROLLS and L in Unrolled and memory.n == 2:
        fine = reduce_and_iterate(memory, 2, a)
    elif UNROLLS and L in Unrolled and memory.n == 3:
        fine = reduce_and_iterate(memory, 3, a)
    elif UNROLLS and L in Unrolled and memory.n == 4:
        fine = reduce_and_iterate(memory, 4, a)
    else:
        fine = reduce_and_iterate(memory, memory.n, a)
    finished[0] = 0.0
    finished[0] = fine.select(1.0, finished[0])


cdef inline void eigh_run(Run* run, Index n, bint with_vectors, L* tag) noexcept nogil:
    cdef View source = transposed(run.views[A]), target = transposed(run.views[VECTORS])
    cdef Index pitch = pitch_for(n), j
    cdef Memory memory = take_memory(run, n, with_vectors, tag)
    cdef Num[L]* a = <Num[L]*>memory.a
    cdef Num[L]* vectors = <Num[L]*>memory.vectors
    cdef Mask[L] finished
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, n, &source, group)
        finished = decompose(&memory, a)
        accept(run, group, finished)
        store_reals(<Real[L]*>memory.values, n, &run.views[VALUES], group)
        if with_vectors:
            for j in range(n):
                fix_phase(vectors + j * pitch, n, finished)
            store(vectors, pitch, n, n, &target, group)


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef Index n = run.views[A].rows
    cdef bint with_vectors = run.views[VECTORS].data != NULL
    if UNROLLS and L in Unrolled and n == 2:
        eigh_run(run, 2, with_vectors, tag)
    elif UNROLLS and L in Unrolled and n == 3:
        eigh_run(run, 3, with_vectors, tag)
    elif UNROLLS and L in Unrolled and n == 4:
        eigh_run(run, 4, with_vectors, tag)
    else:
        eigh_run(run, n, with_vectors, tag)


cdef int FAMILY = EIGH_FAMILY, LANE_ENTRY = LANE_EIGH
include "pyblasops/_simd/register.pxi"
include "pyblasops/_simd/register_on_lanes.pxi"
