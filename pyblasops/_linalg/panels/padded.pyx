"""Makes the working copy of a large factorisation."""

from pyblasops._core.scratch cimport Mark
from pyblasops._core.view cimport columns_of, rows_of, transposed
from pyblasops._linalg.panels.operands cimport FETCHING
from pyblasops._platform.pool cimport MAX_THREADS
from pyblasops._simd.dense cimport combined, copy
from pyblasops._simd.table cimport NARROW_FAMILY, Options, Run, active, detailed_options
from pyblasops._tasks.ranges cimport share_range

cdef enum:
    # A converted copy is measured after so many elements, while they are in cache; or so many rows.
    COPIED_ELEMENTS = 4096
    COPIED_ROWS = 32

cdef struct Copying:
    View target
    View source
    Index width
    int threads
    Magnitudes sizes[<int>MAX_THREADS]


cdef void run_narrow(Details* details, Scratch* scratch) noexcept nogil:
    cdef Options options = detailed_options(details)
    cdef Mark mark = scratch.used
    cdef Run run
    run.options, run.scratch = &options, scratch
    active.kernels[<int>NARROW_FAMILY][<int>details.panel.dtype][0](&run, NULL)
    scratch.used = mark


cdef Magnitudes fetch_measured(View target, View source, Scratch* scratch) noexcept nogil:
    """Copy and pad the source, which may be the target. The norm is the largest sum along a row."""
    cdef Index height = max(<Index>COPIED_ROWS, COPIED_ELEMENTS // target.columns), top = 0
    cdef bint is_plain = (
        source.dtype == target.dtype and source.column_stride == target.column_stride
        and not source.conjugate
    )
    cdef Magnitudes size = Magnitudes(0, 0)
    cdef Details details
    details.job = FETCHING
    while top < target.rows:
        details.panel = target if is_plain else rows_of(target, top, min(top + height, target.rows))
        details.source = rows_of(source, top, top + details.panel.rows)
        if not is_plain:
            copy(details.panel, details.source)
            details.source = details.panel
        run_narrow(&details, scratch)
        size = combined(size, details.size)
        top += details.panel.rows
    return size


cdef inline Magnitudes side_by_side(Magnitudes left, Magnitudes right) noexcept nogil:
    """These norms are of rows, so they add. In `combined` they are of columns."""
    return Magnitudes(left.norm + right.norm, max(left.largest, right.largest))


cdef void copy_blocks(void* context, Index thread, Index _, Scratch* scratch) noexcept nogil:
    cdef Copying* job = <Copying*>context
    cdef Index left = thread * job.width, right
    cdef Magnitudes size = Magnitudes(0, 0)
    while left < job.target.columns:
        right = min(left + job.width, job.target.columns)
        size = side_by_side(size, fetch_measured(
            columns_of(job.target, left, right), columns_of(job.source, left, right), scratch
        ))
        left += job.threads * job.width
    job.sizes[thread] = size


cdef View take_measured(Work work, View source, Index width, Magnitudes* size) noexcept nogil:
    """Each thread copies the panels of this width that it will own, and their norms are added.

    A narrow matrix is one panel, so its copy is column-major, and its columns are padded.
    """
    cdef Copying job
    cdef bint is_narrow = source.columns <= narrow_columns(work.dtype)
    job.source, size[0] = transposed(source) if is_narrow else source, Magnitudes(0, 0)
    cdef Index i, m = job.source.rows, n = job.source.columns
    job.target = take_padded(work.scratch, m, n, work.dtype)
    if m and n and not work.scratch.failed:
        job.width = n if is_narrow or work.threads == 1 else width
        job.threads = <int>min(work.threads, ceiling_divide(n, job.width))
        share_range(copy_blocks, &job, job.threads, 1, work.scratch, job.threads)
        for i in range(job.threads):
            size[0] = side_by_side(size[0], job.sizes[i])
    return transposed(job.target) if is_narrow else job.target
