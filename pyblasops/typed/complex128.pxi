ctypedef double complex Number
ctypedef double Real
ctypedef double complex Complex

cdef extern from "pyblasops/pyblasops.h":
    const int DTYPE "PYBLASOPS_COMPLEX128"
