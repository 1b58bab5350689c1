"""Moves a group of matrices between an operand and working memory, one matrix per lane.

A short last group repeats its last matrix.
"""

from pyblasops._core.view cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, Index, View
from pyblasops._simd.lanes cimport move_line
from pyblasops._simd.table cimport Group, Mover, tables
from pyblasops._simd.vectors cimport C64, C128, F32, F64, ISA, Floating, Num


cdef inline void move_lanes(
    Num[Floating]* a, Index pitch, const View* view, Group group, bint stores
) noexcept nogil:
    cdef Index rows = view.rows, columns = view.columns, size = a.itemsize, step = view.step
    cdef Index row_stride = view.row_stride, column_stride = view.column_stride
    cdef char* first = view.data + group.first * step
    cdef char* places[16]
    cdef Num[Floating]* number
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


cdef void load(Num[Floating]* a, Index pitch, const View* view, Group group) noexcept nogil:
    move_lanes(a, pitch, view, group, False)


cdef void store(Num[Floating]* a, Index pitch, const View* view, Group group) noexcept nogil:
    move_lanes(a, pitch, view, group, True)


tables[ISA].movers[<int>FLOAT32][:] = [<Mover>load[F32], <Mover>store[F32]]
tables[ISA].movers[<int>FLOAT64][:] = [<Mover>load[F64], <Mover>store[F64]]
tables[ISA].movers[<int>COMPLEX64][:] = [<Mover>load[C64], <Mover>store[C64]]
tables[ISA].movers[<int>COMPLEX128][:] = [<Mover>load[C128], <Mover>store[C128]]
