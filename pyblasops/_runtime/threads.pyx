"""How many threads a call may use, and the hold on the threads of SciPy's BLAS."""

import operator
import os

import scipy.linalg.cython_blas

from cpython.pylifecycle cimport Py_AtExit
from libc.stdint cimport int64_t
from posix.dlfcn cimport RTLD_LAZY, dlopen, dlsym

from .atomics cimport atomic_get, atomic_set
from .pool cimport MAX_THREADS
from .system cimport (
    now_ns,
    pthread_atfork,
    pthread_cond_broadcast,
    pthread_cond_init,
    pthread_cond_t,
    pthread_cond_wait,
    pthread_mutex_init,
    pthread_mutex_lock,
    pthread_mutex_t,
    pthread_mutex_unlock,
    usable_cores,
)

ctypedef int (*GetThreads)() noexcept nogil
ctypedef void (*SetThreads)(int) noexcept nogil
ctypedef const char* (*GetText)() noexcept nogil

cdef enum:
    AFFINITY_LIFETIME_NS = 10000000  # reading the affinity is a system call

cdef void* blas_library = dlopen(os.fsencode(scipy.linalg.cython_blas.__file__), RTLD_LAZY)


cdef void* openblas(bytes name):
    """A function of SciPy's OpenBLAS, which has a prefix from SciPy 1.14; NULL for another BLAS."""
    cdef void* function = dlsym(blas_library, b"scipy_openblas_" + name)
    return function if function else dlsym(blas_library, b"openblas_" + name)


cdef int from_environment(str name) except -1:
    value = os.environ.get(name, "").partition(",")[0].strip()
    if value.isdecimal() and int(value) > 0:
        return min(int(value), <int>MAX_THREADS)
    if value and name.startswith("PYBLASOPS"):
        raise ValueError(f"{name} must be a positive integer, got {value!r}")
    return 0


cdef GetThreads get_blas_threads = <GetThreads>openblas(b"get_num_threads")
cdef SetThreads set_blas_threads = <SetThreads>openblas(b"set_num_threads")
cdef int overriding = from_environment("PYBLASOPS_NUM_THREADS")
cdef int ceiling = (
    from_environment("OPENBLAS_NUM_THREADS") or from_environment("OMP_NUM_THREADS") or MAX_THREADS
)
cdef int64_t chosen = overriding
cdef int64_t cores, cores_expire

cdef pthread_mutex_t lock
cdef pthread_cond_t changed
cdef int holders, forks
cdef int users_count  # the BLAS's thread count before the hold
cdef int64_t our_count  # and during it


cdef int blas_limit() noexcept nogil:
    """The BLAS's thread count as the user set it, by threadpoolctl for example."""
    pthread_mutex_lock(&lock)
    cdef int count = get_blas_threads()
    if holders and count == our_count:
        count = users_count
    pthread_mutex_unlock(&lock)
    return count


cdef int thread_count() noexcept nogil:
    cdef int count = <int>atomic_get(&chosen)
    if count:
        return count
    cdef int64_t now = now_ns()
    if now > atomic_get(&cores_expire):
        atomic_set(&cores, usable_cores())
        atomic_set(&cores_expire, now + AFFINITY_LIFETIME_NS)
    count = min(<int>atomic_get(&cores), ceiling)
    return max(min(count, blas_limit()) if can_hold_blas() else count, 1)


cdef bint can_hold_blas() noexcept nogil:
    return set_blas_threads != NULL


cdef void hold_blas(int threads) noexcept nogil:
    """Hold the BLAS at one thread until the matching release. Holds must not nest.

    A caller that is alone may ask for more. It loses them as soon as another caller comes,
    because OpenBLAS can give wrong numbers when two threaded calls overlap.
    """
    global holders, users_count
    pthread_mutex_lock(&lock)
    while forks:
        pthread_cond_wait(&changed, &lock)
    cdef int count
    if can_hold_blas():
        count = get_blas_threads()
        if not holders or count != our_count:
            users_count = count
        atomic_set(&our_count, 1 if holders else min(threads, users_count))
        if our_count != count:
            set_blas_threads(<int>our_count)
    holders += 1
    pthread_mutex_unlock(&lock)


cdef bint blas_is_serial() noexcept nogil:
    """Under a hold."""
    return atomic_get(&our_count) == 1


cdef void release_blas() noexcept nogil:
    global holders
    pthread_mutex_lock(&lock)
    holders -= 1
    if not holders:
        if our_count != users_count and get_blas_threads() == our_count:
            set_blas_threads(users_count)
        if forks:
            pthread_cond_broadcast(&changed)
    pthread_mutex_unlock(&lock)


cdef void before_fork() noexcept nogil:
    """Wait until no call of ours is in the BLAS, whose locks a child would inherit held."""
    global forks
    pthread_mutex_lock(&lock)
    forks += 1
    while holders:
        pthread_cond_wait(&changed, &lock)


cdef void before_exit() noexcept nogil:
    """Keep daemon threads out of the BLAS for good: its shutdown would hang on a call of theirs."""
    before_fork()
    pthread_mutex_unlock(&lock)


cdef void after_fork() noexcept nogil:
    global forks
    forks -= 1
    pthread_cond_broadcast(&changed)
    pthread_mutex_unlock(&lock)


cdef void reset() noexcept nogil:
    global forks, cores_expire
    forks = cores_expire = 0
    pthread_mutex_init(&lock, NULL)
    pthread_cond_init(&changed, NULL)


reset()
pthread_atfork(before_fork, after_fork, reset)
Py_AtExit(before_exit)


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


def describe_blas():
    """What SciPy's BLAS says about itself."""
    if not can_hold_blas():
        return {"name": "not OpenBLAS", "threads": None}
    return {"name": (<GetText>openblas(b"get_config"))().decode(), "threads": blas_limit()}
