# Small steps that the functions on arrays of any numeric type share.

cimport numpy as cnp
from numpy cimport ndarray

from pyblasops._bindings.python.call cimport HostCall
from pyblasops._bindings.python.explanation cimport describe_elsewhere


cdef inline bint is_numeric(ndarray array) noexcept:
    return cnp.PyArray_ISNUMBER(array) or cnp.PyArray_ISOBJECT(array)


cdef inline int leave_to_numpy(HostCall call) except -1:
    """Say that NumPy computes from here on. A call that is being explained ends here."""
    if call.copies is not None:
        describe_elsewhere(call.name, "numpy", call.copies)


cdef inline ndarray with_last(ndarray array, axis):
    """The array with `axis` moved to the end, or None if it has no such axis."""
    cdef int ndim = cnp.PyArray_NDIM(array)
    if not (hasattr(axis, "__index__") and -ndim <= axis < ndim):
        return None
    order = list(range(ndim))
    order.append(order.pop(axis))
    return array.transpose(order)
