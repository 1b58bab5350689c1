# Eigenvalues and eigenvectors of Hermitian matrices in lanes, for any kernel. `kernel.pyx` holds
# the algorithm. The matrix and its vectors are held by columns.

from pyblasops._core.view cimport Index
from pyblasops._simd.lanes cimport lane_entry, pitch_for, take_numbers, take_reals
from pyblasops._simd.table cimport LANE_EIGH, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef struct Memory:
    Index n
    void* a  # its lower triangle is read, and it is destroyed
    void* values  # ascending
    void* vectors  # or NULL

# `finished` becomes 1 in the lanes that converged and had a moderate scale, and 0 in the others.
ctypedef void (*Decompose)(const Memory* memory, void* finished) noexcept nogil


cdef inline Memory take_memory(Run* run, Index n, bint with_vectors, L* tag) noexcept nogil:
    """The algorithm's spare numbers follow the matrix, and its spare reals the values."""
    cdef Index size = n * pitch_for(n)
    cdef Num[L]* a = take_numbers(run, (2 if with_vectors else 1) * size + 2 * n, tag)
    cdef Real[L]* values = take_reals(run, (3 + n if with_vectors else 3) * n, tag)
    cdef Num[L]* vectors = a + size + 2 * n if with_vectors else NULL
    return Memory(n, a, values, vectors)


cdef inline Mask[L] decompose(const Memory* memory, Num[L]* type) noexcept nogil:
    """The vectors have any phases. Returns the lanes that were finished."""
    cdef Real[L] finished
    (<Decompose>lane_entry(LANE_EIGH, type))(memory, &finished)
    return finished > 0.0
