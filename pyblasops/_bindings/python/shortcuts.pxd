# The commonest calls, on small plain arrays of one floating type, without a Call or a plan.
# Each returns None for any other arguments, or if the matrix needs the careful route.

cimport numpy as cnp
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.dispatch cimport is_double
from pyblasops._bindings.python.explanation cimport requests
from pyblasops._bindings.python.numpy_api cimport new_array, new_scalar
from pyblasops._core.view cimport DType, Index, Scalar, View, absent, in_double, itemsize, strided
from pyblasops._products.gram cimport multiply_alone
from pyblasops._products.problem cimport is_quick_product
from pyblasops._simd.table cimport (
    DETERMINANT,
    LU_FAMILY,
    SOLVE,
    SOLVE_FAMILY,
    Family,
    Operation,
    Options,
)
from pyblasops._tasks.staging cimport widening
from pyblasops._tasks.unplanned cimport are_small, factor_alone


cdef inline int read_plain(argument, View* view, bint vector_is_row) noexcept:
    """The number of axes, 1 to 3; or 0 if the argument does not qualify."""
    if requests or not cnp.PyArray_CheckExact(argument):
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
    cdef View views[4]
    cdef Options options
    cdef Scalar value
    cdef int a_axes = read_plain(a, &views[0], True), b_axes = read_plain(b, &views[1], False)
    cdef cnp.npy_intp shape[3]
    cdef Index count = 1, size
    if a_axes == 3 or b_axes == 3:
        count = cnp.PyArray_DIM(<ndarray>a, 0) if takes_stacks and a_axes == b_axes else 0
        if not (count and count == cnp.PyArray_DIM(<ndarray>b, 0)):
            return None
    if not (
        a_axes and b_axes and views[0].dtype == views[1].dtype
        and views[0].columns == views[1].rows and is_quick_product(&views[0], &views[1], count)
    ):
        return None
    options.product.alpha = options.product.beta = Scalar(1, 0)
    size, shape[:] = itemsize(views[0].dtype), [count, views[0].rows, views[1].columns]
    views[2], result = absent(), None
    views[3] = strided(&value, shape[1], shape[2], shape[2] * size, size, views[0].dtype)
    views[3].step = shape[1] * views[3].row_stride
    if a_axes + b_axes > 2:
        result = new_array(
            <Descr>cnp.PyArray_DESCR(<ndarray>a), min(a_axes, b_axes),
            shape + (0 if a_axes == 3 else 3 - a_axes),
        )
        views[3].data = cnp.PyArray_BYTES(<ndarray>result)
    if multiply_alone(views, count, &options):
        return new_scalar(&value, <ndarray>a) if result is None else result


cdef inline bint read_square(a, View* view) noexcept:
    return (
        read_plain(a, view, False) == 2 and view.rows == view.columns and are_small(view.rows, 1, 1)
    )


cdef inline bint factor_quickly(
    Family family, View* views, int operands, int result, const Options* options, precision
) noexcept:
    cdef DType dtype = views[0].dtype
    if is_double(precision):
        dtype = in_double(dtype)
    elif precision is not "input":  # equal literals are one object
        return False
    return factor_alone(family, views, widening(dtype, views, operands, 1 << result), options)


cdef inline object quick_square(Family family, Operation operation, a, precision):
    """For an operation whose result is shaped like the matrix."""
    cdef View views[2]
    cdef Options options
    if read_square(a, &views[0]):
        options.operation = operation
        result = new_like(a, &views[0], &views[1])
        if factor_quickly(family, views, 2, 1, &options, precision):
            return result


cdef inline object quick_determinant(a, precision):
    cdef View views[3]
    cdef Options options
    cdef Scalar value
    if read_square(a, &views[0]):
        options.operation = DETERMINANT
        views[1], views[2] = strided(&value, 1, 1, 0, 0, views[0].dtype), absent()
        if factor_quickly(LU_FAMILY, views, 3, 1, &options, precision):
            return new_scalar(&value, <ndarray>a)


cdef inline object quick_solution(a, b, precision):
    cdef View views[4]
    cdef Options options
    cdef int b_axes = read_plain(b, &views[1], False)
    if (
        0 < b_axes < 3 and read_square(a, &views[0]) and views[0].dtype == views[1].dtype
        and views[0].rows == views[1].rows and are_small(views[1].columns, 1, 1)
    ):
        options.operation, options.solve.transposed, options.solve.unit_diagonal = SOLVE, False, False
        result = new_like(b, &views[1], &views[3])
        views[2] = absent()
        if factor_quickly(SOLVE_FAMILY, views, 4, 3, &options, precision):
            return result
