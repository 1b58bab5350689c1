# Vectors of doubles, for the kernel.

from pyblasops._core.view cimport Index
from pyblasops._simd.vectors cimport F64, Num, Real

ctypedef Real[F64] Doubles


cdef inline Index width() noexcept nogil:
    return sizeof(Doubles) // sizeof(double)


cdef inline Doubles spread(double value) noexcept nogil:
    cdef Doubles vector
    vector = value
    return vector


cdef inline Doubles load(const double* place) noexcept nogil:
    cdef Num[F64] vector
    vector.load(<const char*>place, width())
    return vector.real()


cdef inline void store(double* place, Doubles value) noexcept nogil:
    cdef Num[F64] vector
    vector = value
    vector.store(<char*>place, width())


cdef inline Doubles counting_from(Index first) noexcept nogil:
    cdef Doubles numbers = spread(0)
    cdef int lane
    for lane in range(width()):
        numbers.set_lane(lane, lane)
    return numbers + <double>first
