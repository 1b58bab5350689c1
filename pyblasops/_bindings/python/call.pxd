cimport cython
from cpython.object cimport PyObject
from numpy cimport dtype as Descr, ndarray

from pyblasops._core.view cimport DType, Index
from pyblasops._simd.table cimport MAX_OPERANDS
from pyblasops._tasks.task cimport Planner, Task

# How the last axes of an array make a matrix. Those before them are batch axes.
cdef enum Core:
    MATRIX
    TRANSPOSED
    ROW
    COLUMN
    SCALAR

cdef enum:
    NO_AXIS = -1  # in place of a size: the array lacks this axis of its matrices
    MAX_SIZES = 4  # in a core signature


@cython.final
cdef class HostCall:
    cdef Task* task
    cdef str name
    cdef bint raises
    cdef bint widens  # single precision is computed in double
    cdef object wrapper  # the argument whose subclass the results take
    cdef dict copies  # why operands are copied, if the call is only being explained
    cdef tuple operand_names
    cdef PyObject* arrays[<int>MAX_OPERANDS]  # owned; what the task's views point into
    cdef int held
    cdef int batch_ndim
    cdef Index sizes[<int>MAX_SIZES]  # the values of the letters of a `Form`
    cdef ndarray follows  # the operand whose order in memory a new result takes, if any
    cdef object out
    cdef bint out_overlaps

    cdef ndarray array(self, argument, str name)
    cdef ndarray converted(self, ndarray array, Descr descr, str name)
    cdef bint read(self, ndarray array, Core core) except -1
    cdef bint read_like_result(self, ndarray array, Index rows, Index columns) noexcept
    cdef void guard(self, ndarray array) noexcept
    cdef void skip(self) noexcept
    cdef void drop(self, int operand) noexcept
    cdef ndarray write_to(self, out, Descr descr, Index rows, Index columns, int alias=*)
    cdef int run(self, Planner planner) except -1
    cdef object result(self, ndarray array)

    cdef int _execute(self) except -1
    cdef int _report(self) except -1

cdef HostCall begin(Task* task, str name, tuple operand_names)
cdef bint takes_errors(HostCall call, errors) except -1
cdef bint takes_precision(HostCall call, precision) except -1
cdef DType dtype_code(ndarray array) noexcept
cdef DType code_of(int type_number) noexcept
cdef object refuse(str name, tuple values)
