"""Counts the bytes of working memory while `Plan.workspace` measures a call.

A ledger is that of one thread, and of the workers that help it, so other calls do not count.
"""

from pyblasops._platform.atomics cimport atomic_add, atomic_get, atomic_replace


cdef extern from *:
    """
    static thread_local void* ledger_here;
    """
    void* ledger_here


cdef Ledger* current_ledger() noexcept nogil:
    """NULL unless this thread's call is being measured."""
    return <Ledger*>ledger_here


cdef void use_ledger(Ledger* ledger) noexcept nogil:
    global ledger_here
    ledger_here = ledger


cdef void note_bytes(int64_t change) noexcept nogil:
    cdef Ledger* ledger = current_ledger()
    cdef int64_t held, most
    if ledger:
        held, most = atomic_add(&ledger.held, change), atomic_get(&ledger.most)
        while held > most and not atomic_replace(&ledger.most, most, held):
            most = atomic_get(&ledger.most)
