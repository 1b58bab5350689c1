ctypedef float Number
ctypedef float Real
ctypedef float complex Complex

cdef extern from "pyblasops/pyblasops.h":
    const int DTYPE "PYBLASOPS_FLOAT32"
