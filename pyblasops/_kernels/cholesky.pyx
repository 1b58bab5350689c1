"""Cholesky factors."""

from .._runtime.view cimport Index
from .elimination cimport subtract_lines
from .lanes cimport accept, is_moderate, load, next_group, pitch_for, store, take_numbers
from .simd cimport L, Mask, Num, Real
from .table cimport CHOLESKY_FAMILY, Group, Run


cdef inline Mask[L] factor(Num[L]* a, Index pitch, Index n) noexcept nogil:
    """A = L L^H from the lower triangle. A NaN or inf anywhere in it reaches a later pivot."""
    cdef Num[L]* corner
    cdef Real[L] root, scale
    cdef Mask[L] fine = is_moderate(a[0].real())
    cdef Index i, j
    for j in range(n):
        corner = a + j * pitch + j
        # The unused upper part of the column holds its weights for a moment.
        for i in range(j):
            a[i * pitch + j] = a[j * pitch + i].conj()
        subtract_lines(n - j, corner, a + j * pitch, pitch, 1, a + j, pitch, j)
        for i in range(j):
            a[i * pitch + j] = 0.0
        fine = fine & is_moderate(corner.real())
        root = corner.real().sqrt()
        scale = root.reciprocal()
        corner[0] = root
        for i in range(1, n - j):
            corner[i * pitch] = corner[i * pitch] * scale
    return fine


cdef inline void sized_run(Run* run, Index n, L* tag) noexcept nogil:
    cdef Index pitch = pitch_for(n)
    cdef Num[L]* a = take_numbers(run, n * pitch, tag)
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, n, &run.views[0], group)
        accept(run, group, factor(a, pitch, n))
        store(a, pitch, n, n, &run.views[1], group)


cdef int FAMILY = CHOLESKY_FAMILY
include "sizes.pxi"
include "register.pxi"
