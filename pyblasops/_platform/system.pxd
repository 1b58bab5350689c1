# Threads, signals, clocks and the floating-point mode, as POSIX has them.

from libc.stdint cimport int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_detach(pthread_t)
    int pthread_atfork(
        void (*)() noexcept nogil, void (*)() noexcept nogil, void (*)() noexcept nogil
    )
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)
    int pthread_cond_init(pthread_cond_t*, void*)
    int pthread_cond_wait(pthread_cond_t*, pthread_mutex_t*)
    int pthread_cond_broadcast(pthread_cond_t*)

cdef extern from "<signal.h>" nogil:
    ctypedef struct sigset_t:
        pass
    int SIG_SETMASK
    int sigfillset(sigset_t*)
    int pthread_sigmask(int, sigset_t*, sigset_t*)

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t*)
    int fesetenv(const fenv_t*)
    enum:
        FE_INVALID
        FE_OVERFLOW
        FE_UNDERFLOW
    int fetestexcept(int flags)
    int feclearexcept(int flags)
    int feraiseexcept(int flags)

cdef extern from "<sched.h>" nogil:
    """
    #include <unistd.h>
    static inline int usable_cores(void) {
    #ifdef CPU_COUNT
        cpu_set_t cores;
        if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
    #endif
        return (int)sysconf(_SC_NPROCESSORS_ONLN);
    }
    #ifdef CPU_COUNT
    #define current_core() sched_getcpu()
    static inline void keep_off_core(pthread_t thread, int core) {
        cpu_set_t cores;
        if (core < 0 || sched_getaffinity(0, sizeof cores, &cores)) return;
        if (CPU_COUNT(&cores) > 1) CPU_CLR(core, &cores);
        pthread_setaffinity_np(thread, sizeof cores, &cores);
    }
    #else
    #define current_core() -1
    #define keep_off_core(thread, core)
    #endif
    """
    int current_core()
    void keep_off_core(pthread_t thread, int core)
    int sched_yield()
    int usable_cores()


cdef inline int64_t now_ns() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return <int64_t>time.tv_sec * 1000000000 + time.tv_nsec
