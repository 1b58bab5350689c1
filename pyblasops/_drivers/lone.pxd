# Runs a kernel on one matrix: a small problem, for which planning would take longer than the
# arithmetic, or a piece of a large one.

from .._kernels.table cimport Family, Options, Run, active
from .._runtime.scratch cimport Mark, Scratch, close_scratch, open_scratch
from .._runtime.view cimport Index, View, ceiling_divide
from .tuning cimport NEVER, block_size, tuning

cdef enum:
    LONE_SIDE = 16
    NARROW_COLUMNS = 8  # wider panels are halved, so that most of their work is in products


cdef inline bint are_small(Index m, Index n, Index k) noexcept nogil:
    """Whether all sides are from 1 to LONE_SIDE."""
    return <size_t>((m - 1) | (n - 1) | (k - 1)) < <size_t>LONE_SIDE and tuning.kernels != NEVER


cdef inline Index split_point(Index side) noexcept nogil:
    """Near the middle, and a whole number of vectors."""
    return ceiling_divide(side // 2, block_size(8)) * block_size(8)


cdef inline bint run_within(
    Family family, View* views, const Options* options, Scratch* scratch
) noexcept nogil:
    """False if the matrix needs the careful route after all."""
    cdef Mark mark = scratch.used
    cdef Run run
    run.views, run.count, run.options, run.scratch, run.redo_count = views, 1, options, scratch, 0
    active.kernels[<int>family][<int>views[0].dtype][0](&run, NULL)
    scratch.used = mark
    return not (run.redo_count or scratch.failed)


cdef inline bint run_alone(Family family, View* views, const Options* options) noexcept nogil:
    cdef Scratch scratch
    open_scratch(&scratch)
    cdef bint is_done = run_within(family, views, options, &scratch)
    close_scratch(&scratch)
    return is_done
