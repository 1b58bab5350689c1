# How many of the pool's threads a step of a blocked form is worth.

from pyblasops._tuning.settings cimport threads_for, tuning


cdef inline int worthwhile(int threads, double nanoseconds) noexcept nogil:
    """Each thread must get enough to repay calling it, and more if it is asleep."""
    if tuning.parallel_ns:
        threads = <int>min(threads, 1 + nanoseconds / tuning.parallel_ns)
    return threads_for(threads, nanoseconds)
