# For kernels so short that moving the matrices is most of their time. Such a kernel passes twice:
# over the whole groups of C-contiguous stacks, in a loop whose sizes and strides are all constants
# so that the matrices stay in registers; and then over whatever is left.

from pyblasops._core.view cimport Index, View
from pyblasops._simd.lanes cimport is_dense, load, move_dense, store
from pyblasops._simd.table cimport Group
from pyblasops._simd.vectors cimport UNROLLS, L, Num, is_constant


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* place)

cdef enum:
    CACHE_LINE = 64
    PREFETCH_BYTES = 1024  # ahead of a group

# The problems of a run that one pass takes.
cdef struct Pass:
    Index start
    Index stop
    bint is_dense  # a constant


cdef inline bint suits_dense_pass(
    const View* view, Index rows, Index columns, Num[L]* type
) noexcept nogil:
    """Complex arithmetic hides the moves."""
    return (
        UNROLLS and type.width > 1 and not type.is_complex and is_constant(rows * columns)
        and is_dense(view, rows, columns, type)
    )


cdef inline Index in_whole_groups(Index count, Num[L]* type) noexcept nogil:
    return count - count % type.width


cdef inline bint next_in(Pass part, Group* group, Num[L]* type) noexcept nogil:
    """Advance a group that started as (part.start, 0). False at the end."""
    group.first += group.count
    group.count = type.width if part.is_dense else min(part.stop - group.first, type.width)
    return group.first < part.stop


cdef inline void stream(
    Num[L]* a, Index rows, Index columns, const View* view, Pass part, Group group, bint stores
) noexcept nogil:
    cdef Index size = rows * columns * a.itemsize, line
    cdef char* data = view.data + group.first * size
    if part.is_dense:
        for line in range((size * a.width + CACHE_LINE - 1) // CACHE_LINE):
            prefetch(data + PREFETCH_BYTES + line * CACHE_LINE)
        move_dense(a, rows * columns, data, stores)
    elif stores:
        store(a, columns, rows, columns, view, group)
    else:
        load(a, columns, rows, columns, view, group)
