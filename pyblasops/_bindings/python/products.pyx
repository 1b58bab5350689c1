"""Products. Their docstrings are in their records."""

import numpy as np

from pyblasops._bindings.python import arguments

cimport numpy as cnp
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport (
    COLUMN,
    MATRIX,
    NO_AXIS,
    ROW,
    SCALAR,
    TRANSPOSED,
    HostCall,
    Core,
    begin,
    dtype_code,
    refuse,
)
from pyblasops._bindings.python.dispatch cimport are_foreign, forward
from pyblasops._bindings.python.explanation cimport describe_elsewhere
from pyblasops._bindings.python.multiplying cimport (
    deliver,
    is_floating,
    multiply,
    product_type,
    read_factors,
)
from pyblasops._bindings.python.plain_arrays cimport with_last
from pyblasops._bindings.python.shortcuts cimport quick_product
from pyblasops._core.view cimport NO_DTYPE, Index, Scalar
from pyblasops._products.operands cimport A, ADDEND, B
from pyblasops._products.plan cimport plan_product
from pyblasops._simd.table cimport product_options
from pyblasops._tasks.task cimport Task

cnp.import_array()

cdef enum:
    AXES_OF_BOTH = 128  # twice NumPy's limit for one array


cdef inline Core core_of(ndarray array, bint transposes, Core vector) noexcept:
    return TRANSPOSED if transposes else vector if cnp.PyArray_NDIM(array) == 1 else MATRIX


cdef inline object matrix_product(
    str name, a, b, out, bint transpose_a, bint transpose_b, dtype, bint strict
):
    if are_foreign(name, a, b, out):
        return forward(name, (a, b, out, transpose_a, transpose_b, dtype))
    cdef Task task
    cdef HostCall call = begin(&task, name, ("a", "b", "", "out"))
    cdef ndarray left = call.array(a, "a"), right = call.array(b, "b")
    cdef int ndim = cnp.PyArray_NDIM(left)
    if not strict or 3 <= ndim == cnp.PyArray_NDIM(right) and cnp.PyArray_CompareLists(
        cnp.PyArray_DIMS(left), cnp.PyArray_DIMS(right), ndim - 2
    ):
        result = multiply(
            call, left, core_of(left, transpose_a, ROW), right, core_of(right, transpose_b, COLUMN),
            dtype, out,
        )
        if result is not call:
            return result
    refuse(name, (left, right, out, transpose_a, transpose_b, dtype))


def matmul(a, b, /, out=None, *, bint transpose_a=False, bint transpose_b=False, dtype=None):
    if out is None and dtype is None and not (transpose_a or transpose_b):
        if (result := quick_product(a, b, True)) is not None:
            return result
    return matrix_product("matmul", a, b, out, transpose_a, transpose_b, dtype, False)


def batched_matmul(
    a, b, /, out=None, *, bint transpose_a=False, bint transpose_b=False, dtype=None
):
    return matrix_product("batched_matmul", a, b, out, transpose_a, transpose_b, dtype, True)


cdef ndarray with_unit_axes(ndarray array, int count):
    """A view with so many axes of length 1 before the last."""
    cdef cnp.npy_intp shape[<int>AXES_OF_BOTH]
    cdef cnp.PyArray_Dims dims
    cdef int i
    dims.ptr, dims.len = &shape[0], array.ndim + count
    for i in range(dims.len):
        shape[i] = array.shape[i] if i < array.ndim - 1 else 1
    shape[dims.len - 1] = array.shape[array.ndim - 1]
    return cnp.PyArray_Newshape(array, &dims, cnp.NPY_CORDER)


def dot(a, b, out=None, *, bint broadcast=False):
    if out is None and (result := quick_product(a, b, False)) is not None:
        return result
    if are_foreign("dot", a, b, out):
        return forward("dot", (a, b, out, broadcast))
    cdef Task task
    cdef HostCall call = begin(&task, "dot", ("a", "b", "", "out"))
    cdef ndarray left = call.array(a, "a"), right = call.array(b, "b")
    cdef int left_ndim = cnp.PyArray_NDIM(left), right_ndim = cnp.PyArray_NDIM(right)
    cdef Core left_core = core_of(left, False, ROW), right_core = core_of(right, False, COLUMN)
    a, b = left, right
    if left_ndim == 0 or right_ndim == 0:
        left_core = right_core = SCALAR
        call.follows = right if right_ndim else left
    elif right_ndim > 2:
        left, left_core = with_unit_axes(left, right_ndim - 2), ROW
    elif broadcast and left_ndim == right_ndim == 1 and 1 in (a.size, b.size):
        left, right = np.broadcast_arrays(a, b)
    result = multiply(call, left, left_core, right, right_core, None, out)
    if result is not call:
        return result
    if "m" not in a.dtype.kind + b.dtype.kind:
        refuse("dot", (a, b, out, broadcast))
    if call.copies is not None:
        describe_elsewhere("dot", "numpy", call.copies)
    return np.dot(a, b, out)


def matvec(x1, x2, /, out=None, *, dtype=None):
    if are_foreign("matvec", x1, x2, out):
        return forward("matvec", (x1, x2, out, dtype))
    cdef Task task
    cdef HostCall call = begin(&task, "matvec", ("x1", "x2", "", "out"))
    cdef ndarray matrix = call.array(x1, "x1"), vector = call.array(x2, "x2")
    result = multiply(call, matrix, MATRIX, vector, COLUMN, dtype, out)
    return refuse("matvec", (matrix, vector, out, dtype)) if result is call else result


def vecmat(x1, x2, /, out=None, *, dtype=None):
    if are_foreign("vecmat", x1, x2, out):
        return forward("vecmat", (x1, x2, out, dtype))
    cdef Task task
    cdef HostCall call = begin(&task, "vecmat", ("x2", "x1", "", "out"))
    cdef ndarray vector = call.array(x1, "x1"), matrix = call.array(x2, "x2")
    # As x2^T conj(x1), since only the second factor can be conjugated.
    result = multiply(call, matrix, TRANSPOSED, vector, COLUMN, dtype, out, True)
    return refuse("vecmat", (vector, matrix, out, dtype)) if result is call else result


def vecdot(x1, x2, /, out=None, *, axis=-1, dtype=None):
    if are_foreign("vecdot", x1, x2, out):
        return forward("vecdot", (x1, x2, out, axis, dtype))
    cdef Task task
    cdef HostCall call = begin(&task, "vecdot", ("x2", "x1", "", "out"))
    cdef ndarray first = call.array(x1, "x1"), second = call.array(x2, "x2")
    x1, x2 = first, second
    if type(axis) is not int or axis != -1:
        first, second = with_last(first, axis), with_last(second, axis)
    if first is not None and second is not None:
        result = multiply(call, second, ROW, first, COLUMN, dtype, out, True)
        if result is not call:
            return result
    refuse("vecdot", (x1, x2, out, axis, dtype))


cdef inline bint is_real_number(value) noexcept:
    return type(value) is int or type(value) is float


cdef inline Scalar as_scalar(value) except *:
    cdef double complex number = <double>value if is_real_number(value) else complex(value)
    return Scalar(number.real, number.imag)


cdef object add_unfused(HostCall call, ndarray target, addend, ndarray x, ndarray y, beta, alpha):
    """For the types whose arithmetic is NumPy's: integers, objects and long doubles."""
    cdef Task task
    cdef HostCall product = begin(&task, call.name, call.operand_names)
    cdef ndarray total = np.zeros_like(target)
    product.copies = call.copies
    if alpha != 0 or call.copies is not None:
        values = multiply(
            product, x, core_of(x, False, ROW), y, core_of(y, False, COLUMN), None, None
        )
        np.multiply(values, alpha, out=total, dtype=total.dtype)
    if beta != 0:
        total += np.multiply(addend, beta, dtype=total.dtype)
    return deliver(call, target, total, False)


def addmm(input, x, y, *, beta=1, alpha=1, out=None):
    if are_foreign("addmm", input, x, y) or are_foreign("addmm", beta, alpha, out):
        return forward("addmm", (input, x, y, beta, alpha, out))
    cdef Task task
    cdef HostCall call = begin(&task, "addmm", ("x", "y", "input", "out"))
    cdef ndarray addend = call.array(input, "input")
    cdef ndarray left = call.array(x, "x"), right = call.array(y, "y")
    cdef Descr product = product_type(left, right, None), descr = product
    if product is None or not (
        is_floating(product) and cnp.PyArray_TYPE(addend) == product.type_num
        and is_real_number(alpha) and is_real_number(beta)
    ):
        from pyblasops.shapes import addmm as rule

        for name, factor in (("beta", beta), ("alpha", alpha)):
            if not is_real_number(factor):
                arguments.as_array("addmm", name, factor)  # refuses None, and what is masked
        input = input if isinstance(input, (int, float, complex)) else addend
        descr = rule(input, left, right, beta=beta, alpha=alpha).dtype
    cdef bint fuses = is_floating(product) and is_floating(descr)
    if fuses and (dtype_code(addend) == NO_DTYPE or cnp.PyArray_TYPE(addend) != descr.type_num):
        addend = call.converted(addend, descr, "input")
    cdef ndarray target = None
    cdef Index rows, columns
    if read_factors(
        call, left, core_of(left, False, ROW), right, core_of(right, False, COLUMN),
        descr if fuses else product,
    ):
        rows = task.views[A].rows if cnp.PyArray_NDIM(left) > 1 else NO_AXIS
        columns = task.views[B].columns if cnp.PyArray_NDIM(right) > 1 else NO_AXIS
        if call.read_like_result(addend, rows, columns):
            target = call.write_to(out, descr, rows, columns, ADDEND)
    if target is None:
        refuse("addmm", (input, left, right, beta, alpha, out))
    if not fuses:
        input = addend if addend.ndim else input  # a Python number promotes weakly
        return add_unfused(call, target, input, left, right, beta, alpha)
    task.options = product_options(as_scalar(alpha), as_scalar(beta))
    if not (task.options.product.alpha.real or task.options.product.alpha.imag):
        task.views[A].columns = task.views[B].rows = 0
    if not (task.options.product.beta.real or task.options.product.beta.imag):
        call.drop(ADDEND)
    call.run(plan_product)
    return call.result(target)
