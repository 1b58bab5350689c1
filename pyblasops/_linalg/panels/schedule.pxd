# The schedule that the large factorisations share: factor a panel, update the blocks after it, and
# go on.
#
# Threads meet at no barrier. Each claims whichever block is ready for its next panel, and prefers
# its own, which are in its cache. Whoever finishes updating the next panel also factors it. So a
# thread waits only for work that another has begun, never for one to wake.

from libc.stdint cimport int64_t

from pyblasops._core.scratch cimport Mark, Scratch, take
from pyblasops._core.view cimport Index, View, ceiling_divide
from pyblasops._platform.atomics cimport atomic_get, atomic_replace, atomic_set
from pyblasops._platform.spinning cimport spin_pause, yield_core
from pyblasops._tasks.ranges cimport share_range

cdef enum:
    BLOCK_UNIT = 16  # columns, which are whole vectors of any type
    CLAIMED = 1 << 30  # in place of a block's progress
    PATIENCE = 2000  # looks for work, after which a thread lets others have its core

cdef enum:  # the widths of the panels of LU and Cholesky
    NARROW_PANEL = 32
    MIDDLE_PANEL = 64
    WIDE_PANEL = 96
    WIDE_PANEL_FROM = 1500  # the matrix's side

cdef struct Panels:
    View a
    void* extra  # pivots, or block reflectors
    Index width
    Index steps  # the columns that are factored; any others are only updated
    # False on a breakdown.
    bint (*factor)(Panels*, Index start, Index stop, Scratch*) noexcept nogil
    void (*update)(
        Panels*, Index start, Index stop, Index left, Index right, Scratch*
    ) noexcept nogil
    void (*finish)(Panels*, Index start, Index stop) noexcept nogil  # nothing waits for it; or NULL

cdef struct Schedule:
    Panels* job
    int threads
    Index panels
    Index blocks  # the panels, and then the other columns
    Index other_width
    int64_t* progress  # the panels that each block has been updated by
    int64_t factored
    int64_t stopped


cdef inline Index usual_panel(Index side, Index middle_from) noexcept nogil:
    """Wider panels make better products, but leave the other threads waiting for longer."""
    if side < middle_from:
        return NARROW_PANEL
    return MIDDLE_PANEL if side < WIDE_PANEL_FROM else WIDE_PANEL


cdef inline Index edge(const Schedule* s, Index block) noexcept nogil:
    """The first column of a block."""
    if block < s.panels:
        return block * s.job.width
    return min(s.job.steps + (block - s.panels) * s.other_width, s.job.a.columns)


cdef inline Index claim_block(Schedule* s, Index thread, int64_t* progress) noexcept nogil:
    """The next panel, or else the block that lags most; but first among the thread's own."""
    cdef Index factored = atomic_get(&s.factored), best = -1, best_rank = 0, block, rank
    cdef Index owner = factored % s.threads
    cdef int64_t applied
    for block in range(factored, s.blocks):
        applied = atomic_get(&s.progress[block])
        rank = (0 if block == factored else 1 + applied) + (0 if owner == thread else CLAIMED)
        if (applied < factored or applied == block == 0) and (best < 0 or rank < best_rank):
            best, best_rank, progress[0] = block, rank, applied
        owner = owner + 1 if owner + 1 < s.threads else 0
    return best if best >= 0 and atomic_replace(&s.progress[best], progress[0], CLAIMED) else -1


cdef inline void advance(Schedule* s, Index block, Index applied, Scratch* scratch) noexcept nogil:
    cdef Panels* job = s.job
    cdef Index left = edge(s, block), right = edge(s, block + 1)
    if block:
        job.update(job, edge(s, applied), edge(s, applied + 1), left, right, scratch)
        applied += 1
    if not scratch.failed and (applied < block or block >= s.panels):
        atomic_set(&s.progress[block], applied)
    elif not scratch.failed and job.factor(job, left, right, scratch) and not scratch.failed:
        atomic_set(&s.factored, block + 1)
        if job.finish:
            job.finish(job, left, right)
    else:
        atomic_set(&s.stopped, True)


cdef inline void take_part(void* context, Index thread, Index _, Scratch* scratch) noexcept nogil:
    """A block that is still claimed at the end is finished by the thread that holds it."""
    cdef Schedule* s = <Schedule*>context
    cdef Index block, looks = 0
    cdef int64_t applied = 0
    while not atomic_get(&s.stopped):
        block = claim_block(s, thread, &applied)
        if block >= 0:
            advance(s, block, applied, scratch)
            looks = 0
        elif is_all_claimed(s):
            return
        elif looks < PATIENCE:
            spin_pause()
            looks += 1
        else:
            yield_core()


cdef inline bint is_all_claimed(Schedule* s) noexcept nogil:
    cdef Index block
    if atomic_get(&s.factored) < s.panels:
        return False
    for block in range(s.panels, s.blocks):
        if atomic_get(&s.progress[block]) < s.panels:
            return False
    return True


cdef inline bint factor_alone(Panels* job, Scratch* scratch) noexcept nogil:
    cdef Index start = 0, stop
    while start < job.steps:
        stop = min(start + job.width, job.steps)
        if scratch.failed or not job.factor(job, start, stop, scratch):
            return False
        if job.finish:
            job.finish(job, start, stop)
        if stop < job.a.columns and not scratch.failed:
            job.update(job, start, stop, stop, job.a.columns, scratch)
        start = stop
    return not scratch.failed


cdef inline bint factor_in_panels(Panels* job, Scratch* scratch, int threads) noexcept nogil:
    """False on a breakdown, or if memory ran out."""
    cdef Index others = job.a.columns - job.steps, block
    cdef Mark mark = scratch.used
    cdef Schedule s
    if threads == 1:
        return factor_alone(job, scratch)
    s.job, s.panels = job, ceiling_divide(job.steps, job.width)
    s.other_width = max(ceiling_divide(others, BLOCK_UNIT * threads), 1) * BLOCK_UNIT
    s.blocks = s.panels + ceiling_divide(others, s.other_width)
    s.threads, s.factored, s.stopped = <int>min(threads, s.blocks - 1), 0, False
    if s.threads <= 1:
        return factor_alone(job, scratch)
    s.progress = <int64_t*>take(scratch, s.blocks, sizeof(int64_t))
    if scratch.failed:
        return False
    for block in range(s.blocks):
        s.progress[block] = 0
    share_range(take_part, &s, s.threads, 1, scratch, s.threads)
    scratch.used = mark
    return not s.stopped
