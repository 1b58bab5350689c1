"""Reads the operands of a factorisation or solver, and makes its results, as its record says."""

import sys

import numpy as np

from pyblasops._free_threading.constants import immortal
from pyblasops._operations import OPERATIONS
from pyblasops._operations.signatures import SIZE_NAMES

cimport numpy as cnp

from pyblasops._bindings.python.call cimport (
    COLUMN,
    MATRIX,
    MAX_SIZES,
    NO_AXIS,
    begin,
    code_of,
    takes_errors,
    takes_precision,
)
from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT64,
    INT32,
    NO_DTYPE,
    Index,
    View,
    complex_type,
    in_double,
    is_complex,
    is_single,
    real_type,
)

cnp.import_array()

cdef enum:
    UNKNOWN = -2  # a size that no operand has given yet

assert len(SIZE_NAMES) <= MAX_SIZES
cdef int SHORTER_SIDE = SIZE_NAMES.index("p")


cdef DType floating_type(ndarray array) noexcept:
    """Integers and bool count as float64. NO_DTYPE if the type is refused."""
    cdef int number = cnp.PyArray_TYPE(array)
    if code_of(number) <= COMPLEX128:
        return code_of(number)
    return FLOAT64 if cnp.PyTypeNum_ISINTEGER(number) or number == cnp.NPY_BOOL else NO_DTYPE


cdef DType common_type(DType first, DType second) noexcept:
    if first == NO_DTYPE or second == NO_DTYPE:
        return NO_DTYPE
    if is_complex(second):
        first = complex_type(first)
    return first if is_single(second) else in_double(first)


cdef Descr descr_of(DType dtype):
    """For BLAS's types and INT32."""
    if dtype == INT32:  # as NumPy's ranks and SciPy's pivots; on Windows, NPY_INT32 is a long
        return cnp.PyArray_DescrFromType(cnp.NPY_INT)
    if is_complex(dtype):
        return cnp.PyArray_DescrFromType(cnp.NPY_CFLOAT if is_single(dtype) else cnp.NPY_CDOUBLE)
    return cnp.PyArray_DescrFromType(cnp.NPY_FLOAT if is_single(dtype) else cnp.NPY_DOUBLE)


cdef ndarray as_reals(HostCall call, value, str name):
    """An argument such as a cutoff, in double precision. None unless it is real and has no NaN."""
    numbers = <object>call.array(value, name)
    if numbers.dtype.kind in "biuf" and not np.isnan(numbers).any():
        return call.converted(numbers, descr_of(FLOAT64), name)


cdef class Term:
    """An operand of a core signature. Its axes are places among a call's sizes, or NO_AXIS."""

    def __init__(self, operand, *others):
        self.name, self.following = sys.intern(operand.name), Term(*others) if others else None
        self.rows, self.columns = [*map(SIZE_NAMES.index, operand.axes), NO_AXIS, NO_AXIS][:2]
        self.may_be_vector = bool(operand.optional)
        self.is_real, self.is_integer = operand.kind == "real", operand.kind == "integer"
        self.is_complex = operand.kind == "complex"

    cdef Descr descr(self, DType dtype):
        if self.is_complex:
            dtype = complex_type(dtype)
        return descr_of(INT32 if self.is_integer else real_type(dtype) if self.is_real else dtype)


cdef inline Term find(Term term, str name):
    """The first of that name, from this one on, or None. A dict would slow small calls by 20%."""
    while term is not None and term.name is not name:  # equal literals are one object
        term = term.following
    return term


cdef inline bint agrees(Index* known, Index size) noexcept:
    if known[0] == UNKNOWN:
        known[0] = size
    return known[0] == size


cdef class Form:
    """The core signature that an operation has for some keywords, prepared once, at import.

    As in `HostCall`, operands join the task in the order of the calls, which is the planner's, and
    False or None means that the arguments are to be refused.
    """

    def __init__(self, name, **keywords):
        core = OPERATIONS[name].core(**keywords)
        self.name, self.result_class = name, core.result_class
        self.floating_inputs = tuple([x.name for x in core.inputs if x.kind != "integer"])
        self.first_input, self.first_result = Term(*core.inputs), Term(*core.results)
        immortal(self)

    cdef HostCall start(self, Task* task):
        cdef HostCall call = begin(task, self.name, self.floating_inputs)
        cdef int i
        for i in range(MAX_SIZES):
            call.sizes[i] = UNKNOWN
        return call

    cdef bint read_first(
        self, HostCall call, ndarray a, errors, precision, ndarray b=None
    ) except -1:
        """Take the keywords, give the task the common type of `a` and `b`, and add `a`."""
        cdef Task* task = call.task
        cdef View* view = &task.views[task.operands]
        task.dtype = floating_type(a)
        if b is not None:
            task.dtype = common_type(task.dtype, floating_type(b))
        if not (
            takes_errors(call, errors) and takes_precision(call, precision)
            and task.dtype != NO_DTYPE and self.read(call, self.first_input.name, a)
        ):
            return False
        call.sizes[SHORTER_SIDE] = min(view.rows, view.columns)
        return True

    cdef bint read(self, HostCall call, str name, ndarray array) except -1:
        """Add an input, whose sizes must agree with those so far."""
        cdef Term term = find(self.first_input, name)
        cdef View* view = &call.task.views[call.task.operands]
        cdef bint is_vector = (
            term.columns == NO_AXIS or term.may_be_vector and cnp.PyArray_NDIM(array) == 1
        )
        array = call.converted(array, term.descr(call.task.dtype), name)
        if not call.read(array, COLUMN if is_vector else MATRIX):
            return False
        return agrees(&call.sizes[term.rows], view.rows) and (
            term.columns == NO_AXIS
            or agrees(&call.sizes[term.columns], NO_AXIS if is_vector else view.columns)
        )

    cdef ndarray write(self, HostCall call, str name, out=None):
        """Add a result. One that this form lacks is absent from the task, and None."""
        cdef Term term = find(self.first_result, name)
        if term is None:
            call.skip()
            return None
        cdef Index rows = NO_AXIS, columns = NO_AXIS
        if term.rows != NO_AXIS:
            rows = 1 if call.sizes[term.rows] == NO_AXIS else call.sizes[term.rows]
        if term.columns != NO_AXIS:
            columns = call.sizes[term.columns]
        return call.write_to(out, term.descr(call.task.dtype), rows, columns)

    cdef object pack(self, tuple parts):
        return tuple.__new__(self.result_class, parts)
