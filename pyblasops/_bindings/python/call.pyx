"""What every public function does alike: operands, broadcasting, `out`, running, and failures."""

import numpy as np

from pyblasops._bindings.python import arguments
from pyblasops._bindings.python.plan import OVERLAPS
from pyblasops._operations import OPERATIONS
from pyblasops._operations.failures import ending, report

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.string cimport memset

from pyblasops._bindings.python.dispatch cimport is_double
from pyblasops._bindings.python.explanation cimport describe, take_request
from pyblasops._bindings.python.numpy_api cimport (
    array_or_scalar,
    cast_array,
    new_array,
    new_array_like,
)
from pyblasops._bindings.python.overlap cimport is_same_view, may_overlap, overlaps_itself
from pyblasops._core.view cimport (
    BOOL,
    COMPLEX64,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    ILL_CONDITIONED,
    INT8,
    INT16,
    INT32,
    INT64,
    NO_DTYPE,
    View,
    absent,
    in_double,
    is_single,
    transpose,
)
from pyblasops._tasks.parts cimport Parts, first_part, next_part
from pyblasops._tasks.stack cimport execute, plan, release
from pyblasops._tasks.task cimport Axis, start_task

cnp.import_array()

cdef double KEEP_GIL_NS = 8000  # winning the GIL back from another thread can take far longer
cdef double RANGE_NS = 1e7  # between checks for Ctrl-C

cdef enum:
    TYPE_NUMBERS = 24  # NumPy's own
    MAX_LANES = 16
    MAX_RESULT_AXES = 66  # NumPy's limit for the batch, and a matrix

cdef object DOUBLE_SCALAR = np.float64
cdef DType CODES[TYPE_NUMBERS]
for number in range(TYPE_NUMBERS):
    CODES[number] = NO_DTYPE
for character, code in zip("fdFDe?", (FLOAT32, FLOAT64, COMPLEX64, COMPLEX128, FLOAT16, BOOL)):
    CODES[np.dtype(character).num] = code
for character in np.typecodes["AllInteger"]:
    integer = np.dtype(character)
    CODES[integer.num] = {1: INT8, 2: INT16, 4: INT32, 8: INT64}[integer.itemsize]


cdef DType code_of(int type_number) noexcept:
    return CODES[type_number] if 0 <= type_number < TYPE_NUMBERS else NO_DTYPE


cdef DType dtype_code(ndarray array) noexcept:
    """NO_DTYPE unless compiled code can use the elements as they lie."""
    return code_of(cnp.PyArray_TYPE(array)) if cnp.PyArray_ISBEHAVED_RO(array) else NO_DTYPE


cdef object refuse(str name, tuple values):
    """Raise the error that the operation's rule has. `values` are all the arguments, in order."""
    from pyblasops import shapes

    operands, keywords = OPERATIONS[name].split(values)
    rules = shapes.linalg if name in shapes.linalg.__all__ else shapes
    getattr(rules, name)(*operands, **keywords)
    raise ValueError(f"{name}: the arguments changed while they were being read")


cdef HostCall begin(Task* task, str name, tuple operand_names):
    cdef HostCall call = HostCall.__new__(HostCall)
    start_task(task)
    call.task, call.name, call.operand_names, call.raises = task, name, operand_names, True
    if take_request():
        call.copies = {}
    return call


cdef bint takes_errors(HostCall call, errors) except -1:
    if not isinstance(errors, str):
        return False
    call.raises = errors == "raise"
    return call.raises or errors == "nan"


cdef bint takes_precision(HostCall call, precision) except -1:
    if not isinstance(precision, str):
        return False
    call.widens = is_double(precision) or precision == "double"
    return call.widens or precision == "input"


@cython.no_gc
@cython.freelist(8)
cdef class HostCall:
    """Operands join the task in the order of the `read`, `skip` and `write_to` calls.

    Those that check something return False or None; the caller then has `refuse` word the error.
    """

    def __dealloc__(self):
        cdef int i
        for i in range(self.held):
            Py_XDECREF(self.arrays[i])

    cdef ndarray array(self, argument, str name):
        if cnp.PyArray_CheckExact(argument):
            return <ndarray>argument
        if self.copies is None and (type(argument) is float or type(argument) is DOUBLE_SCALAR):
            return <ndarray>cnp.PyArray_FROM_O(argument)  # a number needs none of the checks
        cdef ndarray array = arguments.as_array(self.name, name, argument)
        if isinstance(argument, ndarray):
            self.wrapper = arguments.choose_wrapper(self.wrapper, argument)
        elif self.copies is not None and cnp.PyArray_BASE(array) == NULL:
            self.copies[name] = f"it is a {type(argument).__name__}, not an array"
        return array

    cdef ndarray converted(self, ndarray array, Descr descr, str name):
        if cnp.PyArray_ISBEHAVED_RO(array) and (
            cnp.PyArray_TYPE(array) == descr.type_num
            or cnp.PyArray_ISINTEGER(array) and array.dtype == descr  # as int and long on Windows
        ):
            return array
        if self.copies is not None:
            self.copies.setdefault(name, arguments.reason_to_convert(array, descr))
        return <ndarray>cast_array(array, descr)

    cdef void guard(self, ndarray array) noexcept:
        """Count an operand, keep it alive, and remember it for the test of overlap with `out`."""
        if array is not None:
            Py_INCREF(array)
            self.arrays[self.held] = <PyObject*>array
        self.held += 1
        self.task.operands += 1

    cdef bint read(self, ndarray array, Core core) except -1:
        """Add an input, and broadcast its batch axes with those so far."""
        cdef Task* task = self.task
        cdef View* view = &task.views[task.operands]
        cdef cnp.npy_intp* shape = cnp.PyArray_DIMS(array)
        cdef cnp.npy_intp* strides = cnp.PyArray_STRIDES(array)
        cdef int batch = cnp.PyArray_NDIM(array) - (2 if core <= TRANSPOSED else core != SCALAR)
        cdef int added = batch - task.ndim, i
        cdef Axis* axis
        if batch < 0:
            return False
        view.data, view.dtype = cnp.PyArray_BYTES(array), dtype_code(array)
        view.rows = view.columns = 1
        view.row_stride = view.column_stride = view.step = view.conjugate = 0
        if core != SCALAR:
            view.rows, view.row_stride = shape[batch], strides[batch]
        if core <= TRANSPOSED:
            view.columns, view.column_stride = shape[batch + 1], strides[batch + 1]
        if core == TRANSPOSED or core == ROW:
            transpose(view)
        if added > 0:
            for i in range(batch - 1, -1, -1):
                if i >= added:
                    task.axes[i] = task.axes[i - added]
                else:
                    memset(&task.axes[i], 0, sizeof(Axis))
                    task.axes[i].length = 1
            self.batch_ndim = task.ndim = batch
        for i in range(batch):
            axis = &task.axes[task.ndim - batch + i]
            if shape[i] != 1:
                if axis.length != 1 and axis.length != shape[i]:
                    return False
                axis.length, axis.strides[task.operands] = shape[i], strides[i]
        self.guard(array)
        return True

    cdef bint read_like_result(self, ndarray array, Index rows, Index columns) noexcept:
        """Add an array that broadcasts to the batch axes, `rows` and `columns`."""
        cdef Task* task = self.task
        cdef View* view = &task.views[task.operands]
        cdef int left = cnp.PyArray_NDIM(array), i
        cdef Index length, stride
        view.data, view.dtype = cnp.PyArray_BYTES(array), dtype_code(array)
        view.rows = 1 if rows == NO_AXIS else rows
        view.columns = 1 if columns == NO_AXIS else columns
        view.row_stride = view.column_stride = view.step = view.conjugate = 0
        for i in range(task.ndim + 1, -1, -1):
            length = task.axes[i].length if i < task.ndim else rows if i == task.ndim else columns
            if length == NO_AXIS or left == 0:
                continue
            left -= 1
            if cnp.PyArray_DIM(array, left) == 1:
                continue
            if cnp.PyArray_DIM(array, left) != length:
                return False
            stride = cnp.PyArray_STRIDE(array, left)
            if i < task.ndim:
                task.axes[i].strides[task.operands] = stride
            elif i == task.ndim:
                view.row_stride = stride
            else:
                view.column_stride = stride
        self.guard(array)
        return left == 0

    cdef void skip(self) noexcept:
        self.task.views[self.task.operands] = absent()
        self.guard(None)

    cdef void drop(self, int operand) noexcept:
        """Make an input absent, now that its shape has been checked."""
        cdef int axis
        self.task.views[operand] = absent()
        for axis in range(self.task.ndim):
            self.task.axes[axis].strides[operand] = 0

    cdef ndarray write_to(self, out, Descr descr, Index rows, Index columns, int alias=-1):
        """Add a result: `out`, or a new array if there is none or it cannot be written as it lies.

        `out` may be the very same view as the operand numbered `alias`.
        """
        cdef Task* task = self.task
        cdef cnp.npy_intp shape[MAX_RESULT_AXES]
        cdef ndarray target = None
        cdef int ndim = task.ndim, i
        for i in range(ndim):
            shape[i] = task.axes[i].length
        shape[ndim] = rows
        ndim += rows != NO_AXIS
        shape[ndim] = columns
        ndim += columns != NO_AXIS
        if out is not None:
            if not isinstance(out, ndarray):
                arguments.refuse_out(self.name, out)
            target = self.out = out
            if not (
                cnp.PyArray_NDIM(target) == ndim
                and cnp.PyArray_CompareLists(cnp.PyArray_DIMS(target), shape, ndim)
                and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(target), descr.type_num)
            ):
                return None
            if not cnp.PyArray_CheckExact(out) or not cnp.PyArray_ISWRITEABLE(target):
                target = arguments.writable(self.name, out)
            if overlaps_itself(target):
                raise ValueError(f"{self.name}: out overlaps itself: some elements share memory")
            for i in range(self.held):
                if self.arrays[i] and not (
                    i == alias and is_same_view(target, <ndarray>self.arrays[i])
                ):
                    self.out_overlaps |= may_overlap(target, <ndarray>self.arrays[i])
            if self.out_overlaps or not cnp.PyArray_ISBEHAVED_RO(target):
                if self.copies is not None:
                    self.copies["out"] = (
                        OVERLAPS if self.out_overlaps
                        else arguments.reason_to_convert(target, descr)
                    )
                target = None
        if target is None and self.follows is not None:
            target = <ndarray>new_array_like(self.follows, descr)
        elif target is None:
            target = <ndarray>new_array(descr, ndim, shape)
        task.outputs |= 1 << task.operands
        self.read_like_result(target, rows, columns)
        return target

    cdef int _execute(self) except -1:
        cdef Task* task = self.task
        cdef Parts parts = first_part(task)
        cdef Index start = 0, stop
        cdef Index length = <Index>(RANGE_NS / task.cost)
        cdef Index unit = MAX_LANES if task.kernel and length else 1  # so that no lane is idle
        length = task.threads * (length // unit + 1) * unit
        while start < task.count and not task.failure:
            stop = min(start + length, task.count)
            with nogil:
                execute(task, start, stop)
            start = 0 if stop == task.count and next_part(&parts, task) else stop
            PyErr_CheckSignals()

    cdef int _report(self) except -1:
        cdef Task* task = self.task
        if task.failure:
            raise ending(self.name, task.failure)
        cdef int last = self.held - 1
        while not (task.outputs >> last & 1):
            last -= 1
        cdef tuple shape = (<object>self.arrays[last]).shape[: self.batch_ndim]
        cdef bytes codes = task.statuses[: 1 if task.shares_status else task.positions]
        if task.shares_status:
            codes *= task.positions
        if self.out is not None and not (
            self.out_overlaps and self.raises and max(codes) > <int>ILL_CONDITIONED
        ):
            for last in range(self.held):
                if task.outputs >> last & 1:
                    self.result(<ndarray>self.arrays[last])
        report(self.name, codes, shape, self.raises)

    cdef int run(self, Planner planner) except -1:
        cdef Task* task = self.task
        if self.widens and is_single(task.dtype):
            if self.copies is not None:
                arguments.note_widening(self.copies, self.operand_names, self.out is not None)
            task.dtype = in_double(task.dtype)
        plan(task, planner)
        if self.copies is not None:
            describe(task, self.name, self.operand_names, self.copies)
        try:
            if task.count * task.cost >= KEEP_GIL_NS:
                self._execute()
            elif task.count:
                execute(task, 0, task.count)
            if task.statuses or task.failure:
                self._report()
        finally:
            if task.statuses or task.workers:
                release(task)

    cdef object result(self, ndarray array):
        """What to return for an array from `write_to`."""
        if self.out is not None:
            if cnp.PyArray_DATA(array) != cnp.PyArray_DATA(<ndarray>self.out):
                cnp.PyArray_CopyInto(<ndarray>self.out, array)
            return self.out
        if self.wrapper is not None:
            return self.wrapper.__array_wrap__(array, None, not cnp.PyArray_NDIM(array))
        return array if cnp.PyArray_NDIM(array) else array_or_scalar(array)
