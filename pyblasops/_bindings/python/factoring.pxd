# The types and the first operand, as every factorisation reads them.

cimport numpy as cnp
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport MATRIX, Call, code_of
from pyblasops._core.view cimport COMPLEX128, FLOAT64, NO_DTYPE, DType, View, real_type, transpose


cdef inline DType floating_type(ndarray array) noexcept:
    """Integers and bool count as float64. NO_DTYPE if the type is refused."""
    cdef int number = cnp.PyArray_TYPE(array)
    if code_of(number) <= COMPLEX128:
        return code_of(number)
    return FLOAT64 if cnp.PyTypeNum_ISINTEGER(number) or number == cnp.NPY_BOOL else NO_DTYPE


cdef inline DType common_type(ndarray a, ndarray b) noexcept:
    if floating_type(a) == NO_DTYPE or floating_type(b) == NO_DTYPE:
        return NO_DTYPE
    return <DType>(<int>floating_type(a) | <int>floating_type(b))


cdef inline Descr descr_of(DType dtype):
    cdef int first = cnp.NPY_CFLOAT if <int>dtype & 2 else cnp.NPY_FLOAT
    return cnp.PyArray_DescrFromType(first + (<int>dtype & 1))


cdef inline Descr real_descr_of(DType dtype):
    return descr_of(real_type(dtype))


cdef inline bint read_matrices(Call call, ndarray a, DType dtype, bint square) except -1:
    """Add the first operand, and make `dtype` the task's."""
    cdef View* view = &call.task.views[0]
    call.task.dtype = dtype
    return (
        dtype != NO_DTYPE
        and call.read(call.converted(a, descr_of(dtype), call.operand_names[0]), MATRIX)
        and (not square or view.rows == view.columns)
    )


cdef inline void take_adjoint(View* view) noexcept:
    transpose(view)
    view.conjugate = <int>view.dtype & 2 != 0


cdef inline object named(type result_type, tuple parts):
    return tuple.__new__(result_type, parts)
