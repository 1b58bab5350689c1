"""Caches for the path of a small call. Without the GIL, each thread has its own.

Threads would compete for a shared one's lock, and for its entries' reference counts. Cython's
`dict.get` also borrows the entry, which another thread could free by emptying the cache.
"""

import functools

from pyblasops._free_threading.constants import immortal

from cpython.object cimport PyObject


cdef extern from "Python.h":
    PyObject* PyThreadState_GetDict()  # it is freed with the thread


cdef class PerThread:
    """Whatever `make()` gives: one for each thread, or with the GIL one for all."""

    def __init__(self, make):
        self.make, self.only = make, None if IS_FREE_THREADED else make()
        immortal(self)

    def __call__(self, *arguments, **keywords):
        return own(self)(*arguments, **keywords)

    @property
    def __wrapped__(self):
        return own(self).__wrapped__


cdef object of_this_thread(PerThread caches):
    cdef PyObject* state = PyThreadState_GetDict()
    if state == NULL:
        raise MemoryError
    cache = (<dict>state).get(caches)
    if cache is None:
        cache = (<dict>state)[caches] = caches.make()
    return cache


def lru_cache(maxsize=128, typed=False):
    """As that of `functools`, but without its methods."""

    def decorate(function):
        make = functools.partial(functools.lru_cache(maxsize, typed), function)
        return PerThread(make) if IS_FREE_THREADED else make()

    return decorate
