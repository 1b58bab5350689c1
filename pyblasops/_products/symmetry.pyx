"""Compares matrices exactly, and makes them symmetric, for any strides and floating type."""

from libc.math cimport isnan
from libc.stdint cimport uint16_t

from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT16,
    at,
    block,
    columns_of,
    is_complex,
    magnitude,
    transpose,
    transposed,
)
from pyblasops._simd.table cimport active

ctypedef fused Part:  # a real number, or half of a complex one
    uint16_t  # the bits of a float16
    float
    double

cdef enum:
    SMALL_SIDE = 16  # of a triangle that is mirrored one number at a time
    BAND = 32  # the lines that stay in cache while a matrix is read across them


cdef inline bint differ(Part x, Part y) noexcept nogil:
    """Two NaNs count as equal, so that one missing value does not spoil a symmetry."""
    if Part is uint16_t:
        return x != y
    else:
        return x != y and not (isnan(x) and isnan(y))


cdef inline bint rows_are_equal(View x, View y, Part* tag) noexcept nogil:
    cdef bint has_imag = is_complex(x.dtype)
    cdef Part sign = <Part>(1 if x.conjugate == y.conjugate else -1)
    cdef const Part* u
    cdef const Part* v
    cdef Index i, j
    for i in range(x.rows):
        for j in range(x.columns):
            u, v = <Part*>at(x, i, j), <Part*>at(y, i, j)
            if differ(u[0], v[0]) or has_imag and differ(u[1], <Part>(sign * v[1])):
                return False
    return True


cdef inline bint bands_are_equal(
    View x, View y, Index count, Index band, Part* tag
) noexcept nogil:
    cdef Index left, right, _
    for _ in range(count):
        left = 0
        while left < x.columns:
            right = min(left + band, x.columns)
            if not rows_are_equal(columns_of(x, left, right), columns_of(y, left, right), tag):
                return False
            left = right
        x.data, y.data = x.data + x.step, y.data + y.step
    return True


cdef inline Index join_rows(View* x, Index count) noexcept nogil:
    """Make one long row of those that follow on evenly. Returns the matrices that are left."""
    if x.rows > 1 and x.row_stride != x.columns * x.column_stride:
        return count
    x.rows, x.columns = 1, x.rows * x.columns
    if x.step != x.columns * x.column_stride:
        return count
    x.columns *= count
    return 1


cdef bint are_equal(View x, View y, Index count) noexcept nogil:
    """Whether two stacks of one shape and type hold the same numbers.

    Integers count as equal only if they are the same array.
    """
    if x.columns == 1 or x.rows > 1 and magnitude(x.row_stride) < magnitude(x.column_stride):
        transpose(&x)
        transpose(&y)
    cdef Index band = BAND
    if (
        (x.row_stride == y.row_stride or x.rows == 1) and (x.step == y.step or count == 1)
        and (x.column_stride == y.column_stride or x.columns == 1)
    ):
        if x.data == y.data and x.conjugate == y.conjugate:
            return True
        count = join_rows(&x, count)
        y.rows, y.columns, y.column_stride, band = x.rows, x.columns, x.column_stride, x.columns
    if x.dtype == FLOAT16:
        return bands_are_equal(x, y, count, band, <uint16_t*>NULL)
    if x.dtype > COMPLEX128:
        return False
    if is_single(x.dtype):
        return bands_are_equal(x, y, count, band, <float*>NULL)
    return bands_are_equal(x, y, count, band, <double*>NULL)


cdef inline void mirror_numbers(View c, Index count, bint is_hermitian, Part* tag) noexcept nogil:
    cdef bint has_imag = is_complex(c.dtype)
    cdef Part* upper
    cdef Part* lower
    cdef Index problem, i, j
    for i in range(c.rows):
        for j in range(i):
            for problem in range(count):
                lower = <Part*>(at(c, i, j) + problem * c.step)
                upper = <Part*>(at(c, j, i) + problem * c.step)
                upper[0] = lower[0]
                if has_imag:
                    upper[1] = -lower[1] if is_hermitian else lower[1]
        if is_hermitian:
            for problem in range(count):
                (<Part*>(at(c, i, i) + problem * c.step))[1] = 0


cdef void mirror_lower(View c, Index count, Symmetry symmetry) noexcept nogil:
    """Give `count` matrices of a stack this symmetry, from their lower triangles."""
    cdef Index half = c.rows // 2, rest = c.rows - half
    cdef View upper, lower
    if symmetry == GENERAL:
        return
    if c.dtype == FLOAT16:  # `copy` can convert this type, but not move it
        mirror_numbers(c, count, False, <uint16_t*>NULL)
    elif c.rows > SMALL_SIDE:
        upper, lower = block(c, 0, half, half, rest), transposed(block(c, half, 0, rest, half))
        upper.conjugate, lower.conjugate = False, symmetry == HERMITIAN
        active.copy(&upper, &lower, count)
        mirror_lower(block(c, 0, 0, half, half), count, symmetry)
        mirror_lower(block(c, half, half, rest, rest), count, symmetry)
    elif is_single(c.dtype):
        mirror_numbers(c, count, symmetry == HERMITIAN, <float*>NULL)
    else:
        mirror_numbers(c, count, symmetry == HERMITIAN, <double*>NULL)
