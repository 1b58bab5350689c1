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
    rows_of,
    tiny,
    transposed,
    upside_down,
)
from pyblasops._linalg.qr.reflectors cimport expand
from pyblasops._linalg.spectral.signs cimport deliver, fix_signs, unrounded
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
from pyblasops._simd.table cimport EIGH_FAMILY, GRADING, Magnitudes, Options
from pyblasops._tasks.staging cimport widening
from pyblasops._tasks.task cimport Problem
from pyblasops._tasks.unplanned cimport run_staged_within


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


cdef inline View reversed_axes(View a) noexcept nogil:
    return transposed(upside_down(transposed(upside_down(a))))


cdef inline bint grows_downwards(View a) noexcept nogil:
    """LAPACK's reduction keeps the small values of a graded matrix only from its large end."""
    cdef View last_row = transposed(rows_of(a, a.rows - 1, a.rows))
    return measure(last_row).norm > GRADING * measure(columns_of(a, 0, 1)).norm


cdef Status eigenpairs(Problem* p, View values, View vectors, double* factor) noexcept nogil:
    """Of `factor` times the first operand. The vectors may be absent."""
    cdef Index n = p.views[0].rows
    if vectors.data and n > STEDC_SIDE:
        return TOO_LARGE
    cdef View source = p.views[0]
    if grows_downwards(source):
        source, vectors = adjoint(reversed_axes(source)), upside_down(vectors)
    cdef View a = take_copy(p.scratch, source, p.dtype), small = absent()
    cdef View bands = take_matrix(p.scratch, n, 2, real_type(p.dtype))
    cdef View taus = take_matrix(p.scratch, n, 1, p.dtype)
    cdef Magnitudes size
    if p.scratch.failed:
        return NO_MEMORY
    keep_lower(a)
    factor[0] = moderate(a, &size)
    if not is_finite(size):
        return NOT_FINITE
    sytrd(a, bands, taus, p.scratch)
    if vectors.data or not p.scratch.failed and is_steeply_graded(bands):
        small = take_matrix(p.scratch, n, n, real_type(p.dtype))
    cdef Mark mark = p.scratch.used
    cdef Status status = stedc(bands, small, p.scratch)
    p.scratch.used = mark
    if status == OK:
        copy(values, bands)
        if vectors.data:
            expand(block(a, 1, 0, n - 1, n - 1), taus, small, vectors, p.scratch, p.threads)
    if status != NO_CONVERGENCE:
        return status
    copy(a, source)  # our kernel scales its rotations, and so converges where LAPACK does not
    keep_lower(a)
    scale(a, factor[0])
    cdef View views[3]
    cdef Options options
    views[:] = [a, values, vectors]
    return OK if run_staged_within(
        EIGH_FAMILY, views, widening(p.dtype, views, 3, 0b110), &options, p.scratch
    ) else NO_CONVERGENCE


cdef Status eigh_blocked(Problem* p) noexcept nogil:
    cdef View vectors = unrounded(p, p.views[2])
    cdef double factor = 1
    cdef Status status = eigenpairs(p, p.views[1], vectors, &factor) if p.views[0].rows else OK
    if status == OK and not p.scratch.failed:
        scale(p.views[1], 1 / factor)
        fix_signs(vectors, absent(), 0, p.scratch, p.threads)
        deliver(p.views[2], vectors)
    return status
