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
from pyblasops._linalg.panels.schedule cimport Panels, factor_in_panels, usual_panel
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
from pyblasops._tasks.task cimport Problem
from pyblasops._tuning.settings cimport block_size

cdef enum:
    BAND = 32  # rows that are transposed at a time: whole vectors of any type
    THIN_PANEL = 16  # rows, so that a small matrix has enough panels to share
    THIN_PANEL_BELOW = 256  # the matrix's side
    MIDDLE_PANEL_FROM = 600

cdef struct Triangles:  # lower ones, which may be the same
    View given
    View factor


cdef inline View rest_of_rows(View a, Index top, Index bottom, Index left) noexcept nogil:
    return block(a, top, left, bottom - top, a.columns - left)


cdef void fetch_rows(Panels* job, Index top, Index bottom) noexcept nogil:
    """The thread that first works on them does, so that they are in its cache."""
    cdef View source = transposed((<Triangles*>job.extra).given)
    cdef Index stop
    clear_padding(rows_of(job.a, top, bottom))
    while top < bottom:
        stop = min(top + BAND, bottom)
        copy(rest_of_rows(job.a, top, stop, top), rest_of_rows(source, top, stop, top))
        top = stop


cdef void deliver_rows(Panels* job, Index top, Index bottom) noexcept nogil:
    cdef View factor = (<Triangles*>job.extra).factor
    cdef Index start = top, stop
    while start < bottom:
        stop = min(start + BAND, bottom)
        copy(
            rest_of_rows(transposed(factor), start, stop, start),
            rest_of_rows(job.a, start, stop, start),
        )
        start = stop
    clear_upper(rest_of_rows(factor, top, bottom, top))


cdef bint factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef View rows = rest_of_rows(job.a, start, stop, start)
    cdef Update update = Update(
        adjoint(rows), rows_of(rows, 0, 0), rows,
        solved=rows.rows, unit_diagonal=False, hermitian=True, assigns=False,
    )
    cdef Index j
    if start == 0:
        fetch_rows(job, start, stop)
    run_update(&update, scratch)
    for j in range(rows.rows):
        if not real_at(rows, j, j) > 0:
            return False
    return True


cdef void update_rows(
    Panels* job, Index start, Index stop, Index top, Index bottom, Scratch* scratch
) noexcept nogil:
    cdef View panel = rest_of_rows(job.a, start, stop, top)
    cdef Update update = Update(
        adjoint(columns_of(panel, 0, bottom - top)), panel, rest_of_rows(job.a, top, bottom, top),
        solved=0, unit_diagonal=False, hermitian=True, assigns=False,
    )
    if start == 0:
        fetch_rows(job, top, bottom)
    run_update(&update, scratch)


cdef inline Index panel_height(Index side, Work work) noexcept nogil:
    if work.threads == 1 and side <= deepest_update(work.dtype):
        return side
    if work.threads > 1 and side < THIN_PANEL_BELOW:
        return block_size(THIN_PANEL)
    return block_size(usual_panel(side, MIDDLE_PANEL_FROM))


cdef bint factor_through(Work work, View upper, View a, View factor) noexcept nogil:
    """a = L L^H, by way of L^T in the padded `upper`. False on a breakdown."""
    cdef Triangles triangles = Triangles(a, factor)
    cdef Panels job
    job.a, job.extra, job.steps = upper, &triangles, a.rows
    job.width = in_vectors(panel_height(a.rows, work), work.dtype)
    job.factor, job.update, job.finish = factor_panel, update_rows, deliver_rows
    return factor_in_panels(&job, work.scratch, work.threads)


cdef bint factor(View a, Scratch* scratch, int threads) noexcept nogil:
    """a = L L^H in place, from its lower triangle. False if it breaks down."""
    cdef Mark mark = scratch.used
    cdef View upper = take_padded(scratch, a.rows, a.rows, a.dtype)
    cdef Work work = Work(a.dtype, scratch, threads)
    cdef bint fine = not scratch.failed and factor_through(work, upper, a, a)
    scratch.used = mark
    return fine


cdef bint has_doubtful_pivot(View factor, View matrix, double scaling) noexcept nogil:
    cdef double least = scaling * doubtful_pivot(epsilon(factor.dtype))
    cdef Index j
    for j in range(factor.rows):
        if real_at(factor, j, j) ** 2 < least * real_at(matrix, j, j):
            return True
    return False


cdef bint has_moderate_pivots(View factor) noexcept nogil:
    cdef Magnitudes size = measure(diagonal(factor))
    return (
        is_finite(size) and is_moderate(smallest_in(diagonal(factor)) ** 2, factor.dtype)
        and is_moderate(size.largest ** 2, factor.dtype)
    )


cdef Status cholesky_blocked(Problem* p) noexcept nogil:
    """A NaN or inf reaches the factor's diagonal, so only a doubtful result needs a closer look."""
    cdef Index n = p.views[A].rows
    cdef View upper = take_padded(p.scratch, n, n, p.dtype), a = transposed(upper), scaled
    cdef Magnitudes size
    cdef double factor_of_a = 1
    if p.scratch.failed or not n:
        return NO_MEMORY if n else OK
    cdef bint fine = factor_through(work_of(p), upper, p.views[A], p.views[FACTOR])
    if not (fine and has_moderate_pivots(a)):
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
            fine = factor_through(work_of(p), upper, scaled, p.views[FACTOR])
        if not (fine and is_finite(measure(diagonal(a)))):
            return NOT_POSITIVE_DEFINITE
    if n <= EXACT_SIDE and has_doubtful_pivot(a, p.views[A], factor_of_a):
        if judge(work_of(p), p.views[A], CHOLESKY, a, a, NULL, False) != OK:
            return NOT_POSITIVE_DEFINITE
    scale(p.views[FACTOR], 1 / sqrt(factor_of_a))
    return OK
