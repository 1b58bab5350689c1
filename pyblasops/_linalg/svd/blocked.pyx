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
from pyblasops._simd.dense cimport copy, is_finite, moderate, scale, set_identity, take_copy
from pyblasops._simd.table cimport SVD, SVD_FAMILY, Magnitudes, Operation, Options
from pyblasops._tasks.staging cimport widening
from pyblasops._tasks.task cimport Problem
from pyblasops._tasks.unplanned cimport run_staged_within
from pyblasops._tuning.settings cimport NEVER, tuning


cdef Status decompose_hermitian(
    Problem* p, View values, View u, View vh, double* factor
) noexcept nogil:
    """The eigenvalues ascend, so the largest magnitude that is left is always at one end."""
    cdef Index n = values.rows, low = 0, high = n - 1, k, chosen
    cdef View eigenvalues = take_matrix(p.scratch, n, 1, real_type(p.dtype)), vector
    cdef View vectors = take_matrix(p.scratch, n, n, p.dtype) if u.data else absent()
    cdef Status status = eigenpairs(p, eigenvalues, vectors, factor)
    for k in range(n if status == OK else 0):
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


cdef Status divide_and_conquer(Problem* p, View a, View values, View u, View vh) noexcept nogil:
    """As gesdd, but the reflectors are applied in our products, and on our threads."""
    cdef Index n = a.columns
    cdef View bands = take_matrix(p.scratch, n, 2, real_type(p.dtype))
    cdef View taus = take_matrix(p.scratch, n, 2, a.dtype)
    cdef View left = take_matrix(p.scratch, n, n, real_type(p.dtype))
    cdef View right = take_matrix(p.scratch, n, n, real_type(p.dtype))
    cdef Mark mark = p.scratch.used
    gebrd(a, bands, taus, p.scratch)
    cdef Status status = bdsdc(bands, left, right, p.scratch)
    p.scratch.used = mark
    cdef View rows = take_copy(p.scratch, adjoint(block(a, 0, 1, n - 1, n - 1)), a.dtype)
    if status == OK and not p.scratch.failed:
        copy(values, bands)
        expand(a, taus, left, u, p.scratch, p.threads)
        expand(rows, columns_of(taus, 1, 2), transposed(right), adjoint(vh), p.scratch, p.threads)
    return status


cdef Status decompose_in_lapack(
    View a, View values, View u, View vh, bint surely, Scratch* scratch
) noexcept nogil:
    cdef View left = u, right = vh
    if u.data and (u.dtype != a.dtype or not leading_dimension(u)):
        left = take_matrix(scratch, u.rows, u.columns, a.dtype)
    if u.data and (vh.dtype != a.dtype or not leading_dimension(vh)):
        right = take_matrix(scratch, vh.rows, vh.columns, a.dtype)
    cdef Status status = (gesvd if surely else gesdd)(a, values.data, left, right, scratch)
    if status == OK and left.data != u.data:
        copy(u, left)
    if status == OK and right.data != vh.data:
        copy(vh, right)
    return status


cdef Status decompose_directly(
    Problem* p, View source, View values, View u, View vh, double* factor
) noexcept nogil:
    cdef View a = take_copy(p.scratch, source, p.dtype)
    cdef Magnitudes size
    cdef Status status
    if p.scratch.failed:
        return NO_MEMORY
    factor[0] = moderate(a, &size)
    if not is_finite(size):
        return NOT_FINITE
    cdef Mark mark = p.scratch.used
    if u.data and a.columns <= BDSDC_SIDE and (a.rows < 2 * a.columns or u.columns > a.columns):
        status = divide_and_conquer(p, a, values, u, vh)
    else:
        status = decompose_in_lapack(a, values, u, vh, False, p.scratch)
    if status != NO_CONVERGENCE and status != TOO_LARGE:
        return status
    p.scratch.used = mark
    copy(a, source)
    scale(a, factor[0])
    return decompose_in_lapack(a, values, u, vh, True, p.scratch)


cdef bint finish_in_kernel(Operation operation, View* views, Scratch* scratch) noexcept nogil:
    """On the small triangle that a long matrix was reduced to. False if it needs LAPACK."""
    cdef Options options
    cdef int operands = 4 if operation == SVD else 7
    cdef unsigned outputs = 0b1110 if operation == SVD else 0b1111000
    options.operation, options.svd.hermitian = operation, False
    return (
        views[0].rows <= kernel_side(views[2].data != NULL) and tuning.kernels != NEVER
        and not scratch.failed and run_staged_within(
            SVD_FAMILY, views, widening(views[0].dtype, views, operands, outputs), &options, scratch
        )
    )


cdef Status decompose(Problem* p, View values, View u, View vh, double* factor) noexcept nogil:
    """The SVD of `factor` times the first operand, into contiguous values. u may be absent."""
    cdef View a = p.views[0], small
    cdef Tall* tall = NULL
    if p.options.svd.hermitian:
        return decompose_hermitian(p, values, u, vh, factor)
    if a.rows < a.columns:
        a, u, vh = transposed(a), transposed(vh), transposed(u)
    if u.columns <= a.columns and pays_to_reduce(a.rows, a.columns, p.dtype):
        tall = reduce_tall(a, absent(), p.dtype, u.data != NULL, p.scratch, p.threads)
    if tall == NULL:
        return decompose_directly(p, a, values, u, vh, factor)
    small = take_matrix(p.scratch, a.columns, a.columns, p.dtype) if u.data else absent()
    cdef Status status = OK
    cdef View views[4]
    views[:] = [tall.r, values, small, vh]
    if not finish_in_kernel(SVD, views, p.scratch):
        status = decompose_directly(p, tall.r, values, small, vh, factor)
    if status == OK and u.data:
        multiply_by_q(tall, small, u, p.scratch, p.threads)
    return status


cdef Status svd_blocked(Problem* p) noexcept nogil:
    cdef View values = take_matrix(p.scratch, p.views[1].rows, 1, real_type(p.dtype))
    cdef double factor = 1
    if not values.rows:
        set_identity(p.views[2])
        set_identity(p.views[3])
        return OK
    cdef View u = unrounded(p, p.views[2]), v = unrounded(p, transposed(p.views[3]))
    if p.scratch.failed:
        return NO_MEMORY
    cdef Status status = decompose(p, values, u, transposed(v), &factor)
    if status != OK or p.scratch.failed:
        return status
    cdef Index paired = values.rows
    while paired and real_at(values, paired - 1, 0) == 0:
        paired -= 1
    fix_signs(u, v, paired, p.scratch, p.threads)
    deliver(p.views[2], u)
    deliver(transposed(p.views[3]), v)
    scale(values, 1 / factor)
    copy(p.views[1], values)
    return OK
