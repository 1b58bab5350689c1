# Cholesky factors of matrices in lanes.

from pyblasops._core.view cimport Index
from pyblasops._linalg.lu.condition cimport doubtful_pivot
from pyblasops._linalg.lu.lanes cimport subtract_lines
from pyblasops._simd.lanes cimport is_moderate
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef inline Mask[L] factor(Num[L]* a, Index pitch, Index n, Real[L]* margin) noexcept nogil:
    """A = L L^H from the lower triangle. A NaN or inf anywhere in it reaches a later pivot.

    The margin becomes negative if a pivot is doubtful.
    """
    cdef Num[L]* corner
    cdef Real[L] root, scale, least
    cdef Mask[L] fine = is_moderate(a[0].real())
    cdef Index i, j
    margin[0] = 0.0
    for j in range(n):
        corner = a + j * pitch + j
        least = corner.real() * doubtful_pivot(a.epsilon)
        # The unused upper part of the column holds its weights for a moment.
        for i in range(j):
            a[i * pitch + j] = a[j * pitch + i].conj()
        subtract_lines(n - j, corner, a + j * pitch, pitch, 1, a + j, pitch, j)
        for i in range(j):
            a[i * pitch + j] = 0.0
        fine = fine & is_moderate(corner.real())
        margin[0] = (corner.real() - least).min(margin[0])
        root = corner.real().sqrt()
        scale = root.reciprocal()
        corner[0] = root
        for i in range(1, n - j):
            corner[i * pitch] = corner[i * pitch] * scale
    return fine
