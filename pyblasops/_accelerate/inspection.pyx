"""Quick looks at operands and results, for anything on which we might differ from the original."""

import numpy as np

from pyblasops._accelerate import reasons

cimport numpy as cnp
from libc.math cimport fabs, isfinite, sqrt

from pyblasops._core.view cimport (
    FLOAT32,
    DType,
    Index,
    View,
    diagonal,
    is_complex,
    itemsize,
    magnitude,
    real_at,
    real_type,
    strided,
    tiny,
    transposed,
)
from pyblasops._platform.floating_point cimport (
    FE_INVALID,
    FE_OVERFLOW,
    FE_UNDERFLOW,
    feclearexcept,
    fetestexcept,
)
from pyblasops._simd.dense cimport measure, size_at, smallest_in
from pyblasops._simd.table cimport active, larger

cnp.import_array()

cdef object NOT_AN_ARRAY = reasons.NOT_AN_ARRAY, TYPE = reasons.TYPE, SHAPE = reasons.SHAPE
cdef object LAYOUT = reasons.LAYOUT, NOT_FINITE = reasons.NOT_FINITE, NO_FASTER = reasons.NO_FASTER
cdef tuple PLAIN_TYPES = tuple(map(np.dtype, "fdFD"))  # by DType
cdef int WATCHED_FLAGS = FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW
cdef double SINGLE_ROOT = 1e15, DOUBLE_ROOT = 1e145  # their squares are well within range

# NumPy's BLAS runs a product of so many terms near the hardware's limit, on threads of its own.
# Those go on spinning after NumPy's other calls, and would take cores from ours. So we take such a
# product only if it is thin: with a side up to the first bound, and another up to the second.
cdef double THREADED_TERMS = 2 ** 18
cdef Index THIN_SHORTEST = 16, THIN_MIDDLE = 64

# With registers of so few bytes, LAPACK is faster on all but small matrices. These are the sides up
# to which we were faster on the x86 baseline.
cdef enum:
    NARROW_BYTES = 16
    NARROW_SPECTRAL_SIDE = 12
    NARROW_FACTORED_SIDE = 16
    NARROW_STACK_SIDE = 32
    SHORT_STACK = 4

# On AVX2, LAPACK's complex LU and Cholesky are so near the hardware's limit beyond this side that
# our checks cost more than we gain.
cdef enum:
    AVX2_BYTES = 32
    AVX2_COMPLEX_SIDE = 384


cdef inline int floating_code(ndarray array) noexcept:
    """Its DType, or -1."""
    cdef int number = cnp.PyArray_TYPE(array)
    cdef bint has_parts = number >= cnp.NPY_CFLOAT
    cdef unsigned precision = number - (cnp.NPY_CFLOAT if has_parts else cnp.NPY_FLOAT)
    return 2 * has_parts + precision if precision <= 1 else -1


cdef View last_axes(ndarray array) noexcept:
    """The first matrix of a floating array, where a vector is a row."""
    cdef View view = strided(array.data, 1, 1, 0, 0, <DType>floating_code(array))
    cdef int ndim = array.ndim
    if ndim > 0:
        view.columns, view.column_stride = array.shape[ndim - 1], array.strides[ndim - 1]
    if ndim > 1:
        view.rows, view.row_stride = array.shape[ndim - 2], array.strides[ndim - 2]
    return view


cdef View matrix_at(ndarray array, Index index) noexcept:
    cdef View view = last_axes(array)
    cdef int axis
    for axis in range(array.ndim - 3, 0, -1):
        view.data += index % array.shape[axis] * array.strides[axis]
        index //= array.shape[axis]
    view.data += index * array.strides[0] if index else 0
    return view


cdef Index matrix_count(ndarray array) noexcept:
    return cnp.PyArray_MultiplyList(array.shape, max(array.ndim - 2, 0))


cdef inline double largest_in(View matrix) noexcept:
    size = measure(matrix)
    return size.largest if size.norm == size.norm else size.norm


cpdef double largest(ndarray array) noexcept:
    """The largest real or imaginary part of a floating array, in magnitude; NaN if one is."""
    cdef DType dtype = <DType>floating_code(array), real = real_type(dtype)
    cdef Index span = itemsize(dtype), size = span, axis, i
    cdef bint ascends = True
    for axis in range(array.ndim):
        size *= array.shape[axis]
        span += (array.shape[axis] - 1) * array.strides[axis]
        ascends &= array.strides[axis] >= 0
    if size == 0:
        return 0
    if ascends and span <= size:  # as one column, whatever the order of its axes
        return largest_in(strided(array.data, span // itemsize(real), 1, itemsize(real), 0, real))
    cdef double found = 0
    for i in range(matrix_count(array)):
        found = larger(found, largest_in(matrix_at(array, i)))
    return found


cdef bint has_ordered_batch(ndarray array, int core_axes) noexcept:
    """NumPy lays the batch axes of a result out as those of the operands lie, and we in C order."""
    cdef Index last = 0, stride
    cdef int axis
    for axis in range(array.ndim - core_axes - 1, -1, -1):
        stride = magnitude(array.strides[axis])
        if array.shape[axis] > 1 and stride:
            if stride < last:
                return False
            last = stride
    return True


cpdef bint is_faster(ndarray a, bint is_spectral=True) noexcept:
    """Than LAPACK. An oblong matrix counts as the square one that takes as much arithmetic."""
    if active.bytes > AVX2_BYTES:
        return True
    cdef View matrix = last_axes(a)
    cdef double shorter = min(matrix.rows, matrix.columns)
    if active.bytes > NARROW_BYTES:
        return is_spectral or not is_complex(matrix.dtype) or shorter <= AVX2_COMPLEX_SIDE
    cdef double side = NARROW_SPECTRAL_SIDE if is_spectral else NARROW_FACTORED_SIDE
    if matrix_count(a) >= SHORT_STACK:
        side = NARROW_STACK_SIDE
    return shorter * matrix.rows * matrix.columns <= side ** 3


cdef object screen_operand(operand, int checks):
    """The reason to pass a call with this operand on, or None."""
    if not cnp.PyArray_CheckExact(operand):
        return NOT_AN_ARRAY
    cdef ndarray array = <ndarray>operand
    cdef int axis
    if floating_code(array) < 0 or not cnp.PyArray_ISBEHAVED_RO(array):
        return TYPE
    if (<cnp.dtype>cnp.PyArray_DESCR(array)) is not PLAIN_TYPES[floating_code(array)]:
        if array.dtype.metadata is not None:  # the originals differ in whether they keep it
            return TYPE
    if array.ndim == 0:
        return SHAPE
    for axis in range(array.ndim):
        if array.shape[axis] == 0:
            return SHAPE
    if array.ndim > 2 and not checks & ANY_ORDER:
        if not has_ordered_batch(array, 1 if checks & VECTORS else 2):
            return LAYOUT
    if checks & FACTORED and not is_faster(array, False):
        if last_axes(array).rows == last_axes(array).columns:
            return NO_FASTER
    if checks & FINITE_OPERANDS and not isfinite(largest(array)):
        return NOT_FINITE


def screen(int checks, *operands):
    """For the operands that a taker has had to unpack."""
    for operand in operands:
        if (reason := screen_operand(operand, checks)) is not None:
            return reason


cdef inline bint suits_blas(View matrix) noexcept:
    return itemsize(matrix.dtype) in (matrix.row_stride, matrix.column_stride)


cdef object screen_product(ndarray a, ndarray b, int checks):
    cdef View left = last_axes(a), right = last_axes(b)
    if b.ndim == 1:
        right = transposed(right)
    cdef Index m = left.rows, k = left.columns, n = right.columns
    if checks & DOT:
        # np.dot scales by a lone element, which keeps a -0 and, if it is 0, drops a NaN.
        if k == 1 and 1 in (m, n) or a.ndim > 1 and b.ndim > 2:  # the last is deprecated
            return SHAPE
    if <double>m * k * n < THREADED_TERMS or max(a.ndim, b.ndim) > 2:
        return None
    cdef Index shortest = min(m, k, n), middle = m + k + n - max(m, k, n) - shortest
    if k > 1 and left.dtype == right.dtype and suits_blas(left) and suits_blas(right):
        return NO_FASTER if shortest > THIN_SHORTEST or middle > THIN_MIDDLE else None


cdef bint all_finite(result) except -1:
    """For an array, a number, or a tuple or list of them."""
    if cnp.PyArray_CheckExact(result):
        return floating_code(<ndarray>result) < 0 or isfinite(largest(<ndarray>result))
    if isinstance(result, float):
        return isfinite(<double>result)
    if isinstance(result, (tuple, list)):
        for part in result:
            if not all_finite(part):
                return False
        return True
    cdef double complex number = complex(result)
    return isfinite(number.real) and isfinite(number.imag)


cdef inline bint has_safe_square(double norm, bint is_single) noexcept:
    if is_single:
        return norm == 0 or 1 / SINGLE_ROOT < norm < SINGLE_ROOT
    return norm == 0 or 1 / DOUBLE_ROOT < norm < DOUBLE_ROOT


cdef bint has_safe_squares(norms) except -1:
    if not cnp.PyArray_CheckExact(norms):
        return has_safe_square(norms, not isinstance(norms, float))
    cdef ndarray flat = norms.ravel("K")
    cdef View row = last_axes(flat)
    cdef bint is_single = row.dtype == FLOAT32
    cdef Index i
    for i in range(row.columns):
        if not has_safe_square(real_at(row, 0, i), is_single):
            return False
    return True


cdef void clear_flags() noexcept:
    if fetestexcept(WATCHED_FLAGS):  # testing is much the quicker
        feclearexcept(WATCHED_FLAGS)


cdef bint flags_matter() except -1:
    """Whether NumPy might have said or done something else, given the flags that we have raised."""
    cdef int raised = fetestexcept(WATCHED_FLAGS)
    return np.geterr()["under"] != "ignore" if raised == FE_UNDERFLOW else raised != 0


def precision_for(ndarray a not None, precision="input"):
    """Ours, where that is the original's.

    Small matrices get double precision regardless, so that one in single precision has the same
    result alone and in a stack, as it has in SciPy.
    """
    return "double" if last_axes(a).columns <= MIDDLE_SIDE else precision


def one_norm(ndarray matrix not None):
    return measure(last_axes(matrix)).norm


def is_surely_regular(ndarray a not None, determinants, double limit):
    """By Hadamard's inequality, a determinant of this size rules out a small pivot."""
    cdef double n = last_axes(a).columns, least = smallest(determinants)
    return least > max(tiny(<DType>floating_code(a)), limit * (sqrt(2 * n) * largest(a)) ** n)


cpdef double smallest(values) except -1:
    """The smallest magnitude among floating values."""
    if isinstance(values, float):
        return fabs(values)
    if isinstance(values, ndarray):
        flat = values.ravel()
        return smallest_in(transposed(last_axes(flat)))
    return abs(complex(values))


def has_small_pivot(ndarray factor not None, ndarray a not None, double limit):
    """Whether a factor's diagonal comes within `limit` times the largest element of its matrix."""
    cdef double surely_large = limit * largest(a), pivot
    cdef Index i
    for i in range(matrix_count(factor)):
        pivot = smallest_in(diagonal(matrix_at(factor, i)))
        if pivot <= surely_large and pivot <= limit * largest_in(matrix_at(a, i)):
            return True
    return False


def has_large_solution(ndarray x not None, ndarray a not None, double limit):
    """Whether a solution's largest element, times that of its matrix, reaches `limit`."""
    cdef Index i
    if largest(x) * largest(a) < limit:
        return False
    for i in range(matrix_count(a)):
        if not largest_in(matrix_at(x, i)) * largest_in(matrix_at(a, i)) < limit:
            return True
    return False


def is_conditioned_within(ndarray a not None, ndarray inverse not None, double limit):
    """Whether all condition numbers in the 1-norm are below `limit`."""
    cdef double side = a.shape[a.ndim - 1], bound = 2 * side  # on a norm, by the largest part
    cdef Index i
    if bound * largest(a) * bound * largest(inverse) < limit:
        return True
    for i in range(matrix_count(a)):
        if not measure(matrix_at(a, i)).norm * measure(matrix_at(inverse, i)).norm < limit:
            return False
    return True


cdef bint has_between(View row, double low, double high) noexcept:
    cdef Index j
    for j in range(row.columns):
        if low <= size_at(row, 0, j) <= high:
            return True
    return False


def with_small_values(ndarray values not None, double limit, double least=0, double gap=0):
    """The rows of `values`, counted flat, with one from `least` to `limit` times their largest.

    With a `gap`, only those whose next larger value is at least so many times `limit`.
    """
    cdef ndarray rows = values
    if values.ndim > 2:
        rows = values.reshape(-1, values.shape[values.ndim - 1])
    cdef View row = last_axes(rows)
    cdef double surely_large = limit * largest(rows), top
    cdef Index count = row.rows, i
    found = []
    row.rows = 1
    for i in range(count):
        if smallest_in(transposed(row)) <= surely_large:
            top = largest_in(row)
            if has_between(row, least * top, limit * top) and not (
                gap and has_between(row, limit * top, gap * limit * top)
            ):
                found.append(i)
        row.data += row.row_stride
    return found


def has_doubtful_reflector(ndarray taus not None, Index count, double limit):
    """Whether rounding may have chosen the sign of one of the first `count` reflectors of a QR.

    The real part of a reflector's tau is 1 + |x[0]| / |x|, or 0 if x has nothing to eliminate. The
    sign turns where x[0] passes through zero, and where the rest of x vanishes.
    """
    cdef View rows
    cdef Index matrix, i, j
    cdef double tau
    for matrix in range(matrix_count(taus)):
        rows = matrix_at(taus, matrix)
        for i in range(rows.rows):
            for j in range(1, count):  # the first column has not been rounded yet
                tau = real_at(rows, i, j)
                if not 1 + limit < tau < 2 - limit:
                    return True
    return False
