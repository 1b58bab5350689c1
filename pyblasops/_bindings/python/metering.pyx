"""Measures the memory of a call: its scratch, and the data of the arrays that it makes."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, malloc, realloc

from pyblasops._platform.ledger cimport Ledger, current_ledger, note_bytes, use_ledger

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


def peak_beyond_result(call):
    """The most bytes that it holds at once, less those of its result."""
    cdef Ledger ledger = Ledger(0, 0)
    cdef Ledger* outer = current_ledger()
    usual = PyDataMem_SetHandler(COUNTING)
    use_ledger(&ledger)
    try:
        _result = call()  # which must still be held below
    finally:
        use_ledger(outer)
        PyDataMem_SetHandler(usual)
    return ledger.most - ledger.held
