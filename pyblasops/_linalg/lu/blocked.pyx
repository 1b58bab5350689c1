"""The blocked LU of one large matrix."""

from libcpp.algorithm cimport swap

from pyblasops._core.scratch cimport take_matrix
from pyblasops._core.view cimport Scalar, at, block, ceiling_divide, columns_of, itemsize
from pyblasops._linalg.narrow cimport PANEL, PANEL_PIVOTS
from pyblasops._linalg.panels cimport NARROW_COLUMNS, Panels, factor_in_panels, split_point
from pyblasops._linalg.triangular.blocked cimport substitute
from pyblasops._linalg.work cimport Work
from pyblasops._platform.pool cimport MAX_THREADS
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport combined, copy, measure
from pyblasops._simd.table cimport LU, NARROW_FAMILY, Options, options_for
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tasks.unplanned cimport run_within
from pyblasops._tuning.settings cimport block_size, tuning


cdef enum:
    SHARED_PANELS = 6  # with fewer, the threads would mostly wait for each other
    # A copy is measured after so many elements, while they are in cache; or so many long columns.
    COPIED_ELEMENTS = 4096
    COPIED_COLUMNS = 32

cdef struct EightBytes:  # aligned like a complex64, which a double would not be
    float[2] halves

ctypedef fused Element:
    float
    EightBytes
    Scalar

cdef struct Copying:
    View target
    View source
    Index width
    Magnitudes sizes[<int>MAX_THREADS]


cdef void copy_columns(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    cdef Copying* job = <Copying*>context
    cdef Magnitudes* size = &job.sizes[left // job.width]
    cdef Index stop
    size[0] = Magnitudes(0, 0)
    while left < right:
        stop = min(left + max(<Index>COPIED_COLUMNS, COPIED_ELEMENTS // job.target.rows), right)
        copy(columns_of(job.target, left, stop), columns_of(job.source, left, stop))
        size[0] = combined(size[0], measure(columns_of(job.target, left, stop)))
        left = stop


cdef View take_measured(Work work, View source, Magnitudes* size) noexcept nogil:
    """A column-major copy, made by the threads that will work on it."""
    cdef Copying job
    cdef Index i, n = source.columns
    job.source, job.target = source, take_matrix(work.scratch, source.rows, n, work.dtype)
    job.width = ceiling_divide(n, work.threads if is_shared(n, work.threads) else 1)
    size[0] = Magnitudes(0, 0)
    if n and not work.scratch.failed:
        share_range(copy_columns, &job, n, job.width, work.scratch, work.threads)
        for i in range(ceiling_divide(n, job.width)):
            size[0] = combined(size[0], job.sizes[i])
    return job.target


cdef inline Index panel_width(Index side) noexcept nogil:
    """Wider panels make better products, but leave the other threads waiting for longer."""
    return block_size(32 if side < 300 else 48 if side < 900 else 64 if side < 1500 else 96)


cdef inline bint is_shared(Index side, int threads) noexcept nogil:
    cdef Index panels = 2 if tuning.block else SHARED_PANELS
    return threads > 1 and side >= panels * panel_width(side)


cdef inline void swap_pair(View a, Index row, Index other, Index j, Element* type) noexcept nogil:
    swap((<Element*>at(a, row, j))[0], (<Element*>at(a, other, j))[0])


cdef inline void swap_in_columns(
    Index count, View a, Index start, Index stop, const Index* pivots, bint undo, Element* type
) noexcept nogil:
    cdef Index step, row, other
    for step in range(stop - start):
        row = stop - 1 - step if undo else start + step
        other = pivots[row]
        swap_pair(a, row, other, 0, type)
        if count == 4:
            swap_pair(a, row, other, 1, type)
            swap_pair(a, row, other, 2, type)
            swap_pair(a, row, other, 3, type)


cdef void swap_elements(
    View a, Index start, Index stop, const Index* pivots, bint undo, Element* type
) noexcept nogil:
    cdef Index left = 0
    while left + 4 <= a.columns:
        swap_in_columns(4, columns_of(a, left, left + 4), start, stop, pivots, undo, type)
        left += 4
    while left < a.columns:
        swap_in_columns(1, columns_of(a, left, left + 1), start, stop, pivots, undo, type)
        left += 1


cdef void swap_rows(View a, Index start, Index stop, const Index* pivots, bint undo) noexcept nogil:
    """Swap those rows with their pivots. It is fastest for a column-major matrix."""
    if itemsize(a.dtype) == 4:
        swap_elements(a, start, stop, pivots, undo, <float*>NULL)
    elif itemsize(a.dtype) == 8:
        swap_elements(a, start, stop, pivots, undo, <EightBytes*>NULL)
    else:
        swap_elements(a, start, stop, pivots, undo, <Scalar*>NULL)


cdef void update_columns(
    Panels* job, Index start, Index stop, Index left, Index right, Scratch* scratch
) noexcept nogil:
    cdef View a = job.a, u = block(job.a, start, left, stop - start, right - left)
    swap_rows(columns_of(a, left, right), start, stop, <Index*>job.extra, False)
    substitute(block(a, start, start, u.rows, u.rows), True, True, u, scratch)
    multiply(
        -1, block(a, stop, start, a.rows - stop, u.rows), u,
        1, block(a, stop, left, a.rows - stop, u.columns), scratch, 1,
    )


cdef void factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    """Factor the left half, update the right half, and factor that (Toledo, 1997)."""
    cdef Index* pivots = <Index*>job.extra
    cdef Index middle = start + split_point(stop - start), i
    cdef View views[2]
    cdef Options options = options_for(LU)
    if stop - start > block_size(NARROW_COLUMNS):
        factor_panel(job, start, middle, scratch)
        update_columns(job, start, middle, middle, stop, scratch)
        factor_panel(job, middle, stop, scratch)
        swap_rows(columns_of(job.a, start, middle), middle, stop, pivots, False)
        return
    views[PANEL] = block(job.a, start, start, job.a.rows - start, stop - start)
    views[PANEL_PIVOTS].data = <char*>(pivots + start)
    run_within(NARROW_FAMILY, views, &options, scratch)
    for i in range(start, stop):
        pivots[i] += start


cdef void finish_panels(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    """Apply the row swaps of the later panels to these columns of L."""
    cdef Panels* job = <Panels*>context
    swap_rows(columns_of(job.a, left, right), right, job.stop, <Index*>job.extra, False)


cdef void factor(View a, Index* pivots, Scratch* scratch, int threads) noexcept nogil:
    """P a = L U in place, as getrf gives it, but with pivots that count from 0."""
    cdef Index steps = min(a.rows, a.columns)
    cdef Panels job
    job.width = panel_width(steps) if is_shared(steps, threads) else steps
    job.a, job.extra, job.factor, job.update = a, pivots, factor_panel, update_columns
    if steps:
        factor_in_panels(&job, scratch, threads)
    if job.width < steps and not scratch.failed:
        share_range(finish_panels, &job, steps, job.width, scratch, threads)
