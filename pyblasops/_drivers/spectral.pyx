"""Eigenvalues and singular values."""

from libc.math cimport INFINITY, cbrt, fabs

from .._kernels.table cimport EIGH, EIGH_FAMILY, SVD, SVD_FAMILY, Magnitudes, Operation, Options
from .._runtime.lapack cimport gesdd, gesvd, syevd
from .._runtime.layout cimport leading_dimension
from .._runtime.scratch cimport Mark, Scratch, take_matrix
from .._runtime.view cimport (
    COMPLEX64,
    FLOAT32,
    NO_CONVERGENCE,
    NO_MEMORY,
    NOT_FINITE,
    OK,
    TOO_LARGE,
    DType,
    Index,
    Status,
    View,
    absent,
    adjoint,
    at,
    columns_of,
    is_single,
    put,
    real_at,
    real_type,
    rows_of,
    tiny,
    transposed,
)
from .dense cimport copy, is_finite, keep_lower, moderate, scale, set_identity, size_at, take_copy
from .lone cimport run_within
from .tall cimport Tall, is_tall, multiply_by_q, reduce_tall
from .task cimport Problem, Solver, choose_kernel, side_for
from .tuning cimport NEVER, tuning

cdef enum:
    LENDING_SIDE = 384  # below it, the BLAS's threads gain less than they can lose to NumPy's


cdef bint pays_to_reduce(Index rows, Index columns, DType dtype) noexcept nogil:
    """Our QR is so much faster than LAPACK's that it pays from twice as many rows as columns."""
    return is_tall(rows, columns, dtype) or (
        columns < LENDING_SIDE and rows >= 2 * columns and rows * columns >= 1000
    )


cdef inline Index kernel_side(bint has_vectors) noexcept nogil:
    """Up to which the kernel beats LAPACK on one matrix."""
    return 64 if has_vectors else 16


cdef bint is_steeply_graded(View reduced) noexcept nogil:
    """Whether the tridiagonal form, which syevd leaves behind, has vanishing elements.

    Without vectors LAPACK iterates on their squares, which underflow and spoil every value.
    """
    cdef double largest = 0, smallest = INFINITY, size
    cdef Index i
    for i in range(2 * reduced.rows - 1):
        size = size_at(reduced, (i + 1) // 2, i // 2)
        largest, smallest = max(largest, size), min(smallest, size) if size else smallest
    return smallest < largest * cbrt(tiny(reduced.dtype))


cdef Status eigenpairs(
    View source, View values, View* vectors, bint wanted, double* factor, DType dtype,
    Scratch* scratch,
) noexcept nogil:
    """Of `factor` times the matrix. The vectors are left in scratch memory."""
    cdef View a = take_copy(scratch, source, dtype)
    cdef Magnitudes size
    if scratch.failed:
        return NO_MEMORY
    keep_lower(a)
    vectors[0], factor[0] = a, moderate(a, &size)
    cdef Mark mark = scratch.used
    cdef Status status = syevd(a, values.data, wanted, scratch) if is_finite(size) else NOT_FINITE
    scratch.used = mark
    if status == OK and not wanted and is_steeply_graded(a):
        return eigenpairs(source, values, vectors, True, factor, dtype, scratch)
    if status != NO_CONVERGENCE:
        return status
    copy(a, source)  # our kernel scales its rotations, and so converges where LAPACK does not
    keep_lower(a)
    scale(a, factor[0])
    cdef View views[3]
    cdef Options options
    views[0], views[1], views[2] = a, values, a if wanted else absent()
    return OK if run_within(EIGH_FAMILY, views, &options, scratch) else NO_CONVERGENCE


cdef Status eigh_one(Problem* p) noexcept nogil:
    cdef View values = take_matrix(p.scratch, p.views[0].rows, 1, real_type(p.dtype)), vectors
    cdef double factor = 1
    if not values.rows:
        return OK
    cdef Status status = eigenpairs(
        p.views[0], values, &vectors, p.views[2].data != NULL, &factor, p.dtype, p.scratch
    )
    if status == OK:
        scale(values, 1 / factor)
        copy(p.views[1], values)
        copy(p.views[2], vectors)
    return status


cdef Status decompose_hermitian(
    View a, View values, View u, View vh, double* factor, DType dtype, Scratch* scratch
) noexcept nogil:
    """The eigenvalues ascend, so the largest magnitude that is left is always at one end."""
    cdef View eigenvalues = take_matrix(scratch, a.rows, 1, values.dtype), vectors, vector
    cdef Status status = eigenpairs(
        a, eigenvalues, &vectors, u.data != NULL, factor, dtype, scratch
    )
    cdef Index low = 0, high = a.rows - 1, k, chosen
    for k in range(a.rows if status == OK else 0):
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


cdef Status decompose_directly(
    View source, View values, View u, View vh, double* factor, DType dtype, Scratch* scratch
) noexcept nogil:
    cdef View a = take_copy(scratch, source, dtype), left = absent(), right = absent()
    cdef Magnitudes size
    if u.data:
        left = u if leading_dimension(u) else take_matrix(scratch, u.rows, u.columns, dtype)
        right = vh if leading_dimension(vh) else take_matrix(scratch, vh.rows, vh.columns, dtype)
    if scratch.failed:
        return NO_MEMORY
    factor[0] = moderate(a, &size)
    if not is_finite(size):
        return NOT_FINITE
    cdef Mark mark = scratch.used
    cdef Status status = gesdd(a, values.data, left, right, scratch)
    if status == NO_CONVERGENCE or status == TOO_LARGE:
        scratch.used = mark
        copy(a, source)
        scale(a, factor[0])
        status = gesvd(a, values.data, left, right, scratch)
    if status == OK and left.data != u.data:
        copy(u, left)
    if status == OK and right.data != vh.data:
        copy(vh, right)
    return status


cdef bint finish_in_kernel(Operation operation, View* views, Scratch* scratch) noexcept nogil:
    """On the small triangle that a long matrix was reduced to. False if it needs LAPACK."""
    cdef Options options
    options.operation, options.hermitian = operation, False
    return (
        views[0].rows <= kernel_side(views[2].data != NULL) and tuning.kernels != NEVER
        and not scratch.failed and run_within(SVD_FAMILY, views, &options, scratch)
    )


cdef Status decompose(Problem* p, View values, View u, View vh, double* factor) noexcept nogil:
    """The SVD of `factor` times the first operand, into contiguous values. u may be absent."""
    cdef View a = p.views[0], small
    cdef Tall* tall = NULL
    if p.options.hermitian:
        return decompose_hermitian(a, values, u, vh, factor, p.dtype, p.scratch)
    if a.rows < a.columns:
        a, u, vh = transposed(a), transposed(vh), transposed(u)
    if u.columns <= a.columns and pays_to_reduce(a.rows, a.columns, p.dtype):
        tall = reduce_tall(a, absent(), p.dtype, u.data != NULL, p.scratch, p.threads)
    if tall == NULL:
        return decompose_directly(a, values, u, vh, factor, p.dtype, p.scratch)
    small = take_matrix(p.scratch, a.columns, a.columns, p.dtype) if u.data else absent()
    cdef Status status = OK
    cdef View views[4]
    views[:] = [tall.r, values, small, vh]
    if not finish_in_kernel(SVD, views, p.scratch):
        status = decompose_directly(tall.r, values, small, vh, factor, p.dtype, p.scratch)
    if status == OK and u.data:
        multiply_by_q(tall, small, u, p.scratch, p.threads)
    return status


cdef Status svd_one(Problem* p) noexcept nogil:
    cdef View values = take_matrix(p.scratch, p.views[1].rows, 1, real_type(p.dtype))
    cdef double factor = 1
    if not values.rows:
        set_identity(p.views[2])
        set_identity(p.views[3])
        return OK
    cdef Status status = decompose(p, values, p.views[2], p.views[3], &factor)
    if status == OK:
        scale(values, 1 / factor)
        copy(p.views[1], values)
    return status


cdef void plan_eigh(Task* task) noexcept nogil:
    cdef double n = task.views[0].rows
    task.options.operation, task.lends = EIGH, n >= LENDING_SIDE
    choose_kernel(
        task, EIGH_FAMILY, eigh_one, <Index>n, 64, 64,
        n * n * (150 + n * (6 if task.views[2].data else 1)),
    )


cdef void plan_on_svd(Task* task, Solver solver, double more_columns, bint reduces) noexcept nogil:
    """`more_columns` counts those of a full U or of a right-hand side."""
    cdef double m = max(task.views[0].rows, task.views[0].columns)
    cdef double n = min(task.views[0].rows, task.views[0].columns)
    cdef int i
    task.splits = reduces
    task.lends = not reduces and n >= LENDING_SIDE
    for i in range(task.operands):
        if task.views[i].dtype == FLOAT32 or task.views[i].dtype == COMPLEX64:
            task.converted |= (not is_single(task.dtype)) << i
    choose_kernel(
        task, SVD_FAMILY, solver, side_for(m, n + more_columns), 64,
        0 if reduces else kernel_side(task.views[2].data != NULL),
        n * (n * (300 + 8 * n) + m * (8 + 4 * n + 2 * more_columns)),
    )


cdef bint is_long(const Task* task) noexcept nogil:
    cdef Index m = task.views[0].rows, n = task.views[0].columns
    return pays_to_reduce(max(m, n), min(m, n), task.dtype)


cdef void plan_svd(Task* task) noexcept nogil:
    cdef Index more = max(task.views[2].columns, task.views[3].rows, task.views[1].rows)
    more -= task.views[1].rows
    task.options.operation = SVD
    plan_on_svd(task, svd_one, more, not more and is_long(task))
