"""The Schur form and the eigenvectors of one large or hard matrix, by LAPACK."""

from libc.math cimport ilogb, ldexp, sqrt

from pyblasops._core.lapack cimport gees, geev
from pyblasops._core.scratch cimport take_matrix
from pyblasops._core.view cimport (
    NO_MEMORY,
    NOT_FINITE,
    OK,
    Index,
    absent,
    at,
    epsilon,
    is_complex,
    put,
    real_at,
    tiny,
)
from pyblasops._simd.dense cimport copy, is_finite, measure, scale, take_copy
from pyblasops._simd.table cimport Magnitudes


cdef double bring_into_range(View a, double largest) noexcept nogil:
    """Scale a matrix by a power of two if LAPACK would scale it, and return that power.

    The geev in SciPy 1.17's wheels does not undo its own scaling.
    """
    cdef double least = 4 * sqrt(tiny(a.dtype)) / epsilon(a.dtype), factor = 1
    if 0 < largest < least:
        factor = ldexp(1, ilogb(least) - ilogb(largest))
    elif largest > 1 / least:
        factor = ldexp(1, -ilogb(least) - ilogb(largest) - 1)
    scale(a, factor)
    return factor


cdef Status schur_form(Work work, View a, View q) noexcept nogil:
    """T replaces a. If they are real, it has blocks of side 2."""
    cdef View t = take_copy(work.scratch, a, work.dtype)
    cdef View vectors = take_matrix(work.scratch, a.rows, a.rows, work.dtype)
    cdef View values = take_matrix(work.scratch, a.rows, 2, work.dtype)
    if work.scratch.failed:
        return NO_MEMORY
    if not is_finite(measure(t)):
        return NOT_FINITE
    cdef Status status = gees(t, values, vectors, work.scratch)
    if status == OK:
        copy(a, t)
        copy(q, vectors)
    return status


cdef void unpack(View packed_values, View packed_vectors, View values, View vectors) noexcept nogil:
    """A real routine gives a conjugate pair of vectors as a real and an imaginary part."""
    cdef Index i, j, real_part
    cdef double imag, sign
    for j in range(values.rows):
        imag = real_at(packed_values, j, 1)
        put(at(values, j, 0), values.dtype, real_at(packed_values, j, 0), imag)
        real_part, sign = j - (imag < 0), (imag > 0) - (imag < 0)
        for i in range(vectors.rows):
            put(
                at(vectors, i, j), vectors.dtype, real_at(packed_vectors, i, real_part),
                sign * real_at(packed_vectors, i, real_part + 1) if imag else 0,
            )


cdef Status eigenpairs(Work work, View a, View values, View vectors) noexcept nogil:
    """Into complex views, in any order and with any phases. The vectors may be absent."""
    cdef Index n = a.rows
    cdef View t = take_copy(work.scratch, a, work.dtype)
    cdef View found_values = take_matrix(work.scratch, n, 2, work.dtype)
    cdef View found = take_matrix(work.scratch, n, n, work.dtype) if vectors.data else absent()
    if work.scratch.failed:
        return NO_MEMORY
    cdef Magnitudes size = measure(t)
    if not is_finite(size):
        return NOT_FINITE
    cdef double factor = bring_into_range(t, size.largest)
    cdef Status status = geev(t, found_values, found, work.scratch)
    if status == OK and is_complex(work.dtype):
        copy(values, found_values)
        copy(vectors, found)
    elif status == OK:
        unpack(found_values, found, values, vectors)
    scale(values, 1 / factor)
    return status
