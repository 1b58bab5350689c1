"""The part of scratch memory that comes from the heap."""

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from pyblasops._platform.atomics cimport atomic_add, atomic_get, atomic_replace
from pyblasops._platform.ledger cimport note_bytes
from pyblasops._platform.operating_system cimport prefer_huge_pages

cdef Index HUGE_BYTES = 4 << 20  # from here, faults on small pages cost as much as a copy
cdef int64_t requested = 0

# Blocks of 128 KiB to 16 MiB are kept for later calls: malloc would return them to the system, and
# faulting them in again can take a third of a call.
cdef enum:
    SMALLEST_SPARE = 128 << 10
    SPARE_SIZES = 8
    SPARES_PER_SIZE = 4
    MOST_SPARE_BYTES = 32 << 20

cdef int64_t spares[<int>SPARE_SIZES][<int>SPARES_PER_SIZE]
cdef int64_t spare_bytes = 0


cdef inline int spare_size(Index size) noexcept nogil:
    """The doublings of the smallest spare that hold so many bytes, or -1."""
    cdef int doublings
    if 2 * size <= SMALLEST_SPARE:
        return -1
    for doublings in range(SPARE_SIZES):
        if size <= SMALLEST_SPARE << doublings:
            return doublings
    return -1


cdef void* allocate(Index size) noexcept nogil:
    cdef int kind = spare_size(size), i
    cdef int64_t spare
    if kind < 0:
        return malloc(size + ALIGNMENT)
    for i in range(SPARES_PER_SIZE):
        spare = atomic_get(&spares[kind][i])
        if spare and atomic_replace(&spares[kind][i], spare, 0):
            atomic_add(&spare_bytes, -(<Index>SMALLEST_SPARE << kind))
            return <void*>spare
    return malloc((SMALLEST_SPARE << kind) + ALIGNMENT)


cdef void give_back(void* block, Index size) noexcept nogil:
    cdef int kind = spare_size(size), i
    note_bytes(-size if block else 0)
    if kind >= 0 and block:
        size = SMALLEST_SPARE << kind
        if atomic_add(&spare_bytes, size) <= MOST_SPARE_BYTES:
            for i in range(SPARES_PER_SIZE):
                if atomic_replace(&spares[kind][i], 0, <int64_t>block):
                    return
        atomic_add(&spare_bytes, -size)
    free(block)


cdef void* take_from_heap(Scratch* scratch, Index count, Index size) noexcept nogil:
    cdef Index i = scratch.used.blocks
    if i == BLOCKS or count > (PY_SSIZE_T_MAX - ALIGNMENT) // size:
        scratch.failed = True
        return NULL
    size *= count
    if i == scratch.allocated:
        scratch.allocated += 1
        scratch.blocks[i], scratch.sizes[i] = NULL, -1
    if scratch.sizes[i] < size:
        give_back(scratch.blocks[i], scratch.sizes[i])
        scratch.blocks[i], scratch.sizes[i] = allocate(size), size
        if scratch.blocks[i] == NULL:
            scratch.sizes[i], scratch.failed = -1, True
            return NULL
        if size >= HUGE_BYTES:
            prefer_huge_pages(scratch.blocks[i], size)
        atomic_add(&requested, size)
        note_bytes(size)
    scratch.used.blocks += 1
    return aligned(scratch.blocks[i])


def drop_spares():
    """Free the blocks that are kept between calls, so that tests can look for leaks."""
    cdef int kind, _
    for kind in range(SPARE_SIZES):
        for _ in range(SPARES_PER_SIZE):
            free(allocate(SMALLEST_SPARE << kind))


def bytes_requested():
    """The running total of scratch bytes taken from the heap, which tracemalloc cannot see."""
    return atomic_get(&requested)
