"""Cholesky factors."""

from libc.math cimport sqrt

from .._kernels.table cimport CHOLESKY, CHOLESKY_FAMILY, Magnitudes
from .._runtime.blas cimport syrk
from .._runtime.lapack cimport potrf
from .._runtime.layout cimport suits_blas
from .._runtime.scratch cimport Scratch, take_matrix
from .._runtime.view cimport (
    NO_MEMORY,
    NOT_FINITE,
    NOT_POSITIVE_DEFINITE,
    OK,
    Index,
    Scalar,
    Status,
    View,
    adjoint,
    block,
    conjugated,
    diagonal,
    transposed,
)
from .dense cimport (
    clear_upper,
    copy,
    is_finite,
    is_moderate,
    keep_lower,
    measure,
    moderate,
    scale,
    smallest_in,
)
from .panels cimport Panels, factor_in_panels
from .task cimport Problem, choose_kernel
from .tiles cimport multiply
from .triangular cimport substitute
from .tuning cimport block_size


cdef void factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef View corner = block(job.a, start, start, stop - start, stop - start)
    cdef View below = block(job.a, stop, start, job.a.rows - stop, stop - start)
    if potrf(corner):
        substitute(conjugated(corner), True, False, transposed(below), scratch)
    else:
        job.broke_down = True


cdef void update_columns(
    Panels* job, Index start, Index stop, Index left, Index right, Scratch* scratch
) noexcept nogil:
    cdef View a = job.a, top = block(job.a, left, start, right - left, stop - start)
    syrk(Scalar(-1, 0), top, True, Scalar(1, 0), block(a, left, left, top.rows, top.rows))
    multiply(
        -1, block(a, right, start, a.rows - right, top.columns), adjoint(top),
        1, block(a, right, left, a.rows - right, top.rows), scratch, 1,
    )


cdef bint factor(View a, Scratch* scratch, int threads) noexcept nogil:
    cdef Panels job
    job.width = block_size(32 if a.rows < 400 else 64 if a.rows < 1000 else 128)
    if threads == 1 or a.rows <= 2 * job.width:
        return potrf(a)
    job.a, job.factor, job.update = a, factor_panel, update_columns
    factor_in_panels(&job, scratch, threads)
    return not job.broke_down


cdef Status factor_one(Problem* p) noexcept nogil:
    """A NaN or inf reaches the factor's diagonal, so only a doubtful result needs a closer look."""
    cdef View target = p.views[1], a = p.views[1]
    cdef Magnitudes size
    cdef double factor_of_a = 1, smallest
    if not a.rows:
        return OK
    if a.dtype != p.dtype or not suits_blas(a):
        a = take_matrix(p.scratch, a.rows, a.rows, p.dtype)
        if p.scratch.failed:
            return NO_MEMORY
    copy(a, p.views[0])
    cdef bint fine = factor(a, p.scratch, p.threads)
    size, smallest = measure(diagonal(a)), smallest_in(diagonal(a))
    if not (
        fine and is_finite(size) and is_moderate(smallest * smallest, p.dtype)
        and is_moderate(size.largest * size.largest, p.dtype)
    ):
        copy(a, p.views[0])
        keep_lower(a)
        factor_of_a = moderate(a, &size)
        if not is_finite(size):
            return NOT_FINITE
        if factor_of_a == 1 and not fine:
            return NOT_POSITIVE_DEFINITE
        if not factor(a, p.scratch, p.threads) or not is_finite(measure(diagonal(a))):
            return NOT_POSITIVE_DEFINITE
    clear_upper(a)
    scale(a, 1 / sqrt(factor_of_a))
    if a.data != target.data:
        copy(target, a)
    return OK


cdef void plan_cholesky(Task* task) noexcept nogil:
    cdef double n = task.views[0].rows
    task.options.operation, task.splits = CHOLESKY, n > 128
    choose_kernel(task, CHOLESKY_FAMILY, factor_one, <Index>n, 64, 20, n * n * (3 + n / 6))
