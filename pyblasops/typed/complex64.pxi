ctypedef float complex Number
ctypedef float Real
ctypedef float complex Complex

cdef extern from "pyblasops/pyblasops.h":
    const int DTYPE "PYBLASOPS_COMPLEX64"
