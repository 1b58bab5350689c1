# Working memory for one thread during one call.
#
# Blocks are taken in order and given back by rewinding to a mark. Each matrix of a stack asks
# for the same sizes in the same order, so it gets the blocks of the one before it, intact.

from pyblasops._core.view cimport DType, Index, View, column_major, itemsize, transposed

cdef enum:
    ALIGNMENT = 64
    LOCAL_BYTES = 8192  # spares small calls a malloc, and is light on a small thread stack
    BLOCKS = 48

cdef struct Mark:
    Index local_bytes
    Index blocks

cdef struct Scratch:
    Mark used
    char* buffer  # used before the heap: `local`, or the caller's
    Index capacity
    Index allocated
    bint failed  # check it once, after taking all that is needed
    void* blocks[BLOCKS]
    Index sizes[BLOCKS]
    char local[LOCAL_BYTES + ALIGNMENT]

cdef void* take_from_heap(Scratch* scratch, Index count, Index size) noexcept nogil
cdef void give_back(void* block, Index size) noexcept nogil


cdef inline void* aligned(void* place) noexcept nogil:
    return <void*>((<size_t>place + ALIGNMENT - 1) & ~(<size_t>ALIGNMENT - 1))


cdef inline void open_scratch(Scratch* scratch) noexcept nogil:
    scratch.used.local_bytes = scratch.used.blocks = scratch.allocated = 0
    scratch.buffer, scratch.capacity = <char*>aligned(scratch.local), LOCAL_BYTES
    scratch.failed = False


cdef inline void offer_buffer(Scratch* scratch, void* buffer, size_t size) noexcept nogil:
    if size > LOCAL_BYTES + ALIGNMENT:
        scratch.buffer, scratch.capacity = <char*>aligned(buffer), size - ALIGNMENT


cdef inline void close_scratch(Scratch* scratch) noexcept nogil:
    cdef Index i
    for i in range(scratch.allocated):
        give_back(scratch.blocks[i], scratch.sizes[i])


cdef inline void* take(Scratch* scratch, Index count, Index size) noexcept nogil:
    cdef Index start = scratch.used.local_bytes
    if count > scratch.capacity or start + count * size > scratch.capacity:
        return take_from_heap(scratch, count, size)
    scratch.used.local_bytes += (count * size + ALIGNMENT - 1) & -(<Index>ALIGNMENT)
    return scratch.buffer + start


cdef inline View take_matrix(
    Scratch* scratch, Index rows, Index columns, DType dtype
) noexcept nogil:
    """A column-major matrix. Long columns are padded, or they would compete for cache sets."""
    cdef Index height = rows
    if columns > 1 and rows * itemsize(dtype) % 512 == 0:
        height += ALIGNMENT // itemsize(dtype)
    cdef View matrix = column_major(
        take(scratch, height * columns, itemsize(dtype)), height, columns, dtype
    )
    matrix.rows = rows
    return matrix


cdef inline View take_panel(
    Scratch* scratch, Index rows, Index columns, DType dtype, bint by_rows
) noexcept nogil:
    if by_rows:
        return transposed(take_matrix(scratch, columns, rows, dtype))
    return take_matrix(scratch, rows, columns, dtype)
