# Whether arrays share memory. The usual answers take a few comparisons; NumPy settles the rest.

cimport numpy as cnp
from numpy cimport ndarray

from pyblasops._core.view cimport Index, magnitude

cdef struct Extent:
    char* start
    char* stop


cdef inline Extent extent_of(ndarray array) noexcept:
    cdef Extent extent = Extent(cnp.PyArray_BYTES(array), cnp.PyArray_BYTES(array))
    cdef Index reach
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(array)):
        if cnp.PyArray_DIM(array, axis) == 0:
            return Extent(NULL, NULL)
        reach = (cnp.PyArray_DIM(array, axis) - 1) * cnp.PyArray_STRIDE(array, axis)
        extent.start += min(reach, 0)
        extent.stop += max(reach, 0)
    extent.stop += cnp.PyArray_ITEMSIZE(array)
    return extent


cdef inline bint may_overlap(ndarray first, ndarray second) except -1:
    cdef Extent one = extent_of(first), other = extent_of(second)
    if one.stop <= other.start or other.stop <= one.start:
        return False
    if cnp.PyArray_DATA(first) == cnp.PyArray_DATA(second):
        return True
    import numpy
    return numpy.may_share_memory(first, second, 1000)


cdef inline bint is_same_view(ndarray first, ndarray second) noexcept:
    cdef int ndim = cnp.PyArray_NDIM(first)
    return (
        cnp.PyArray_DATA(first) == cnp.PyArray_DATA(second) and ndim == cnp.PyArray_NDIM(second)
        and cnp.PyArray_TYPE(first) == cnp.PyArray_TYPE(second)
        and cnp.PyArray_CompareLists(cnp.PyArray_DIMS(first), cnp.PyArray_DIMS(second), ndim)
        and cnp.PyArray_CompareLists(cnp.PyArray_STRIDES(first), cnp.PyArray_STRIDES(second), ndim)
    )


cdef inline bint overlaps_itself(ndarray array) except -1:
    """It does not if each stride steps over everything that the smaller strides reach."""
    cdef Index reach, stride, other_stride
    cdef int axis, other, ndim = cnp.PyArray_NDIM(array)
    if cnp.PyArray_IS_C_CONTIGUOUS(array):
        return False
    for axis in range(ndim):
        reach, stride = cnp.PyArray_ITEMSIZE(array), magnitude(cnp.PyArray_STRIDE(array, axis))
        for other in range(ndim):
            other_stride = magnitude(cnp.PyArray_STRIDE(array, other))
            if other != axis and other_stride <= stride:
                reach += (cnp.PyArray_DIM(array, other) - 1) * other_stride
        if cnp.PyArray_DIM(array, axis) > 1 and stride < reach:
            from pyblasops._bindings.python.arguments import has_shared_elements
            return has_shared_elements(array)
    return False
