"""Eigenvalues and eigenvectors of one large matrix."""

from libc.math cimport INFINITY, cbrt

from pyblasops._core.lapack cimport STEDC_SIDE, stedc, sytrd
from pyblasops._core.scratch cimport Mark, take_matrix
from pyblasops._core.view cimport (
    NO_CONVERGENCE,
    NO_MEMORY,
    NOT_FINITE,
    OK,
    TOO_LARGE,
    Index,
    Status,
    View,
    absent,
    adjoint,
    block,
    columns_of,
    real_type,
    reversed_axes,
    rows_of,
    tiny,
    transposed,
    upside_down,
)
from pyblasops._linalg.eigh.operands cimport VALUES, VECTORS, A
from pyblasops._linalg.qr.reflectors cimport expand
from pyblasops._linalg.spectral.conventions cimport GRADING
from pyblasops._linalg.spectral.signs cimport deliver, fix_signs, unrounded
from pyblasops._linalg.work cimport Work, work_of
from pyblasops._simd.dense cimport (
    copy,
    is_finite,
    keep_lower,
    measure,
    moderate,
    scale,
    size_at,
    take_copy,
)
from pyblasops._simd.table cimport EIGH, EIGH_FAMILY, Magnitudes, Options, options_for
from pyblasops._tasks.staging cimport Staging, widening
from pyblasops._tasks.task cimport Problem
from pyblasops._tasks.unplanned cimport run_stack_within


cdef bint is_steeply_graded(View bands) noexcept nogil:
    """Whether a tridiagonal form has vanishing elements.

    Without vectors LAPACK iterates on their squares, which underflow and spoil every value.
    """
    cdef double largest = 0, smallest = INFINITY, size
    cdef Index i
    for i in range(2 * bands.rows - 1):
        size = size_at(bands, i // 2, i % 2)
        largest, smallest = max(largest, size), min(smallest, size) if size else smallest
    return smallest < largest * cbrt(tiny(bands.dtype))


cdef inline bint grows_downwards(View a) noexcept nogil:
    """LAPACK's reduction keeps the small values of a graded matrix only from its large end."""
    cdef View last_row = transposed(rows_of(a, a.rows - 1, a.rows))
    return measure(last_row).norm > GRADING * measure(columns_of(a, 0, 1)).norm


cdef Status eigenpairs(
    Work work, View source, View values, View vectors, double* factor
) noexcept nogil:
    """Of `factor` times the lower triangle of the source. The vectors may be absent."""
    cdef Index n = source.rows
    if vectors.data and n > STEDC_SIDE:
        return TOO_LARGE
    if grows_downwards(source):
        source, vectors = adjoint(reversed_axes(source)), upside_down(vectors)
    cdef View a = take_copy(work.scratch, source, work.dtype), small = absent()
    cdef View bands = take_matrix(work.scratch, n, 2, real_type(work.dtype))
    cdef View taus = take_matrix(work.scratch, n, 1, work.dtype)
    cdef Magnitudes size
    if work.scratch.failed:
        return NO_MEMORY
    keep_lower(a)
    factor[0] = moderate(a, &size)
    if not is_finite(size):
        return NOT_FINITE
    sytrd(a, bands, taus, work.scratch)
    if vectors.data or not work.scratch.failed and is_steeply_graded(bands):
        small = take_matrix(work.scratch, n, n, real_type(work.dtype))
    cdef Mark mark = work.scratch.used
    cdef Status status = stedc(bands, small, work.scratch)
    work.scratch.used = mark
    if status == OK:
        copy(values, bands)
        if vectors.data:
            expand(block(a, 1, 0, n - 1, n - 1), taus, small, vectors, work.scratch, work.threads)
    if status != NO_CONVERGENCE:
        return status
    copy(a, source)  # our kernel scales its rotations, and so converges where LAPACK does not
    keep_lower(a)
    scale(a, factor[0])
    cdef View views[3]
    cdef Options options = options_for(EIGH)
    views[:] = [a, values, vectors]
    cdef Staging staging = widening(work.dtype, views, VECTORS + 1, 1 << VALUES | 1 << VECTORS)
    if run_stack_within(EIGH_FAMILY, views, 1, staging, &options, work.scratch):
        return OK
    return NO_CONVERGENCE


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
