# The parts of NumPy's C API that its own declarations leave out or make costly.

from numpy cimport dtype as Descr, ndarray, npy_intp


cdef extern from "numpy/arrayobject.h":
    """
    static inline PyObject* new_array(PyArray_Descr* descr, int ndim, npy_intp* shape) {
        Py_INCREF(descr);
        return PyArray_NewFromDescr(&PyArray_Type, descr, ndim, shape, NULL, NULL, 0, NULL);
    }
    static inline PyObject* new_array_like(PyArrayObject* array, PyArray_Descr* descr) {
        Py_INCREF(descr);
        return PyArray_NewLikeArray(array, NPY_KEEPORDER, descr, 0);
    }
    static inline PyObject* cast_array(PyArrayObject* array, PyArray_Descr* descr) {
        Py_INCREF(descr);
        return PyArray_FromArray(array, descr, NPY_ARRAY_ALIGNED | NPY_ARRAY_FORCECAST);
    }
    static inline PyObject* array_or_scalar(PyArrayObject* array) {
        Py_INCREF(array);
        return PyArray_Return(array);
    }
    #define new_scalar(value, like) PyArray_Scalar(value, PyArray_DESCR(like), NULL)
    """
    object new_scalar(void* value, ndarray like)
    object new_array(Descr descr, int ndim, npy_intp* shape)
    object new_array_like(ndarray array, Descr descr)
    object cast_array(ndarray array, Descr descr)
    object array_or_scalar(ndarray array)
    Descr promote_types "PyArray_PromoteTypes"(Descr, Descr)
