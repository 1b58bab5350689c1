from .._runtime.view cimport Index

cdef enum KernelPolicy:
    WHERE_FASTER
    ALWAYS
    NEVER

cdef struct Tuning:
    KernelPolicy kernels
    double parallel_ns  # the least work that pays for waking a thread
    Index block  # replaces every block size, unless it is 0

cdef Tuning tuning


cdef inline Index block_size(Index usual) noexcept nogil:
    return tuning.block or usual
