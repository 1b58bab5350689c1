"""The thread pool.

The caller works too, and waits only for tiles that a worker has claimed, never for a worker to
wake. So a call costs about its serial time even while another library's threads hold every core.
"""

from libc.stdint cimport int64_t

from pyblasops._platform.atomics cimport atomic_add, atomic_get, atomic_replace, atomic_set
from pyblasops._platform.clock cimport now_ns
from pyblasops._platform.floating_point cimport (
    FE_INVALID,
    FE_OVERFLOW,
    FE_UNDERFLOW,
    fegetenv,
    fenv_t,
    feraiseexcept,
    fesetenv,
    fetestexcept,
)
from pyblasops._platform.ledger cimport Ledger, current_ledger, use_ledger
from pyblasops._platform.monitor cimport Monitor
from pyblasops._platform.operating_system cimport (
    Thread,
    call_at_fork,
    current_core,
    keep_off_core,
    start_thread,
)
from pyblasops._platform.spinning cimport spin_pause, yield_core

cdef enum:
    SPIN_NS = 100000
    SHORT_GAP_NS = 15000  # the Python between two calls, but not a threaded call of NumPy's
    WAKE_NS = 60000  # a shorter job is nearly over by the time a sleeping worker starts

# One word holds the job's thread count and the range of its unclaimed tiles. The caller claims
# from the front and workers from the back, so repeated calls find their data in the same cache.
cdef enum:
    BACK_SHIFT = 24
    THREADS_SHIFT = 48

cdef int64_t unclaimed, finished, busy, sleepers, posted_at, ended_at
cdef int64_t job_number  # counts from 1
cdef Tile job_function
cdef void* job_context
cdef fenv_t job_mode  # the caller's rounding, and whether it flushes subnormal numbers to zero
cdef Ledger* job_ledger
cdef int raised_flags[<int>MAX_THREADS]  # the floating-point exceptions of each worker in this job
cdef void (*prepare_worker)() noexcept nogil
cdef int workers
cdef Thread handles[<int>MAX_THREADS]
cdef int avoided_cores[<int>MAX_THREADS]
cdef Monitor* job_posted


cdef inline bint has_tile(int64_t word, int thread) noexcept nogil:
    return thread < word >> THREADS_SHIFT and word & MAX_TILES < word >> BACK_SHIFT & MAX_TILES


cdef void prepare_workers_with(void (*function)() noexcept nogil) noexcept nogil:
    """Each worker will call it before its first tile."""
    global prepare_worker
    prepare_worker = function


cdef inline void join_job(int64_t* last_job) noexcept nogil:
    if not last_job[0] and prepare_worker:
        prepare_worker()
    if last_job[0] != job_number:
        last_job[0] = job_number
        fesetenv(&job_mode)
        use_ledger(job_ledger)


cdef bint run_one_tile(int thread, int64_t* last_job) noexcept nogil:
    """False if there is none left. A worker passes the number of the job that it last joined."""
    cdef int64_t word = atomic_get(&unclaimed)
    cdef int64_t rest = word - (<int64_t>1 << BACK_SHIFT) if thread else word + 1
    cdef int flags
    if not has_tile(word, thread):
        return False
    # The job is read only after the claim, which keeps its caller waiting.
    if atomic_replace(&unclaimed, word, rest):
        if thread:
            join_job(last_job)
        job_function(job_context, (rest >> BACK_SHIFT if thread else word) & MAX_TILES, thread)
        if thread and (flags := fetestexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW)):
            raised_flags[thread] = flags
        atomic_add(&finished, 1)
    return True


cdef void work(int thread) noexcept nogil:
    """Spins only while jobs follow each other closely, since NumPy's pool may need the core.

    Yielding instead would make the scheduler put this thread last when its next job comes.
    """
    cdef int64_t idle_since = 0, last_job = 0, spin_until
    cdef bint expects_more
    while True:
        expects_more = atomic_get(&posted_at) - idle_since < SHORT_GAP_NS
        while run_one_tile(thread, &last_job):
            pass
        idle_since = now_ns()
        spin_until = idle_since + (SPIN_NS if expects_more else 0)
        while not has_tile(atomic_get(&unclaimed), thread) and now_ns() < spin_until:
            spin_pause()
        if not has_tile(atomic_get(&unclaimed), thread):
            job_posted.lock()
            atomic_add(&sleepers, 1)
            if not has_tile(atomic_get(&unclaimed), thread):
                job_posted.wait()
            atomic_add(&sleepers, -1)
            job_posted.unlock()


cdef void start_workers(int wanted) noexcept nogil:
    """If the system refuses some, the others do their share."""
    global workers
    while workers < wanted and start_thread(&handles[workers], work, workers + 1):
        avoided_cores[workers] = -1
        workers += 1


cdef void keep_workers_off_this_core(int count) noexcept nogil:
    """With every core busy, as after a NumPy call, a worker would be woken on its caller's."""
    cdef int core = current_core(), i
    for i in range(min(count, workers)):
        if avoided_cores[i] != core:
            avoided_cores[i] = core
            keep_off_core(handles[i], core)


cdef void raise_flags_of_workers(int threads) noexcept nogil:
    """So that the caller can tell an overflow by its own flags, whoever computed the tile."""
    cdef int thread
    for thread in range(1, threads):
        if raised_flags[thread]:
            feraiseexcept(raised_flags[thread])
            raised_flags[thread] = 0


cdef int worth_waking(int threads, double nanoseconds) noexcept nogil:
    """`threads`, or 1 for a short job while the workers sleep, unless more seem to be coming."""
    if nanoseconds < WAKE_NS and atomic_get(&sleepers):
        return 1 if now_ns() - atomic_get(&ended_at) > SHORT_GAP_NS else threads
    return threads


cdef void parallel(Tile function, void* context, Py_ssize_t tiles, int threads) noexcept nogil:
    """Call `function` for every tile. A caller that finds the pool busy works alone."""
    global job_function, job_context, job_ledger, job_number
    cdef Py_ssize_t tile
    cdef int64_t spin_until
    threads = <int>min(threads, tiles)
    if threads <= 1 or not atomic_replace(&busy, 0, 1):
        for tile in range(tiles):
            function(context, tile, 0)
        if tiles > 1:
            atomic_set(&ended_at, now_ns())
        return
    if workers < threads - 1:
        start_workers(threads - 1)
    keep_workers_off_this_core(threads - 1)
    job_function, job_context, job_ledger = function, context, current_ledger()
    job_number += 1
    fegetenv(&job_mode)
    atomic_set(&finished, 0)
    atomic_set(&posted_at, now_ns())
    atomic_set(&unclaimed, <int64_t>threads << THREADS_SHIFT | <int64_t>tiles << BACK_SHIFT)
    if atomic_get(&sleepers):
        job_posted.lock()
        job_posted.unlock()
        job_posted.notify_all()
    while run_one_tile(0, NULL):
        pass
    spin_until = now_ns() + SPIN_NS
    while atomic_get(&finished) < tiles:
        if now_ns() < spin_until:
            spin_pause()
        else:
            yield_core()
    raise_flags_of_workers(threads)
    atomic_set(&ended_at, now_ns())
    atomic_set(&busy, 0)


cdef void reset() noexcept nogil:
    global unclaimed, busy, sleepers, workers, job_posted
    unclaimed = busy = sleepers = workers = 0
    job_posted = new Monitor()


reset()
call_at_fork(NULL, NULL, reset)
