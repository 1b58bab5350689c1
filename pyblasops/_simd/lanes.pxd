# What every kernel does with a group of matrices, one per lane.
#
# In working memory a matrix is row-major, its rows `pitch` numbers apart; to hold columns
# contiguously, load the transposed view.

from libc.math cimport NAN
from libc.stdint cimport int32_t

from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport FLOAT32, FLOAT64, OK, DType, Index, View, complex_type, epsilon
from pyblasops._simd.table cimport UNFINISHED, Group, LaneEntry, Run, tables
from pyblasops._simd.vectors cimport ISA, L, Mask, Num, Real, is_constant, outlined


cdef inline DType dtype_of(Num[L]* type) noexcept nogil:
    cdef DType dtype = FLOAT32 if type.epsilon == epsilon(FLOAT32) else FLOAT64
    return complex_type(dtype) if type.is_complex else dtype


cdef inline void* lane_entry(LaneEntry entry, Num[L]* type) noexcept nogil:
    """The address of that algorithm for these lanes."""
    return tables[ISA].lane_entries[<int>entry][<int>dtype_of(type)][type.width > 1]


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


cdef inline void flag_lanes(Run* run, Group group, Real[L] statuses) noexcept nogil:
    cdef unsigned flagged = (statuses > <double>OK).bits()
    cdef Index lane
    for lane in range(group.count):
        if flagged >> lane & 1:
            run.flagged[run.flagged_count] = group.first + lane
            run.statuses[run.flagged_count] = <int>statuses.lane(lane)
            run.flagged_count += 1


cdef inline void report(Run* run, Group group, Real[L] statuses) noexcept nogil:
    """Flag the matrices whose status is not OK."""
    if (statuses > <double>OK).any():
        outlined(flag_lanes[L], run, group, statuses)


cdef inline void accept(Run* run, Group group, Mask[L] fine) noexcept nogil:
    """Leave the matrices that are not fine to the careful route."""
    cdef Real[L] ok
    ok = <double>OK
    if (~fine).any():
        report(run, group, fine.select(ok, <double>UNFINISHED))


cdef inline void set_nan(
    Num[L]* a, Index pitch, Index rows, Index columns, Mask[L] failed
) noexcept nogil:
    cdef Num[L] nan
    cdef Index i, j
    nan.set(NAN, NAN)
    for i in range(rows):
        for j in range(columns):
            a[i * pitch + j] = failed.select(nan, a[i * pitch + j])


cdef inline void spoil(
    Num[L]* a, Index pitch, Index rows, Index columns, Mask[L] failed
) noexcept nogil:
    """Make the failed lanes NaN."""
    if failed.any():
        outlined(set_nan[L], a, pitch, rows, columns, failed)


cdef inline Mask[L] all_lanes(Num[L]* type) noexcept nogil:
    cdef Real[L] zero
    zero = 0.0
    return zero == 0.0


cdef inline Mask[L] is_nan(Real[L] size) noexcept nogil:
    return ~(size == size)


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


cdef inline void swap_where(
    Mask[L] mask, Num[L]* x, Num[L]* y, Index stride, Index length
) noexcept nogil:
    cdef Num[L] first, second
    cdef Index j
    for j in range(length):
        first = x[j * stride]
        second = y[j * stride]
        x[j * stride] = mask.select(second, first)
        y[j * stride] = mask.select(first, second)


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
    """Move numbers that are contiguous in each matrix. The last chunk may overlap another."""
    cdef Index chunk, i
    for chunk in range((length + line.chunk - 1) // line.chunk):
        i = min(chunk * line.chunk, length - line.chunk)
        if stores:
            line[i * stride].store_chunk(stride, places, offset + i * line.itemsize)
        else:
            line[i * stride].load_chunk(stride, places, offset + i * line.itemsize)


cdef inline bint is_dense(const View* view, Index rows, Index columns, Num[L]* type) noexcept nogil:
    """Whether it is a C-contiguous stack that `move_dense` can take."""
    cdef Index size = type.itemsize, length = rows * columns
    return (
        view.step == length * size and (columns == 1 or view.column_stride == size)
        and (rows == 1 or view.row_stride == columns * size) and not 1 < length < type.chunk
    )


cdef inline void move_dense(Num[L]* a, Index length, char* first, bint stores) noexcept nogil:
    """Move a whole group of matrices with so many elements, at constant offsets."""
    cdef char* places[16]
    cdef int lane
    if length >= max(a.chunk, 2):
        for lane in range(a.width):
            places[lane] = first + lane * length * a.itemsize
        move_line(a, 1, length, places, 0, stores)
    elif stores:
        a.store(first, a.width)
    else:
        a.load(first, a.width)


cdef inline void move_one(
    Num[L]* a, Index pitch, Index rows, Index columns, const View* view, char* first, bint stores
) noexcept nogil:
    cdef Index i, j, row_stride = view.row_stride, column_stride = view.column_stride
    for i in range(rows):
        for j in range(columns):
            if stores:
                a[i * pitch + j].store_lane(0, first + i * row_stride + j * column_stride)
            else:
                a[i * pitch + j].load_lane(0, first + i * row_stride + j * column_stride)


cdef inline void move(
    Num[L]* a, Index pitch, Index rows, Index columns, const View* view, Group group, bint stores
) noexcept nogil:
    """The sizes repeat the view's, so that they can be constants."""
    cdef char* first = view.data + group.first * view.step
    if a.width > 1:
        if (
            is_constant(rows * columns) and pitch == columns and group.count == a.width
            and is_dense(view, rows, columns, a)
        ):
            move_dense(a, rows * columns, first, stores)
        else:
            tables[ISA].movers[<int>view.dtype][stores](a, pitch, view, group)
        return
    if is_constant(rows * columns):
        move_one(a, pitch, rows, columns, view, first, stores)
    else:
        outlined(move_one[L], a, pitch, rows, columns, view, first, stores)


cdef inline void load(
    Num[L]* a, Index pitch, Index rows, Index columns, const View* view, Group group
) noexcept nogil:
    move(a, pitch, rows, columns, view, group, False)
    if view.conjugate:
        conjugate(a, pitch, rows, columns)


cdef inline void store(
    Num[L]* a, Index pitch, Index rows, Index columns, const View* view, Group group
) noexcept nogil:
    if view.conjugate:
        conjugate(a, pitch, rows, columns)
    move(a, pitch, rows, columns, view, group, True)


cdef inline void store_reals(
    Real[L]* column, Index length, const View* view, Group group
) noexcept nogil:
    cdef Index i
    if column.width > 1:
        tables[ISA].movers[<int>view.dtype][True](column, 1, view, group)
        return
    for i in range(length):
        column[i].store_lane(0, view.data + group.first * view.step + i * view.row_stride)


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
