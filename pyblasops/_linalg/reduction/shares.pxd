# Shares the columns of each step of a reduction among the pool's threads.
#
# Panels of columns are dealt out in turn, and a thread takes the same share at every step if it
# can, so that the matrix stays in the threads' own caches. Each share has sums of its own, so the
# result does not depend on who computed it.

from libc.stdint cimport int64_t

from pyblasops._core.scratch cimport ALIGNMENT
from pyblasops._core.view cimport Index
from pyblasops._platform.atomics cimport atomic_get, atomic_replace
from pyblasops._platform.pool cimport MAX_THREADS, parallel
from pyblasops._tuning.settings cimport tuning

cdef enum:
    LEAST_SHARE = 2560  # real vectors; fewer are done before another thread has heard of them
    CLAIM_STRIDE = ALIGNMENT // 8  # each claim has a cache line
    SEPARATION = 4  # vectors between the sums of two shares, so that they have no line in common

ctypedef void (*Pass)(void* job, int thread, void* tag) noexcept nogil

cdef struct Shares:
    Pass function
    void* job
    int count
    int64_t step
    int64_t claims[<int>MAX_THREADS * <int>CLAIM_STRIDE]  # the last step in which each was taken

# The panels of one share, in the order in which to take them.
cdef struct Panels:
    Index first
    Index stride
    Index count


cdef inline void open_shares(Shares* shares, int threads) noexcept nogil:
    cdef int i
    shares.step = 0
    for i in range(threads):
        shares.claims[i * <int>CLAIM_STRIDE] = 0


cdef inline void run_share(void* context, Index tile, int thread) noexcept nogil:
    cdef Shares* shares = <Shares*>context
    shares.function(shares.job, thread, NULL)


cdef inline void run_step(
    Pass function, void* job, Shares* shares, Index vectors, int threads
) noexcept nogil:
    """Call `function` once for each share of so many real vectors."""
    if tuning.parallel_ns:
        threads = <int>max(min(vectors // LEAST_SHARE, threads), 1)
    shares.count = threads
    shares.step += 1
    if shares.count == 1:
        function(job, 0, NULL)
    else:
        shares.function, shares.job = function, job
        parallel(run_share, shares, shares.count, shares.count)


cdef inline int claim_share(Shares* shares, int thread) noexcept nogil:
    cdef int share = thread
    cdef int64_t* claim
    cdef int64_t last
    while shares.count > 1:
        claim = &shares.claims[share * <int>CLAIM_STRIDE]
        last = atomic_get(claim)
        if last != shares.step and atomic_replace(claim, last, shares.step):
            break
        share = (share + 1) % shares.count
    return share


cdef inline Panels panels_of(
    const Shares* shares, int share, Index start, Index stop
) noexcept nogil:
    """Every other step runs backwards, and so begins with what is still in cache."""
    cdef Panels panels = Panels(start, 1, stop - start)
    if shares.count > 1:
        panels.first += (share + shares.count - start % shares.count) % shares.count
        panels.stride = shares.count
        panels.count = (stop - panels.first + shares.count - 1) // shares.count
    if shares.step & 1:
        panels.first += (panels.count - 1) * panels.stride
        panels.stride = -panels.stride
    return panels
