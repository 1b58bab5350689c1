"""The pseudo-inverse and least squares."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from pyblasops._core.fortran cimport blas_int
from pyblasops._core.lapack cimport gelsd
from pyblasops._core.scratch cimport Scratch, take, take_matrix
from pyblasops._core.view cimport (
    NO_MEMORY,
    NOT_FINITE,
    OK,
    DType,
    Index,
    Status,
    View,
    absent,
    adjoint,
    block,
    columns_of,
    imag_at,
    put,
    real_at,
    real_type,
    rows_of,
    transposed,
)
from pyblasops._linalg.least_squares.operands cimport (
    CUTOFF,
    RANK,
    RESIDUALS,
    RESULT,
    VALUES,
    A,
    B,
    X,
)
from pyblasops._linalg.qr.tall cimport Tall, multiply_by_q, reduce_tall
from pyblasops._linalg.spectral.crossovers cimport pays_to_reduce
from pyblasops._linalg.svd.blocked cimport decompose, finish_in_kernel
from pyblasops._linalg.work cimport work_of
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport (
    copy,
    fill,
    is_finite,
    is_moderate,
    measure,
    moderate,
    scale,
    take_copy,
)
from pyblasops._simd.table cimport LEAST_SQUARES, Magnitudes
from pyblasops._tasks.staging cimport Staging, widening
from pyblasops._tasks.task cimport Problem

cdef enum:
    MANY_SIDES = 8  # right-hand sides beyond the number of singular values

# The pseudo-inverse is factor * vh^H u^H. Of u and vh, the smaller has been divided by the singular
# values, and both hold only the vectors of the values that were kept.
cdef struct Inverse:
    View u
    View vh
    View values  # of factor times the matrix
    double factor


cdef Status invert_in_parts(Problem* p, Inverse* parts) noexcept nogil:
    cdef Index m = p.views[A].rows, n = p.views[A].columns, count = min(m, n), rank = 0
    cdef View values = take_matrix(p.scratch, count, 1, real_type(p.dtype))
    cdef View u = take_matrix(p.scratch, m, count, p.dtype)
    cdef View vh = transposed(take_matrix(p.scratch, n, count, p.dtype))
    cdef double factor = 1, cutoff = (<double*>p.views[CUTOFF].data)[0]
    if p.scratch.failed:
        parts[0] = Inverse(absent(), absent(), absent(), 1)
        return NO_MEMORY
    cdef Status status = decompose(
        work_of(p), p.views[A], p.options.svd.hermitian, values, u, vh, &factor
    )
    while status == OK and rank < count and (
        real_at(values, rank, 0) > cutoff * real_at(values, 0, 0)
    ):
        scale(
            rows_of(vh, rank, rank + 1) if n <= m else columns_of(u, rank, rank + 1),
            1 / real_at(values, rank, 0),
        )
        rank += 1
    parts[0] = Inverse(columns_of(u, 0, rank), rows_of(vh, 0, rank), values, factor)
    return status


cdef Status pinv_blocked(Problem* p) noexcept nogil:
    cdef Inverse parts
    if not (p.views[A].rows and p.views[A].columns):
        return OK
    cdef Status status = invert_in_parts(p, &parts)
    if status == OK:
        multiply(1, adjoint(parts.vh), adjoint(parts.u), 0, p.views[RESULT], p.scratch, p.threads)
        scale(p.views[RESULT], parts.factor)
    return status


cdef void store_residual(View target, View rest, double factor) noexcept nogil:
    """The sum of the squares of a column, times the square of the factor."""
    cdef double total = 0, real, imag
    cdef Index i
    for i in range(rest.rows):
        real, imag = real_at(rest, i, 0) * factor, imag_at(rest, i, 0) * factor
        total += real * real + imag * imag
    put(target.data, target.dtype, total, 0)


cdef double set_aside(View b) noexcept nogil:
    """Scale one right-hand side, and return the factor. One that is not finite gets NaN.

    LAPACK would scale all of them alike, so that an extreme one would spoil the others.
    """
    cdef Magnitudes size
    cdef double factor = moderate(b, &size)
    if is_finite(size):
        return factor
    fill(b, 0, 0)
    return NAN


cdef Status fit(View* views, Index rows, DType dtype, Scratch* scratch) noexcept nogil:
    """The operands are those of LEAST_SQUARES. The original matrix had so many rows."""
    cdef Index m = views[A].rows, n = views[A].columns, k = views[B].columns, j
    cdef Magnitudes a_size
    cdef blas_int rank = 0
    cdef Status status = OK
    cdef View values = take_matrix(scratch, min(m, n), 1, real_type(dtype))
    cdef View x = take_matrix(scratch, max(m, n), max(k, 1), dtype)
    cdef View a = take_copy(scratch, views[A], dtype)
    cdef double* b_factors = <double*>take(scratch, k, sizeof(double))
    if scratch.failed:
        return NO_MEMORY
    fill(x, 0, 0)
    copy(block(x, 0, 0, m, k), views[B])
    cdef double a_factor = moderate(a, &a_size)
    if not is_finite(a_size):
        return NOT_FINITE
    for j in range(k):
        b_factors[j] = set_aside(columns_of(x, j, j + 1))
    if values.rows:
        status = gelsd(a, x, values.data, (<double*>views[CUTOFF].data)[0], &rank, scratch)
    fill(views[RESIDUALS], NAN, NAN)
    for j in range(k):
        if rank == n < rows:
            store_residual(
                rows_of(views[RESIDUALS], j, j + 1), block(x, n, j, m - n, 1), 1 / b_factors[j]
            )
        scale(block(x, 0, j, n, 1), a_factor / b_factors[j])
    scale(values, 1 / a_factor)
    copy(views[X], block(x, 0, 0, n, k))
    (<int32_t*>views[RANK].data)[0] = <int32_t>rank
    copy(views[VALUES], values)
    return status


cdef Status fit_wide(Problem* p, Tall* tall) noexcept nogil:
    """With a^H = Q R, the shortest solution is Q times that for R^H."""
    cdef View x = p.views[X], small = take_matrix(p.scratch, tall.r.rows, x.columns, p.dtype)
    p.views[A], p.views[X] = adjoint(tall.r), small
    cdef Status status = fit(p.views, tall.r.rows, p.dtype, p.scratch)
    p.views[X] = x
    if status == OK:
        multiply_by_q(tall, small, x, p.scratch, p.threads)
    return status


cdef Status fit_many(Problem* p) noexcept nogil:
    """For many right-hand sides of moderate size, products with the singular vectors are faster."""
    cdef Index m = p.views[A].rows, n = p.views[A].columns, k = p.views[B].columns, j
    cdef Inverse parts
    cdef Status status = invert_in_parts(p, &parts)
    cdef bint has_residuals = parts.u.columns == n < m
    cdef View b = take_copy(p.scratch, p.views[B], p.dtype) if has_residuals else p.views[B]
    cdef View projections = take_matrix(p.scratch, parts.u.columns, k, p.dtype)
    if status != OK or p.scratch.failed:
        return status
    multiply(1, adjoint(parts.u), b, 0, projections, p.scratch, p.threads)
    multiply(parts.factor, adjoint(parts.vh), projections, 0, p.views[X], p.scratch, p.threads)
    if has_residuals:
        multiply(-1, parts.u, projections, 1, b, p.scratch, p.threads)
        for j in range(k):
            store_residual(rows_of(p.views[RESIDUALS], j, j + 1), columns_of(b, j, j + 1), 1)
    else:
        fill(p.views[RESIDUALS], NAN, NAN)
    (<int32_t*>p.views[RANK].data)[0] = <int32_t>parts.u.columns
    scale(parts.values, 1 / parts.factor)
    copy(p.views[VALUES], parts.values)
    return OK


cdef Status lstsq_blocked(Problem* p) noexcept nogil:
    cdef Index m = p.views[A].rows, n = p.views[A].columns, k = p.views[B].columns
    cdef Tall* tall = NULL
    cdef Staging staging
    cdef Magnitudes size
    if min(m, n) and k > min(m, n) + MANY_SIDES:
        size = measure(p.views[B])
        if is_finite(size) and is_moderate(size.largest, p.dtype):
            return fit_many(p)
    if k and pays_to_reduce(n, m, p.dtype):
        tall = reduce_tall(adjoint(p.views[A]), absent(), p.dtype, True, p.scratch, p.threads)
        if tall:
            return fit_wide(p, tall)
    elif n and pays_to_reduce(m, n + k, p.dtype):
        tall = reduce_tall(p.views[A], p.views[B], p.dtype, False, p.scratch, p.threads)
    if tall:  # the R of [a, b] poses the same problem
        p.views[A], p.views[B] = columns_of(tall.r, 0, n), columns_of(tall.r, n, n + k)
        staging = widening(
            p.dtype, p.views, VALUES + 1, 1 << X | 1 << RESIDUALS | 1 << RANK | 1 << VALUES
        )
        if k and finish_in_kernel(LEAST_SQUARES, p.views, staging, True, p.scratch):
            return OK
    return fit(p.views, m, p.dtype, p.scratch)
