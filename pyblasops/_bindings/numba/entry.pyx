"""What Numba's code calls: a routine, and then, if its status is not OK, `settle`.

Numba drops an exception that leaves the body of a `prange` loop, together with the iterations that
the thread had left. So there we warn instead, and the caller goes on with NaN.
"""

from pyblasops._bindings.numba import reporting

from cpython.exc cimport PyErr_Fetch, PyErr_Restore
from cpython.object cimport PyObject
from libc.stdlib cimport free
from libc.string cimport memchr

from pyblasops._bindings.c cimport header
from pyblasops._bindings.c.entries cimport Outcome, apply_any, spoil_results
from pyblasops._bindings.c.shortcuts cimport apply_directly
from pyblasops._bindings.systems cimport (
    BAD_PIVOT,
    BOTH_TRIANGLES,
    NAN_PARAMETER,
    OTHER_TRIANGLE,
    SHARED_ELEMENTS,
)
from pyblasops._core.view cimport Index
from pyblasops._platform.pool cimport MAX_THREADS
from pyblasops._tasks.unplanned cimport LONE_SIDE


cdef extern from "Python.h" nogil:
    ctypedef struct PyThreadState:
        int gilstate_counter

    PyThreadState* PyGILState_GetThisThreadState()
    bint PyGILState_Check()

# lowering.py repeats this layout.
cdef struct Call:
    header.Request request
    Outcome outcome

cdef dict FAULTS = {
    BAD_PIVOT: "pivot",
    OTHER_TRIANGLE: "other triangle",
    BOTH_TRIANGLES: "both triangles",
    NAN_PARAMETER: "NaN",
    SHARED_ELEMENTS: "shared elements",
}


cdef bint is_in_parallel_loop() noexcept nogil:
    """Numba has no such test, but its threads can be told by their state.

    Workers are unknown to Python. The thread that starts a loop works in it too, after it has
    claimed the GIL once more and released it; `nogil=True` releases it without that claim.
    """
    cdef PyThreadState* state = PyGILState_GetThisThreadState()
    return state == NULL or (state.gilstate_counter > 1 and not PyGILState_Check())


cdef inline bint is_large(const header.Array* array) noexcept nogil:
    return array.batch_axes or max(array.rows, array.columns) > LONE_SIDE


cdef int apply_call(Call* call, Index result) noexcept nogil:
    """`result` is the place of a result, which has all the batch axes."""
    cdef const header.Array* arrays = call.request.arrays
    cdef header.Stack shared
    if apply_directly(&call.request):
        return header.OK
    if not (is_large(&arrays[0]) or is_large(&arrays[result])) or is_in_parallel_loop():
        return apply_any(&call.request, NULL, &call.outcome)
    shared = header.Stack(0, NULL, NULL, 0, MAX_THREADS)
    return apply_any(&call.request, &shared, &call.outcome)


cdef int report(
    const Call* call, int status, const char* description, const Index* lengths, Index count,
    Index problems, bint may_raise,
) noexcept with gil:
    # The loop's own code may have left an exception on this thread, which must survive.
    cdef PyObject* pending[3]
    PyErr_Fetch(&pending[0], &pending[1], &pending[2])
    try:
        failed = reporting.FailedCall(description, [lengths[i] for i in range(count)])
        if status == header.BAD_ARGUMENT:
            failed.refuse(FAULTS.get(call.outcome.fault), call.request.flags)
        elif status >= header.NO_MEMORY:
            failed.end(status)
        elif call.outcome.statuses:
            failed.report(call.outcome.statuses[:problems])
        else:
            failed.report(bytes([status]) * problems)
    except BaseException as exception:
        if may_raise:
            return reporting.prepare(exception)
        reporting.show_in_prange(exception)
    finally:
        PyErr_Restore(pending[0], pending[1], pending[2])
    return 0


cdef int settle(
    Call* call, int status, const char* description, const Index* lengths, Index count,
    Index problems,
) noexcept nogil:
    """Warn, or prepare an exception. Returns its place in `reporting.PENDING` from 1, or else 0."""
    cdef bint may_raise = not is_in_parallel_loop(), raises = call.outcome.keeps_inputs
    cdef const unsigned char* statuses = call.outcome.statuses
    cdef int exception = 0
    if status >= header.NO_MEMORY:
        if not may_raise:
            spoil_results(&call.request)
    elif status > header.ILL_CONDITIONED and raises and not may_raise:
        apply_any(&call.request, NULL, NULL)  # in case the result was dropped, to keep an input
    if (
        raises or status == header.ILL_CONDITIONED or status >= header.NO_MEMORY
        or statuses and memchr(statuses, header.ILL_CONDITIONED, problems)
    ):
        exception = report(call, status, description, lengths, count, problems, may_raise)
    free(call.outcome.statuses)
    return exception


apply_address = <size_t>&apply_call
settle_address = <size_t>&settle
