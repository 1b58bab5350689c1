# For kernels whose vectors run along the rows of one matrix, not across a stack.

from .._runtime.view cimport Index
from .simd cimport C64, C128, F32, F64, U32, U64, Num

ctypedef fused T:
    F32
    F64
    C64
    C128
    U32
    U64


cdef inline Num[T] load_strided(char* place, Index stride, Index count, T* tag) noexcept nogil:
    """`count` numbers, one per lane. The other lanes are zero."""
    cdef Num[T] value
    cdef char* places[16]
    cdef int lane
    if stride == value.itemsize:
        value.load(place, count)
    elif count < value.width:
        value = 0.0
        for lane in range(count):
            value.load_lane(lane, place + lane * stride)
    elif stride == 0:
        value.broadcast(place)
    else:
        for lane in range(value.width):
            places[lane] = place + lane * stride
        value.gather(places, 0)
    return value
