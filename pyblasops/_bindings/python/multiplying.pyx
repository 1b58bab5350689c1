"""The types of products, and the one path from two factors to a result."""

import numpy as np

from pyblasops._bindings.python import arguments

cimport numpy as cnp

from pyblasops._bindings.python.call cimport (
    COLUMN,
    MATRIX,
    NO_AXIS,
    ROW,
    SCALAR,
    TRANSPOSED,
    begin,
    code_of,
    dtype_code,
)
from pyblasops._bindings.python.numpy_api cimport promote_types
from pyblasops._bindings.python.plain_arrays cimport leave_to_numpy
from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    INT32,
    INT64,
    NO_DTYPE,
    Index,
    is_complex,
)
from pyblasops._products.operands cimport A, B
from pyblasops._products.plan cimport plan_product
from pyblasops._simd.table cimport PRODUCT, options_for
from pyblasops._tasks.task cimport Task

cnp.import_array()

cdef enum:
    INT8_TERM_BITS = 15  # with its sign: a product of two int8 is at most 2^14

cdef Descr INT32_DESCR = np.dtype(np.int32)
cdef Descr INT64_DESCR = np.dtype(np.int64)


cdef inline bint are_int8(ndarray a, ndarray b) noexcept:
    return cnp.PyArray_TYPE(a) == cnp.PyArray_TYPE(b) == cnp.NPY_INT8


cdef bint is_numeric(Descr descr) noexcept:
    return cnp.PyTypeNum_ISNUMBER(descr.type_num) or descr.type_num == cnp.NPY_OBJECT


cdef bint is_floating(Descr descr) noexcept:
    return code_of(descr.type_num) <= COMPLEX128 or code_of(descr.type_num) == FLOAT16


cdef Descr product_type(ndarray a, ndarray b, dtype):
    """None if the types cannot be multiplied."""
    cdef Descr first = <Descr>cnp.PyArray_DESCR(a), second = <Descr>cnp.PyArray_DESCR(b), wanted
    if not (is_numeric(first) and is_numeric(second)):
        return None
    if dtype is None:
        if are_int8(a, b):
            return INT32_DESCR
        if first is second and cnp.PyArray_ISNOTSWAPPED(a):
            return first
        return promote_types(first, second)
    wanted = np.dtype(dtype)
    if is_numeric(wanted) and all([np.can_cast(x, wanted, "same_kind") for x in (first, second)]):
        return cnp.PyArray_DescrFromType(wanted.type_num)
    return None


cdef DType type_of_sums(DType result) noexcept:
    if result <= INT64 or result == NO_DTYPE:
        return result
    return FLOAT32 if result == FLOAT16 else INT32


cdef ndarray readable(HostCall call, ndarray factor, Descr descr, int operand):
    """The factor, converted now only if the drivers cannot convert it as they read it.

    They read unsigned integers as signed, which is right only if the result wraps as well.
    """
    if dtype_code(factor) != NO_DTYPE and (
        not cnp.PyArray_ISUNSIGNED(factor)
        or cnp.PyTypeNum_ISINTEGER(descr.type_num) and factor.itemsize >= descr.itemsize
    ):
        return factor
    return call.converted(factor, descr, call.operand_names[operand])


cdef bint read_factors(
    HostCall call, ndarray a, Core a_core, ndarray b, Core b_core, Descr descr
) except -1:
    cdef Task* task = call.task
    cdef DType code = code_of(descr.type_num)
    if code != NO_DTYPE:
        a, b = readable(call, a, descr, A), readable(call, b, descr, B)
    task.dtype = type_of_sums(code)
    task.options = options_for(PRODUCT)
    return (
        call.read(a, a_core) and call.read(b, b_core)
        and task.views[A].columns == task.views[B].rows
    )


cdef object as_matrices(array, Core core):
    if core == MATRIX:
        return array
    if core == TRANSPOSED:
        return array.mT
    if core == ROW:
        return array[..., None, :]
    return array[..., None] if core == COLUMN else array[..., None, None]


cdef object deliver(HostCall call, ndarray target, ndarray values, bint checks_range):
    """Return values that were computed apart, as `target`."""
    if checks_range:
        arguments.check_range(call.name, values, target.dtype)
    cnp.PyArray_CopyInto(target, values)
    return call.result(target)


cdef object multiply(
    HostCall call, ndarray a, Core a_core, ndarray b, Core b_core, dtype, out, bint conjugates=False
):
    """a @ b, or a @ conj(b). Returns `call` itself if the arguments are to be refused."""
    cdef Task* task = call.task
    cdef Task wide_task
    cdef HostCall wide
    cdef Descr descr = product_type(a, b, dtype)
    if descr is None or not read_factors(call, a, a_core, b, b_core, descr):
        return call
    cdef Index rows = task.views[A].rows if a_core <= TRANSPOSED else NO_AXIS
    cdef Index columns = task.views[B].columns if b_core <= TRANSPOSED else NO_AXIS
    call.skip()
    cdef ndarray target = call.write_to(out, descr, rows, columns)
    if target is None:
        return call
    if task.dtype == NO_DTYPE:
        leave_to_numpy(call)
        if conjugates:  # the caller swapped the factors, and objects need not commute
            if a_core == TRANSPOSED:
                a, b = a.mT, b[..., None, :]
            np.vecdot(b, a, target, dtype=descr)
        else:
            core = COLUMN if columns == NO_AXIS else MATRIX
            if rows == NO_AXIS:
                core = SCALAR if columns == NO_AXIS else ROW
            np.matmul(
                as_matrices(a, a_core), as_matrices(b, b_core), as_matrices(target, core),
                dtype=descr,
            )
        return call.result(target)
    # Only sums as long as this can overflow.
    if task.dtype == INT32 and are_int8(a, b) and (
        task.views[A].columns >= 2.0 ** (8 * descr.itemsize - INT8_TERM_BITS)
    ):
        wide = begin(&wide_task, call.name, call.operand_names)
        wide.copies = call.copies
        sums = multiply(wide, a, a_core, b, b_core, INT64_DESCR, None)
        return deliver(call, target, np.asarray(sums), True)
    task.views[B].conjugate = conjugates and is_complex(task.views[B].dtype)
    call.run(plan_product)
    return call.result(target)
