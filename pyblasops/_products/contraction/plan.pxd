cimport cython

from pyblasops._core.view cimport DType, Index
from pyblasops._products.contraction.labelling cimport Array
from pyblasops._products.contraction.network cimport MAX_LABELS, MAX_TENSORS
from pyblasops._products.contraction.stages cimport Schedule

cdef enum:
    MAX_OUTPUT_AXES = 64  # NumPy's limit

cdef enum Order:  # of the output in memory
    GIVEN
    ROW_MAJOR
    COLUMN_MAJOR
    AS_FACTORS

cdef enum Outcome:
    STAGED
    ZEROS  # it has no terms, or no elements
    DECLINED  # the planner lacks its type or so many labels
    MISMATCHED  # the lengths do not fit


@cython.final
cdef class Contraction:
    cdef Outcome outcome
    cdef int ndim  # these three are the output's
    cdef Index shape[MAX_OUTPUT_AXES]
    cdef Index strides[MAX_OUTPUT_AXES]
    cdef Schedule schedule
    cdef Index whole[MAX_LABELS + 1]  # the lengths before any was cut
    cdef int buffers[<int>MAX_TENSORS]  # that hold the temporaries
    cdef Index buffer_bytes[<int>MAX_TENSORS]
    cdef int buffer_count
    cdef list memory  # of its tensors, stages and chains

cdef Contraction plan_contraction(
    const Array* factors, int count, Array output, Order order, DType sums
)
