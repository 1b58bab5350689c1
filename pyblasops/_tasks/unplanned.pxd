# Runs a kernel without a plan: on a small problem, for which planning would take longer than the
# arithmetic, or on a piece of a large one.

from pyblasops._core.scratch cimport Mark, Scratch, close_scratch, open_scratch
from pyblasops._core.view cimport Index, View
from pyblasops._simd.table cimport Family, Options, Run, active
from pyblasops._tasks.staging cimport Staging, run_staged
from pyblasops._tuning.settings cimport NEVER, tuning

cdef enum:
    LONE_SIDE = 16


cdef inline bint are_small(Index m, Index n, Index k) noexcept nogil:
    """Whether all sides are from 1 to LONE_SIDE."""
    return <size_t>((m - 1) | (n - 1) | (k - 1)) < <size_t>LONE_SIDE and tuning.kernels != NEVER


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
