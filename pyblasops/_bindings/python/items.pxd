cimport numpy as cnp


cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_NTYPES_LEGACY  # NumPy numbers its own dtypes below this
    bint is_numpy_number "PyArray_CheckAnyScalarExact"(object)


cdef inline bint is_plain(argument) noexcept:
    """Whether this is None, a number, or an array of NumPy's own class and types."""
    if argument is None:
        return True
    if cnp.PyArray_CheckExact(argument):
        return 0 <= cnp.PyArray_TYPE(<cnp.ndarray>argument) < NPY_NTYPES_LEGACY
    return (
        type(argument) is float or type(argument) is int or type(argument) is complex
        or type(argument) is bool or is_numpy_number(argument)
    )


cpdef list unusual_items(argument)
