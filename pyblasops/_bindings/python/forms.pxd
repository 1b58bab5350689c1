cimport cython
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport HostCall
from pyblasops._core.view cimport FLOAT64, DType, strided
from pyblasops._tasks.task cimport Task


@cython.final
cdef class Term:
    cdef str name
    cdef int rows
    cdef int columns
    cdef bint may_be_vector
    cdef bint is_real
    cdef bint is_complex
    cdef bint is_integer
    cdef Term following  # in the signature, or None

    cdef Descr descr(self, DType dtype)


@cython.final
cdef class Form:
    cdef str name
    cdef tuple floating_inputs
    cdef Term first_input
    cdef Term first_result
    cdef type result_class

    cdef HostCall start(self, Task* task)
    cdef bint read_first(self, HostCall call, ndarray a, errors, precision, ndarray b=*) except -1
    cdef bint read(self, HostCall call, str name, ndarray array) except -1
    cdef ndarray write(self, HostCall call, str name, out=*)
    cdef object pack(self, tuple parts)

cdef Descr descr_of(DType dtype)
cdef ndarray as_reals(HostCall call, value, str name)


cdef inline bint is_plain_real(value):
    return type(value) is float and value == value


cdef inline void read_common_real(HostCall call, double* value) noexcept:
    """Add an operand that is one number for the whole stack."""
    call.skip()
    call.task.views[call.task.operands - 1] = strided(value, 1, 1, 0, 0, FLOAT64)
