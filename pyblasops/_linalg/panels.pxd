# The schedule that the large factorisations share: factor a panel of columns, update those to
# its right, and go on. The tile that updates the next panel also factors it, while other
# threads update the rest, so that no thread waits for a panel.

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View, ceiling_divide
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tuning.settings cimport block_size

cdef enum:
    NARROW_COLUMNS = 8  # wider panels are halved, so that most of their work is in products

cdef struct Panels:
    View a
    void* extra  # pivots, or block reflectors
    Index width
    void (*factor)(Panels*, Index start, Index stop, Scratch*) noexcept nogil
    void (*update)(
        Panels*, Index start, Index stop, Index left, Index right, Scratch*
    ) noexcept nogil
    bint broke_down
    # The present step:
    Index start
    Index stop
    Index tile


cdef inline void update_tile(void* context, Index tile, Index _, Scratch* scratch) noexcept nogil:
    cdef Panels* job = <Panels*>context
    cdef Index next_stop = min(job.stop + job.width, job.a.rows, job.a.columns)
    cdef Index left = next_stop + (tile - 1) * job.tile if tile else job.stop
    cdef Index right = min(left + job.tile, job.a.columns) if tile else next_stop
    if left < right:
        job.update(job, job.start, job.stop, left, right, scratch)
        if tile == 0 and not scratch.failed:
            job.factor(job, left, right, scratch)


cdef inline void factor_in_panels(Panels* job, Scratch* scratch, int threads) noexcept nogil:
    cdef Index steps = min(job.a.rows, job.a.columns), rest
    job.broke_down, job.start, job.stop = False, 0, min(job.width, steps)
    job.factor(job, 0, job.stop, scratch)
    while job.start < steps and not (job.broke_down or scratch.failed):
        rest = job.a.columns - min(job.stop + job.width, steps)
        job.tile = max(job.width, ceiling_divide(rest, 8 * (4 * threads - 3)) * 8)
        share_range(update_tile, job, 1 + ceiling_divide(rest, job.tile), 1, scratch, threads)
        job.start, job.stop = job.stop, min(job.stop + job.width, steps)


cdef inline Index split_point(Index side) noexcept nogil:
    """Near the middle, and a whole number of vectors."""
    return ceiling_divide(side // 2, block_size(8)) * block_size(8)
