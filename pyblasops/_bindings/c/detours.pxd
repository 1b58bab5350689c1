# Replaces the operands that the drivers cannot use as they lie by copies in scratch memory.

from libc.string cimport memcpy

from pyblasops._bindings.distinct cimport distinct_count, distinct_offset
from pyblasops._core.scratch cimport Scratch, take
from pyblasops._core.view cimport COMPLEX128, Index, View, at, is_complex, itemsize, magnitude
from pyblasops._simd.dense cimport copy
from pyblasops._simd.table cimport MAX_OPERANDS
from pyblasops._tasks.task cimport MAX_AXES, Axis, Task

cdef struct Extent:
    char* start
    char* stop

# The operands before and after the change. Planning rearranges the task's own.
cdef struct Detours:
    unsigned places
    unsigned outputs
    int ndim
    View originals[<int>MAX_OPERANDS]
    View copies[<int>MAX_OPERANDS]
    Axis axes[<int>MAX_AXES]  # with the originals' strides


cdef inline void stretch(Extent* extent, Index length, Index stride) noexcept nogil:
    cdef Index reach = (length - 1) * stride
    extent.start += min(reach, 0)
    extent.stop += max(reach, 0)


cdef inline Extent extent_of(const Task* task, int place) noexcept nogil:
    """Of an operand that has elements."""
    cdef const View* view = &task.views[place]
    cdef Extent extent = Extent(view.data, view.data + itemsize(view.dtype))
    cdef int axis
    stretch(&extent, view.rows, view.row_stride)
    stretch(&extent, view.columns, view.column_stride)
    for axis in range(task.ndim):
        stretch(&extent, task.axes[axis].length, task.axes[axis].strides[place])
    return extent


cdef inline bint meet(Extent one, Extent other) noexcept nogil:
    return one.start < other.stop and other.start < one.stop


cdef inline bint is_misaligned(View view, const Axis* axes, int ndim, int place) noexcept nogil:
    cdef Index bits = <Index>view.data | view.row_stride | view.column_stride
    cdef int axis
    for axis in range(ndim):
        bits |= axes[axis].strides[place]
    return bits & (itemsize(view.dtype) >> is_complex(view.dtype)) - 1 != 0


cdef inline bint are_same(const Task* task, int one, int other) noexcept nogil:
    cdef const View* a = &task.views[one]
    cdef const View* b = &task.views[other]
    cdef int axis
    for axis in range(task.ndim):
        if task.axes[axis].strides[one] != task.axes[axis].strides[other]:
            return False
    return a.data == b.data and a.row_stride == b.row_stride and a.column_stride == b.column_stride


cdef inline bint repeats_elements(const Task* task, int place) noexcept nogil:
    """Whether some stride does not step over all that the smaller ones reach."""
    cdef const View* view = &task.views[place]
    cdef Index lengths[MAX_AXES + 2]
    cdef Index strides[MAX_AXES + 2]
    cdef Index reach, size = itemsize(view.dtype)
    cdef int count = task.ndim, i, j
    if not count and (view.column_stride == size or view.columns == 1) and (
        view.row_stride >= view.columns * size or view.rows == 1
    ):
        return False
    for i in range(count):
        lengths[i], strides[i] = task.axes[i].length, magnitude(task.axes[i].strides[place])
    lengths[count], strides[count] = view.rows, magnitude(view.row_stride)
    lengths[count + 1], strides[count + 1] = view.columns, magnitude(view.column_stride)
    for i in range(count + 2):
        reach = size
        for j in range(count + 2):
            if j != i and strides[j] <= strides[i]:
                reach += (lengths[j] - 1) * strides[j]
        if lengths[i] > 1 and strides[i] < reach:
            return True
    return False


cdef inline bint has_elements(const View* view) noexcept nogil:
    return view.rows > 0 and view.columns > 0


cdef inline unsigned unusable_operands(const Task* task, int alias) noexcept nogil:
    """The places that are not aligned, and those of results that may overlap an input.

    A result may be the very same as the input in the place `alias`.
    """
    cdef Extent extents[<int>MAX_OPERANDS]
    cdef unsigned places = 0, inputs = 0
    cdef int i, j
    for i in range(task.operands):
        if not has_elements(&task.views[i]):
            continue
        places |= is_misaligned(task.views[i], task.axes, task.ndim, i) << i
        extents[i] = extent_of(task, i)
        if not task.outputs >> i & 1:
            inputs |= 1 << i
            continue
        for j in range(i):  # results come last
            if inputs >> j & 1 and meet(extents[i], extents[j]):
                places |= (j != alias or not are_same(task, i, j)) << i
    return places


cdef inline void move(View target, View source) noexcept nogil:
    cdef Index i, j
    if target.dtype <= COMPLEX128 and not (
        is_misaligned(target, NULL, 0, 0) or is_misaligned(source, NULL, 0, 0)
    ):
        copy(target, source)
        return
    for i in range(target.rows):
        for j in range(target.columns):
            memcpy(at(target, i, j), at(source, i, j), itemsize(target.dtype))


cdef inline void transfer(const Detours* detours, int place) noexcept nogil:
    """Fill the copy of an input, or write that of a result back."""
    cdef View dense = detours.copies[place], original = detours.originals[place]
    cdef char* first = original.data
    cdef Index index
    for index in range(distinct_count(detours.axes, detours.ndim, place)):
        original.data = first + distinct_offset(detours.axes, detours.ndim, place, index)
        if detours.outputs >> place & 1:
            move(original, dense)
        else:
            move(dense, original)
        dense.data += dense.rows * dense.row_stride


cdef inline void begin_detours(
    Detours* detours, Task* task, unsigned places, Scratch* scratch
) noexcept nogil:
    """A result without data gets memory too, and is not written back."""
    cdef View* view
    cdef Index stride
    cdef int place, axis
    cdef bint is_result
    detours.places, detours.outputs, detours.ndim = places, task.outputs, task.ndim
    memcpy(detours.axes, task.axes, task.ndim * sizeof(Axis))
    for place in range(task.operands):
        if not places >> place & 1:
            continue
        view, is_result = &task.views[place], task.outputs >> place & 1
        detours.originals[place] = view[0]
        view.column_stride = itemsize(view.dtype)
        view.row_stride = view.columns * view.column_stride
        stride = view.rows * view.row_stride
        for axis in range(task.ndim - 1, -1, -1):
            if is_result or task.axes[axis].strides[place]:
                task.axes[axis].strides[place] = stride
                stride *= task.axes[axis].length
        view.data = <char*>take(scratch, stride, 1)
        detours.copies[place] = view[0]
        if not (is_result or scratch.failed):
            transfer(detours, place)


cdef inline void end_detours(const Detours* detours) noexcept nogil:
    cdef int place
    for place in range(MAX_OPERANDS):
        if (detours.places & detours.outputs) >> place & 1 and detours.originals[place].data:
            transfer(detours, place)


cdef inline void lend_rest(Task* task, const Scratch* scratch) noexcept nogil:
    """Let a task use what is left of this scratch memory's buffer."""
    task.buffer = scratch.buffer + scratch.used.local_bytes
    task.buffer_bytes = max(scratch.capacity - scratch.used.local_bytes, 0)
