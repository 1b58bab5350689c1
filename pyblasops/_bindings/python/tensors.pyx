"""Products of vectors, views, and systems with many axes. Their docstrings are in their records."""

from math import prod

from pyblasops._operations import namesakes, tensors as records

cimport numpy as cnp
from cpython.number cimport PyIndex_Check
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport (
    COLUMN,
    NO_AXIS,
    ROW,
    SCALAR,
    HostCall,
    begin,
    code_of,
    refuse,
)
from pyblasops._bindings.python.dispatch cimport DOUBLE, are_foreign, forward
from pyblasops._bindings.python.forms cimport Form
from pyblasops._bindings.python.multiplying cimport read_factors
from pyblasops._bindings.python.numpy_api cimport promote_types
from pyblasops._bindings.python.plain_arrays cimport is_numeric, leave_to_numpy, with_last
from pyblasops._core.view cimport BOOL, INT64, NO_DTYPE, transpose
from pyblasops._linalg.solve.plan cimport plan_inverse, plan_solve
from pyblasops._simd.table cimport SOLVE, detailed_options, options_for
from pyblasops._tasks.task cimport Task
from pyblasops._vectors.operands cimport CROSS, OUTER, SECOND, VectorProduct
from pyblasops._vectors.plan cimport plan_vector_product

cnp.import_array()

cdef tuple FACTORS = ("x1", "x2")
cdef Form INVERSE_FORM = Form("tensorinv"), SYSTEM_FORM = Form("tensorsolve")


cdef Descr common_type(ndarray a, ndarray b):
    """None unless both are numeric."""
    if is_numeric(a) and is_numeric(b):
        return promote_types(<Descr>cnp.PyArray_DESCR(a), <Descr>cnp.PyArray_DESCR(b))
    return None


cdef ndarray multiply(HostCall call, VectorProduct product, Descr descr):
    """Each row of the result is as long as the second factor, which must be a row."""
    cdef Task* task = call.task
    cdef ndarray result = call.write_to(None, descr, NO_AXIS, task.views[<int>SECOND].columns)
    if call.copies is not None:
        for i, name in enumerate(call.operand_names):
            if task.views[<int>i].dtype != task.dtype:
                call.copies.setdefault(name, "its type is converted, a block at a time")
    task.options = detailed_options(&product)
    call.run(plan_vector_product)
    return result


def cross(x1, x2, /, *, axis=-1):
    if are_foreign("cross", x1, x2, None):
        return forward("cross", (x1, x2, axis))
    cdef Task task
    cdef HostCall call = begin(&task, "cross", FACTORS)
    cdef ndarray first = call.array(x1, "x1"), second = call.array(x2, "x2"), result
    cdef Descr descr = common_type(first, second)
    cdef bint moves = type(axis) is not int or axis != -1
    x1, x2 = first, second
    if moves:
        first, second = with_last(first, axis), with_last(second, axis)
    if not (
        first is not None and second is not None
        and descr is not None and code_of(descr.type_num) != BOOL
        and read_factors(call, first, ROW, second, COLUMN, descr)
        and task.views[<int>SECOND].rows == 3
    ):
        refuse("cross", (x1, x2, axis))
    if task.dtype == NO_DTYPE:
        leave_to_numpy(call)
        return namesakes.NAMESAKES["cross"](x1, x2, axis=axis)
    transpose(&task.views[<int>SECOND])
    result = multiply(call, CROSS, descr)
    if moves:
        order = list(range(result.ndim - 1))
        order.insert(axis % result.ndim, result.ndim - 1)
        return result.transpose(order)
    return result


def outer(x1, x2, /):
    if are_foreign("outer", x1, x2, None):
        return forward("outer", (x1, x2))
    cdef Task task
    cdef HostCall call = begin(&task, "outer", FACTORS)
    cdef ndarray first = call.array(x1, "x1"), second = call.array(x2, "x2")
    cdef Descr descr = common_type(first, second)
    if descr is None or not first.ndim == second.ndim == 1:
        refuse("outer", (first, second))
    if code_of(descr.type_num) > INT64:  # the kernel writes only the types that it computes in
        leave_to_numpy(call)
        return (<object>first)[:, None] * second
    if second.shape[0] == 1 < first.shape[0]:  # one long row is quicker than many of one number
        call.operand_names = FACTORS[::-1]
        read_factors(call, second, SCALAR, first, ROW, descr)
        return multiply(call, OUTER, descr).reshape(-1, 1)
    read_factors(call, first, SCALAR, second, ROW, descr)
    return multiply(call, OUTER, descr)


cdef object matrices_to_view(str name, tuple values):
    """The operand, in its own class."""
    cdef Task task
    cdef HostCall call = begin(&task, name, ("x",))
    cdef ndarray matrices = call.array(values[0], "x")
    if matrices.ndim < 2 or len(values) > 1 and not PyIndex_Check(values[1]):
        refuse(name, (matrices, *values[1:]))
    leave_to_numpy(call)
    return matrices if call.wrapper is None else call.wrapper


def diagonal(x, /, *, offset=0):
    if are_foreign("diagonal", x, None, None):
        return forward("diagonal", (x, offset))
    x = matrices_to_view("diagonal", (x, offset))
    if cnp.PyArray_CheckExact(x):
        return cnp.PyArray_Diagonal(x, offset, -2, -1)
    return namesakes.NAMESAKES["diagonal"](x, offset=offset)


def matrix_transpose(x, /):
    if are_foreign("matrix_transpose", x, None, None):
        return forward("matrix_transpose", (x,))
    return matrices_to_view("matrix_transpose", (x,)).swapaxes(-1, -2)


cdef ndarray as_matrix(a, int split):
    """The axes before `split` become the rows, and the others the columns."""
    return a.reshape(prod(a.shape[:split]), prod(a.shape[split:]))


def tensorinv(a, ind=2, *, errors="raise", precision=DOUBLE):
    if are_foreign("tensorinv", a, None, None):
        return forward("tensorinv", (a, ind, errors, precision))
    cdef Task task
    cdef HostCall call = INVERSE_FORM.start(&task)
    a = call.array(a, "a")
    if not (
        PyIndex_Check(ind) and ind > 0
        and INVERSE_FORM.read_first(call, as_matrix(a, min(ind, a.ndim)), errors, precision)
    ):
        refuse("tensorinv", (a, ind, errors, precision))
    inverse = INVERSE_FORM.write(call, "inverse")
    call.run(plan_inverse)
    return inverse.reshape(a.shape[ind:] + a.shape[:ind])


def tensorsolve(a, b, axes=None, *, errors="raise", precision=DOUBLE):
    if are_foreign("tensorsolve", a, b, axes):
        return forward("tensorsolve", (a, b, axes, errors, precision))
    cdef Task task
    cdef HostCall call = SYSTEM_FORM.start(&task)
    a = call.array(a, "a")
    wrapper = call.wrapper  # as in NumPy, the result takes the class of a alone
    b = call.array(b, "b")
    moved = a
    if axes is not None:
        if (order := records.moved_axes(a.ndim, axes)) is None:
            refuse("tensorsolve", (a, b, axes, errors, precision))
        moved = a.transpose(order)
    cdef int split = b.ndim - a.ndim
    cdef ndarray targets = b.ravel()
    if not (
        SYSTEM_FORM.read_first(call, as_matrix(moved, split), errors, precision, targets)
        and SYSTEM_FORM.read(call, "b", targets)
    ):
        refuse("tensorsolve", (a, b, axes, errors, precision))
    call.skip()  # there are no pivots
    x = SYSTEM_FORM.write(call, "x")
    task.options, call.wrapper = options_for(SOLVE), wrapper
    call.run(plan_solve)
    return call.result(x).reshape(moved.shape[split:])
