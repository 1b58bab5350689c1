# Shares the parts of one problem among the pool's threads, each with scratch memory.

from pyblasops._core.scratch cimport Mark, Scratch, close_scratch, open_scratch
from pyblasops._core.view cimport Index, ceiling_divide
from pyblasops._platform.pool cimport MAX_TILES, parallel
from pyblasops._tuning.settings cimport block_size

ctypedef void (*OnRange)(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil

cdef struct Ranges:
    OnRange function
    void* context
    Index length
    Index width
    Scratch* scratch
    bint failed


cdef inline void run_on_worker(Ranges* job, Index start, Index stop) noexcept nogil:
    cdef Scratch scratch
    open_scratch(&scratch)
    job.function(job.context, start, stop, &scratch)
    if scratch.failed:
        job.failed = True
    close_scratch(&scratch)


cdef inline void run_range(void* context, Index tile, int thread) noexcept nogil:
    cdef Ranges* job = <Ranges*>context
    cdef Index start = tile * job.width, stop = min(start + job.width, job.length)
    cdef Mark mark
    if thread:
        run_on_worker(job, start, stop)
    elif not job.scratch.failed:
        mark = job.scratch.used
        job.function(job.context, start, stop, job.scratch)
        job.scratch.used = mark


cdef inline void share_range(
    OnRange function, void* context, Index length, Index width, Scratch* scratch, int threads
) noexcept nogil:
    cdef Ranges job = Ranges(function, context, length, width, scratch, False)
    job.width = max(width, length // MAX_TILES + 1)
    parallel(run_range, &job, ceiling_divide(length, job.width), threads)
    scratch.failed |= job.failed


cdef inline void share_columns(
    OnRange function, void* context, Index columns, Index width, Scratch* scratch, int threads
) noexcept nogil:
    """In even ranges of about `width` columns or fewer, as many for each thread."""
    cdef Index tiles = ceiling_divide(ceiling_divide(columns, block_size(width)), threads) * threads
    if columns:
        width = ceiling_divide(columns, tiles * block_size(8)) * block_size(8)
        share_range(function, context, columns, width, scratch, threads)
