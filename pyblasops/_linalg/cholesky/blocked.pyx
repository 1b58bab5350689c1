"""Cholesky factors."""

from libc.math cimport sqrt

from pyblasops._core.scratch cimport Mark, Scratch
from pyblasops._core.view cimport (
    NO_MEMORY,
    NOT_FINITE,
    NOT_POSITIVE_DEFINITE,
    OK,
    Index,
    Status,
    View,
    adjoint,
    block,
    columns_of,
    diagonal,
    epsilon,
    real_at,
    rows_of,
    transposed,
)
from pyblasops._linalg.cholesky.operands cimport FACTOR, A
from pyblasops._linalg.lu.condition cimport doubtful_pivot
from pyblasops._linalg.lu.singularity cimport EXACT_SIDE
from pyblasops._linalg.lu.verdict cimport judge
from pyblasops._linalg.panels.padded cimport clear_padding, in_vectors, take_padded
from pyblasops._linalg.panels.schedule cimport Panels, factor_in_panels
from pyblasops._linalg.triangular.blocked cimport deepest_update, run_update
from pyblasops._linalg.triangular.operands cimport Update
from pyblasops._linalg.work cimport Work, work_of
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
    take_copy,
)
from pyblasops._simd.table cimport CHOLESKY, Magnitudes
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tasks.task cimport Problem
from pyblasops._tuning.settings cimport block_size

cdef enum:
    BAND = 32  # rows of a triangle that are copied at a time: whole vectors of any type

cdef struct Copying:
    View given  # a lower triangle
    View upper  # its transpose, in the working copy


cdef inline View rest_of_rows(Panels* job, Index top, Index bottom, Index left) noexcept nogil:
    return block(job.a, top, left, bottom - top, job.a.columns - left)


cdef void factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef View rows = rest_of_rows(job, start, stop, start)
    cdef Update update = Update(
        adjoint(rows), rows_of(rows, 0, 0), rows,
        solved=rows.rows, unit_diagonal=False, hermitian=True, assigns=False,
    )
    cdef Index j
    run_update(&update, scratch)
    for j in range(rows.rows):
        if not real_at(rows, j, j) > 0:
            job.broke_down = True


cdef void update_rows(
    Panels* job, Index start, Index stop, Index top, Index bottom, Scratch* scratch
) noexcept nogil:
    cdef View panel = rest_of_rows(job, start, stop, top)
    cdef Update update = Update(
        adjoint(columns_of(panel, 0, bottom - top)), panel, rest_of_rows(job, top, bottom, top),
        solved=0, unit_diagonal=False, hermitian=True, assigns=False,
    )
    run_update(&update, scratch)


cdef inline View band_of(View lower, Index top, Index bottom) noexcept nogil:
    return block(lower, top, 0, bottom - top, bottom)


cdef void fetch_band(void* context, Index top, Index bottom, Scratch* scratch) noexcept nogil:
    cdef Copying* job = <Copying*>context
    if bottom == job.upper.rows:
        clear_padding(job.upper)
    copy(band_of(transposed(job.upper), top, bottom), band_of(job.given, top, bottom))


cdef void deliver_band(void* context, Index top, Index bottom, Scratch* scratch) noexcept nogil:
    cdef Copying* job = <Copying*>context
    copy(band_of(job.given, top, bottom), band_of(transposed(job.upper), top, bottom))
    clear_upper(block(job.given, top, top, bottom - top, job.given.columns - top))


cdef bint factor_copy(Work work, View upper, View a) noexcept nogil:
    """The padded `upper` becomes L^T above its diagonal, where a = L L^H. False on a breakdown."""
    cdef Copying copying = Copying(a, upper)
    cdef Index n = a.rows
    cdef Panels job
    share_range(fetch_band, &copying, n, BAND, work.scratch, work.threads)
    job.width = job.steps = n
    if work.threads > 1 or n > deepest_update(work.dtype):
        job.width = in_vectors(block_size(32 if n < 400 else 64 if n < 1500 else 96), work.dtype)
    job.a, job.factor, job.update = upper, factor_panel, update_rows
    factor_in_panels(&job, work.scratch, work.threads)
    return not job.broke_down


cdef void deliver(Work work, View factor, View upper) noexcept nogil:
    cdef Copying copying = Copying(factor, upper)
    share_range(deliver_band, &copying, factor.rows, BAND, work.scratch, work.threads)


cdef bint factor(View a, Scratch* scratch, int threads) noexcept nogil:
    """a = L L^H in place, from its lower triangle. False if it breaks down."""
    cdef Mark mark = scratch.used
    cdef Work work = Work(a.dtype, scratch, threads)
    cdef View upper = take_padded(scratch, a.rows, a.rows, a.dtype)
    cdef bint fine = not scratch.failed and factor_copy(work, upper, a)
    if fine:
        deliver(work, a, upper)
    scratch.used = mark
    return fine


cdef bint has_doubtful_pivot(View factor, View matrix, double scaling) noexcept nogil:
    cdef double least = scaling * doubtful_pivot(epsilon(factor.dtype))
    cdef Index j
    for j in range(factor.rows):
        if real_at(factor, j, j) ** 2 < least * real_at(matrix, j, j):
            return True
    return False


cdef Status cholesky_blocked(Problem* p) noexcept nogil:
    """A NaN or inf reaches the factor's diagonal, so only a doubtful result needs a closer look."""
    cdef Index n = p.views[A].rows
    cdef View upper = take_padded(p.scratch, n, n, p.dtype), a = transposed(upper), scaled
    cdef Magnitudes size
    cdef double factor_of_a = 1, smallest
    if p.scratch.failed or not n:
        return NO_MEMORY if n else OK
    cdef bint fine = factor_copy(work_of(p), upper, p.views[A])
    size, smallest = measure(diagonal(a)), smallest_in(diagonal(a))
    if not (
        fine and is_finite(size) and is_moderate(smallest * smallest, p.dtype)
        and is_moderate(size.largest * size.largest, p.dtype)
    ):
        scaled = take_copy(p.scratch, p.views[A], p.dtype)
        if p.scratch.failed:
            return NO_MEMORY
        keep_lower(scaled)
        size = measure(scaled)
        if not is_finite(size):
            return NOT_FINITE
        factor_of_a = max(moderating_scale(size.largest, p.dtype), 1)  # no factor can overflow
        if factor_of_a != 1:
            scale(scaled, factor_of_a)
            fine = factor_copy(work_of(p), upper, scaled)
        if not (fine and is_finite(measure(diagonal(a)))):
            return NOT_POSITIVE_DEFINITE
    if n <= EXACT_SIDE and has_doubtful_pivot(a, p.views[A], factor_of_a):
        if judge(work_of(p), p.views[A], CHOLESKY, a, a, NULL, False) != OK:
            return NOT_POSITIVE_DEFINITE
    if factor_of_a != 1:
        clear_upper(a)
        scale(a, 1 / sqrt(factor_of_a))
    deliver(work_of(p), p.views[FACTOR], upper)
    return OK
