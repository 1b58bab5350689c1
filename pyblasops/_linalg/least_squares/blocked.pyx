"""The pseudo-inverse and least squares."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from pyblasops._core.scratch cimport take, take_matrix, take_panel
from pyblasops._core.view cimport (
    FLOAT64,
    NO_MEMORY,
    OK,
    Index,
    Status,
    View,
    absent,
    adjoint,
    block,
    columns_of,
    imag_at,
    in_double,
    put,
    real_at,
    real_type,
    rows_of,
    transposed,
    upside_down,
)
from pyblasops._linalg.least_squares.middle cimport invert_band, solve_band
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
from pyblasops._linalg.reduction.blocked cimport (
    apply_adjoint,
    apply_q,
    bidiagonalise,
    take_operand,
)
from pyblasops._linalg.reduction.entries cimport Reduction
from pyblasops._linalg.spectral.crossovers cimport pays_to_reduce, suits_kernel
from pyblasops._linalg.svd.blocked cimport decompose, finish_in_kernel
from pyblasops._linalg.work cimport Work, work_of
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport copy, fill, is_finite, moderate, scale
from pyblasops._simd.table cimport LEAST_SQUARES, PSEUDO_INVERSE, Magnitudes
from pyblasops._tasks.staging cimport Staging, widening
from pyblasops._tasks.task cimport Problem


cdef inline double cutoff_in(const View* views) noexcept nogil:
    return (<double*>views[CUTOFF].data)[0]


cdef Status invert_hermitian(Problem* p) noexcept nogil:
    cdef Index n = p.views[A].rows, rank = 0
    cdef View values = take_matrix(p.scratch, n, 1, real_type(p.dtype))
    cdef View u = take_matrix(p.scratch, n, n, p.dtype)
    cdef View vh = transposed(take_matrix(p.scratch, n, n, p.dtype))
    cdef double factor = 1
    if p.scratch.failed:
        return NO_MEMORY
    cdef Status status = decompose(work_of(p), p.views[A], True, values, u, vh, &factor)
    if status != OK:
        return status
    while rank < n and real_at(values, rank, 0) > cutoff_in(p.views) * real_at(values, 0, 0):
        scale(rows_of(vh, rank, rank + 1), 1 / real_at(values, rank, 0))
        rank += 1
    multiply(
        1, adjoint(rows_of(vh, 0, rank)), adjoint(columns_of(u, 0, rank)), 0, p.views[RESULT],
        p.scratch, p.threads,
    )
    scale(p.views[RESULT], factor)
    return OK


cdef bint invert_in_kernel(Work work, View a, View cutoff, View target) noexcept nogil:
    cdef View views[3]
    views[:] = [a, cutoff, take_panel(work.scratch, a.columns, a.rows, work.dtype, True)]
    cdef Staging staging = widening(work.dtype, views, RESULT + 1, 1 << RESULT)
    if not finish_in_kernel(PSEUDO_INVERSE, views, staging, work.scratch):
        return False
    copy(target, adjoint(views[RESULT]))
    return True


cdef Status invert_directly(Work work, View a, double cutoff, View target) noexcept nogil:
    """The target becomes the adjoint of the pseudo-inverse of a tall a, which is Q (P B^+)^H."""
    cdef Index n = a.columns
    cdef View inverse = take_matrix(work.scratch, n, n, FLOAT64), product
    cdef Reduction r
    cdef Status status = take_operand(work, a, False, &r)
    if status != OK:
        return status
    bidiagonalise(work, &r, True)
    status = NO_MEMORY if work.scratch.failed else invert_band(work, &r, cutoff, inverse)
    if status != OK:
        return status
    product = take_panel(work.scratch, n, n, work.dtype, True)
    apply_q(work, r.right, inverse, product)
    apply_q(work, r.left, adjoint(product), target)
    if work.scratch.failed:
        return NO_MEMORY
    scale(target, r.factor)
    return OK


cdef Status pinv_blocked(Problem* p) noexcept nogil:
    cdef View a = p.views[A], target = adjoint(p.views[RESULT]), cutoff = p.views[CUTOFF]
    cdef Work work = work_of(p)
    cdef Tall* tall = NULL
    cdef Status status = OK
    if not (a.rows and a.columns):
        return OK
    if p.options.svd.hermitian:
        return invert_hermitian(p)
    if a.rows < a.columns:
        a, target = transposed(a), transposed(target)
    if pays_to_reduce(a.rows, a.columns):
        tall = reduce_tall(a, absent(), p.dtype, True, p.scratch, p.threads)
    if tall == NULL:
        return invert_directly(work, a, cutoff_in(p.views), target)
    cdef View small = take_matrix(p.scratch, a.columns, a.columns, p.dtype)
    if not (
        suits_kernel(PSEUDO_INVERSE, a.columns, True)
        and invert_in_kernel(work, tall.r, cutoff, small)
    ):
        status = invert_directly(work, tall.r, cutoff_in(p.views), small)
    if status == OK:
        multiply_by_q(tall, small, target, p.scratch, p.threads)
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
    """Scale one right-hand side, and return the factor. One that is not finite gets NaN."""
    cdef Magnitudes size
    cdef double factor = moderate(b, &size)
    if is_finite(size):
        return factor
    fill(b, 0, 0)
    return NAN


cdef bint fit_in_kernel(Work work, View* views) noexcept nogil:
    cdef unsigned outputs = 1 << X | 1 << RESIDUALS | 1 << RANK | 1 << VALUES
    return views[B].columns and finish_in_kernel(
        LEAST_SQUARES, views, widening(work.dtype, views, VALUES + 1, outputs), work.scratch
    )


cdef Status fit(Work work, View* views, Index rows) noexcept nogil:
    """The operands are those of LEAST_SQUARES. The original matrix had so many rows.

    A tall matrix is Q B P^H, so x = P B^+ Q^H b. A wide one is the adjoint of that.
    """
    cdef Index m = views[A].rows, n = views[A].columns, k = views[B].columns, rank = 0, j
    cdef bint is_wide = m < n
    cdef View values = take_matrix(work.scratch, min(m, n), 1, FLOAT64)
    cdef View x = take_matrix(work.scratch, max(m, n), k, work.dtype)
    cdef View c = take_panel(work.scratch, m, k, in_double(work.dtype), True)
    cdef double* b_factors = <double*>take(work.scratch, k, sizeof(double))
    cdef Reduction r
    cdef Status status = take_operand(work, adjoint(views[A]) if is_wide else views[A], False, &r)
    if status != OK:
        return status
    copy(rows_of(x, 0, m), views[B])
    for j in range(k):
        b_factors[j] = set_aside(block(x, 0, j, m, 1))
    if values.rows:
        bidiagonalise(work, &r, True)
        apply_adjoint(work, r.right if is_wide else r.left, rows_of(x, 0, m), c)
        if work.scratch.failed:
            return NO_MEMORY
        status = solve_band(work, &r, is_wide, cutoff_in(views), c, <double*>values.data, &rank)
        if status != OK:
            return status
        apply_q(work, r.left if is_wide else r.right, rows_of(c, 0, values.rows), rows_of(x, 0, n))
    else:
        copy(c, x)
        fill(x, 0, 0)
    fill(views[RESIDUALS], NAN, NAN)
    for j in range(k):
        if rank == n < rows:
            store_residual(
                rows_of(views[RESIDUALS], j, j + 1), block(c, n, j, m - n, 1), 1 / b_factors[j]
            )
        scale(block(x, 0, j, n, 1), r.factor / b_factors[j])
    scale(values, 1 / r.factor)
    copy(views[X], rows_of(x, 0, n))
    (<int32_t*>views[RANK].data)[0] = <int32_t>rank
    copy(views[VALUES], upside_down(values))
    return NO_MEMORY if work.scratch.failed else OK


cdef Status fit_wide(Problem* p, Tall* tall) noexcept nogil:
    """With a^H = Q R, the shortest solution is Q times that for R^H."""
    cdef View x = p.views[X], small = take_matrix(p.scratch, tall.r.rows, x.columns, p.dtype)
    p.views[A], p.views[X] = adjoint(tall.r), small
    cdef Status status = fit(work_of(p), p.views, tall.r.rows)
    p.views[X] = x
    if status == OK:
        multiply_by_q(tall, small, x, p.scratch, p.threads)
    return status


cdef Status lstsq_blocked(Problem* p) noexcept nogil:
    cdef Index m = p.views[A].rows, n = p.views[A].columns, k = p.views[B].columns
    cdef Tall* tall = NULL
    if k and pays_to_reduce(n, m):
        tall = reduce_tall(adjoint(p.views[A]), absent(), p.dtype, True, p.scratch, p.threads)
        if tall:
            return fit_wide(p, tall)
    elif n and pays_to_reduce(m, n + k):
        tall = reduce_tall(p.views[A], p.views[B], p.dtype, False, p.scratch, p.threads)
    if tall:  # the R of [a, b] poses the same problem
        p.views[A], p.views[B] = columns_of(tall.r, 0, n), columns_of(tall.r, n, n + k)
        if suits_kernel(LEAST_SQUARES, n, True) and fit_in_kernel(work_of(p), p.views):
            return OK
    return fit(work_of(p), p.views, m)
