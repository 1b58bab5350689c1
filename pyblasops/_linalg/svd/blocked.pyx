"""Singular values and vectors of one large matrix."""

from libc.math cimport fabs

from pyblasops._core.scratch cimport Scratch, take_matrix
from pyblasops._core.view cimport (
    FLOAT64,
    NO_MEMORY,
    OK,
    Index,
    Status,
    View,
    absent,
    adjoint,
    at,
    columns_of,
    put,
    real_at,
    real_type,
    rows_of,
    transposed,
    upside_down,
)
from pyblasops._linalg.bands.entries cimport Basis
from pyblasops._linalg.bands.values cimport band_values
from pyblasops._linalg.bands.vectors cimport band_vectors
from pyblasops._linalg.eigh.blocked cimport eigenpairs
from pyblasops._linalg.qr.tall cimport Tall, multiply_by_q, reduce_tall
from pyblasops._linalg.reduction.blocked cimport apply_q, bidiagonalise, is_banded, take_operand
from pyblasops._linalg.reduction.entries cimport Reduction
from pyblasops._linalg.spectral.crossovers cimport pays_to_reduce, suits_kernel
from pyblasops._linalg.spectral.signs cimport deliver, fix_signs, unrounded
from pyblasops._linalg.svd.operands cimport VALUES, VH, A, U
from pyblasops._linalg.work cimport Work, work_of
from pyblasops._simd.dense cimport copy, scale, set_identity
from pyblasops._simd.table cimport (
    LEAST_SQUARES_FAMILY,
    SVD,
    SVD_FAMILY,
    Family,
    Operation,
    Options,
    svd_options,
)
from pyblasops._tasks.staging cimport Staging, widening
from pyblasops._tasks.task cimport Problem
from pyblasops._tasks.unplanned cimport run_stack_within


cdef Status decompose_hermitian(
    Work work, View a, View values, View u, View vh, double* factor
) noexcept nogil:
    """The eigenvalues ascend, so the largest magnitude that is left is always at one end."""
    cdef Index n = values.rows, low = 0, high = n - 1, k, chosen
    cdef View eigenvalues = take_matrix(work.scratch, n, 1, real_type(work.dtype)), vector
    cdef View vectors = take_matrix(work.scratch, n, n, work.dtype) if u.data else absent()
    cdef Status status = eigenpairs(work, a, eigenvalues, vectors, factor)
    if status != OK:
        return status
    for k in range(n):
        if -real_at(eigenvalues, low, 0) > real_at(eigenvalues, high, 0):
            chosen, low = low, low + 1
        else:
            chosen, high = high, high - 1
        put(at(values, k, 0), values.dtype, fabs(real_at(eigenvalues, chosen, 0)), 0)
        if u.data:
            vector = columns_of(vectors, chosen, chosen + 1)
            copy(columns_of(u, k, k + 1), vector)
            scale(vector, -1 if real_at(eigenvalues, chosen, 0) < 0 else 1)
            copy(rows_of(vh, k, k + 1), adjoint(vector))
    return status


cdef bint finish_in_kernel(
    Operation operation, View* views, Staging staging, Scratch* scratch
) noexcept nogil:
    """False if the matrix needs the blocked form after all."""
    cdef Options options = svd_options(operation, False)
    cdef Family family = SVD_FAMILY if operation == SVD else LEAST_SQUARES_FAMILY
    return not scratch.failed and run_stack_within(family, views, 1, staging, &options, scratch)


cdef bint decompose_in_kernel(Work work, View a, View values, View u, View vh) noexcept nogil:
    cdef View views[4]
    views[:] = [a, values, u, vh]
    cdef Staging staging = widening(work.dtype, views, VH + 1, 1 << VALUES | 1 << U | 1 << VH)
    return finish_in_kernel(SVD, views, staging, work.scratch)


cdef inline View backwards(View vectors) noexcept nogil:
    return transposed(upside_down(transposed(vectors)))


cdef Status decompose_directly(
    Work work, View source, View values, View u, View vh, double* factor
) noexcept nogil:
    cdef View found = take_matrix(work.scratch, source.columns, 1, FLOAT64)
    cdef Reduction r
    cdef Basis basis
    cdef Status status = take_operand(work, source, False, &r)
    if status != OK:
        return status
    factor[0] = r.factor
    bidiagonalise(work, &r, u.data != NULL)
    if work.scratch.failed:
        return NO_MEMORY
    if u.data:
        status = band_vectors(work, r.bands, True, r.is_graded, <double*>found.data, &basis)
    else:
        status = band_values(work, r.bands, True, <double*>found.data)
    if status == OK:
        copy(values, upside_down(found))
        if u.data:
            apply_q(work, r.left, backwards(basis.left), u)
            apply_q(work, r.right, backwards(basis.right), adjoint(vh))
    return NO_MEMORY if work.scratch.failed else status


cdef inline bint is_lower_bidiagonal(View a) noexcept nogil:
    """Its transpose needs no reflectors, which keeps all the digits of its small values."""
    return is_banded(transposed(a), False)


cdef Status decompose(
    Work work, View a, bint hermitian, View values, View u, View vh, double* factor
) noexcept nogil:
    """The SVD of `factor` times a, into contiguous values. u may be absent."""
    cdef View small
    cdef Tall* tall = NULL
    if hermitian:
        return decompose_hermitian(work, a, values, u, vh, factor)
    if a.rows < a.columns or a.rows == a.columns and is_lower_bidiagonal(a):
        a, u, vh = transposed(a), transposed(vh), transposed(u)
    if u.columns <= a.columns and pays_to_reduce(a.rows, a.columns):
        tall = reduce_tall(a, absent(), work.dtype, u.data != NULL, work.scratch, work.threads)
    if tall == NULL:
        return decompose_directly(work, a, values, u, vh, factor)
    small = take_matrix(work.scratch, a.columns, a.columns, work.dtype) if u.data else absent()
    cdef Status status = OK
    if not (
        suits_kernel(SVD, a.columns, u.data != NULL)
        and decompose_in_kernel(work, tall.r, values, small, vh)
    ):
        status = decompose_directly(work, tall.r, values, small, vh, factor)
    if status == OK and u.data:
        multiply_by_q(tall, small, u, work.scratch, work.threads)
    return status


cdef Status svd_blocked(Problem* p) noexcept nogil:
    cdef View values = take_matrix(p.scratch, p.views[VALUES].rows, 1, real_type(p.dtype))
    cdef double factor = 1
    if not values.rows:
        set_identity(p.views[U])
        set_identity(p.views[VH])
        return OK
    cdef View u = unrounded(p, p.views[U]), v = unrounded(p, transposed(p.views[VH]))
    if p.scratch.failed:
        return NO_MEMORY
    cdef Status status = decompose(
        work_of(p), p.views[A], p.options.svd.hermitian, values, u, transposed(v), &factor
    )
    if status != OK or p.scratch.failed:
        return status
    cdef Index paired = values.rows
    while paired and real_at(values, paired - 1, 0) == 0:
        paired -= 1
    fix_signs(u, v, paired, p.scratch, p.threads)
    deliver(p.views[U], u)
    deliver(transposed(p.views[VH]), v)
    scale(values, 1 / factor)
    copy(p.views[VALUES], values)
    return OK
