from libc.stdint cimport int32_t

from pyblasops._core.view cimport Index, Scalar, Status, View
from pyblasops._tasks.task cimport Problem

ctypedef fused Pivot:
    Index
    int32_t

cdef Status factor_blocked(Problem* p) noexcept nogil
cdef Scalar multiply_pivots(View a, Pivot* pivots, double* power) noexcept nogil
cdef void store_determinant(Scalar value, double power, View target, View logarithm) noexcept nogil
cdef Status determinant_blocked(Problem* p) noexcept nogil
