# Runs a kernel without a plan: on a small problem, for which planning would take longer than the
# arithmetic, or on a piece of a large one.

from pyblasops._core.scratch cimport Mark, Scratch, close_scratch, open_scratch
from pyblasops._core.view cimport Index, View
from pyblasops._simd.table cimport Family, Kernel, Options, Run, active
from pyblasops._tasks.staging cimport Staging, as_given, run_staged
from pyblasops._tuning.settings cimport NEVER, tuning

cdef enum:
    LONE_SIDE = 16


cdef inline bint are_small(Index m, Index n, Index k) noexcept nogil:
    """Whether all sides are from 1 to LONE_SIDE."""
    return <size_t>((m - 1) | (n - 1) | (k - 1)) < <size_t>LONE_SIDE and tuning.kernels != NEVER


cdef inline bint run_stack_within(
    Family family, View* views, Index count, Staging staging, const Options* options,
    Scratch* scratch,
) noexcept nogil:
    """False if a matrix needs the careful route after all."""
    cdef Kernel kernel = active.kernels[<int>family][<int>staging.dtype][0]
    cdef Mark mark = scratch.used
    cdef Run run
    run.views, run.count, run.flagged_count = views, count, 0
    run.options, run.scratch = options, scratch
    if staging.converted:
        run_staged(kernel, &run, staging)
    else:
        kernel(&run, NULL)
    scratch.used = mark
    return not (run.flagged_count or scratch.failed)


cdef inline bint run_within(
    Family family, View* views, const Options* options, Scratch* scratch
) noexcept nogil:
    """One problem, whose operands need no converting."""
    return run_stack_within(family, views, 1, as_given(views[0].dtype), options, scratch)


cdef inline bint run_alone(
    Family family, View* views, Index count, Staging staging, const Options* options
) noexcept nogil:
    """With scratch memory of its own."""
    cdef Scratch scratch
    open_scratch(&scratch)
    cdef bint is_done = run_stack_within(family, views, count, staging, options, &scratch)
    close_scratch(&scratch)
    return is_done
