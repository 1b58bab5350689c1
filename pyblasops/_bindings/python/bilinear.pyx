"""Bilinear forms: a contraction of three factors, and a bias."""

import numpy as np

from pyblasops._operations.namesakes import plain_einsum

cimport numpy as cnp
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport (
    NO_AXIS,
    ROW,
    HostCall,
    begin,
    code_of,
    dtype_code,
    refuse,
)
from pyblasops._bindings.python.contracting cimport evaluate, plan_for
from pyblasops._bindings.python.dispatch cimport are_foreign, forward
from pyblasops._bindings.python.multiplying cimport deliver, is_floating
from pyblasops._bindings.python.numpy_api cimport new_array
from pyblasops._bindings.python.plain_arrays cimport leave_to_numpy
from pyblasops._core.view cimport COMPLEX128, FLOAT16, DType, Index, Scalar, put, strided
from pyblasops._products.contraction.plan cimport DECLINED, ROW_MAJOR, Contraction
from pyblasops._products.operands cimport ADDEND, OPERANDS, RESULT, A, B
from pyblasops._products.plan cimport plan_product
from pyblasops._tasks.task cimport Task, start_task

cnp.import_array()

cdef str SUBSCRIPTS = "...i,...j,oij->...o"


cdef int add_bias(HostCall call, ndarray values, ndarray bias) except -1:
    """Add a column of ones times the bias, which is quicker than NumPy's sum of short rows."""
    cdef Task* task = call.task
    cdef Index outputs = bias.shape[0], size = values.itemsize
    cdef Index count = cnp.PyArray_MultiplyList(values.shape, values.ndim - 1)
    cdef Scalar one
    start_task(task)
    task.dtype, task.operands, task.outputs = dtype_code(values), OPERANDS, 1 << RESULT
    put(<char*>&one, task.dtype, 1, 0)
    task.views[A] = strided(&one, count, 1, 0, 0, task.dtype)
    task.views[B] = strided(bias.data, 1, outputs, 0, bias.strides[0], task.dtype)
    task.views[RESULT] = strided(values.data, count, outputs, outputs * size, size, task.dtype)
    task.views[ADDEND] = task.views[RESULT]
    call.run(plan_product)


cdef inline bint are_plain(ndarray x, ndarray y, ndarray weight, ndarray bias) noexcept:
    """Whether the operands fit the weight, and share its BLAS type."""
    cdef DType code = dtype_code(weight)
    return (
        code <= COMPLEX128 and dtype_code(x) == dtype_code(y) == code and weight.ndim == 3
        and x.ndim and x.shape[x.ndim - 1] == weight.shape[1]
        and y.ndim and y.shape[y.ndim - 1] == weight.shape[2]
        and (
            bias is None
            or dtype_code(bias) == code and bias.ndim == 1 and bias.shape[0] == weight.shape[0]
        )
    )


def bilinear(x, y, weight, bias=None, *, out=None):
    if are_foreign("bilinear", x, y, weight) or are_foreign("bilinear", bias, out, None):
        return forward("bilinear", (x, y, weight, bias, out))
    cdef Task task
    cdef HostCall call = begin(&task, "bilinear", ("x", "y", "weight"))
    cdef ndarray left = call.array(x, "x"), right = call.array(y, "y"), target = None
    cdef ndarray weights = call.array(weight, "weight"), values
    cdef ndarray offsets = None if bias is None else call.array(bias, "bias")
    cdef Descr descr = weights.descr, sums = descr
    cdef bint is_plain = are_plain(left, right, weights, offsets), are_int8 = False
    if not is_plain:
        from pyblasops.shapes import bilinear as rule

        descr, sums = rule(left, right, weights, offsets).dtype, rule(left, right, weights).dtype
        are_int8 = left.dtype == right.dtype == weights.dtype == np.int8
        if is_floating(sums) and is_floating(descr):
            sums = descr
        if are_int8 or code_of(sums.type_num) == FLOAT16:
            sums = np.dtype(np.int64 if are_int8 else np.float32)
    if call.read(left, ROW) and call.read(right, ROW):
        call.guard(weights)
        call.guard(offsets)
        target = call.write_to(out, descr, NO_AXIS, weights.shape[0])
    if target is None:
        refuse("bilinear", (left, right, weights, offsets, out))
    cdef bint in_place = sums is descr and cnp.PyArray_IS_C_CONTIGUOUS(target)
    cdef list factors = [left, right, weights]
    cdef Contraction plan = plan_for(call, SUBSCRIPTS, factors, sums, ROW_MAJOR)
    values = target if in_place else new_array(sums, target.ndim, target.shape)
    if plan.outcome != DECLINED:
        evaluate(call, plan, factors, values)
    else:
        leave_to_numpy(call)
        plain_einsum(SUBSCRIPTS, *factors, dtype=sums, out=values)
    if offsets is not None and is_plain:
        add_bias(call, values, offsets)
    elif offsets is not None:
        values = np.add(values, offsets.reshape(weights.shape[0]), out=values if in_place else None)
    if in_place:
        return call.result(target)
    return deliver(call, target, values, are_int8 and descr.kind == c"i")
