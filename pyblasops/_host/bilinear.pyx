"""Bilinear forms, as a few large products."""

import numpy as np

cimport numpy as cnp
from numpy cimport dtype as Descr, ndarray

from .._drivers.task cimport Task
from .._runtime.view cimport COMPLEX128, FLOAT16, Index
from .call cimport (
    COLUMN,
    MATRIX,
    NO_AXIS,
    ROW,
    TRANSPOSED,
    Call,
    Core,
    begin,
    code_of,
    dtype_code,
    refuse,
)
from .multiplying cimport deliver, is_floating, multiply

cnp.import_array()

cdef Index BLOCK_BYTES = 4 << 20  # of the intermediate product, to stay in cache


cdef object contract(Call outer, a, Core a_core, b, Core b_core, dtype, out):
    cdef Task task
    cdef Call call = begin(&task, outer.name, ("y", "weight", "", "out"))
    call.copies = outer.copies
    return multiply(call, a, a_core, b, b_core, None if a.dtype is dtype else dtype, out)


cdef int evaluate_forms(Call call, x, y, weight, values) except -1:
    """values[b, o] = x[b] @ weight[o] @ y[b], in blocks whose `weight @ y` stays in cache."""
    cdef Index count = len(x), outputs = len(weight), width = x.shape[1], top, left
    cdef Index room = max(BLOCK_BYTES // (values.itemsize * max(width, 1)), 1)
    cdef Index rows = max(min(count, room, max(256, room // max(outputs, 1))), 1)
    cdef Index columns = max(min(outputs, room // rows, 4 * room // max(y.shape[1], 1)), 1)
    dtype = values.dtype
    for left in range(0, max(outputs, 1), columns):
        weights = weight[left : left + columns]
        flat = weights.reshape(len(weights) * width, y.shape[1])
        for top in range(0, max(count, 1), rows):
            partial = contract(call, y[top : top + rows], MATRIX, flat, TRANSPOSED, dtype, None)
            contract(
                call, partial.reshape(len(partial), len(weights), width), MATRIX,
                x[top : top + rows], COLUMN, dtype, values[top : top + rows, left : left + columns],
            )


cdef int evaluate_stack(Call call, x, y, weight, ndarray values) except -1:
    """Rows that one stride cannot reach, as in a broadcast, are copied a block at a time."""
    cdef Index count = cnp.PyArray_MultiplyList(cnp.PyArray_DIMS(values), values.ndim - 1), top, step
    cdef double size = <double>count * (x.shape[-1] + y.shape[-1]) * values.itemsize
    if x.ndim <= 2 or size <= BLOCK_BYTES:
        x, y = x.reshape(count, x.shape[-1]), y.reshape(count, y.shape[-1])
        return evaluate_forms(call, x, y, weight, values.reshape(count, len(weight)))
    step = <Index>(BLOCK_BYTES / size * len(x))
    for top in range(0, len(x), max(step, 1)):
        part = slice(top, top + step) if step else top
        evaluate_stack(call, x[part], y[part], weight, values[part])


def bilinear(x, y, weight, bias=None, *, out=None):
    """bilinear(x, y, weight, bias=None, *, out=None)\n--\n
    `out[..., o] = x[..., :] @ weight[o] @ y[..., :] + bias[o]`.

    `weight` is `(O, X, Y)`, and `bias` is `(O,)` or `(1, O)`.
    """
    cdef Task task
    cdef Call call = begin(&task, "bilinear", ())
    x, y, weight = call.array(x, "x"), call.array(y, "y"), call.array(weight, "weight")
    bias = None if bias is None else call.array(bias, "bias")
    cdef Descr product = weight.dtype, descr = product
    if not (
        x.dtype is y.dtype is product and dtype_code(weight) <= COMPLEX128 and weight.ndim == 3
        and x.shape[-1:] + y.shape[-1:] == weight.shape[1:]
        and (bias is None or bias.dtype is product and bias.shape == weight.shape[:1])
    ):
        from ..shapes import bilinear as rule

        descr, product = rule(x, y, weight, bias).dtype, rule(x, y, weight).dtype
    cdef ndarray target = None
    if call.read(x, ROW) and call.read(y, ROW):
        call.guard(weight)
        call.guard(bias)
        target = call.write_to(out, descr, NO_AXIS, len(weight))
    if target is None:
        refuse("bilinear", (x, y, weight, bias), {"out": out})
    cdef bint are_int8 = x.dtype.char == y.dtype.char == weight.dtype.char == "b"
    batch = (<object>target).shape[:-1]
    x, y = [v if v.shape[:-1] == batch else np.broadcast_to(v, batch + v.shape[-1:]) for v in (x, y)]
    if is_floating(product) and is_floating(descr):
        product = descr
    sums = np.int64 if are_int8 else np.float32 if code_of(product.type_num) == FLOAT16 else product
    cdef bint in_place = sums is descr and cnp.PyArray_IS_C_CONTIGUOUS(target)
    values = target if in_place else np.empty((<object>target).shape, sums)
    evaluate_stack(call, x, y, weight, values)
    if bias is not None:
        values = np.add(values, bias.reshape(len(weight)), out=values if in_place else None)
    return call.result(target) if in_place else deliver(call, target, values, are_int8 and descr.kind == c"i")
