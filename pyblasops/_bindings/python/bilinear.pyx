"""Bilinear forms: one large product with the weight, and then a small one for each sample."""

import numpy as np

cimport numpy as cnp
from libc.string cimport memset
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
from pyblasops._bindings.python.dispatch cimport are_foreign, forward
from pyblasops._bindings.python.explanation cimport describe_elsewhere
from pyblasops._bindings.python.multiplying cimport deliver, is_floating, readable, type_of_sums
from pyblasops._bindings.python.numpy_api cimport new_array
from pyblasops._core.scratch cimport aligned
from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT16,
    NO_DTYPE,
    DType,
    Index,
    View,
    absent,
    block,
    itemsize,
    rows_of,
    strided,
    transposed,
)
from pyblasops._products.operands cimport A, ADDEND, B, RESULT
from pyblasops._products.plan cimport plan_product
from pyblasops._simd.table cimport PRODUCT, options_for
from pyblasops._tasks.task cimport Axis, Task

cnp.import_array()

cdef Descr BYTE = np.dtype(np.uint8)
cdef Index BLOCK_BYTES = 2 << 20  # of the intermediate product, to stay in cache

# values[b, o] = x[b] @ weight[o] @ y[b] + bias[o]
cdef struct Forms:
    View x
    View y
    View weight  # `step` leads to the next output
    View bias  # like the values, or absent
    View values


cdef int multiply_stack(HostCall outer, Index count, View a, View b, View addend, View c) except -1:
    cdef Task task
    cdef HostCall call = begin(&task, outer.name, ("x or y", "weight", "bias", "out"))
    cdef int i
    call.copies = outer.copies
    task.views[A], task.views[B], task.views[ADDEND], task.views[RESULT] = a, b, addend, c
    task.operands, task.outputs = RESULT + 1, 1 << RESULT
    task.ndim, task.dtype = 1, type_of_sums(c.dtype)
    task.options = options_for(PRODUCT)
    memset(task.axes, 0, sizeof(Axis))
    task.axes[0].length = count
    for i in range(task.operands):
        task.axes[0].strides[i], task.views[i].step = task.views[i].step, 0
    call.run(plan_product)


cdef inline View each_row(View view) noexcept:
    view.step, view.rows = view.row_stride, 1
    return view


cdef int evaluate_block(HostCall call, Forms f, char* memory) except -1:
    """For several samples, the longer of the intermediate's two short axes is contiguous."""
    cdef Index size = itemsize(f.values.dtype), outputs = f.values.columns, width = f.x.columns
    cdef Index rows = f.y.rows if f.y.row_stride else min(f.y.rows, 1)
    cdef bint by_outputs = outputs > width and width < 16 and rows > 1
    cdef Index inner = outputs if by_outputs else width, count = width if by_outputs else outputs
    cdef View partial = strided(memory, rows, inner, count * inner * size, size, f.values.dtype)
    partial.step = inner * size
    if by_outputs:
        f.weight.rows = outputs
        f.weight.row_stride, f.weight.step = f.weight.step, f.weight.row_stride
    multiply_stack(call, count, rows_of(f.y, 0, rows), transposed(f.weight), absent(), partial)
    partial.step = partial.row_stride if rows > 1 else 0
    partial.rows, partial.row_stride = count, inner * size
    multiply_stack(
        call, f.x.rows, each_row(f.x), partial if by_outputs else transposed(partial),
        each_row(f.bias), each_row(f.values),
    )


cdef int evaluate_forms(HostCall call, Forms whole) except -1:
    if whole.y.row_stride and (not whole.x.row_stride or whole.x.columns > whole.y.columns):
        whole.x, whole.y, whole.weight = whole.y, whole.x, transposed(whole.weight)
    cdef Index count = whole.values.rows, outputs = whole.values.columns, top, left = 0
    cdef Index line = itemsize(whole.values.dtype) * max(whole.x.columns, 1)
    cdef Index room = max(BLOCK_BYTES // line, 1)
    cdef Index rows = max(min(count, room, max(256, room // max(outputs, 1))), 1)
    cdef Index columns = max(min(outputs, room // rows), 1)
    cdef cnp.npy_intp size = rows * columns * line + 64
    cdef ndarray memory = new_array(BYTE, 1, &size)
    cdef Forms f = whole
    while left < max(outputs, 1):
        top, f.weight.data = 0, whole.weight.data + left * whole.weight.step
        while top < max(count, 1):
            f.values = block(
                whole.values, top, left, min(rows, count - top), min(columns, outputs - left)
            )
            f.bias = block(whole.bias, top, left, f.values.rows, f.values.columns)
            f.x = rows_of(whole.x, top, top + f.values.rows)
            f.y = rows_of(whole.y, top, top + f.values.rows)
            evaluate_block(call, f, <char*>aligned(cnp.PyArray_DATA(memory)))
            top += rows
        left += columns


cdef inline View last_axes(ndarray array, Index rows) noexcept:
    """Of an array that has one row, or as many as `rows` at one stride."""
    cdef int last = array.ndim - 1
    return strided(
        array.data, rows, array.shape[last],
        array.strides[last - 1] if last and array.shape[last - 1] > 1 else 0,
        array.strides[last], dtype_code(array),
    )


cdef int evaluate_stack(HostCall call, ndarray x, ndarray y, Forms f, ndarray values) except -1:
    """Several batch axes are flattened, a block at a time because that may copy."""
    cdef Index count = cnp.PyArray_MultiplyList(values.shape, values.ndim - 1), top, step
    cdef Index x_size = x.shape[x.ndim - 1], y_size = y.shape[y.ndim - 1]
    cdef double size = <double>count * (x_size + y_size) * values.itemsize
    if values.ndim > 2:
        batch = (<object>values).shape[:-1]
        x, y = np.broadcast_to(x, (*batch, x_size)), np.broadcast_to(y, (*batch, y_size))
        if size > BLOCK_BYTES:
            step = <Index>(BLOCK_BYTES / size * len(x))
            for top in range(0, len(x), max(step, 1)):
                part = slice(top, top + step) if step else top
                evaluate_stack(call, x[part], y[part], f, values[part])
            return 0
        x, y = x.reshape(count, x_size), y.reshape(count, y_size)
        values = values.reshape(count, values.shape[values.ndim - 1])
    f.x, f.y, f.values = last_axes(x, count), last_axes(y, count), last_axes(values, count)
    evaluate_forms(call, f)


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
    cdef Forms f
    if code_of(sums.type_num) == NO_DTYPE:
        if call.copies is not None:
            describe_elsewhere(call.name, "numpy", call.copies)
        values, in_place = np.einsum("...i,oij,...j->...o", left, weights, right, dtype=sums), False
    else:
        values = target if in_place else new_array(sums, target.ndim, target.shape)
        weights = readable(call, weights, sums, 2)
        f.weight = last_axes(weights, weights.shape[1])
        f.weight.step, f.bias = weights.strides[0], absent()
        if is_plain and offsets is not None:
            f.bias = last_axes(offsets, 1)
        evaluate_stack(
            call, readable(call, left, sums, 0), readable(call, right, sums, 1), f, values
        )
    if offsets is not None and not is_plain:
        values = np.add(values, offsets.reshape(weights.shape[0]), out=values if in_place else None)
    if in_place:
        return call.result(target)
    return deliver(call, target, values, are_int8 and descr.kind == c"i")
