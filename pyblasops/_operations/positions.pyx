"""Finds the failed matrices of a stack, of which there may be very many."""

from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(object)

cdef enum:
    MAX_AXES = 64  # NumPy's limit


def indices_with(bytes statuses, tuple shape, int least, int most):
    """The indices, in a stack of this shape, whose statuses lie between the two, both included."""
    cdef Py_ssize_t[MAX_AXES] lengths
    cdef Py_ssize_t ndim = len(shape), position, rest, axis
    cdef const unsigned char* codes = statuses
    cdef list found = []
    for axis in range(ndim):
        lengths[axis] = shape[axis]
    for position in range(len(statuses)):
        if not least <= codes[position] <= most:
            continue
        index, rest = PyTuple_New(ndim), position
        for axis in range(ndim - 1, -1, -1):
            number = <object>(rest % lengths[axis] if axis else rest)
            Py_INCREF(number)
            PyTuple_SET_ITEM(index, axis, number)
            if axis:
                rest //= lengths[axis]
        if ndim:  # numbers form no cycle, and the collector would go through every tuple
            PyObject_GC_UnTrack(index)
        found.append(index)
    return found
