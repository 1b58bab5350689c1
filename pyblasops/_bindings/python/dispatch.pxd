from pyblasops._bindings.python.items cimport is_plain

# The default of `precision`. It equals "double" but is another object, so that a call that goes to
# `gpu` gets that module's default unless "double" was asked for.
cdef object DOUBLE

cdef bint any_foreign(str name, tuple arguments) except -1
cdef object forward(str name, tuple values)


cdef inline bint is_double(precision) noexcept:
    """A quick test, which may miss a string that was built at run time."""
    return precision is DOUBLE or precision is "double"  # equal literals are one object


cdef inline bint are_foreign(str name, first, second, third) except -1:
    """Whether a call with these arguments is for `forward`. None fills the spare places."""
    return (
        not (is_plain(first) and is_plain(second) and is_plain(third))
        and any_foreign(name, (first, second, third))
    )
