from libc.stdint cimport int32_t

from pyblasops._bindings.c.header cimport Array

ctypedef const Number[:, :, :] Matrix
ctypedef const Number[:, :] Vector
ctypedef const int32_t[:, :] Pivots
ctypedef Number[:, :, :] NewMatrix
ctypedef Number[:, :] NewVector
ctypedef Number[:] NewNumber
ctypedef Real[:, :] NewReals
ctypedef Real[:] NewReal
ctypedef Complex[:, :, :] NewComplexMatrix
ctypedef Complex[:, :] NewComplexVector
ctypedef int32_t[:, :] NewPivots
ctypedef int32_t[:] NewRank

cdef extern from "pyblasops/memoryviews.h" nogil:
    Array _matrix "PYBLASOPS_MATRICES"(...)
    Array _vector "PYBLASOPS_VECTORS"(...)
    Array _result "PYBLASOPS_NUMBERS"(...)

include "routines.pxi"
