"""The blocked LU of one large matrix."""

from pyblasops._core.view cimport DType, columns_of, rows_of
from pyblasops._linalg.panels.operands cimport ELIMINATION, SWAPPING, Details
from pyblasops._linalg.panels.padded cimport (
    in_vectors,
    is_column_major,
    left_half,
    narrow_columns,
    run_narrow,
    take_measured,
)
from pyblasops._linalg.panels.schedule cimport Panels, factor_in_panels, usual_panel
from pyblasops._linalg.triangular.blocked cimport eliminate
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tuning.settings cimport block_size, tuning

cdef enum:
    SHARED_PANELS = 5  # with fewer, the threads would mostly wait for each other
    UNBLOCKED_SIDE = 256  # up to it, one thread takes the whole matrix as a panel
    MIDDLE_PANEL_FROM = 400  # the matrix's side

cdef struct Finishing:
    Panels* job
    int threads


cdef inline Index panel_width(View a, DType dtype) noexcept nogil:
    cdef Index side = min(a.rows, a.columns)
    return in_vectors(block_size(usual_panel(side, MIDDLE_PANEL_FROM)), dtype)


cdef inline bint is_shared(View a, DType dtype, int threads) noexcept nogil:
    cdef Index panels = 2 if tuning.block else SHARED_PANELS
    return threads > 1 and min(a.rows, a.columns) >= panels * panel_width(a, dtype)


cdef View take_factors(Work work, View source, Magnitudes* size) noexcept nogil:
    """The measured copy that `factor` takes."""
    if not is_shared(source, work.dtype, work.threads):
        work.threads = 1
    return take_measured(work, source, panel_width(source, work.dtype), size)


cdef inline void prepare_swaps(
    Details* details, Panels* job, Index start, Index stop, Index left, Index right
) noexcept nogil:
    details.job, details.pivots = SWAPPING, <Index*>job.extra
    details.panel = columns_of(job.a, left, right)
    details.start, details.stop = start, min(stop, job.a.rows)


cdef inline void eliminate_from(
    View a, Index start, Index stop, Index left, Index right, Scratch* scratch
) noexcept nogil:
    stop, a = min(stop, a.rows), rows_of(a, start, a.rows)
    eliminate(columns_of(a, start, stop), True, columns_of(a, left, right), scratch)


cdef void update_columns(
    Panels* job, Index start, Index stop, Index left, Index right, Scratch* scratch
) noexcept nogil:
    cdef Details details
    prepare_swaps(&details, job, start, stop, left, right)
    run_narrow(&details, scratch)
    eliminate_from(job.a, start, stop, left, right, scratch)


cdef void factor_part(
    Panels* job, Index start, Index stop, Index left, Index right, Scratch* scratch
) noexcept nogil:
    """Factor the left half, update the right half, and factor that (Toledo, 1997).

    Rows are swapped at once across the whole panel, which reaches from `left` to `right`.
    """
    cdef Index middle
    cdef Details details
    if stop - start <= narrow_columns(job.a.dtype):
        prepare_swaps(&details, job, start, stop, left, right)
        details.job, details.left, details.columns = ELIMINATION, start - left, stop - start
        run_narrow(&details, scratch)
        return
    middle = start + left_half(stop - start, job.a.dtype)
    factor_part(job, start, middle, left, right, scratch)
    if not scratch.failed:
        eliminate_from(job.a, start, middle, middle, stop, scratch)
        factor_part(job, middle, stop, left, right, scratch)


cdef bint factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    factor_part(job, start, stop, start, stop, scratch)
    return True


cdef void finish_panels(void* context, Index thread, Index _, Scratch* scratch) noexcept nogil:
    """Apply the row swaps of the later panels to the columns of L that this thread has owned."""
    cdef Finishing* finishing = <Finishing*>context
    cdef Panels* job = finishing.job
    cdef Index right = (thread + 1) * job.width
    cdef Details details
    while right < job.steps:
        prepare_swaps(&details, job, right, job.steps, right - job.width, right)
        run_narrow(&details, scratch)
        right += finishing.threads * job.width


cdef void factor(View a, Index* pivots, Scratch* scratch, int threads) noexcept nogil:
    """P a = L U in place, as getrf gives it, but with pivots that count from 0."""
    cdef Index side = min(a.rows, a.columns)
    cdef Panels job
    cdef Finishing finishing = Finishing(&job, threads)
    job.width = job.steps = min(in_vectors(a.rows, a.dtype), a.columns)
    if is_shared(a, a.dtype, threads) or side > block_size(UNBLOCKED_SIDE):
        job.width = panel_width(a, a.dtype)
    if is_column_major(a):
        job.width = job.steps = a.columns
    job.a, job.extra, job.factor, job.update = a, pivots, factor_panel, update_columns
    job.finish = NULL
    if side:
        factor_in_panels(&job, scratch, threads)
    if job.width < job.steps and not scratch.failed:
        share_range(finish_panels, &finishing, threads, 1, scratch, threads)
