from pyblasops._bindings.c cimport header
from pyblasops._bindings.systems cimport Fault

# For a caller that words its own errors.
cdef struct Outcome:
    bint keeps_inputs  # set by the caller: after a failure, a result that overlaps one is dropped
    Fault fault  # after BAD_ARGUMENT
    unsigned char* statuses  # one per problem, for the caller to free; NULL if all have the same

cdef header.Status run_any(const header.Call* call, const header.Stack* stack) noexcept nogil
cdef header.Status apply_any(
    const header.Request* request, const header.Stack* stack, Outcome* outcome
) noexcept nogil
cdef void spoil_results(const header.Request* request) noexcept nogil
