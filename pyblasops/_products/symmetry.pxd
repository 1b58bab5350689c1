from cython cimport floating

from pyblasops._core.view cimport Index, View, is_single

cdef enum Symmetry:
    GENERAL
    SYMMETRIC
    HERMITIAN

cdef bint are_equal(View x, View y, Index count) noexcept nogil
cdef void mirror_lower(View c, Index count, Symmetry symmetry) noexcept nogil


cdef extern from "<math.h>" nogil:
    bint islessgreater(double x, double y)  # unlike x != y, false for a NaN


cdef inline bint any_first_alike(
    const View* x, const View* y, Index count, floating* tag
) noexcept nogil:
    cdef Index i
    for i in range(count):
        if not islessgreater(
            (<floating*>(x.data + i * x.step))[0], (<floating*>(y.data + i * y.step))[0]
        ):
            return True
    return False


cdef inline bint any_begin_alike(const View* x, const View* y, Index count) noexcept nogil:
    """A quick test of two stacks of a BLAS type. If it is false, no pair of matrices is equal."""
    if is_single(x.dtype):
        return any_first_alike(x, y, count, <float*>NULL)
    return any_first_alike(x, y, count, <double*>NULL)
