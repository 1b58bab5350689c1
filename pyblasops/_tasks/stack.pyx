"""Walks the stack of any operation: splits it among threads, runs it, and collects statuses."""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free, malloc

from pyblasops._core.scratch cimport Mark, Scratch, close_scratch, offer_buffer, open_scratch
from pyblasops._core.view cimport (
    ILL_CONDITIONED,
    INT32,
    NO_MEMORY,
    OK,
    Status,
    View,
    ceiling_divide,
    itemsize,
    strided,
)
from pyblasops._platform.atomics cimport atomic_get, atomic_replace, atomic_set, atomic_set_byte
from pyblasops._platform.pool cimport parallel
from pyblasops._platform.threads cimport blas_is_serial, hold_blas, release_blas, thread_count
from pyblasops._simd.dense cimport fill
from pyblasops._simd.table cimport MAX_OPERANDS, MAX_RUN, UNFINISHED, Run, active
from pyblasops._tasks.staging cimport Staging, run_staged
from pyblasops._tasks.task cimport EMPTY, LANES, POSITION, Axis, Problem, lane_count, problem_count
from pyblasops._tuning.settings cimport threads_for, tuning

cdef enum:
    STAGE_BYTES = 8192  # per converted operand, to stay in the first-level cache
    TILES_PER_THREAD = 8
    FULL_LANES = 8  # problems that keep a register reasonably busy
    MOST_LANES = 16
    FIRST = 0  # the operand that is factored

cdef struct Worker:
    Scratch scratch
    char* last_matrix

cdef struct Job:
    Task* task
    Index start
    Index stop
    Index tile


cdef void merge_axes(Task* task) noexcept nogil:
    """Drop the axes of length 1, and join neighbours that every operand steps through evenly."""
    cdef Axis* axes = task.axes
    cdef int axis, i, kept = 0
    cdef bint joins
    for axis in range(task.ndim):
        if axes[axis].length == 1:
            continue
        joins = kept > 0
        if joins:
            for i in range(POSITION + 1):
                if i < task.operands or i == POSITION:
                    joins &= axes[kept - 1].strides[i] == axes[axis].strides[i] * axes[axis].length
        if joins:
            kept -= 1
            axes[axis].length *= axes[kept].length
        axes[kept] = axes[axis]
        kept += 1
    task.ndim = kept


cdef inline bint is_better_inner(
    const Task* task, const Axis* axis, const Axis* best, bint for_kernel
) noexcept nogil:
    cdef bint repeats_first = axis.strides[FIRST] == 0
    if task.reuses_first and repeats_first != (best.strides[FIRST] == 0):
        # Follow the axis along which the matrix repeats, unless it is too short to fill the lanes.
        if task.route != LANES:
            return repeats_first
        return best.length < FULL_LANES or repeats_first and axis.length >= FULL_LANES
    return for_kernel and best.length < min(axis.length, <Index>LONG_RUN)


cdef Index choose_inner_axis(Task* task, bint for_kernel) noexcept nogil:
    """Put last the axis that runs will follow, and return its length."""
    cdef Axis* axes = task.axes
    cdef int axis, last = task.ndim - 1, best = last, i
    for axis in range(last - 1, -1, -1):
        if is_better_inner(task, &axes[axis], &axes[best], for_kernel):
            best = axis
    axes[best], axes[last] = axes[last], axes[best]
    for i in range(task.operands):
        task.views[i].step = axes[last].strides[i]
    return axes[last].length


cdef void plan(Task* task, Planner planner) noexcept nogil:
    cdef int axis
    task.positions = task.count = task.threads = 1
    if task.ndim:
        for axis in range(task.ndim - 1, -1, -1):
            task.axes[axis].strides[<int>POSITION] = task.positions
            task.positions *= task.axes[axis].length
        if task.positions == 0:
            task.route, task.count, task.cost = EMPTY, 0, 0
            return
        merge_axes(task)
    planner(task)
    if task.ndim:
        task.count = problem_count(task)
        choose_inner_axis(task, task.kernel != NULL)
    if task.route == EMPTY:
        task.count = 0
    elif task.count * task.cost >= tuning.parallel_ns and task.thread_limit > 1:
        task.threads = min(thread_count(), task.thread_limit)
        if tuning.parallel_ns:
            task.threads = <int>min(task.threads, 1 + task.count * task.cost / tuning.parallel_ns)
        if not (task.uses_pool or task.uses_blas_threads):
            task.threads = <int>min(task.threads, task.count)


cdef void record(Task* task, Index position, Status status) noexcept nogil:
    cdef void* statuses
    if status < NO_MEMORY and not atomic_get(<int64_t*>&task.statuses):
        statuses = calloc(task.positions, 1)
        if statuses == NULL:
            status = NO_MEMORY
        elif not atomic_replace(<int64_t*>&task.statuses, 0, <int64_t>statuses):
            free(statuses)
    if status >= NO_MEMORY:
        atomic_set(&task.failure, status)
        return
    atomic_set_byte(<uint8_t*>atomic_get(<int64_t*>&task.statuses) + position, status)


cdef void spoil_results(const Task* task, Problem* problem) noexcept nogil:
    cdef int32_t no_rank = -1
    cdef View source = strided(&no_rank, 1, 1, 0, 0, INT32)
    cdef int i
    for i in range(task.operands):
        if task.outputs >> i & 1 and problem.views[i].dtype == INT32:
            active.copy(&problem.views[i], &source, 1)
        elif task.outputs >> i & 1:
            fill(problem.views[i], NAN, NAN)


cdef void solve_one(
    Task* task, const View* views, Index index, Index position, Worker* worker, int threads
) noexcept nogil:
    cdef Problem problem
    cdef int i
    for i in range(task.operands):
        problem.views[i] = views[i]
        problem.views[i].data += index * views[i].step
    problem.options, problem.dtype, problem.route = &task.options, task.dtype, task.route
    problem.scratch, problem.threads, problem.cost = &worker.scratch, threads, task.cost
    problem.repeats = problem.views[FIRST].data == worker.last_matrix
    worker.last_matrix = problem.views[FIRST].data
    worker.scratch.used = Mark(0, 0)
    cdef Status status = task.solver(&problem)
    if worker.scratch.failed:
        status = NO_MEMORY
    if status != OK:
        record(task, position, status)
    if ILL_CONDITIONED < status < NO_MEMORY:
        spoil_results(task, &problem)


cdef void settle_flagged(Task* task, const Run* run, Index position, Worker* worker) noexcept nogil:
    cdef Index step = task.axes[task.ndim - 1].strides[<int>POSITION] if task.ndim else 0, i, index
    cdef bint holds = False
    for i in range(run.flagged_count):
        index = run.flagged[i]
        if run.statuses[i] != UNFINISHED:
            record(task, position + index * step, <Status>run.statuses[i])
            continue
        if not holds:
            holds = True
            worker.last_matrix = NULL
            hold_blas(1)
        solve_one(task, run.views, index, position + index * step, worker, 1)
    if holds:
        release_blas()


cdef inline void run_kernel(
    Task* task, View* views, Index count, Index position, Worker* worker
) noexcept nogil:
    cdef Run run
    run.views, run.count, run.flagged_count = views, count, 0
    run.options, run.scratch = &task.options, &worker.scratch
    worker.scratch.used = Mark(0, 0)
    if task.converted:
        run_staged(
            task.kernel, &run,
            Staging(task.dtype, task.operands, task.outputs, task.converted, task.by_columns),
        )
    else:
        task.kernel(&run, NULL)
    if worker.scratch.failed:
        atomic_set(&task.failure, NO_MEMORY)
    elif run.flagged_count:
        settle_flagged(task, &run, position, worker)


cdef Index longest_run(const Task* task) noexcept nogil:
    """So many problems that their converted operands stay in cache, in whole groups of lanes."""
    cdef Index size = 1
    cdef int i
    if task.converted:
        for i in range(task.operands):
            if task.converted >> i & 1 and task.views[i].step:
                size = max(size, task.views[i].rows * task.views[i].columns * itemsize(task.dtype))
    cdef Index count = min(STAGE_BYTES // size, <Index>MAX_RUN)
    if count >= MOST_LANES:
        return count - count % MOST_LANES
    return MOST_LANES if task.route == LANES else max(count, 1)


cdef void walk(Task* task, Index start, Index stop, Worker* worker, int threads) noexcept nogil:
    cdef View views[<int>MAX_OPERANDS]
    cdef Index longest = longest_run(task) if task.kernel else 1, rest, index, count, position
    cdef int axis, i
    while start < stop and not atomic_get(&task.failure):
        for i in range(task.operands):
            views[i] = task.views[i]
        rest, position, count = start, 0, min(stop - start, longest)
        for axis in range(task.ndim - 1, -1, -1):
            index, rest = rest % task.axes[axis].length, rest // task.axes[axis].length
            if axis == task.ndim - 1:
                count = min(count, task.axes[axis].length - index)
            position += index * task.axes[axis].strides[<int>POSITION]
            for i in range(task.operands):
                views[i].data += index * task.axes[axis].strides[i]
        if task.kernel:
            run_kernel(task, views, count, position, worker)
        else:
            solve_one(task, views, 0, position, worker, threads)
        start += count


cdef void walk_tile(void* context, Index tile, int thread) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Index start = job.start + tile * job.tile
    walk(job.task, start, min(start + job.tile, job.stop), <Worker*>job.task.workers + thread, 1)


cdef inline void open_worker(Worker* worker) noexcept nogil:
    open_scratch(&worker.scratch)
    worker.last_matrix = NULL


cdef void execute_with_workers(Task* task, Index start, Index stop) noexcept nogil:
    cdef Index count = stop - start, tiles = task.threads * TILES_PER_THREAD
    cdef int i
    if task.workers == NULL:
        task.workers = malloc(task.threads * sizeof(Worker))
        if task.workers == NULL:
            task.failure = NO_MEMORY
            return
        for i in range(task.threads):
            open_worker(<Worker*>task.workers + i)
    cdef Job job = Job(task, start, stop, ceiling_divide(count, tiles))
    if tuning.parallel_ns:
        job.tile = max(job.tile, <Index>(0.25 * tuning.parallel_ns / task.cost))
    if task.route == LANES:
        job.tile = ceiling_divide(job.tile, lane_count(task.dtype)) * lane_count(task.dtype)
    # The problems that would leave threads idle at the end are each split instead.
    cdef Index left_over = count % task.threads if task.uses_pool and count < tiles // 2 else 0
    job.stop -= left_over
    cdef int threads = threads_for(task.threads, count * task.cost)
    parallel(walk_tile, &job, ceiling_divide(job.stop - start, job.tile), threads)
    walk(task, job.stop, stop, <Worker*>task.workers, task.threads)


cdef void execute(Task* task, Index start, Index stop) noexcept nogil:
    """Run a range of the planned problems. Call `release` after the last range."""
    cdef Worker worker
    cdef int threads
    cdef bint on_blas_threads = task.uses_blas_threads and task.count == 1
    if not task.kernel:
        hold_blas(task.threads if on_blas_threads else 1)
    if task.threads > 1 and not on_blas_threads or stop - start < task.count or task.is_cut:
        execute_with_workers(task, start, stop)
    else:
        open_worker(&worker)
        if task.buffer:
            offer_buffer(&worker.scratch, task.buffer, task.buffer_bytes)
        if task.kernel and task.ndim == 0:
            run_kernel(task, task.views, 1, 0, &worker)
        else:  # on our pool, if the BLAS has no threads of its own
            threads = task.threads if on_blas_threads and blas_is_serial() else 1
            walk(task, start, stop, &worker, threads)
        close_scratch(&worker.scratch)
    if not task.kernel:
        release_blas()


cdef void release(Task* task) noexcept nogil:
    cdef int i
    if task.workers:
        for i in range(task.threads):
            close_scratch(&(<Worker*>task.workers)[i].scratch)
    free(task.workers)
    free(task.statuses)
    task.workers = NULL
    task.statuses = NULL
