# The working copy of a large factorisation: row-major, with each row padded by zeros to whole
# vectors. A kernel may read and write to the end of a vector, so it needs no masks; and so a block
# of such a matrix must start at a whole vector, and end at one or at the end of the rows.

from libc.string cimport memset

from pyblasops._core.scratch cimport ALIGNMENT, Scratch, take
from pyblasops._core.view cimport DType, Index, View, at, ceiling_divide, itemsize, strided
from pyblasops._linalg.panels.operands cimport NARROW_COLUMNS, Details
from pyblasops._linalg.work cimport Work
from pyblasops._simd.table cimport Magnitudes
from pyblasops._tasks.task cimport lane_count
from pyblasops._tuning.settings cimport block_size

cdef enum:
    PIECE_BYTES = 16  # every vector is made of these

cdef View take_measured(Work work, View source, Index width, Magnitudes* size) noexcept nogil
cdef Magnitudes fetch_measured(View target, View source, Scratch* scratch) noexcept nogil
cdef void run_narrow(Details* details, Scratch* scratch) noexcept nogil


cdef inline Index in_vectors(Index columns, DType dtype) noexcept nogil:
    """Rounded up to whole vectors. The number of lanes is a power of two."""
    return (columns + lane_count(dtype) - 1) & -lane_count(dtype)


cdef inline Index narrow_columns(DType dtype) noexcept nogil:
    """The most that `kernel.pyx` factors. Wider panels are halved."""
    return in_vectors(block_size(NARROW_COLUMNS), dtype)


cdef inline bint is_column_major(View a) noexcept nogil:
    """A padded matrix never is: even one column takes a vector of two numbers or more."""
    return a.row_stride == itemsize(a.dtype)


cdef inline Index left_half(Index columns, DType dtype) noexcept nogil:
    cdef Index narrow = narrow_columns(dtype)
    return ceiling_divide(columns, 2 * narrow) * narrow


cdef inline Index padded_pitch(Index columns, DType dtype) noexcept nogil:
    """In bytes. With a multiple of four cache lines, a column would use few of the cache's sets."""
    cdef Index pitch = in_vectors(max(columns, 1), dtype) * itemsize(dtype)
    if pitch > ALIGNMENT:
        pitch = (pitch + ALIGNMENT - 1) & -(<Index>ALIGNMENT)
    return pitch if pitch % (4 * ALIGNMENT) else pitch + ALIGNMENT


cdef inline View take_padded(
    Scratch* scratch, Index rows, Index columns, DType dtype
) noexcept nogil:
    cdef Index pitch = padded_pitch(columns, dtype)
    return strided(take(scratch, rows, pitch), rows, columns, pitch, itemsize(dtype), dtype)


cdef inline void clear_padding(View a) noexcept nogil:
    """Call it before filling the matrix: it clears each row's whole last vector."""
    cdef Index lanes = lane_count(a.dtype), i, piece
    if a.columns & (lanes - 1):
        a.data = at(a, 0, a.columns & -lanes)
        for piece in range(lanes * a.column_stride // PIECE_BYTES):
            for i in range(a.rows):
                memset(at(a, i, 0) + PIECE_BYTES * piece, 0, PIECE_BYTES)


cdef inline void clear(View a) noexcept nogil:
    """Some whole rows, with their padding."""
    memset(a.data, 0, a.rows * a.row_stride)
