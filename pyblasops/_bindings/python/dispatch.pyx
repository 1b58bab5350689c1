"""Passes a call on to `autograd`, `gpu` or NumPy if one of its arrays belongs there."""

from pyblasops._bindings.python import foreign
from pyblasops._free_threading.constants import immortal

cimport numpy as cnp

from pyblasops._bindings.python.explanation cimport describe_elsewhere, take_request
from pyblasops._bindings.python.items cimport unusual_items

cnp.import_array()

DOUBLE = immortal(foreign.Default("double"))


cdef bint any_foreign(str name, tuple arguments) except -1:
    for item in unusual_items(arguments):
        if foreign.route_of(name, item) is not None:
            return True
    return False


cdef object forward(str name, tuple values):
    """Make the call elsewhere. `values` are all the arguments, in order."""
    cdef bint is_explained = take_request()
    route, call = foreign.prepare(name, values)
    if is_explained:
        describe_elsewhere(name, route, {})
    return call()
