from pyblasops._core.view cimport Index
from pyblasops._platform.pool cimport worth_waking

cdef enum KernelPolicy:
    WHERE_FASTER
    ALWAYS
    NEVER

cdef struct Tuning:
    KernelPolicy kernels
    KernelPolicy own_gemm
    double parallel_ns  # the least work that pays for waking a thread
    int candidate  # takes this one of the routes that suit a product, counting from 1, unless 0
    Index block  # replaces every block size, unless it is 0

cdef Tuning tuning


cdef inline Index block_size(Index usual) noexcept nogil:
    return tuning.block or usual


cdef inline int threads_for(int threads, double nanoseconds) noexcept nogil:
    return worth_waking(threads, nanoseconds) if tuning.parallel_ns else threads
