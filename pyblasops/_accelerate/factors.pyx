"""Turns our factors into what the originals return. NumPy would take several slow passes."""

cimport numpy as cnp
from libc.stdint cimport int32_t
from numpy cimport ndarray

from pyblasops._accelerate.inspection cimport last_axes, matrix_at, matrix_count
from pyblasops._bindings.python.numpy_api cimport array_or_scalar, new_array
from pyblasops._core.view cimport (
    FLOAT64,
    Index,
    View,
    absent,
    adjoint,
    at,
    block,
    diagonal,
    imag_at,
    put,
    real_at,
    transposed,
)
from pyblasops._linalg.lu.results cimport multiply_pivots, store_determinant
from pyblasops._simd.dense cimport copy, is_moderate, keep_lower, smallest_in

cnp.import_array()

cdef enum:
    SCALAR_SIDE = 8  # a triangle up to this side is copied a number at a time
    NUMPY_ELEMENTS = 1024  # NumPy transposes so few as fast as our kernel


cdef ndarray new_like(ndarray a):
    return new_array(a.dtype, a.ndim, a.shape)


def by_columns(ndarray a not None):
    """The same floating matrices, each with contiguous columns."""
    cdef ndarray turned = cnp.PyArray_SwapAxes(a, a.ndim - 2, a.ndim - 1), result
    cdef Index i
    if cnp.PyArray_IS_C_CONTIGUOUS(turned):
        return a
    if last_axes(a).rows * last_axes(a).columns <= NUMPY_ELEMENTS:
        result = cnp.PyArray_NewCopy(turned, cnp.NPY_CORDER)
    else:
        result = new_like(turned)
        for i in range(matrix_count(a)):
            copy(matrix_at(result, i), matrix_at(turned, i))
    return cnp.PyArray_SwapAxes(result, a.ndim - 2, a.ndim - 1)


cdef void copy_above_diagonal(View target, View source) noexcept:
    cdef Index n = target.rows, half = n // 2, rest = n - half, i, j
    cdef double sign = -1 if source.conjugate else 1
    if n > SCALAR_SIDE:
        copy_above_diagonal(block(target, 0, 0, half, half), block(source, 0, 0, half, half))
        copy(block(target, 0, half, half, rest), block(source, 0, half, half, rest))
        copy_above_diagonal(
            block(target, half, half, rest, rest), block(source, half, half, rest, rest)
        )
        return
    for i in range(n):
        for j in range(i + 1, n):
            put(at(target, i, j), target.dtype, real_at(source, i, j), sign * imag_at(source, i, j))


def restore_other_triangle(ndarray factor not None, ndarray a not None, bint lower):
    """Fill the zero triangle of a Cholesky factor with that of its matrix."""
    cdef Index i
    for i in range(matrix_count(a)):
        if lower:
            copy_above_diagonal(matrix_at(factor, i), matrix_at(a, i))
        else:
            copy_above_diagonal(transposed(matrix_at(factor, i)), transposed(matrix_at(a, i)))


def hermitian_from_lower(ndarray a not None):
    if a.ndim < 2 or last_axes(a).rows != last_axes(a).columns:
        raise ValueError("hermitian_from_lower: the matrix is not square")
    cdef ndarray result = cnp.PyArray_NewCopy(a, cnp.NPY_CORDER)
    cdef View matrix
    cdef Index i
    for i in range(matrix_count(a)):
        matrix = matrix_at(result, i)
        keep_lower(matrix)
        copy_above_diagonal(matrix, adjoint(matrix))
    return result


def determinants(ndarray lu not None, ndarray pivots not None, cnp.dtype dtype, bint as_logarithms):
    """From the results of our `lu_factor`: the values, or their signs and logarithms.

    Returns None if a pivot is too near underflow for that.
    """
    if last_axes(lu).rows != last_axes(lu).columns:
        raise ValueError("determinants: the matrix is not square")
    cdef ndarray values = new_array(dtype, lu.ndim - 2, lu.shape), logarithms = None
    cdef View value = last_axes(values), logarithm = absent(), factors
    cdef Index n = last_axes(lu).rows, i
    cdef double power
    if as_logarithms:
        logarithms = new_like(values.real)
        logarithm = last_axes(logarithms)
    for i in range(matrix_count(lu)):
        factors, power = matrix_at(lu, i), 0
        if not is_moderate(smallest_in(diagonal(factors)), FLOAT64):
            return None
        product = multiply_pivots(factors, <int32_t*>pivots.data + i * n, &power)
        store_determinant(product, power, value, logarithm)
        value.data += values.itemsize
        if as_logarithms:
            logarithm.data += logarithms.itemsize
    if not as_logarithms:
        return array_or_scalar(values)
    return (array_or_scalar(values), array_or_scalar(logarithms))
