"""The takers of NumPy's products. They are compiled, since the originals take under a microsecond.

Each collects the keywords that it does not know, which is quicker than a TypeError.
"""

import numpy as np

from pyblasops._accelerate import reasons
from pyblasops._accelerate.einsum_orders import find_arrangement
from pyblasops._bindings.python import contractions, powers, products, tensors

cimport numpy as cnp
from libc.string cimport memcpy
from numpy cimport ndarray

from pyblasops._accelerate.inspection cimport (
    ANY_ORDER,
    LARGE_SIDE,
    all_finite,
    flags_matter,
    screen_operand,
)
from pyblasops._bindings.python.overlap cimport may_overlap
from pyblasops._core.view cimport magnitude
from pyblasops._free_threading.caches cimport PerThread, own

cnp.import_array()

cdef enum:
    # On larger operands NumPy's Python costs little, and we see the products that it calls.
    SMALL_ELEMENTS = 16384
    COPIED_ELEMENTS = 256  # so few are copied to `out` in less time than our checks of it take
    PATTERN_BYTES = 256
    REMEMBERED_ARRANGEMENTS = 1024

cdef object KEYWORD = reasons.KEYWORD, SHAPE = reasons.SHAPE, NO_FASTER = reasons.NO_FASTER
cdef PerThread ARRANGEMENTS = PerThread(dict)
# `a @= b` passes these to np.matmul, by whether a is a vector.
cdef tuple IN_PLACE_AXES = ([(-2, -1)] * 3, [(-1,), (-2, -1), (-1,)])


cdef object multiply_into(out, product, ndarray a, ndarray b):
    if out is None:
        return product(a, b)
    if screen_operand(out, ANY_ORDER) is not None or not (
        cnp.PyArray_TYPE(a) == cnp.PyArray_TYPE(b) == cnp.PyArray_TYPE(out)
        and cnp.PyArray_ISWRITEABLE(out)
    ):
        return KEYWORD
    if cnp.PyArray_SIZE(out) > COPIED_ELEMENTS and not (may_overlap(out, a) or may_overlap(out, b)):
        return product(a, b, out)
    result = product(a, b)  # apart, since the original may yet need the operands
    if not (cnp.PyArray_CheckExact(result) and cnp.PyArray_SAMESHAPE(result, out)):
        return SHAPE
    if flags_matter():
        return reasons.ERRSTATE
    if cnp.PyArray_IS_C_CONTIGUOUS(out):
        memcpy(cnp.PyArray_DATA(out), cnp.PyArray_DATA(result), cnp.PyArray_NBYTES(out))
    else:
        cnp.PyArray_CopyInto(out, result)
    return out


def matmul(ndarray a, ndarray b, /, out=None, *, axes=None, **others):
    if others or axes is not None and (b.ndim < 2 or axes != IN_PLACE_AXES[<int>(a.ndim == 1)]):
        return KEYWORD
    return multiply_into(out, products.matmul, a, b)


def dot(ndarray a, ndarray b, out=None):
    if cnp.PyArray_Check(out) and not cnp.PyArray_IS_C_CONTIGUOUS(out):
        return KEYWORD
    return multiply_into(out, products.dot, a, b)


def matvec(ndarray x1, ndarray x2, /, out=None, **others):
    return KEYWORD if others else multiply_into(out, products.matvec, x1, x2)


def vecmat(ndarray x1, ndarray x2, /, out=None, **others):
    return KEYWORD if others else multiply_into(out, products.vecmat, x1, x2)


def vecdot(ndarray x1, ndarray x2, /, out=None, *, axis=-1, **others):
    if others or type(axis) is not int:
        return KEYWORD
    if axis == -1:
        return multiply_into(out, products.vecdot, x1, x2)
    if out is not None or max(x1.ndim, x2.ndim) > 2:  # such a result need not be in C order
        return KEYWORD
    return products.vecdot(x1, x2, axis=axis)


def outer(ndarray a, ndarray b, out=None):
    if out is not None:
        return KEYWORD
    return tensors.outer(a if a.ndim == 1 else a.ravel(), b if b.ndim == 1 else b.ravel())


cdef object as_factor(vectors, other):
    """NumPy's cross is so slow that converting a list, or integers beside floats, still pays."""
    if type(vectors) is list or type(vectors) is tuple:
        vectors = np.asarray(vectors)
    if cnp.PyArray_CheckExact(vectors) and cnp.PyArray_ISINTEGER(vectors):
        if cnp.PyArray_CheckExact(other) and cnp.PyArray_TYPE(other) == cnp.NPY_DOUBLE:
            return vectors.astype(float)
    return vectors


def cross(a, b, *, axis=None, **others):
    if others:
        return KEYWORD
    b = as_factor(b, a)
    a = as_factor(a, b)
    if reason := screen_operand(a, ANY_ORDER) or screen_operand(b, ANY_ORDER):
        return reason
    if axis is None:
        axis = -1
    if a.shape[axis] != 3 or b.shape[axis] != 3:
        return SHAPE
    return tensors.cross(a, b, axis=axis)


def tensordot(ndarray a, ndarray b, axes=2):
    if max(cnp.PyArray_SIZE(a), cnp.PyArray_SIZE(b)) > SMALL_ELEMENTS:
        return NO_FASTER
    return contractions.tensordot(a, b, axes)


def multi_dot(arrays, *, out=None):
    if out is not None or type(arrays) not in (list, tuple):
        return KEYWORD
    for array in arrays:
        if reason := screen_operand(array, ANY_ORDER):
            return reason
        if array.ndim > 2 or len(arrays) < 3:  # two go straight to np.dot
            return SHAPE
        if array.size > SMALL_ELEMENTS:
            return NO_FASTER
    return contractions.multi_dot(arrays)


def matrix_power(ndarray a, n):
    if type(n) is not int or n < 2:  # NumPy needs no product, or calls inv first
        return KEYWORD
    return powers.matrix_power(a, n) if a.shape[a.ndim - 1] <= LARGE_SIDE else NO_FASTER


cdef bytes stride_pattern(tuple arrays):
    """All that the order of a result of NumPy's iterator depends on: how the strides rank."""
    cdef char pattern[PATTERN_BYTES]
    cdef ndarray array
    cdef int length = 0, axis, other, rank
    for array in arrays:
        if length + 1 + array.ndim > PATTERN_BYTES:
            raise ValueError("einsum: too many axes to remember")
        for axis in range(array.ndim):
            rank = 2 + (array.strides[axis] != 0)
            for other in range(array.ndim):
                rank += magnitude(array.strides[other]) < magnitude(array.strides[axis])
            pattern[length + axis] = 1 if array.shape[axis] == 1 else rank
        pattern[length + array.ndim] = 0
        length += array.ndim + 1
    return pattern[:length]


cdef tuple arrangement_for(str subscripts, tuple arrays, optimize):
    key = subscripts, stride_pattern(arrays)
    if optimize is not False:
        key = key, optimize, tuple([array.shape for array in arrays])
    cdef dict arrangements = <dict>own(ARRANGEMENTS)
    arrangement = arrangements.get(key)
    if arrangement is None:
        if len(arrangements) >= REMEMBERED_ARRANGEMENTS:
            arrangements.clear()
        arrangement = arrangements[key] = find_arrangement(subscripts, arrays, optimize)
    return arrangement


def einsum(subscripts, /, *arrays, optimize=False, **others):
    if others or type(subscripts) is not str or not isinstance(optimize, (bool, str)):
        return KEYWORD
    if len(arrays) < 2:  # mostly a view
        return NO_FASTER
    for array in arrays:
        if reason := screen_operand(array, ANY_ORDER):
            return reason
        if optimize is not False and not (
            cnp.PyArray_SIZE(array) <= SMALL_ELEMENTS and cnp.PyArray_ISONESEGMENT(array)
        ):
            return NO_FASTER
    order, finish = arrangement_for(subscripts, arrays, optimize)
    result = contractions.einsum(subscripts, *arrays, order=order, optimize=optimize)
    if len(arrays) > 2 and not all_finite(result):  # another order of sums may turn inf into NaN
        return reasons.NOT_FINITE
    return result if finish is None else finish(result)
