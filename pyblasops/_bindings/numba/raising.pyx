"""Decides, for compiled code that has met a problem, whether it may raise an exception.

Numba drops an exception that leaves the body of a `prange` loop, together with the iterations that
the thread had left. So there we warn instead, and the caller goes on with NaN.
"""

import warnings

from scipy.linalg import LinAlgWarning

from cpython.exc cimport PyErr_Fetch, PyErr_Restore
from cpython.object cimport PyObject


cdef extern from "Python.h" nogil:
    ctypedef struct PyThreadState:
        int gilstate_counter

    PyThreadState* PyGILState_GetThisThreadState()
    bint PyGILState_Check()


cdef bint is_in_parallel_loop() noexcept nogil:
    """Numba has no such test, but its threads can be told by their state.

    Workers are unknown to Python. The thread that starts a loop works in it too, after it has
    claimed the GIL once more and released it; `nogil=True` releases it without that claim.
    """
    cdef PyThreadState* state = PyGILState_GetThisThreadState()
    return state == NULL or (state.gilstate_counter > 1 and not PyGILState_Check())


cdef bint warn(message, category, bint may_raise) except -1:
    """True if the filters make the warning an error, and the caller is to raise it."""
    try:
        warnings.warn(message, category, stacklevel=1)
    except category as warning:
        if may_raise:
            return True
        warnings.showwarning(warning, category, "<prange>", 0)
    return False


cdef bint warn_from_compiled(const char* text, bint is_warning, bint may_raise) noexcept with gil:
    # The loop's own code may have left an exception on this thread, which must survive.
    cdef PyObject* pending[3]
    PyErr_Fetch(&pending[0], &pending[1], &pending[2])
    try:
        if is_warning:
            return warn(text.decode(), LinAlgWarning, may_raise)
        message = f"{text.decode()}; the result is NaN, because an error cannot leave prange"
        return warn(message, RuntimeWarning, may_raise)
    finally:
        PyErr_Restore(pending[0], pending[1], pending[2])


cdef int must_raise(const char* text, int is_warning) noexcept nogil:
    cdef bint may_raise = not is_in_parallel_loop()
    if may_raise and not is_warning:
        return True
    return warn_from_compiled(text, is_warning, may_raise)


must_raise_address = <size_t>&must_raise
