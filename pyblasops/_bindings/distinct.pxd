# Numbers the matrices of one operand in C order, without the repeats that broadcasting makes.

from pyblasops._core.view cimport Index
from pyblasops._tasks.task cimport Axis


cdef inline Index distinct_count(const Axis* axes, int ndim, int operand) noexcept nogil:
    cdef Index count = 1
    cdef int axis
    for axis in range(ndim):
        count *= axes[axis].length if axes[axis].strides[operand] else min(axes[axis].length, 1)
    return count


cdef inline Index distinct_offset(
    const Axis* axes, int ndim, int operand, Index index
) noexcept nogil:
    cdef Index offset = 0
    cdef int axis
    for axis in range(ndim - 1, -1, -1):
        if axes[axis].strides[operand]:
            offset += index % axes[axis].length * axes[axis].strides[operand]
            index //= axes[axis].length
    return offset
