"""Norms, traces, condition numbers and ranks. Their docstrings are in their records."""

import numpy as np

from pyblasops._bindings.python import measures
from pyblasops._free_threading.caches import lru_cache
from pyblasops._free_threading.constants import immortal
from pyblasops._operations import namesakes, orders

cimport numpy as cnp
from cpython.number cimport PyIndex_Check
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, uint64_t
from libc.string cimport memset
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport (
    NO_AXIS,
    HostCall,
    begin,
    code_of,
    dtype_code,
    refuse,
    takes_errors,
    takes_precision,
)
from pyblasops._bindings.python.dispatch cimport DOUBLE, are_foreign, forward
from pyblasops._bindings.python.explanation cimport is_explaining
from pyblasops._bindings.python.forms cimport Form, descr_of
from pyblasops._bindings.python.multiplying cimport is_floating
from pyblasops._bindings.python.numpy_api cimport array_or_scalar
from pyblasops._bindings.python.plain_arrays cimport is_numeric, leave_to_numpy
from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    NO_DTYPE,
    DType,
    Index,
    View,
    epsilon,
    in_double,
    itemsize,
    real_type,
    strided,
)
from pyblasops._linalg.solve.plan cimport plan_inverse
from pyblasops._linalg.svd.plan cimport plan_svd
from pyblasops._simd.table cimport SVD, detailed_options, svd_options
from pyblasops._tasks.task cimport Axis, Task
from pyblasops._vectors.operands cimport (
    LARGEST,
    LENGTH,
    MODULI,
    NONZEROS,
    SMALLEST,
    SUM,
    Measure,
    Reduction,
    X,
)
from pyblasops._vectors.plan cimport follow_memory, plan_reduction, reduce_one


cdef extern from "numpy/arrayobject.h":
    object scalar_of "PyArray_Scalar"(void* value, Descr descr, void* base)

cnp.import_array()

cdef enum:
    SMALL_SIZE = 32768  # elements, which are too few for threads or for releasing the GIL
    SHORT_LIST = 16  # numbers

cdef object find_cached = lru_cache()(orders.find_norm)
cdef object SUMS = orders.Of.SUMS, SINGULAR_VALUES = orders.Of.SINGULAR_VALUES
cdef dict MEASURES = immortal(
    {2: LENGTH, 1: MODULI, INFINITY: LARGEST, -INFINITY: SMALLEST, 0: NONZEROS}
)
cdef object DOUBLE_SCALAR = np.float64
cdef tuple MATRIX_AXES = (-2, -1)
cdef Form MATRIX_FORM = Form("matrix_norm")
cdef list RANK_FORMS = immortal([Form("matrix_rank", hermitian=flag) for flag in (False, True)])


cdef object find_norm(str name, int ndim, ord, axis):
    try:
        return find_cached(name, ndim, ord, axis)
    except TypeError:  # perhaps only the cache's, which cannot take an array
        pass
    return orders.find_norm(name, ndim, ord, axis)


cdef inline void add_axis(Task* task, Index length, Index stride) noexcept:
    cdef Axis* axis = &task.axes[task.ndim]
    memset(axis, 0, sizeof(Axis))
    axis.length, axis.strides[<int>X] = length, stride
    task.ndim += 1


cdef bint read_terms(Task* task, ndarray x, uint64_t reduced) noexcept:
    """Make a view of the axes whose bits are set. False if they do not merge into two."""
    cdef View* view = &task.views[<int>X]
    cdef Index length, stride
    cdef int i
    view[0] = strided(x.data, 1, 1, 0, 0, dtype_code(x))
    task.ndim, task.operands = 0, 1
    for i in range(x.ndim):
        if reduced >> i & 1:
            length, stride = x.shape[i], x.strides[i]
            if length == 0:
                view.rows = 0
            elif stride < 0:  # the order of the terms does not matter
                view.data += (length - 1) * stride
            add_axis(task, length, abs(stride))
    follow_memory(task)
    cdef int lines = task.ndim if view.rows else 0
    if lines:
        view.columns = task.axes[lines - 1].length
        view.column_stride = task.axes[lines - 1].strides[<int>X]
    if lines == 2:
        view.rows, view.row_stride = task.axes[0].length, task.axes[0].strides[<int>X]
    task.ndim = task.operands = 0
    return lines <= 2


cdef ndarray reduce(
    HostCall call, ndarray x, tuple axes, bint keepdims, Measure measure, Descr descr
):
    """One number of the type `descr` for each place along the other axes."""
    cdef Task* task = call.task
    cdef Reduction reduction = Reduction(measure, False, 1, 0, 0)
    cdef DType code = code_of(cnp.PyArray_TYPE(x))
    cdef str name = call.operand_names[<int>X]
    cdef uint64_t reduced = 0
    cdef int i
    task.dtype = code if code <= COMPLEX128 else FLOAT32 if code == FLOAT16 else FLOAT64
    if dtype_code(x) == NO_DTYPE or cnp.PyArray_ISUNSIGNED(x):
        x = call.converted(x, descr_of(task.dtype), name)
    elif code != task.dtype and call.copies is not None:
        call.copies.setdefault(name, "its type is converted, a block at a time")
    for i in axes:
        reduced |= <uint64_t>1 << i
    if not read_terms(task, x, reduced):
        if call.copies is not None:
            call.copies.setdefault(name, "the axes of a vector do not merge into two")
        x = measures.with_axes_together(x, axes)
        read_terms(task, x, reduced)
    for i in range(x.ndim):
        if not reduced >> i & 1:
            add_axis(task, x.shape[i], x.strides[i])
        elif keepdims:
            add_axis(task, 1, 0)
    call.guard(x)
    if x.ndim > len(axes) + 1 and not cnp.PyArray_IS_C_CONTIGUOUS(x) and cnp.PyArray_SIZE(x):
        call.follows = measures.first_terms(x, axes, keepdims)
    cdef ndarray result = call.write_to(None, descr, NO_AXIS, NO_AXIS)
    task.options, call.widens = detailed_options(&reduction), False
    call.run(plan_reduction)
    return result


cdef object reduce_more(ndarray x, tuple axes, bint keepdims, Measure measure, Descr descr):
    """A later step of a call, on numbers that an earlier one has made."""
    cdef Task task
    return array_or_scalar(reduce(begin(&task, "norm", ("x",)), x, axes, keepdims, measure, descr))


cdef Descr working_type(HostCall call, DType dtype):
    """Results that later steps use stay in double precision if they were computed in it."""
    return descr_of(in_double(dtype) if call.widens else dtype)


cdef ndarray singular_values(HostCall call, bint hermitian):
    """Of the matrices that the call has read."""
    cdef Task* task = call.task
    cdef Index count = min(task.views[0].rows, task.views[0].columns)
    cdef Descr descr = working_type(call, real_type(task.dtype))
    cdef ndarray values = call.write_to(None, descr, count, NO_AXIS)
    call.skip()  # there are no vectors
    call.skip()
    task.options = svd_options(SVD, hermitian)
    call.run(plan_svd)
    return values


cdef Descr type_of_norms(ndarray x):
    cdef int number = cnp.PyArray_TYPE(x)
    if cnp.PyTypeNum_ISCOMPLEX(number):
        number -= cnp.NPY_CFLOAT - cnp.NPY_FLOAT
    return cnp.PyArray_DescrFromType(number if cnp.PyTypeNum_ISFLOAT(number) else cnp.NPY_DOUBLE)


cdef object take_norm(HostCall call, ndarray x, norm, bint keepdims, errors, precision):
    """None if the arguments are to be refused. Long doubles must have a power norm."""
    cdef tuple axes
    cdef Descr descr = type_of_norms(x)
    of, order, axes = <tuple>norm
    measure = MEASURES.get(order)
    if of is SUMS:
        x = reduce(call, x, axes[:1], True, MODULI, descr)
        return reduce_more(x, axes, keepdims, measure, descr)
    if of is SINGULAR_VALUES:
        matrices = x if min(axes) == x.ndim - 2 else np.moveaxis(x, axes, MATRIX_AXES)
        if not MATRIX_FORM.read_first(call, matrices, errors, precision):
            return None
        norms = reduce_more(singular_values(call, False), (x.ndim - 2,), False, measure, descr)
        return np.expand_dims(norms, axes) if keepdims else norms
    if code_of(cnp.PyArray_TYPE(x)) == NO_DTYPE:
        leave_to_numpy(call)
        return measures.power_norm(x, order, axes, keepdims, descr, measures.reduce_in_numpy)
    if measure is not None:
        return array_or_scalar(reduce(call, x, axes, keepdims, measure, descr))
    if call.copies is not None:  # the plan is that of the sums
        call.copies.setdefault("x", "NumPy takes the powers of its magnitudes")
        reduce(call, x, axes, keepdims, MODULI, descr)
    return measures.power_norm(x, order, axes, keepdims, descr, vector_norm)


cdef bint has_no_terms(ndarray x, norm) except -1:
    of, _, axes = <tuple>norm
    return 0 in [x.shape[<int>axis] for axis in (axes[1:] if of is SUMS else axes)]


cdef object any_norm(str name, tuple values, ord, axis, bint keepdims, errors, precision):
    """`values` are all the arguments, in the order of the function of this name."""
    if are_foreign(name, values[0], None, None):
        return forward(name, values)
    cdef Task task
    cdef HostCall call = MATRIX_FORM.start(&task)
    call.name = name
    cdef ndarray x = call.array(values[0], "x")
    if not (takes_errors(call, errors) and takes_precision(call, precision) and is_numeric(x)):
        refuse(name, (x, *values[1:]))
    norm = find_norm(name, x.ndim, ord, axis)
    of, order, _ = <tuple>norm
    if <double>order == -INFINITY and not cnp.PyArray_SIZE(x) and has_no_terms(x, norm):
        refuse(name, (x, *values[1:]))
    # NumPy's norms of long doubles overflow too soon only where they take powers.
    if code_of(cnp.PyArray_TYPE(x)) == NO_DTYPE and of is not SINGULAR_VALUES and (
        cnp.PyArray_ISOBJECT(x) or order != 2 and order in MEASURES
    ):
        leave_to_numpy(call)
        keywords = {} if name == "matrix_norm" else {"axis": axis}
        return namesakes.NAMESAKES[name](x, ord=ord, keepdims=keepdims, **keywords)
    result = take_norm(call, x, norm, keepdims, errors, precision)
    return refuse(name, (x, *values[1:])) if result is None else result


cdef bint read_small(x, View* view) noexcept:
    """Whether `x` is a small floating array that is one view. Its sum then needs no plan."""
    if is_explaining() or not cnp.PyArray_CheckExact(x):
        return False
    cdef ndarray array = <ndarray>x
    cdef DType dtype = dtype_code(array)
    cdef Index size = cnp.PyArray_SIZE(array)
    if dtype > COMPLEX128 or not 0 < size <= SMALL_SIZE:
        return False
    view[0] = strided(array.data, 1, size, 0, itemsize(dtype), dtype)
    if array.ndim == 1:
        view.column_stride = array.strides[0]
    return array.ndim == 1 or cnp.PyArray_ISONESEGMENT(array)


cdef bint read_list(x, double* numbers, View* view) except -1:
    """Whether `x` is a short list or tuple of real numbers, which are then copied to `numbers`."""
    cdef Index count = 0
    if is_explaining() or not (type(x) is list or type(x) is tuple) or len(x) > SHORT_LIST:
        return False
    for item in x:  # which another thread may make longer meanwhile
        if count == SHORT_LIST or not (
            type(item) is float or type(item) is DOUBLE_SCALAR
            or type(item) is int and abs(item) <= INT64_MAX  # NumPy keeps larger ones as objects
        ):
            return False
        numbers[count] = item
        count += 1
    view[0] = strided(numbers, 1, count, 0, sizeof(double), FLOAT64)
    return count > 0


cdef object reduce_small(View view, Measure measure):
    cdef double value
    reduce_one(view, &value, real_type(view.dtype), view.dtype, measure)
    return scalar_of(&value, descr_of(real_type(view.dtype)), NULL)


cdef object quick_vector_norm(x, ord):
    """Of a whole small array, or None."""
    cdef View view
    cdef double numbers[SHORT_LIST]
    if (type(ord) is int or type(ord) is float) and (measure := MEASURES.get(ord)) is not None:
        if read_small(x, &view) or read_list(x, numbers, &view):
            return reduce_small(view, measure)


cdef inline bint is_usual(bint keepdims, errors, precision) noexcept:
    return not keepdims and errors is "raise" and precision is DOUBLE  # equal literals are one


cdef inline bint has_axes(x, int ndim) noexcept:
    return cnp.PyArray_CheckExact(x) and cnp.PyArray_NDIM(<ndarray>x) == ndim


def norm(x, ord=None, axis=None, bint keepdims=False, *, errors="raise", precision=DOUBLE):
    if axis is None and is_usual(keepdims, errors, precision):
        is_length = ord is None or ord is "fro" and has_axes(x, 2)
        if is_length or has_axes(x, 1):
            if (result := quick_vector_norm(x, 2 if is_length else ord)) is not None:
                return result
    values = (x, ord, axis, keepdims, errors, precision)
    return any_norm("norm", values, ord, axis, keepdims, errors, precision)


def vector_norm(x, /, *, axis=None, bint keepdims=False, ord=2):
    if axis is None and not keepdims and (result := quick_vector_norm(x, ord)) is not None:
        return result
    return any_norm("vector_norm", (x, axis, keepdims, ord), ord, axis, keepdims, "raise", DOUBLE)


def matrix_norm(x, /, *, bint keepdims=False, ord="fro", errors="raise", precision=DOUBLE):
    if ord is "fro" and has_axes(x, 2) and is_usual(keepdims, errors, precision):
        if (result := quick_vector_norm(x, 2)) is not None:
            return result
    values = (x, keepdims, ord, errors, precision)
    return any_norm("matrix_norm", values, ord, MATRIX_AXES, keepdims, errors, precision)


def trace(x, /, *, offset=0, dtype=None):
    if are_foreign("trace", x, None, None):
        return forward("trace", (x, offset, dtype))
    cdef Task task
    cdef HostCall call = begin(&task, "trace", ("x",))
    cdef ndarray matrices = call.array(x, "x")
    if matrices.ndim < 2 or not (is_numeric(matrices) and PyIndex_Check(offset)):
        refuse("trace", (matrices, offset, dtype))
    if matrices.ndim == 2:
        call.wrapper = None  # as in NumPy, one number has no subclass
    cdef Descr descr = cnp.PyArray_DescrFromType(cnp.PyArray_TYPE(matrices))
    cdef ndarray terms = cnp.PyArray_Diagonal(matrices, offset, -2, -1)
    cdef View view
    if is_floating(descr) and (dtype is None or np.dtype(dtype).num == descr.num):
        if has_axes(x, 2) and cnp.PyArray_ISFLOAT(terms) and read_small(terms, &view):
            return reduce_small(view, SUM)
        return call.result(reduce(call, terms, (terms.ndim - 1,), False, SUM, descr))
    leave_to_numpy(call)
    try:
        return np.add.reduce(terms if call.wrapper is None else call.result(terms), -1, dtype)
    except TypeError:
        if cnp.PyArray_ISOBJECT(terms):  # the objects refused, and not the type
            raise
    refuse("trace", (matrices, offset, dtype))


cdef object norm_of_matrices(ndarray x, norm, errors, precision):
    cdef Task task
    cdef HostCall call = MATRIX_FORM.start(&task)
    call.name = "cond"
    return take_norm(call, x, norm, False, errors, precision)


def cond(x, p=None, *, errors="raise", precision=DOUBLE):
    if are_foreign("cond", x, None, None):
        return forward("cond", (x, p, errors, precision))
    cdef Task task
    cdef HostCall call = MATRIX_FORM.start(&task)
    call.name = "cond"
    cdef ndarray matrices = call.array(x, "x")
    if not MATRIX_FORM.read_first(call, matrices, errors, precision):
        refuse("cond", (matrices, p, errors, precision))
    norm = find_norm("cond", matrices.ndim, 2 if p is None else p, MATRIX_AXES)
    cdef bint is_quotient = norm.of is SINGULAR_VALUES and norm.order != 1
    cdef Index m = task.views[0].rows, n = task.views[0].columns
    if not (m and n and (is_quotient or m == n)):
        refuse("cond", (matrices, p, errors, precision))
    descr = descr_of(real_type(task.dtype))
    if is_quotient:
        values = <object>singular_values(call, False)
        first, last = values[..., 0], values[..., -1]
        if norm.order < 0:
            first, last = last, first
        return measures.condition(np.divide, first, last, descr)
    inverse = call.write_to(None, working_type(call, task.dtype), n, n)
    call.raises = False
    call.run(plan_inverse)
    return measures.condition(
        np.multiply, norm_of_matrices(matrices, norm, errors, precision),
        norm_of_matrices(inverse, norm, "nan", precision), descr,
    )


cdef object rank_of_vector(HostCall call, vector, cutoffs, bint is_relative):
    if vector.dtype == object:
        vector = np.asarray(vector != 0) if is_relative else vector.astype(complex)
    norm = find_norm("vector_norm", vector.ndim, 2, None)
    length = take_norm(call, vector, norm, False, "raise", DOUBLE)
    return measures.rank_of_vector(length, cutoffs, is_relative)


def matrix_rank(A, tol=None, bint hermitian=False, *, rtol=None, errors="raise", precision=DOUBLE):
    if are_foreign("matrix_rank", A, tol, rtol):
        return forward("matrix_rank", (A, tol, hermitian, rtol, errors, precision))
    cdef Form form = RANK_FORMS[<int>hermitian]
    cdef Task task
    cdef HostCall call = form.start(&task)
    cdef ndarray a = call.array(A, "A")
    cdef bint fits = tol is None or rtol is None
    cutoffs = None
    if tol is not None or rtol is not None:
        cutoffs = call.array(rtol, "rtol") if tol is None else call.array(tol, "tol")
        fits = fits and measures.are_cutoffs(cutoffs, (<object>a).shape[:-2])
    if a.ndim < 2:
        fits = fits and takes_errors(call, errors) and takes_precision(call, precision)
        if fits and is_numeric(a):
            return rank_of_vector(call, a, cutoffs, tol is None)
    elif fits and form.read_first(call, a, errors, precision):
        if cutoffs is None:
            cutoffs = max(task.views[0].rows, task.views[0].columns) * epsilon(task.dtype)
        else:
            cutoffs = cutoffs[..., None]
        values = <object>singular_values(call, hermitian)
        above = values > (values[..., :1] * cutoffs if tol is None else cutoffs)
        ranks = reduce_more(above, (above.ndim - 1,), False, SUM, np.dtype(np.intp))
        return ranks if call.raises else ranks - np.isnan(values[..., :1]).any(-1)
    refuse("matrix_rank", (a, tol, hermitian, rtol, errors, precision))
