cimport cython
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport HostCall
from pyblasops._core.view cimport DType
from pyblasops._tasks.task cimport Task


@cython.final
cdef class Form:
    cdef str name
    cdef tuple floating_inputs
    cdef dict operands  # inputs and results, by name
    cdef type result_class

    cdef HostCall start(self, Task* task)
    cdef bint read_first(self, HostCall call, ndarray a, errors, precision, ndarray b=*) except -1
    cdef bint read(self, HostCall call, str name, ndarray array) except -1
    cdef ndarray write(self, HostCall call, str name, out=*)
    cdef object pack(self, tuple parts)

cdef Descr descr_of(DType dtype)
