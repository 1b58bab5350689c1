# Makes a task's views from the operands of a C call, as the routine's signature says.

from libc.string cimport memset

from pyblasops._bindings.c cimport header
from pyblasops._core.view cimport NO_DTYPE, DType, Index, View, itemsize
from pyblasops._simd.table cimport MAX_OPERANDS
from pyblasops._tasks.task cimport MAX_AXES, Axis, Task

cdef enum Letter:  # of a core signature
    M
    N
    K
    SHORTER_SIDE
    ONE  # in place of an axis that a vector or a number lacks
    LETTERS

cdef enum:
    CALL_OPERANDS = 4  # further ones are in a LongCall

# The compiled form of `routines.Slot`.
cdef struct Slot:
    unsigned char place
    unsigned char layers  # the letter of an axis before the rows, which only `bilinear` has
    unsigned char rows
    unsigned char columns
    unsigned char dtypes[4]  # by the call's

cdef struct Signature:
    int flags  # that the routine takes
    int places
    int inputs  # they come first among the slots
    int count  # of the slots
    # These have a bit per place.
    unsigned outputs
    unsigned optional
    unsigned empty
    Slot slots[<int>MAX_OPERANDS]


cdef inline void leave_out(Task* task, int place) noexcept nogil:
    cdef int axis
    memset(&task.views[place], 0, sizeof(View))
    task.views[place].dtype = NO_DTYPE
    task.outputs &= ~(1 << place)
    for axis in range(task.ndim):
        task.axes[axis].strides[place] = 0


cdef inline void leave_out_missing(
    Task* task, const Signature* signature, unsigned missing
) noexcept nogil:
    """After the batch axes have been read. `missing` has the places whose data is NULL."""
    cdef int place = 0
    task.operands, task.outputs = signature.places, signature.outputs
    missing = missing & signature.optional | signature.empty
    while missing >> place:
        if missing >> place & 1:
            leave_out(task, place)
        place += 1


cdef inline void read_call(
    Task* task, const Signature* signature, const header.Call* call, Index count
) noexcept nogil:
    """`count` problems, of the sizes that the call states."""
    cdef Index sizes[<int>LETTERS]
    cdef const header.Operand* operand
    cdef const Slot* slot = &signature.slots[0]
    cdef View* view
    cdef Index size
    cdef unsigned missing = 0
    cdef int i
    sizes[<int>M], sizes[<int>N], sizes[<int>K], sizes[<int>ONE] = call.m, call.n, call.k, 1
    sizes[<int>SHORTER_SIDE] = min(sizes[slot.rows], sizes[slot.columns])
    task.ndim, task.axes[0].length = count > 1, count
    for i in range(signature.count):
        slot = &signature.slots[i]
        operand = &call.operands[i]
        if i >= CALL_OPERANDS:
            operand = &(<const header.LongCall*>call).more[i - CALL_OPERANDS]
        view = &task.views[slot.place]
        view.data, view.dtype = <char*>operand.data, <DType>slot.dtypes[call.dtype]
        view.rows, view.columns, view.conjugate = sizes[slot.rows], sizes[slot.columns], False
        size = itemsize(view.dtype)
        view.row_stride = operand.row_stride * size
        view.column_stride = operand.column_stride * size
        view.step = operand.stack_stride * size
        task.axes[0].strides[slot.place] = view.step if slot.layers == ONE else 0
        missing |= (operand.data == NULL) << slot.place
    leave_out_missing(task, signature, missing)


cdef inline bint read_batch(
    Task* task, const Signature* signature, const header.Array* arrays
) noexcept nogil:
    """Whether the inputs' batch axes broadcast, to those of the results."""
    cdef const header.Array* array
    cdef const Slot* slot
    cdef Axis* axis
    cdef Index length
    cdef int i, j
    for i in range(signature.count):
        if arrays[i].data and signature.slots[i].layers == ONE:
            if not 0 <= arrays[i].batch_axes < MAX_AXES:
                return False
            task.ndim = max(task.ndim, <int>arrays[i].batch_axes)
    for j in range(task.ndim):
        memset(&task.axes[j], 0, sizeof(Axis))
        task.axes[j].length = 1
    for i in range(signature.count):
        array = &arrays[i]
        slot = &signature.slots[i]
        if array.data == NULL or slot.layers != ONE:
            continue
        if i >= signature.inputs and array.batch_axes != task.ndim:
            return False
        for j in range(array.batch_axes):
            axis, length = &task.axes[task.ndim - array.batch_axes + j], array.batch_shape[j]
            if length != axis.length and (i >= signature.inputs or length != 1 != axis.length):
                return False
            if length != 1:
                axis.length, axis.strides[slot.place] = length, array.batch_strides[j]
    return True


cdef inline bint read_request(
    Task* task, const Signature* signature, const header.Request* request
) noexcept nogil:
    """Whether the arrays have the shapes of the signature."""
    cdef Index sizes[<int>LETTERS]
    cdef const header.Array* array
    cdef const Slot* slot
    cdef View* view
    cdef Index differences = 0, batch_axes = 0
    cdef unsigned missing = 0
    cdef int i
    for i in range(signature.inputs - 1, -1, -1):  # so that the first to have a letter decides
        array = &request.arrays[i]
        slot = &signature.slots[i]
        sizes[slot.rows], sizes[slot.columns] = array.rows, array.columns
        if slot.layers != ONE:
            if array.batch_axes != 1:
                return False
            sizes[slot.layers] = array.batch_shape[0]
    sizes[<int>SHORTER_SIDE], sizes[<int>ONE] = min(array.rows, array.columns), 1
    for i in range(signature.count):
        array = &request.arrays[i]
        slot = &signature.slots[i]
        if array.data == NULL and signature.optional >> slot.place & 1:
            missing |= 1 << slot.place
            continue
        view = &task.views[slot.place]
        view.data, view.dtype = <char*>array.data, <DType>slot.dtypes[request.dtype]
        view.rows, view.columns, view.conjugate = sizes[slot.rows], sizes[slot.columns], False
        view.row_stride, view.column_stride = array.row_stride, array.column_stride
        view.step = 0 if slot.layers == ONE else array.batch_strides[0]
        differences |= array.rows ^ view.rows | array.columns ^ view.columns
        batch_axes |= array.batch_axes
    if differences or batch_axes and not read_batch(task, signature, request.arrays):
        return False
    leave_out_missing(task, signature, missing)
    return True
