"""The part of scratch memory that comes from the heap."""

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int64_t
from libc.stdlib cimport malloc

from .atomics cimport atomic_add, atomic_get


cdef extern from * nogil:
    """
    #include <sys/mman.h>
    static void prefer_huge_pages(void* start, size_t bytes) {
    #ifdef MADV_HUGEPAGE
        madvise((void*)((size_t)start & ~(size_t)4095), bytes, MADV_HUGEPAGE);
    #endif
    }
    """
    void prefer_huge_pages(void* start, size_t bytes)

cdef Index HUGE_BYTES = 4 << 20  # from here, faults on small pages cost as much as a copy
cdef int64_t requested = 0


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
        free(scratch.blocks[i])
        scratch.blocks[i], scratch.sizes[i] = malloc(size + ALIGNMENT), size
        if scratch.blocks[i] == NULL:
            scratch.sizes[i], scratch.failed = -1, True
            return NULL
        if size >= HUGE_BYTES:
            prefer_huge_pages(scratch.blocks[i], size)
        atomic_add(&requested, size)
    scratch.used.blocks += 1
    return aligned(scratch.blocks[i])


def bytes_requested():
    """The running total of scratch bytes taken from the heap, which tracemalloc cannot see."""
    return atomic_get(&requested)
