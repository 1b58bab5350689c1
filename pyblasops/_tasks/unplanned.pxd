# Runs a kernel without a plan: on a small problem, for which planning would take longer than the
# arithmetic, or on a piece of a large one.

from pyblasops._simd.table cimport Family, Options, Run, active
from pyblasops._core.scratch cimport Mark, Scratch, close_scratch, open_scratch
from pyblasops._core.view cimport Index, View, ceiling_divide, itemsize
from pyblasops._tasks.staging cimport Staging, run_staged
from pyblasops._tuning.settings cimport NEVER, block_size, tuning

cdef enum:
    LONE_SIDE = 16
    QUICK_SIDE = 48
    NARROW_COLUMNS = 8  # wider panels are halved, so that most of their work is in products


cdef inline bint are_small(Index m, Index n, Index k) noexcept nogil:
    """Whether all sides are from 1 to LONE_SIDE."""
    return <size_t>((m - 1) | (n - 1) | (k - 1)) < <size_t>LONE_SIDE and tuning.kernels != NEVER


cdef inline bint is_quick_product(const View* a, const View* b, Index count) noexcept nogil:
    """Whether the tiles should take it, because comparing routes costs more than any could save."""
    cdef Index m = a.rows, k = a.columns, n = b.columns, size = itemsize(b.dtype)
    if tuning.kernels == NEVER or tuning.candidate:
        return False
    if count == 1 and are_small(m, n, k):
        return True
    if min(m, n, k) < 1 or max(m, n, k) > 512 or count > 64 or a.conjugate:
        return False
    if b.column_stride != size and n > 1:
        return count * m * k * n <= 64
    if count > 1:
        return 1 < n and n * size <= 32 and count * m * k * size <= 8192
    return (m + 3) // 4 * k * (n * size // 64 + 1) <= 100 or (
        max(m, n, k) <= QUICK_SIDE and m >= 4 and n * size >= 64 and size <= 8
    )


cdef inline Index split_point(Index side) noexcept nogil:
    """Near the middle, and a whole number of vectors."""
    return ceiling_divide(side // 2, block_size(8)) * block_size(8)


cdef inline bint run_stack_within(
    Family family, View* views, Index count, const Options* options, Scratch* scratch
) noexcept nogil:
    """False if a matrix needs the careful route after all."""
    cdef Mark mark = scratch.used
    cdef Run run
    run.views, run.count, run.flagged_count = views, count, 0
    run.options, run.scratch = options, scratch
    active.kernels[<int>family][<int>views[0].dtype][0](&run, NULL)
    scratch.used = mark
    return not (run.flagged_count or scratch.failed)


cdef inline bint run_within(
    Family family, View* views, const Options* options, Scratch* scratch
) noexcept nogil:
    return run_stack_within(family, views, 1, options, scratch)


cdef inline bint run_staged_within(
    Family family, View* views, Staging staging, const Options* options, Scratch* scratch
) noexcept nogil:
    """As `run_within`, for operands that may need converting."""
    cdef Mark mark = scratch.used
    cdef Run run
    run.views, run.count, run.flagged_count = views, 1, 0
    run.options, run.scratch = options, scratch
    run_staged(active.kernels[<int>family][<int>staging.dtype][0], &run, staging)
    scratch.used = mark
    return not (run.flagged_count or scratch.failed)


cdef inline bint factor_alone(
    Family family, View* views, Staging staging, const Options* options
) noexcept nogil:
    """One small factorisation. False if it needs a plan after all."""
    cdef Scratch scratch
    open_scratch(&scratch)
    cdef bint is_done = (
        run_staged_within(family, views, staging, options, &scratch) if staging.converted
        else run_within(family, views, options, &scratch)
    )
    close_scratch(&scratch)
    return is_done


cdef inline bint run_alone(
    Family family, View* views, Index count, const Options* options
) noexcept nogil:
    cdef Scratch scratch
    open_scratch(&scratch)
    cdef bint is_done = run_stack_within(family, views, count, options, &scratch)
    close_scratch(&scratch)
    return is_done
