"""Measures the memory of a call: its scratch, and the data of the arrays that it makes."""

import threading

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, malloc, realloc

from pyblasops._core.ledger cimport ledger, note_bytes
from pyblasops._platform.atomics cimport atomic_get, atomic_set

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void*, size_t) noexcept nogil
        void* (*calloc)(void*, size_t, size_t) noexcept nogil
        void* (*realloc)(void*, void*, size_t) noexcept nogil
        void (*free)(void*, void*, size_t) noexcept nogil

    ctypedef struct PyDataMem_Handler:
        unsigned char version
        PyDataMemAllocator allocator

    object PyDataMem_SetHandler(object handler)  # for this thread; returns the one before


cdef void* counted_malloc(void* context, size_t size) noexcept nogil:
    note_bytes(size)
    return malloc(size)


cdef void* counted_calloc(void* context, size_t count, size_t size) noexcept nogil:
    note_bytes(count * size)
    return calloc(count, size)


cdef void* plain_realloc(void* context, void* data, size_t size) noexcept nogil:
    """No operation resizes an array."""
    return realloc(data, size)


cdef void counted_free(void* context, void* data, size_t size) noexcept nogil:
    note_bytes(-<int64_t>size)
    free(data)


cdef PyDataMem_Handler counting
counting.version = 1
counting.allocator = PyDataMemAllocator(
    NULL, counted_malloc, counted_calloc, plain_realloc, counted_free
)
cdef object COUNTING = PyCapsule_New(&counting, b"mem_handler", NULL)
cdef object one_at_a_time = threading.RLock()


def peak_beyond_result(call):
    """The most bytes that it holds at once, less those of its result."""
    with one_at_a_time:
        atomic_set(&ledger.held, 0)
        atomic_set(&ledger.most, 0)
        usual = PyDataMem_SetHandler(COUNTING)
        atomic_set(&ledger.is_open, True)
        try:
            _result = call()  # which must still be held below
        finally:
            atomic_set(&ledger.is_open, False)
            PyDataMem_SetHandler(usual)
        return atomic_get(&ledger.most) - atomic_get(&ledger.held)
