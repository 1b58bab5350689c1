from libc.stdint cimport int64_t


cdef extern from "<chrono>" nogil:
    """
    static inline int64_t now_ns() {
        return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
    }
    """
    int64_t now_ns()
