from pyblasops._core.scratch cimport Scratch, take_matrix
from pyblasops._core.view cimport COMPLEX64, COMPLEX128, Index, View
from pyblasops._simd.dense cimport copy
from pyblasops._tasks.task cimport Problem

cdef void fix_signs(
    View vectors, View partners, Index paired, Scratch* scratch, int threads
) noexcept nogil


cdef inline View unrounded(Problem* p, View vectors) noexcept nogil:
    """Where to compute these vectors. A complex phase must be applied before they are rounded."""
    if vectors.dtype == COMPLEX64 and p.dtype == COMPLEX128:
        return take_matrix(p.scratch, vectors.rows, vectors.columns, p.dtype)
    return vectors


cdef inline void deliver(View target, View vectors) noexcept nogil:
    if vectors.data != target.data:
        copy(target, vectors)
