cimport cython

from pyblasops._free_threading.build cimport IS_FREE_THREADED


@cython.final
cdef class PerThread:
    cdef object make
    cdef object only  # with the GIL

cdef object of_this_thread(PerThread caches)


cdef inline object own(PerThread caches):
    return of_this_thread(caches) if IS_FREE_THREADED else caches.only
