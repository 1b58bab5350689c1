# Counts the bytes of working memory while `Plan.workspace` measures a call.

from libc.stdint cimport int64_t

from pyblasops._platform.atomics cimport atomic_add, atomic_get, atomic_replace

cdef struct Ledger:
    int64_t is_open
    int64_t held
    int64_t most

cdef Ledger ledger


cdef inline void note_bytes(int64_t change) noexcept nogil:
    cdef int64_t held, most
    if atomic_get(&ledger.is_open):
        held, most = atomic_add(&ledger.held, change), atomic_get(&ledger.most)
        while held > most and not atomic_replace(&ledger.most, most, held):
            most = atomic_get(&ledger.most)
