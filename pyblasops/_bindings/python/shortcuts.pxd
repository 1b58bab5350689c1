# The commonest calls, on small plain arrays of one floating type, without a HostCall or a plan.
# Each returns None for any other arguments, or if the matrix needs the careful route.

cimport numpy as cnp
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.dispatch cimport is_double
from pyblasops._bindings.python.explanation cimport is_explaining
from pyblasops._bindings.python.numpy_api cimport new_array, new_scalar
from pyblasops._core.view cimport DType, Index, Scalar, View, absent, in_double, itemsize, strided
from pyblasops._linalg.cholesky.operands cimport FACTOR
from pyblasops._linalg.lu.operands cimport LOGARITHM, VALUE
from pyblasops._linalg.solve.operands cimport PIVOTS, X
from pyblasops._products.gram cimport multiply_alone
from pyblasops._products.operands cimport A, ADDEND, B, RESULT
from pyblasops._products.problem cimport is_quick_product
from pyblasops._simd.table cimport (
    DETERMINANT,
    LU_FAMILY,
    PRODUCT,
    SOLVE,
    SOLVE_FAMILY,
    Family,
    Operation,
    Options,
    options_for,
)
from pyblasops._tasks.staging cimport widening
from pyblasops._tasks.unplanned cimport are_small, run_alone


cdef inline int read_plain(argument, View* view, bint vector_is_row) noexcept:
    """The number of axes, 1 to 3; or 0 if the argument does not qualify."""
    if is_explaining() or not cnp.PyArray_CheckExact(argument):
        return 0
    cdef int ndim = cnp.PyArray_NDIM(<ndarray>argument), last = ndim - 1, first = ndim == 3
    cdef int number = cnp.PyArray_TYPE(<ndarray>argument)
    cdef bint is_complex = number >= cnp.NPY_CFLOAT
    cdef unsigned precision = number - (cnp.NPY_CFLOAT if is_complex else cnp.NPY_FLOAT)
    if precision > 1 or <unsigned>last > 2 or not cnp.PyArray_ISBEHAVED_RO(<ndarray>argument):
        return 0
    cdef cnp.npy_intp* shape = cnp.PyArray_DIMS(<ndarray>argument)
    cdef cnp.npy_intp* strides = cnp.PyArray_STRIDES(<ndarray>argument)
    view[0] = strided(
        cnp.PyArray_DATA(<ndarray>argument),
        shape[first] if last or not vector_is_row else 1,
        shape[last] if last or vector_is_row else 1,
        strides[first], strides[last], <DType>(2 * is_complex + precision),
    )
    view.step = strides[0] if first else 0
    return ndim


cdef inline object new_like(array, const View* its_view, View* view):
    result = new_array(
        <Descr>cnp.PyArray_DESCR(<ndarray>array), cnp.PyArray_NDIM(<ndarray>array),
        cnp.PyArray_DIMS(<ndarray>array),
    )
    cdef Index size = itemsize(its_view.dtype)
    view[0] = strided(
        cnp.PyArray_DATA(<ndarray>result), its_view.rows, its_view.columns,
        its_view.columns * size, size, its_view.dtype,
    )
    return result


cdef inline object quick_product(a, b, bint takes_stacks):
    cdef View views[RESULT + 1]
    cdef Options options
    cdef Scalar value
    cdef int a_axes = read_plain(a, &views[A], True), b_axes = read_plain(b, &views[B], False)
    cdef cnp.npy_intp shape[3]
    cdef Index count = 1, size
    if a_axes == 3 or b_axes == 3:
        count = cnp.PyArray_DIM(<ndarray>a, 0) if takes_stacks and a_axes == b_axes else 0
        if not (count and count == cnp.PyArray_DIM(<ndarray>b, 0)):
            return None
    if not (
        a_axes and b_axes and views[A].dtype == views[B].dtype
        and views[A].columns == views[B].rows and is_quick_product(&views[A], &views[B], count)
    ):
        return None
    options = options_for(PRODUCT)
    size, shape[:] = itemsize(views[A].dtype), [count, views[A].rows, views[B].columns]
    views[ADDEND], result = absent(), None
    views[RESULT] = strided(&value, shape[1], shape[2], shape[2] * size, size, views[A].dtype)
    views[RESULT].step = shape[1] * views[RESULT].row_stride
    if a_axes + b_axes > 2:
        result = new_array(
            <Descr>cnp.PyArray_DESCR(<ndarray>a), min(a_axes, b_axes),
            shape + (0 if a_axes == 3 else 3 - a_axes),
        )
        views[RESULT].data = cnp.PyArray_BYTES(<ndarray>result)
    if multiply_alone(views, count, &options):
        return new_scalar(&value, <ndarray>a) if result is None else result


cdef inline bint read_square(a, View* view) noexcept:
    return (
        read_plain(a, view, False) == 2 and view.rows == view.columns and are_small(view.rows, 1, 1)
    )


cdef inline bint factor_quickly(
    Family family, View* views, int operands, int result, const Options* options, precision
) noexcept:
    cdef DType dtype = views[A].dtype
    if is_double(precision):
        dtype = in_double(dtype)
    elif precision is not "input":  # equal literals are one object
        return False
    return run_alone(family, views, 1, widening(dtype, views, operands, 1 << result), options)


cdef inline object quick_square(Family family, Operation operation, a, precision):
    """For `cholesky` and for `inv`, whose result has the same shape and place as the factor."""
    cdef View views[FACTOR + 1]
    cdef Options options
    if read_square(a, &views[A]):
        options = options_for(operation)
        result = new_like(a, &views[A], &views[FACTOR])
        if factor_quickly(family, views, FACTOR + 1, FACTOR, &options, precision):
            return result


cdef inline object quick_determinant(a, precision):
    cdef View views[LOGARITHM + 1]
    cdef Options options
    cdef Scalar value
    if read_square(a, &views[A]):
        options = options_for(DETERMINANT)
        views[VALUE], views[LOGARITHM] = strided(&value, 1, 1, 0, 0, views[A].dtype), absent()
        if factor_quickly(LU_FAMILY, views, LOGARITHM + 1, VALUE, &options, precision):
            return new_scalar(&value, <ndarray>a)


cdef inline object quick_solution(a, b, precision):
    cdef View views[X + 1]
    cdef Options options
    cdef int b_axes = read_plain(b, &views[B], False)
    if (
        0 < b_axes < 3 and read_square(a, &views[A]) and views[A].dtype == views[B].dtype
        and views[A].rows == views[B].rows and are_small(views[B].columns, 1, 1)
    ):
        options = options_for(SOLVE)
        result = new_like(b, &views[B], &views[X])
        views[PIVOTS] = absent()
        if factor_quickly(SOLVE_FAMILY, views, X + 1, X, &options, precision):
            return result
