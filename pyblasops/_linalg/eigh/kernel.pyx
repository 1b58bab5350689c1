"""Eigenvalues and eigenvectors of Hermitian matrices, which are held by columns."""

from pyblasops._core.view cimport Index, View, transposed
from pyblasops._linalg.eigh.lanes cimport decompose, spare_numbers, spare_reals
from pyblasops._linalg.eigh.operands cimport VALUES, VECTORS, A
from pyblasops._linalg.spectral.phases cimport fix_phase
from pyblasops._simd.lanes cimport (
    accept,
    load,
    next_group,
    pitch_for,
    store,
    store_reals,
    take_numbers,
    take_reals,
)
from pyblasops._simd.table cimport EIGH_FAMILY, Group, Run
from pyblasops._simd.vectors cimport UNROLLS, L, Mask, Num, Real, Unrolled


cdef inline void eigh_run(Run* run, Index n, bint with_vectors, L* tag) noexcept nogil:
    cdef View source = transposed(run.views[A]), target = transposed(run.views[VECTORS])
    cdef Index pitch = pitch_for(n), size = n * pitch, j
    cdef Num[L]* a = take_numbers(run, (2 if with_vectors else 1) * size + spare_numbers(n), tag)
    cdef Num[L]* vectors = a + size + spare_numbers(n)
    cdef Real[L]* values = take_reals(run, n + spare_reals(n, with_vectors), tag)
    cdef Mask[L] finished
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, n, &source, group)
        finished = decompose(a, pitch, n, values, vectors, with_vectors)
        accept(run, group, finished)
        store_reals(values, n, &run.views[VALUES], group)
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


cdef int FAMILY = EIGH_FAMILY
include "pyblasops/_simd/register.pxi"
