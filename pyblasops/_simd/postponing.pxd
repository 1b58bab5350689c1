# For a kernel with a quick method that some matrices fail. Those are gathered into full groups for
# its thorough method, so that the cost follows their number, however they are scattered.

from libc.stdint cimport uint16_t
from libc.string cimport memcpy

from pyblasops._core.scratch cimport Mark, take
from pyblasops._core.view cimport Index, View, at, ceiling_divide, itemsize
from pyblasops._simd.table cimport MAX_OPERANDS, Group, Kernel, Run
from pyblasops._simd.vectors cimport L, Mask, outlined

cdef enum:
    PIECE_BYTES = 32
    GATHERED = 32  # problems at a time: whole groups of lanes, which stay in the first-level cache


cdef inline void postpone(Run* run, Group group, Mask[L] fine) noexcept nogil:
    """Flag the matrices that are not fine, as yet without a status."""
    cdef unsigned failed = (~fine).bits()
    cdef Index count, lane
    if failed:
        count = run.flagged_count
        for lane in range(group.count):
            run.flagged[count] = group.first + lane
            count += failed >> lane & 1
        run.flagged_count = count


cdef inline void move_pieces(
    char* dense, View view, const uint16_t* chosen, Index count, Index size, bint stores
) noexcept nogil:
    """In pieces of a constant `size`: elements, or more in a matrix that is one contiguous row."""
    cdef Index row_bytes = view.columns * itemsize(view.dtype), length = view.rows * row_bytes
    cdef Index i, j, k, offset
    cdef char* copy
    cdef char* place
    for i in range(view.rows):
        for j in range(ceiling_divide(row_bytes, size)):
            offset = min(j * size, row_bytes - size)  # the last piece may overlap another
            for k in range(count):
                copy = dense + k * length + i * row_bytes + offset
                place = at(view, i, offset // itemsize(view.dtype)) + chosen[k] * view.step
                memcpy(place if stores else copy, copy if stores else place, size)


cdef inline void move_chosen(
    char* dense, View view, const uint16_t* chosen, Index count, bint stores
) noexcept nogil:
    """Between some matrices of a stack and a C-contiguous stack of those alone."""
    cdef Index size = itemsize(view.dtype), length = view.rows * view.columns
    if (
        view.column_stride == size and view.row_stride == view.columns * size
        and length * size >= PIECE_BYTES
    ):
        view.rows, view.columns = 1, length
        move_pieces(dense, view, chosen, count, PIECE_BYTES, stores)
    elif size == 4:
        move_pieces(dense, view, chosen, count, 4, stores)
    elif size == 8:
        move_pieces(dense, view, chosen, count, 8, stores)
    else:
        move_pieces(dense, view, chosen, count, 16, stores)


cdef inline void run_chosen(
    Kernel kernel, Run* run, const View* views, int operands, unsigned outputs,
    const uint16_t* chosen,
) noexcept nogil:
    """Run `run.count` of the problems in `views`. Consecutive ones need no copies."""
    cdef bint gathers = chosen[run.count - 1] - chosen[0] >= run.count
    cdef Index first_flagged = run.flagged_count, k, size
    cdef View* part
    cdef int i
    for i in range(operands):
        part = &run.views[i]
        part[0] = views[i]
        part.data += chosen[0] * part.step
        if gathers and part.data:
            size = itemsize(part.dtype)
            part.row_stride, part.column_stride = part.columns * size, size
            part.step = part.rows * part.row_stride
            part.data = <char*>take(run.scratch, GATHERED, part.step)
            if run.scratch.failed:
                return
            if not outputs >> i & 1:
                move_chosen(part.data, views[i], chosen, run.count, False)
    kernel(run, NULL)
    for i in range(operands):
        if gathers and outputs >> i & 1 and views[i].data and not run.scratch.failed:
            move_chosen(run.views[i].data, views[i], chosen, run.count, True)
    for k in range(first_flagged, run.flagged_count):
        run.flagged[k] = chosen[run.flagged[k]]


cdef inline void redo_flagged(
    Kernel kernel, Run* run, int operands, unsigned outputs
) noexcept nogil:
    cdef View parts[<int>MAX_OPERANDS]
    cdef uint16_t chosen[<int>GATHERED]
    cdef View* views = run.views
    cdef Index count = run.count, postponed = run.flagged_count, done = 0
    cdef Mark mark = run.scratch.used
    run.views, run.flagged_count = parts, 0  # the new flags never overtake those still to be read
    while done < postponed and not run.scratch.failed:
        run.count = min(postponed - done, <Index>GATHERED)
        memcpy(chosen, &run.flagged[done], run.count * sizeof(uint16_t))
        run_chosen(kernel, run, views, operands, outputs, chosen)
        run.scratch.used = mark
        done += run.count
    run.views, run.count = views, count


cdef inline void redo_postponed(
    Kernel kernel, Run* run, int operands, unsigned outputs
) noexcept nogil:
    """Afterwards the run's flags are that kernel's. `outputs` has a bit per operand."""
    if run.flagged_count:
        outlined(redo_flagged, kernel, run, operands, outputs)
