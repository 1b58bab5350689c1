# Square roots and logarithms of complex upper triangular matrices in lanes.

from pyblasops._core.view cimport Index
from pyblasops._linalg.schur.triangle cimport Complex
from pyblasops._simd.elementary cimport principal_root, quotient
from pyblasops._simd.vectors cimport Mask, Num, Real

cdef enum:
    # log(I + X) is the integral of (I + s X)^-1 X from 0 to 1. Gauss's rule with so many nodes
    # gets it to within 1e-17 if the norm of X is at most so much.
    NODES = 8
    REACH_PERCENT = 30

cdef enum:
    NEAR_AXIS = 30  # a value's real part over its imaginary part, if rounding may have moved it off


cdef inline void subtract_row(
    Num[Complex]* target, Num[Complex]* row, Num[Complex] weight, Index start, Index stop
) noexcept nogil:
    cdef Index j
    for j in range(start, stop):
        target[j].subtract_product(weight, row[j])


cdef inline Num[Complex] between_zeros(
    Num[Complex]* r, Index pitch, Index i, Index j, Num[Complex]* spare
) noexcept nogil:
    """Element (i, j) of a root whose values i and j are zero, which squaring does not determine.

    The principal root has the rank of its square. So this element is the one that leaves nothing
    when row i is eliminated with the rows between.
    """
    cdef Num[Complex] pivot, weight
    cdef Mask[Complex] eliminates
    cdef Index k
    for k in range(i + 1, j):
        spare[k] = r[i * pitch + k]
    spare[j] = 0.0
    for k in range(i + 1, j):
        pivot = r[k * pitch + k]
        eliminates = (pivot.abs1() > 0.0) & (spare[k].abs1() > 0.0)
        if eliminates.any():
            weight = eliminates.select(spare[k] / pivot, 0.0)
            subtract_row(spare, r + k * pitch, weight, k + 1, j + 1)
    return -spare[j]


cdef inline Mask[Complex] is_just_below_axis(Num[Complex] value) noexcept nogil:
    return (value.imag() < 0.0) & (value.imag() * <double>NEAR_AXIS > value.real())


cdef inline Real[Complex] squares_above_diagonal(
    Num[Complex]* t, Index pitch, Index n
) noexcept nogil:
    cdef Real[Complex] squares
    cdef Index i, j
    squares = 0.0
    for i in range(n):
        for j in range(i + 1, n):
            squares += t[i * pitch + j].abs2()
    return squares


cdef inline Mask[Complex] take_root(
    Num[Complex]* t, Index pitch, Index n, Mask[Complex] lanes, Mask[Complex] from_above,
    Real[Complex] noise, Num[Complex]* spare,
) noexcept nogil:
    """In place, in those lanes (Björck and Hammarling, 1983). Returns the lanes that have none.

    In the lanes `from_above`, the root continues across the negative axis to the values just below.
    """
    cdef Num[Complex]* row
    cdef Num[Complex] divisor, element
    cdef Mask[Complex] has_none = lanes & ~lanes, is_open
    cdef Index i, j
    for i in range(n):
        element = principal_root(t[i * pitch + i])
        element = (from_above & is_just_below_axis(t[i * pitch + i])).select(-element, element)
        t[i * pitch + i] = lanes.select(element, t[i * pitch + i])
    for i in range(n - 2, -1, -1):
        row = t + i * pitch
        for j in range(i + 1, n):
            divisor = row[i] + t[j * pitch + j]
            element = quotient(row[j], divisor)
            is_open = lanes & (divisor.abs1() == 0.0)
            if is_open.any():
                has_none = has_none | is_open & (row[j].abs1() > noise)
                element = is_open.select(between_zeros(t, pitch, i, j, spare), element)
            row[j] = lanes.select(element, row[j])
            subtract_row(row, t + j * pitch, lanes.select(element, 0.0), j + 1, n)
    return has_none


cdef inline Real[Complex] distance_from_identity(
    Num[Complex]* t, Index pitch, Index n
) noexcept nogil:
    """The largest sum along a row."""
    cdef Real[Complex] largest, total
    cdef Index i, j
    largest = 0.0
    for i in range(n):
        total = (t[i * pitch + i] + -1.0).abs1()
        for j in range(i + 1, n):
            total += t[i * pitch + j].abs1()
        largest = total.max(largest)
    return largest


cdef inline void add_node(
    Num[Complex]* x, Index pitch, Index n, double node, Real[Complex] weight,
    Num[Complex]* solution, Num[Complex]* total,
) noexcept nogil:
    """total += weight (I + node X)^-1 X, above the diagonal."""
    cdef Num[Complex]* row
    cdef Num[Complex] inverse
    cdef Real[Complex] factor
    cdef Index i, j
    factor = node
    for i in range(n - 1, -1, -1):
        row = solution + i * pitch
        for j in range(i, n):
            row[j] = x[i * pitch + j]
        for j in range(i + 1, n):
            subtract_row(row, solution + j * pitch, x[i * pitch + j] * factor, j, n)
        inverse = (x[i * pitch + i] * factor + 1.0).reciprocal()
        row[i] *= inverse
        for j in range(i + 1, n):
            row[j] *= inverse
            total[i * pitch + j] += row[j] * weight
