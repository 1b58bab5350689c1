"""Cholesky factors."""

from libc.math cimport sqrt

from pyblasops._core.blas cimport syrk
from pyblasops._core.lapack cimport potrf
from pyblasops._core.layout cimport suits_blas
from pyblasops._core.scratch cimport Scratch, take_matrix
from pyblasops._core.view cimport (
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
    epsilon,
    real_at,
    transposed,
)
from pyblasops._linalg.cholesky.operands cimport FACTOR, A
from pyblasops._linalg.lu.condition cimport doubtful_pivot
from pyblasops._linalg.lu.singularity cimport EXACT_SIDE
from pyblasops._linalg.lu.verdict cimport judge
from pyblasops._linalg.panels cimport Panels, factor_in_panels
from pyblasops._linalg.triangular.blocked cimport substitute
from pyblasops._linalg.work cimport work_of
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport (
    clear_upper,
    copy,
    is_finite,
    is_moderate,
    keep_lower,
    measure,
    moderating_scale,
    scale,
    smallest_in,
)
from pyblasops._simd.table cimport CHOLESKY, Magnitudes
from pyblasops._tasks.task cimport Problem
from pyblasops._tuning.settings cimport block_size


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
    """a = L L^H in the lower triangle of a matrix that suits the BLAS. False if it breaks down."""
    cdef Panels job
    job.width = block_size(32 if a.rows < 400 else 64 if a.rows < 1000 else 128)
    if threads == 1 or a.rows <= 2 * job.width:
        return potrf(a)
    job.a, job.factor, job.update = a, factor_panel, update_columns
    factor_in_panels(&job, scratch, threads)
    return not job.broke_down


cdef bint has_doubtful_pivot(View factor, View matrix, double scaling) noexcept nogil:
    cdef double least = scaling * doubtful_pivot(epsilon(factor.dtype))
    cdef Index j
    for j in range(factor.rows):
        if real_at(factor, j, j) ** 2 < least * real_at(matrix, j, j):
            return True
    return False


cdef Status cholesky_blocked(Problem* p) noexcept nogil:
    """A NaN or inf reaches the factor's diagonal, so only a doubtful result needs a closer look."""
    cdef View target = p.views[FACTOR], a = p.views[FACTOR]
    cdef Magnitudes size
    cdef double factor_of_a = 1, smallest
    if not a.rows:
        return OK
    if a.dtype != p.dtype or not suits_blas(a):
        a = take_matrix(p.scratch, a.rows, a.rows, p.dtype)
        if p.scratch.failed:
            return NO_MEMORY
    copy(a, p.views[A])
    cdef bint fine = factor(a, p.scratch, p.threads)
    size, smallest = measure(diagonal(a)), smallest_in(diagonal(a))
    if not (
        fine and is_finite(size) and is_moderate(smallest * smallest, p.dtype)
        and is_moderate(size.largest * size.largest, p.dtype)
    ):
        copy(a, p.views[A])
        keep_lower(a)
        size = measure(a)
        if not is_finite(size):
            return NOT_FINITE
        factor_of_a = max(moderating_scale(size.largest, p.dtype), 1)  # no factor can overflow
        scale(a, factor_of_a)
        if factor_of_a == 1 and not fine:
            return NOT_POSITIVE_DEFINITE
        if not factor(a, p.scratch, p.threads) or not is_finite(measure(diagonal(a))):
            return NOT_POSITIVE_DEFINITE
    if a.rows <= EXACT_SIDE and has_doubtful_pivot(a, p.views[A], factor_of_a):
        if judge(work_of(p), p.views[A], CHOLESKY, a, a, NULL, False) != OK:
            return NOT_POSITIVE_DEFINITE
    clear_upper(a)
    scale(a, 1 / sqrt(factor_of_a))
    if a.data != target.data:
        copy(target, a)
    return OK
