"""Singular values and vectors of one large matrix."""

from libc.math cimport fabs

from pyblasops._core.lapack cimport BDSDC_SIDE, bdsdc, gebrd, gesdd, gesvd
from pyblasops._core.layout cimport leading_dimension
from pyblasops._core.scratch cimport Mark, Scratch, take_matrix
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
    at,
    block,
    columns_of,
    put,
    real_at,
    real_type,
    rows_of,
    transposed,
)
from pyblasops._linalg.eigh.blocked cimport eigenpairs
from pyblasops._linalg.qr.reflectors cimport expand
from pyblasops._linalg.qr.tall cimport Tall, multiply_by_q, reduce_tall
from pyblasops._linalg.spectral.crossovers cimport kernel_side, pays_to_reduce
from pyblasops._linalg.spectral.signs cimport deliver, fix_signs, unrounded
from pyblasops._linalg.svd.operands cimport VALUES, VH, A, U
from pyblasops._linalg.work cimport Work, work_of
from pyblasops._simd.dense cimport copy, is_finite, moderate, scale, set_identity, take_copy
from pyblasops._simd.table cimport (
    LEAST_SQUARES_FAMILY,
    SVD,
    SVD_FAMILY,
    Family,
    Magnitudes,
    Operation,
    Options,
    svd_options,
)
from pyblasops._tasks.staging cimport Staging, widening
from pyblasops._tasks.task cimport Problem
from pyblasops._tasks.unplanned cimport run_stack_within
from pyblasops._tuning.settings cimport NEVER, tuning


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


cdef Status divide_and_conquer(Work work, View a, View values, View u, View vh) noexcept nogil:
    """As gesdd, but the reflectors are applied in our products, and on our threads."""
    cdef Index n = a.columns
    cdef View bands = take_matrix(work.scratch, n, 2, real_type(work.dtype))
    cdef View taus = take_matrix(work.scratch, n, 2, a.dtype)
    cdef View left = take_matrix(work.scratch, n, n, real_type(work.dtype))
    cdef View right = take_matrix(work.scratch, n, n, real_type(work.dtype))
    cdef Mark mark = work.scratch.used
    gebrd(a, bands, taus, work.scratch)
    cdef Status status = bdsdc(bands, left, right, work.scratch)
    work.scratch.used = mark
    cdef View rows = take_copy(work.scratch, adjoint(block(a, 0, 1, n - 1, n - 1)), a.dtype)
    if status == OK and not work.scratch.failed:
        copy(values, bands)
        expand(a, taus, left, u, work.scratch, work.threads)
        expand(
            rows, columns_of(taus, 1, 2), transposed(right), adjoint(vh), work.scratch, work.threads
        )
    return status


cdef Status decompose_in_lapack(
    View a, View values, View u, View vh, bint by_iteration, Scratch* scratch
) noexcept nogil:
    cdef View left = u, right = vh
    if u.data and (u.dtype != a.dtype or not leading_dimension(u)):
        left = take_matrix(scratch, u.rows, u.columns, a.dtype)
    if u.data and (vh.dtype != a.dtype or not leading_dimension(vh)):
        right = take_matrix(scratch, vh.rows, vh.columns, a.dtype)
    cdef Status status = (gesvd if by_iteration else gesdd)(a, values.data, left, right, scratch)
    if status == OK and left.data != u.data:
        copy(u, left)
    if status == OK and right.data != vh.data:
        copy(vh, right)
    return status


cdef Status decompose_directly(
    Work work, View source, View values, View u, View vh, double* factor
) noexcept nogil:
    cdef View a = take_copy(work.scratch, source, work.dtype)
    cdef Magnitudes size
    cdef Status status
    if work.scratch.failed:
        return NO_MEMORY
    factor[0] = moderate(a, &size)
    if not is_finite(size):
        return NOT_FINITE
    cdef Mark mark = work.scratch.used
    if u.data and a.columns <= BDSDC_SIDE and (a.rows < 2 * a.columns or u.columns > a.columns):
        status = divide_and_conquer(work, a, values, u, vh)
    else:
        status = decompose_in_lapack(a, values, u, vh, False, work.scratch)
    if status != NO_CONVERGENCE and status != TOO_LARGE:
        return status
    work.scratch.used = mark
    copy(a, source)
    scale(a, factor[0])
    return decompose_in_lapack(a, values, u, vh, True, work.scratch)


cdef bint finish_in_kernel(
    Operation operation, View* views, Staging staging, bint has_vectors, Scratch* scratch
) noexcept nogil:
    """On the small triangle that a long matrix was reduced to. False if it needs LAPACK."""
    cdef Options options = svd_options(operation, False)
    cdef Family family = SVD_FAMILY if operation == SVD else LEAST_SQUARES_FAMILY
    return (
        views[A].rows <= kernel_side(has_vectors) and tuning.kernels != NEVER
        and not scratch.failed and run_stack_within(family, views, 1, staging, &options, scratch)
    )


cdef Status decompose(
    Work work, View a, bint hermitian, View values, View u, View vh, double* factor
) noexcept nogil:
    """The SVD of `factor` times a, into contiguous values. u may be absent."""
    cdef View small
    cdef Tall* tall = NULL
    if hermitian:
        return decompose_hermitian(work, a, values, u, vh, factor)
    if a.rows < a.columns:
        a, u, vh = transposed(a), transposed(vh), transposed(u)
    if u.columns <= a.columns and pays_to_reduce(a.rows, a.columns, work.dtype):
        tall = reduce_tall(a, absent(), work.dtype, u.data != NULL, work.scratch, work.threads)
    if tall == NULL:
        return decompose_directly(work, a, values, u, vh, factor)
    small = take_matrix(work.scratch, a.columns, a.columns, work.dtype) if u.data else absent()
    cdef Status status = OK
    cdef View views[4]
    views[:] = [tall.r, values, small, vh]
    cdef Staging staging = widening(work.dtype, views, VH + 1, 1 << VALUES | 1 << U | 1 << VH)
    if not finish_in_kernel(SVD, views, staging, u.data != NULL, work.scratch):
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
