"""Stops the counting of references to our constants.

Without the GIL, threads that use one object pass its count between their cores, which takes longer
than a small call. Python leaves the count of an immortal object alone.
"""

import gc
import sys
from contextvars import ContextVar
from functools import partial
from types import CellType, CodeType, FunctionType, SimpleNamespace

from libc.stdint cimport UINT32_MAX

from pyblasops._free_threading.build cimport IS_FREE_THREADED


cdef extern from "Python.h":
    """
    #ifdef Py_GIL_DISABLED
    #define was_made_by_this_thread(item) _Py_IsOwnedByCurrentThread(item)
    #else
    #define was_made_by_this_thread(item) 0
    #endif
    """
    bint was_made_by_this_thread(object)
    Py_ssize_t Py_REFCNT(object)
    void Py_SET_REFCNT(object, Py_ssize_t count)

cdef Py_ssize_t IMMORTAL_COUNT = <Py_ssize_t>UINT32_MAX + 1
cdef set PLAIN_TYPES = {float, tuple, list, dict, set, frozenset}
PLAIN_TYPES |= {CellType, CodeType, ContextVar, SimpleNamespace, partial}


cdef bint is_ours(item) except -1:
    module = getattr(item, "__module__", type(item).__module__)
    return type(item) in PLAIN_TYPES or str(module).startswith("pyblasops")


cdef list parts_of(item):
    if type(item) is FunctionType:  # without its globals
        return [item.__code__, item.__closure__, item.__defaults__, item.__kwdefaults__]
    return [item.co_consts] if type(item) is CodeType else gc.get_referents(item)


def immortal(constant):
    """The constant, of which nothing will be freed. Call it before other threads can reach that.

    It covers the plain data, and our own functions and objects, in it; but no other library's.
    """
    cdef list pending = [constant] if IS_FREE_THREADED else []
    cdef dict seen = {}
    while pending:
        item = pending.pop()
        if id(item) in seen or not is_ours(item):
            continue
        seen[id(item)] = item
        pending += parts_of(item)
        # A class or a top-level function has a huge count already, which the collector manages.
        if was_made_by_this_thread(item) and Py_REFCNT(item) < UINT32_MAX:
            Py_SET_REFCNT(item, IMMORTAL_COUNT)
    return constant


def make_globals_immortal(package):
    """Those of the package's modules. A compiled module's `cdef` variables are not among them."""
    if IS_FREE_THREADED:
        modules = [vars(x) for name, x in sys.modules.copy().items() if name.startswith(package)]
        immortal([item for x in modules for name, item in x.items() if name != "__builtins__"])
