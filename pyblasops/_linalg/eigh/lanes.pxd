# Eigenvalues and eigenvectors of Hermitian matrices in lanes, held by columns.

from pyblasops._core.view cimport Index
from pyblasops._linalg.qr.lanes cimport apply_reflectors, make_reflector
from pyblasops._linalg.spectral.pivoting cimport (
    Lines,
    choose_pivot,
    is_banded,
    is_graded,
    swap_lines,
    undo_swaps,
)
from pyblasops._linalg.spectral.rotations cimport diagonalise, embed, normalise, sort_values
from pyblasops._simd.lanes cimport is_moderate, mirror_upper
from pyblasops._simd.vectors cimport L, Mask, Num, Real, outlined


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


cdef inline Index spare_numbers(Index n) noexcept nogil:
    return 2 * n


cdef inline Index spare_reals(Index n, bint with_vectors) noexcept nogil:
    return (2 + n if with_vectors else 2) * n


cdef inline Mask[L] decompose(
    Num[L]* a, Index pitch, Index n, Real[L]* values, Num[L]* vectors, bint with_vectors
) noexcept nogil:
    """Ascending values, and vectors with any phases. Returns the lanes that were finished.

    The lower triangle is read, and `a` is destroyed. `spare_numbers` follow it in memory, and
    `spare_reals` follow the values.
    """
    cdef Index length = n if with_vectors else 0, j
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
