from cpython.object cimport PyObject

# A vectorcall function. A method in C has the same form, with `self` in place of the callable.
ctypedef PyObject* (*Entry)(
    PyObject* callable, PyObject** arguments, size_t count, PyObject* keywords
) noexcept

cdef Entry entry_of(target) noexcept
cdef int set_entry(target, Entry entry, bint is_original) except -1
