# Moves a group of matrices between an operand and working memory, one matrix per lane.
#
# In working memory a matrix is row-major, its rows `pitch` numbers apart; to hold columns
# contiguously, move the transposed view. A short last group repeats its last matrix.

from libc.stdint cimport int32_t

from .._runtime.scratch cimport take
from .._runtime.view cimport Index, View
from .simd cimport L, Mask, Num, Real
from .table cimport Run

cdef struct Group:
    Index first
    Index count


cdef inline bint next_group(Run* run, Group* group, Num[L]* work) noexcept nogil:
    """Advance a group that started as (0, 0). False at the end, or if memory ran out."""
    group.first += group.count
    group.count = min(run.count - group.first, work.width)
    return group.count > 0 and not run.scratch.failed


cdef inline Num[L]* take_numbers(Run* run, Index count, L* tag) noexcept nogil:
    return <Num[L]*>take(run.scratch, count, sizeof(Num[L]))


cdef inline Real[L]* take_reals(Run* run, Index count, L* tag) noexcept nogil:
    return <Real[L]*>take(run.scratch, count, sizeof(Real[L]))


cdef inline Index pitch_for(Index columns) noexcept nogil:
    """Odd for long rows, so that a column does not fall into a few cache sets."""
    return columns | 1 if columns > 8 else columns


cdef inline void accept(Run* run, Group group, Mask[L] fine) noexcept nogil:
    """List the matrices that are not fine."""
    cdef unsigned doubtful = (~fine).bits()
    cdef Index lane
    if doubtful:
        for lane in range(group.count):
            if doubtful >> lane & 1:
                run.redo[run.redo_count] = group.first + lane
                run.redo_count += 1


cdef inline Mask[L] is_moderate(Real[L] size) noexcept nogil:
    """Whether a magnitude is far enough from underflow and overflow to lose no digits."""
    return (size > size.tiny / size.epsilon) & (size < size.epsilon / size.tiny)


cdef inline Mask[L] is_finite(Real[L] size) noexcept nogil:
    return size - size == 0.0


cdef inline Real[L] total_magnitude(
    Num[L]* a, Index pitch, Index rows, Index columns
) noexcept nogil:
    """Unlike a maximum, the sum keeps a NaN."""
    cdef Real[L] total, line
    cdef Index i, j
    total = 0.0
    for i in range(rows):
        line = a[i * pitch].abs1()
        for j in range(1, columns):
            line += a[i * pitch + j].abs1()
        total += line
    return total


cdef inline void conjugate(Num[L]* a, Index pitch, Index rows, Index columns) noexcept nogil:
    cdef Index i, j
    if a.is_complex:
        for i in range(rows):
            for j in range(columns):
                a[i * pitch + j] = a[i * pitch + j].conj()


cdef inline void set_identity(Num[L]* a, Index pitch, Index rows, Index columns) noexcept nogil:
    cdef Index i, j
    for i in range(rows):
        for j in range(columns):
            a[i * pitch + j] = 1.0 if i == j else 0.0


cdef inline void mirror_upper(Num[L]* a, Index pitch, Index n) noexcept nogil:
    """Make the matrix Hermitian, from its upper triangle."""
    cdef Index i, j
    for i in range(n):
        a[i * pitch + i] = a[i * pitch + i].real()
        for j in range(i):
            a[i * pitch + j] = a[j * pitch + i].conj()


cdef inline void move_line(
    Num[L]* line, Index stride, Index length, char** places, Index offset, bint stores
) noexcept nogil:
    """Move numbers that are contiguous in each matrix. The last chunk may overlap the one before."""
    cdef Index start = 0, i
    while start < length:
        i = min(start, length - line.chunk)
        if stores:
            line[i * stride].store_chunk(stride, places, offset + i * line.itemsize)
        else:
            line[i * stride].load_chunk(stride, places, offset + i * line.itemsize)
        start += line.chunk


cdef inline void move_lanes(
    Num[L]* a, Index pitch, const View* view, Group group, bint stores
) noexcept nogil:
    cdef Index rows = view.rows, columns = view.columns, size = a.itemsize, step = view.step
    cdef Index row_stride = view.row_stride, column_stride = view.column_stride
    cdef char* first = view.data + group.first * step
    cdef char* places[16]
    cdef Num[L]* number
    cdef Index i, j, offset
    cdef int lane
    for lane in range(a.width):
        places[lane] = first + min(lane, group.count - 1) * step
    if step != 0 and step != size:
        if (
            pitch == columns and rows * columns >= a.chunk
            and (columns == 1 or column_stride == size)
            and (rows == 1 or row_stride == columns * size)
        ):
            move_line(a, 1, rows * columns, places, 0, stores)
            return
        if column_stride == size and columns >= a.chunk:
            for i in range(rows):
                move_line(a + i * pitch, 1, columns, places, i * row_stride, stores)
            return
        if row_stride == size and rows >= a.chunk:
            for j in range(columns):
                move_line(a + j, pitch, rows, places, j * column_stride, stores)
            return
    for i in range(rows):
        for j in range(columns):
            number, offset = a + i * pitch + j, i * row_stride + j * column_stride
            if step == size and group.count == a.width:  # the batch axis is stored last
                if stores:
                    number.store(first + offset, a.width)
                else:
                    number.load(first + offset, a.width)
            elif stores:
                for lane in range(a.width):
                    number.store_lane(lane, places[lane] + offset)
            elif step == 0:
                number.broadcast(first + offset)
            else:
                number.gather(places, offset)


cdef inline void move_one(
    Num[L]* a, Index pitch, Index rows, Index columns, const View* view, Group group, bint stores
) noexcept nogil:
    cdef char* first = view.data + group.first * view.step
    cdef Index i, j, row_stride = view.row_stride, column_stride = view.column_stride
    for i in range(rows):
        for j in range(columns):
            if stores:
                a[i * pitch + j].store_lane(0, first + i * row_stride + j * column_stride)
            else:
                a[i * pitch + j].load_lane(0, first + i * row_stride + j * column_stride)


cdef inline void load_integers(Real[L]* column, const View* view, Group group) noexcept nogil:
    cdef Index i, matrix
    cdef int lane
    for lane in range(column.width):
        matrix = (group.first + min(lane, group.count - 1)) * view.step
        for i in range(view.rows):
            column[i].set_lane(lane, (<int32_t*>(view.data + matrix + i * view.row_stride))[0])


cdef inline void store_integers(Real[L]* column, const View* view, Group group) noexcept nogil:
    cdef Index i, matrix
    cdef int lane
    for lane in range(group.count):
        matrix = (group.first + lane) * view.step
        for i in range(view.rows):
            (<int32_t*>(view.data + matrix + i * view.row_stride))[0] = <int>column[i].lane(lane)
