# What LU and QR do with a few contiguous columns. Scalars fill a vector.

from pyblasops._core.view cimport Index
from pyblasops._linalg.panels.operands cimport NARROW_COLUMNS
from pyblasops._simd.vectors cimport Floating, Num, Real


cdef inline Index most_columns(Floating* tag) noexcept nogil:
    """Loops run to this constant and break off early, so that their arrays stay in registers."""
    return max((<Num[Floating]*>NULL).width, <int>NARROW_COLUMNS)


cdef inline Num[Floating] number_at(char* place, Floating* tag) noexcept nogil:
    cdef Num[Floating] value
    value.broadcast(place)
    return value


cdef inline Num[Floating] vector_at(char* x, Index i, Index count, Floating* tag) noexcept nogil:
    cdef Num[Floating] value
    value.load_unordered(x + i * value.itemsize, count)
    return value


# These take copies, since the methods would move the caller's running value out of its register.
cdef inline double largest_lane(Real[Floating] x) noexcept nogil:
    return x.largest()


cdef inline double sum_of_lanes(Real[Floating] x) noexcept nogil:
    return x.sum()


cdef inline Real[Floating] update_vector(
    Index most, char* place, Index stride, Index count, Index later, Num[Floating] x,
    Num[Floating]* weights,
) noexcept nogil:
    """Subtract multiples of x from the `later` columns after the one at `place`, `most` in all.

    Returns the new sizes in the first of them.
    """
    cdef Floating* tag = NULL
    cdef Num[Floating] value
    cdef Real[Floating] sizes
    cdef Index k
    sizes = 0.0
    for k in range(1, most):
        if k > later:
            break
        value = vector_at(place + k * stride, 0, count, tag)
        value.subtract_product(x, weights[k])
        value.store_unordered(place + k * stride, count)
        if k == 1:
            sizes = value.abs1()
    return sizes
