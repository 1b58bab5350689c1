cdef extern from "Python.h":
    """
    #ifdef Py_GIL_DISABLED
    #define IS_FREE_THREADED 1
    #else
    #define IS_FREE_THREADED 0
    #endif
    """
    const bint IS_FREE_THREADED
