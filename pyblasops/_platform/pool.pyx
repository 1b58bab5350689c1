"""The thread pool.

The caller works too, and waits only for tiles that a worker has claimed, never for a worker to
wake. So a call costs about its serial time even while another library's threads hold every core.
"""

from libc.stdint cimport int64_t

from pyblasops._platform.atomics cimport (
    atomic_add,
    atomic_get,
    atomic_replace,
    atomic_set,
    spin_pause,
)
from pyblasops._platform.system cimport (
    FE_INVALID,
    FE_OVERFLOW,
    FE_UNDERFLOW,
    SIG_SETMASK,
    current_core,
    fegetenv,
    fenv_t,
    feraiseexcept,
    fesetenv,
    fetestexcept,
    keep_off_core,
    now_ns,
    pthread_atfork,
    pthread_cond_broadcast,
    pthread_cond_init,
    pthread_cond_t,
    pthread_cond_wait,
    pthread_create,
    pthread_detach,
    pthread_mutex_init,
    pthread_mutex_lock,
    pthread_mutex_t,
    pthread_mutex_unlock,
    pthread_sigmask,
    pthread_t,
    sched_yield,
    sigfillset,
    sigset_t,
)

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
cdef int raised_flags[<int>MAX_THREADS]  # the floating-point exceptions of each worker in this job
cdef void (*prepare_worker)() noexcept nogil
cdef int workers
cdef pthread_t handles[<int>MAX_THREADS]
cdef int avoided_cores[<int>MAX_THREADS]
cdef pthread_mutex_t sleep_lock
cdef pthread_cond_t job_posted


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


cdef void* work(void* number) noexcept nogil:
    """Spins only while jobs follow each other closely, since NumPy's pool may need the core.

    Yielding instead would make the scheduler put this thread last when its next job comes.
    """
    cdef int thread = <int><size_t>number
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
            pthread_mutex_lock(&sleep_lock)
            atomic_add(&sleepers, 1)
            if not has_tile(atomic_get(&unclaimed), thread):
                pthread_cond_wait(&job_posted, &sleep_lock)
            atomic_add(&sleepers, -1)
            pthread_mutex_unlock(&sleep_lock)


cdef void start_workers(int wanted) noexcept nogil:
    """They block all signals. If the system refuses some, the others do their share."""
    global workers
    cdef pthread_t thread
    cdef sigset_t every, before
    sigfillset(&every)
    pthread_sigmask(SIG_SETMASK, &every, &before)
    while workers < wanted and not pthread_create(
        &thread, NULL, work, <void*><size_t>(workers + 1)
    ):
        pthread_detach(thread)
        handles[workers], avoided_cores[workers] = thread, -1
        workers += 1
    pthread_sigmask(SIG_SETMASK, &before, NULL)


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
    global job_function, job_context, job_number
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
    job_function, job_context = function, context
    job_number += 1
    fegetenv(&job_mode)
    atomic_set(&finished, 0)
    atomic_set(&posted_at, now_ns())
    atomic_set(&unclaimed, <int64_t>threads << THREADS_SHIFT | <int64_t>tiles << BACK_SHIFT)
    if atomic_get(&sleepers):
        pthread_mutex_lock(&sleep_lock)
        pthread_mutex_unlock(&sleep_lock)
        pthread_cond_broadcast(&job_posted)
    while run_one_tile(0, NULL):
        pass
    spin_until = now_ns() + SPIN_NS
    while atomic_get(&finished) < tiles:
        if now_ns() < spin_until:
            spin_pause()
        else:
            sched_yield()
    raise_flags_of_workers(threads)
    atomic_set(&ended_at, now_ns())
    atomic_set(&busy, 0)


cdef void reset() noexcept nogil:
    global unclaimed, busy, sleepers, workers
    unclaimed = busy = sleepers = workers = 0
    pthread_mutex_init(&sleep_lock, NULL)
    pthread_cond_init(&job_posted, NULL)


reset()
pthread_atfork(NULL, NULL, reset)
