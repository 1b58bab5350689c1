"""All that `accelerate` assumes about the insides of NumPy, SciPy and CPython.

Each function that we take holds a pointer to the C code that its calls enter. Only that pointer is
changed, so the function keeps its identity, by which other libraries look it up, and every name
that was bound to it earlier is reached. `@` calls `np.matmul` through the same pointer.
"""

from types import FunctionType, MethodDescriptorType

import numpy as np
from numpy.linalg import _umath_linalg

cimport numpy as cnp
from cpython.version cimport PY_MAJOR_VERSION, PY_MINOR_VERSION
from libc.stdint cimport int64_t
from numpy cimport ndarray, npy_intp

from pyblasops._bindings.python.numpy_api cimport cast_array, new_array
from pyblasops._core.view cimport Index, ceiling_divide
from pyblasops._platform.atomics cimport atomic_set
from pyblasops._platform.pool cimport parallel
from pyblasops._platform.threads cimport thread_count

cnp.import_array()


cdef extern from "Python.h":
    """
    #if PY_VERSION_HEX < 0x030c0000
    #define PyFunction_SetVectorcall(function, entry) ((function)->vectorcall = (entry))
    #endif
    """
    ctypedef struct PyMethodDef:
        const char* ml_name
        void* ml_meth
        int ml_flags
    ctypedef struct PyMemberDef
    ctypedef struct PyMethodDescrObject:
        PyMethodDef* d_method
    ctypedef struct Type "PyTypeObject":
        const char* tp_name
        Type* tp_base
        PyMethodDef* tp_methods
        PyMemberDef* tp_members
        Py_ssize_t tp_vectorcall_offset
    ctypedef struct PyFunctionObject
    ctypedef void* vectorcallfunc
    ctypedef void* PyCFunction
    Type PyFunction_Type
    int METH_FASTCALL, METH_KEYWORDS, METH_NOARGS
    Type* Py_TYPE(object instance)
    int PyType_Ready(Type* kind) except -1
    void PyFunction_SetVectorcall(PyFunctionObject* function, vectorcallfunc entry)
    void Py_SET_TYPE(PyObject* instance, Type* kind)
    void Py_SET_REFCNT(PyObject* instance, Py_ssize_t count)

ctypedef void (*Loop)(char** data, npy_intp* sizes, npy_intp* steps, void* extra) noexcept nogil

cdef extern from "numpy/ufuncobject.h":
    ctypedef struct PyUFuncObject:
        int nargs
        int ntypes
        void** functions
        void** data
        const char* types
        int* core_num_dims
        int* core_dim_ixs
        int* core_offsets

cdef enum:
    MAX_LOOP_OPERANDS = 4  # a, U, S and Vh
    MAX_CORE_SIZES = 3  # m, n and the lesser
    MAX_AXES = 64
    TILES_PER_THREAD = 8
    SHARED_ELEMENTS = 600  # so many take LAPACK about as long as a worker takes to wake

GUFUNCS = _umath_linalg.__name__  # the module of those behind numpy.linalg

cdef tuple NUMPY_CALLABLES = (np.ufunc, type(np.concatenate))

# Python 3.11 runs a function's code without looking at its pointer, unless the function is of
# another class. So there it belongs to this subclass while it is redirected.
cdef bint INLINES_CALLS = (PY_MAJOR_VERSION, PY_MINOR_VERSION) == (3, 11)
cdef Type redirected_function
cdef PyMethodDef redirected_methods[2]


cdef object pickle_by_name(function, PyObject* no_arguments):
    return function.__qualname__


if INLINES_CALLS:
    redirected_methods[0].ml_name, redirected_methods[0].ml_flags = "__reduce__", METH_NOARGS
    redirected_methods[0].ml_meth = <PyCFunction>pickle_by_name
    redirected_function.tp_name, redirected_function.tp_base = "function", &PyFunction_Type
    redirected_function.tp_methods = redirected_methods
    redirected_function.tp_members = PyFunction_Type.tp_members  # or __doc__ would be the class's
    Py_SET_REFCNT(<PyObject*>&redirected_function, 1)
    PyType_Ready(&redirected_function)


cdef Entry* place_of_entry(target) noexcept:
    """NULL if we do not know this kind of callable."""
    cdef PyMethodDef* method
    cdef Index offset = Py_TYPE(target).tp_vectorcall_offset
    if type(target) is MethodDescriptorType:
        method = (<PyMethodDescrObject*>target).d_method
        if method.ml_flags == METH_FASTCALL | METH_KEYWORDS:
            return <Entry*>&method.ml_meth
    elif offset > 0 and (type(target) in NUMPY_CALLABLES or is_scipy_function(target)):
        return <Entry*>(<char*><PyObject*>target + offset)
    return NULL


cdef bint is_scipy_function(target) noexcept:
    # Unlike __module__, its globals tell SciPy's function from somebody's wrapper around it.
    return isinstance(target, FunctionType) and (
        str(target.__globals__.get("__name__")).startswith("scipy.")
    )


cdef Entry entry_of(target) noexcept:
    """The code that calls of `target` enter, or NULL if that cannot be changed."""
    cdef Entry* place = place_of_entry(target)
    return place[0] if place else NULL


cdef int set_entry(target, Entry entry, bint is_original) except -1:
    if not isinstance(target, FunctionType):
        atomic_set(<int64_t*>place_of_entry(target), <int64_t>entry)  # other threads may be calling
        return 0
    PyFunction_SetVectorcall(<PyFunctionObject*>target, <vectorcallfunc>entry)
    if INLINES_CALLS:
        Py_SET_TYPE(<PyObject*>target, &PyFunction_Type if is_original else &redirected_function)


def find_gufunc(*names):
    """The first of these that NumPy has among its GUFUNCS, or None."""
    for name in names:
        if isinstance(gufunc := getattr(_umath_linalg, name, None), np.ufunc):
            return gufunc


# Without a LAPACK of its own NumPy uses a translated one, which keeps state in static variables.
cdef bint LAPACK_IS_REENTRANT = (
    np.show_config("dicts").get("Build Dependencies", {}).get("lapack", {}).get("found", False)
)

cdef struct Stack:
    Loop loop
    void* extra
    int operands
    Index count
    Index tile
    char* data[<int>MAX_LOOP_OPERANDS]
    npy_intp sizes[<int>MAX_CORE_SIZES + 1]  # of the stack, and then of the core signature
    npy_intp steps[3 * <int>MAX_LOOP_OPERANDS]  # along the stack, and then along each core axis


cdef void run_tile(void* context, Index tile, int thread) noexcept nogil:
    cdef Stack part = (<Stack*>context)[0]
    cdef int i
    part.sizes[0] = min(part.tile, part.count - tile * part.tile)
    for i in range(part.operands):
        part.data[i] += tile * part.tile * part.steps[i]
    part.loop(part.data, part.sizes, part.steps, part.extra)


cdef void run_stack(Stack* stack, Index elements) noexcept:
    cdef int threads = 1
    stack.tile = stack.count
    if elements < SHARED_ELEMENTS:
        run_tile(stack, 0, 0)
        return
    if LAPACK_IS_REENTRANT:
        threads = thread_count()
        stack.tile = ceiling_divide(stack.count, threads * TILES_PER_THREAD)
    cdef Index tiles = ceiling_divide(stack.count, stack.tile)
    if LAPACK_IS_REENTRANT:
        with nogil:
            parallel(run_tile, stack, tiles, threads)
    else:
        run_tile(stack, 0, 0)


cdef int loop_for(PyUFuncObject* gufunc, int type_number) except -1:
    cdef int i
    for i in range(gufunc.ntypes):
        if gufunc.types[i * gufunc.nargs] == type_number and gufunc.functions[i]:
            return i
    raise TypeError("run_gufunc: NumPy has no loop for this type")


def run_gufunc(gufunc, ndarray a not None):
    """The list of results of `gufunc(a)` in double precision, with the stack shared among threads.

    NumPy's own loop computes them, so they have its bits. A matrix that fails gets NaN.
    """
    if not (isinstance(gufunc, np.ufunc) and gufunc.signature):
        raise TypeError("run_gufunc: NumPy lacks this gufunc")
    cdef PyUFuncObject* ufunc = <PyUFuncObject*>gufunc
    cdef int batch = a.ndim - 2, i, axis, size
    if batch < 0 or ufunc.nargs > MAX_LOOP_OPERANDS or ufunc.core_num_dims[0] != 2:
        raise ValueError("run_gufunc: the operand does not fit the signature")
    cdef Index m = a.shape[batch], n = a.shape[batch + 1]
    if ufunc.core_dim_ixs[0] == ufunc.core_dim_ixs[1] and m != n:
        raise ValueError("run_gufunc: the matrix is not square")
    cdef int double_type = cnp.NPY_CDOUBLE if cnp.PyArray_ISCOMPLEX(a) else cnp.NPY_DOUBLE
    cdef int loop = loop_for(ufunc, double_type), step = ufunc.nargs
    cdef npy_intp shape[MAX_AXES]
    cdef Stack stack
    stack.loop, stack.extra = <Loop>ufunc.functions[loop], ufunc.data[loop]
    stack.operands, stack.count = ufunc.nargs, cnp.PyArray_MultiplyList(a.shape, batch)
    stack.sizes[:] = [0, m, n, min(m, n)]
    for axis in range(batch):
        shape[axis] = a.shape[axis]
    a = cast_array(a, cnp.PyArray_DescrFromType(double_type))
    cdef ndarray array = a if batch <= 1 else a.reshape(-1, m, n)
    cdef list arrays = []
    cdef int core
    for i in range(ufunc.nargs):
        core = ufunc.core_num_dims[i]
        if i:
            for axis in range(core):
                size = ufunc.core_dim_ixs[ufunc.core_offsets[i] + axis]
                shape[batch + axis] = stack.sizes[1 + size]
            array = new_array(
                cnp.PyArray_DescrFromType(ufunc.types[loop * ufunc.nargs + i]), batch + core, shape
            )
        arrays.append(array)
        stack.data[i] = array.data
        stack.steps[i] = array.strides[array.ndim - core - 1] if batch else 0
        for axis in range(core):
            stack.steps[step] = array.strides[array.ndim - core + axis]
            step += 1
    if stack.count:
        run_stack(&stack, stack.count * m * n)
    return arrays[1:]
