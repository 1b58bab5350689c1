from libc.stdint cimport int64_t

cdef struct Ledger:
    int64_t held
    int64_t most

cdef Ledger* current_ledger() noexcept nogil
cdef void use_ledger(Ledger* ledger) noexcept nogil
cdef void note_bytes(int64_t change) noexcept nogil
