# Keep this out of modules with structs of their own: <windows.h> defines macros such as `far`.

cdef extern from "pyblasops/_platform/operating_system.hpp" namespace "operating_system" nogil:
    ctypedef struct Thread:
        pass
    bint start_thread(Thread* started, void (*function)(int) noexcept nogil, int argument)
    void call_at_fork(
        void (*before)() noexcept nogil,
        void (*in_parent)() noexcept nogil,
        void (*in_child)() noexcept nogil,
    )
    int usable_cores()
    int current_core()
    void keep_off_core(Thread thread, int core)
    void prefer_huge_pages(void* start, size_t bytes)
