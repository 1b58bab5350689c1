"""Eigenvalues and eigenvectors of one large matrix."""

from pyblasops._core.scratch cimport take_matrix
from pyblasops._core.view cimport FLOAT64, NO_MEMORY, OK, Status, View, absent
from pyblasops._linalg.bands.entries cimport Basis
from pyblasops._linalg.bands.values cimport band_values
from pyblasops._linalg.bands.vectors cimport band_vectors
from pyblasops._linalg.eigh.operands cimport VALUES, VECTORS, A
from pyblasops._linalg.reduction.blocked cimport apply_q, take_operand, tridiagonalise
from pyblasops._linalg.reduction.entries cimport Reduction
from pyblasops._linalg.spectral.signs cimport deliver, fix_signs, unrounded
from pyblasops._linalg.work cimport Work, work_of
from pyblasops._simd.dense cimport copy, scale
from pyblasops._tasks.task cimport Problem


cdef Status eigenpairs(
    Work work, View source, View values, View vectors, double* factor
) noexcept nogil:
    """Of `factor` times the lower triangle of the source. The vectors may be absent."""
    cdef View found = take_matrix(work.scratch, source.rows, 1, FLOAT64)
    cdef Reduction r
    cdef Basis basis
    cdef Status status = take_operand(work, source, True, &r)
    if status != OK:
        return status
    factor[0] = r.factor
    tridiagonalise(work, &r)
    if work.scratch.failed:
        return NO_MEMORY
    if vectors.data:
        status = band_vectors(work, r.bands, False, r.is_graded, <double*>found.data, &basis)
    else:
        status = band_values(work, r.bands, False, <double*>found.data)
    if status == OK:
        copy(values, found)
        if vectors.data:
            apply_q(work, r.left, basis.right, vectors)
    return NO_MEMORY if work.scratch.failed else status


cdef Status eigh_blocked(Problem* p) noexcept nogil:
    cdef View vectors = unrounded(p, p.views[VECTORS])
    cdef double factor = 1
    if not p.views[A].rows:
        return OK
    cdef Status status = eigenpairs(work_of(p), p.views[A], p.views[VALUES], vectors, &factor)
    if status == OK and not p.scratch.failed:
        scale(p.views[VALUES], 1 / factor)
        fix_signs(vectors, absent(), 0, p.scratch, p.threads)
        deliver(p.views[VECTORS], vectors)
    return status
