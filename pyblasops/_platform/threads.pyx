"""How many threads a call may use, and the hold on the threads of SciPy's BLAS."""

import operator

from pyblasops._platform import blas_library, limits

from cpython.pylifecycle cimport Py_AtExit
from libc.stdint cimport int64_t

from pyblasops._platform.atomics cimport atomic_get, atomic_set
from pyblasops._platform.clock cimport now_ns
from pyblasops._platform.monitor cimport Monitor
from pyblasops._platform.operating_system cimport call_at_fork, usable_cores
from pyblasops._platform.pool cimport MAX_THREADS, prepare_workers_with


cdef extern from *:
    """
    static thread_local int granted_here, setting_here;
    """
    int granted_here  # the BLAS threads that this thread's hold may use
    int setting_here  # what the release gives back to a BLAS with a count per thread

ctypedef int (*GetThreads)() noexcept nogil
ctypedef int (*SetThreads)(int64_t) noexcept nogil  # BLIS takes 64 bits; only MKL returns a value
ctypedef int (*SetModel)(unsigned) noexcept nogil

cdef enum:
    AFFINITY_LIFETIME_NS = 10000000  # reading the affinity is a system call

# Apple's Accelerate has no count, but one of these models for each thread.
cdef enum:
    MULTI_THREADED = 0
    SINGLE_THREADED = 1

# A BLAS has a thread count for the process, or one for each calling thread, or both, or neither.
cdef object blas = blas_library.Blas()
cdef GetThreads get_for_process = <GetThreads><size_t>blas.process_functions[0]
cdef SetThreads set_for_process = <SetThreads><size_t>blas.process_functions[1]
cdef GetThreads get_for_thread = <GetThreads><size_t>blas.thread_functions[0]
cdef SetThreads set_for_thread = <SetThreads><size_t>blas.thread_functions[1]
cdef GetThreads get_model = <GetThreads><size_t>blas.model_functions[0]
cdef SetModel set_model = <SetModel><size_t>blas.model_functions[1]
cdef const int* process_flag = <const int*><size_t>blas.process_flag
cdef bint starts_serial = blas.starts_serial
cdef bint is_mkl = blas.name == "mkl"

cdef int overriding = min(limits.from_environment("PYBLASOPS_NUM_THREADS") or 0, <int>MAX_THREADS)
cdef int ceiling = limits.outer_limit(MAX_THREADS, blas.variables)
cdef int64_t chosen = overriding
cdef int64_t pool_limit = MAX_THREADS  # from threadpoolctl, where it lists our pool
cdef int64_t cores, cores_expire
cdef bint is_forked

cdef Monitor* monitor
cdef int holders, forks
cdef int users_count  # the process's count before the hold
cdef int64_t our_count  # and during it; 0 while it is not held


cdef int get_count_of_model() noexcept nogil:
    return 1 if get_model() == SINGLE_THREADED else <int>MAX_THREADS


cdef int set_model_for_count(int64_t count) noexcept nogil:
    return set_model(SINGLE_THREADED if count == 1 else MULTI_THREADED)


if get_model:
    get_for_thread, set_for_thread = get_count_of_model, set_model_for_count


cdef inline bint has_process_count() noexcept nogil:
    return get_for_process != NULL and (process_flag == NULL or process_flag[0])


cdef int users_process_count() noexcept nogil:
    """Under the lock. A count other than the held one was set since, and so is the user's."""
    cdef int count = max(get_for_process(), 1)
    return users_count if count == our_count else count


cdef int get_users_count() noexcept nogil:
    monitor.lock()
    cdef int count = users_process_count()
    monitor.unlock()
    return count


cdef int blas_limit() noexcept nogil:
    """The BLAS's thread count as the user set it, or 1 if it has none."""
    if not has_process_count():
        return get_for_thread() if get_for_thread else 1
    return min(get_users_count(), get_for_thread()) if get_for_thread else get_users_count()


cdef int default_count() noexcept nogil:
    cdef int64_t now = now_ns()
    if now > atomic_get(&cores_expire):
        atomic_set(&cores, usable_cores())
        atomic_set(&cores_expire, now + AFFINITY_LIFETIME_NS)
    cdef int count = <int>min(atomic_get(&cores), ceiling, atomic_get(&pool_limit))
    cdef int limit = blas_limit()
    return max(count if starts_serial and limit == 1 else min(count, limit), 1)


cdef int thread_count() noexcept nogil:
    return <int>atomic_get(&chosen) or default_count()


cdef int hold_process_count(int threads) noexcept nogil:
    """Under the lock. Returns the count that it has set."""
    global users_count
    users_count = users_process_count()
    threads = min(threads, users_count)
    atomic_set(&our_count, threads)
    if max(get_for_process(), 1) != threads:
        set_for_process(threads)
    return threads


cdef void hold_blas(int threads) noexcept nogil:
    """Hold the BLAS at one thread until the matching release. A thread's holds must not nest.

    A caller that is alone may ask for more. Where the count is the process's, it loses them as
    soon as another caller comes, because OpenBLAS can give wrong numbers when two threaded calls
    overlap.
    """
    global holders, granted_here, setting_here
    if get_for_thread:
        setting_here = get_for_thread()
        # GNU OpenMP hangs in a forked child whose parent had started a team of threads.
        threads = 1 if is_forked else min(threads, setting_here)
    monitor.lock()
    while forks:
        monitor.wait()
    if holders or not (get_for_process or get_for_thread):
        threads = 1
    if has_process_count():
        threads = hold_process_count(threads)
    holders += 1
    monitor.unlock()
    granted_here = threads
    if is_mkl:  # it returns the thread's own count, or 0 for one that follows the process's
        setting_here = set_for_thread(threads)
    elif set_for_thread:
        set_for_thread(threads)


cdef bint blas_is_serial() noexcept nogil:
    """Under a hold, or on a worker."""
    return granted_here <= 1 or atomic_get(&our_count) == 1


cdef void release_blas() noexcept nogil:
    global holders
    if set_for_thread:
        set_for_thread(setting_here)
    monitor.lock()
    holders -= 1
    if not holders:
        if our_count and our_count != users_count and get_for_process() == our_count:
            set_for_process(users_count)
        atomic_set(&our_count, 0)
        if forks:
            monitor.notify_all()
    monitor.unlock()


cdef void keep_blas_serial() noexcept nogil:
    """For a worker, which its caller's hold does not reach where each thread has a count."""
    if set_for_thread:
        set_for_thread(1)


cdef void set_users_count(int count) noexcept:
    """During a hold, a lower count applies at once and a higher one at the release."""
    global users_count
    monitor.lock()
    if our_count and count > 0:
        users_count = count
        if count < our_count:
            atomic_set(&our_count, count)
            set_for_process(count)
    else:
        set_for_process(count)
    monitor.unlock()


cdef void before_fork() noexcept nogil:
    """Wait until no call of ours is in the BLAS, whose locks a child would inherit held."""
    global forks
    monitor.lock()
    forks += 1
    while holders:
        monitor.wait()


cdef void before_exit() noexcept nogil:
    """Keep daemon threads out of the BLAS for good: its shutdown would hang on a call of theirs."""
    before_fork()
    monitor.unlock()


cdef void after_fork() noexcept nogil:
    global forks
    forks -= 1
    monitor.notify_all()
    monitor.unlock()


cdef void reset() noexcept nogil:
    global forks, cores_expire, monitor
    forks = cores_expire = 0
    monitor = new Monitor()


cdef void in_child() noexcept nogil:
    global is_forked
    is_forked = True
    reset()


reset()
call_at_fork(before_fork, after_fork, in_child)
Py_AtExit(before_exit)
prepare_workers_with(keep_blas_serial)
blas.redirect_threadpoolctl(get_users_count, set_users_count)
if starts_serial or not blas.libraries:  # then threadpoolctl cannot limit us through the BLAS
    blas_library.register_pool(default_count, set_pool_limit)


def get_num_threads():
    """get_num_threads()\n--\n
    The most threads that a call will use.
    """
    atomic_set(&cores_expire, 0)
    return thread_count()


def set_num_threads(n):
    """set_num_threads(n)\n--\n
    Let calls use up to `n` threads (64 at most), or the default number if `n` is None.
    """
    if n is not None and not hasattr(n, "__index__"):
        raise TypeError(f"set_num_threads: n must be an integer or None, got {type(n).__name__}")
    if n is not None and n < 1:
        raise ValueError(f"set_num_threads: n must be at least 1, got {n}")
    atomic_set(&chosen, overriding if n is None else min(operator.index(n), <int>MAX_THREADS))


cdef void set_pool_limit(int count) noexcept:
    atomic_set(&pool_limit, count if count > 0 else MAX_THREADS)


def describe_blas():
    """What SciPy's BLAS says about itself."""
    return blas.describe()
