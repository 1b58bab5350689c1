# The schedule that the large factorisations share: factor a panel of columns, update those to
# its right, and go on. The tile that updates the next panel also factors it, while other
# threads update the rest, so that no thread waits for a panel.

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View, ceiling_divide
from pyblasops._tasks.ranges cimport share_range

cdef enum:
    TILE_UNIT = 16  # columns, which are whole vectors of any type

cdef struct Panels:
    View a
    void* extra  # pivots, or block reflectors
    Index width
    Index steps  # the columns that are factored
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
    cdef Index next_stop = min(job.stop + job.width, job.steps)
    cdef Index left = next_stop + (tile - 1) * job.tile if tile else job.stop
    cdef Index right = min(left + job.tile, job.a.columns) if tile else next_stop
    if left < right:
        job.update(job, job.start, job.stop, left, right, scratch)
        if tile == 0 and not scratch.failed:
            job.factor(job, left, right, scratch)


cdef inline void factor_in_panels(Panels* job, Scratch* scratch, int threads) noexcept nogil:
    cdef Index steps = job.steps, rest
    job.broke_down, job.start, job.stop = False, 0, min(job.width, steps)
    job.factor(job, 0, job.stop, scratch)
    while job.start < steps and not (job.broke_down or scratch.failed):
        rest = job.a.columns - min(job.stop + job.width, steps)
        job.tile = max(
            job.width, ceiling_divide(rest, TILE_UNIT * (4 * threads - 3)) * TILE_UNIT
        )
        share_range(update_tile, job, 1 + ceiling_divide(rest, job.tile), 1, scratch, threads)
        job.start, job.stop = job.stop, min(job.stop + job.width, steps)
