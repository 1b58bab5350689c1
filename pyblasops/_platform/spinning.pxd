# For a thread that waits for another: first pause, and after a while yield.

cdef extern from "<thread>" nogil:
    """
    #if defined(__x86_64__)
    #define spin_pause() __builtin_ia32_pause()
    #elif defined(__aarch64__)
    #define spin_pause() __asm__ volatile("isb" ::: "memory")  // most cores ignore `yield`
    #else
    #define spin_pause() __asm__ volatile("" ::: "memory")
    #endif
    """
    void spin_pause()
    void yield_core "std::this_thread::yield"()
