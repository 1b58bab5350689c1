# Cofactors of the smallest matrices, as accurate as an LU.
#
# Plain cofactors lose digits where two singular values are small. They are safe if each is right
# to its last digits: the determinant is then that of a matrix within rounding of the given one, and
# the inverse errs only by rounding and by one common factor. That holds for a 2x2 matrix, whose
# cofactors are its elements, and for a real 3x3 one, by Kahan's difference of products. Call such
# a matrix a core. One that is larger by 1 takes a step of elimination first, which leaves a core.
#
# Matrices are row-major without padding, and the sides are constants.

from libc.math cimport INFINITY

from pyblasops._core.view cimport Index
from pyblasops._simd.elementary cimport quotient
from pyblasops._simd.lanes cimport swap_where
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef extern from "pyblasops/simd.hpp" namespace "simd" nogil:
    T multiply_add[T](T x, T y, T z)

cdef enum:
    CLOSED_SIDE = 4
    CLOSED_ELEMENTS = 16
    CORE_ELEMENTS = 9
    CONDITION_MARGIN = 256  # by which the bound on the condition number must clear 1 / eps


cdef inline Index core_side(Index n, Num[L]* type) noexcept nogil:
    return min(n, 2 if type.is_complex else 3)


# With elements below the first and a determinant above the second, a core's inverse is in range,
# and no product that underflows can matter.
cdef inline double largest_element(Num[L]* type) noexcept nogil:
    return type.tiny ** (-1.0 / 6)


cdef inline double least_determinant(Num[L]* type) noexcept nogil:
    return type.tiny ** 0.6


cdef inline Num[L] cross_difference(
    Num[L] a, Num[L] b, Num[L] c, Num[L] d, bint compensates
) noexcept nogil:
    """a b - c d. If it compensates, a real one is right to 1.5 units in its last place."""
    cdef Num[L] result = c * d
    cdef Real[L] rounded = -result.real()
    if compensates and not a.is_complex:
        result = (
            multiply_add(a.real(), b.real(), rounded) - multiply_add(c.real(), d.real(), rounded)
        )
        return result
    return a * b - result


cdef inline Num[L] find_cofactors(
    Num[L]* cofactors, Num[L]* core, Index m, bint compensates
) noexcept nogil:
    """Returns the determinant. Taken along the last row, that of an affine map is a cofactor."""
    cdef Num[L] determinant
    cdef Index i, j, top, bottom, left, right
    if m == 2:
        cofactors[0], cofactors[1] = core[3], -core[2]
        cofactors[2], cofactors[3] = -core[1], core[0]
        return cross_difference(core[0], core[3], core[1], core[2], compensates)
    for i in range(3):
        top, bottom = (i + 1) % 3 * 3, (i + 2) % 3 * 3
        for j in range(3):
            left, right = (j + 1) % 3, (j + 2) % 3
            cofactors[3 * i + j] = cross_difference(
                core[top + left], core[bottom + right], core[top + right], core[bottom + left],
                compensates,
            )
    determinant = core[6] * cofactors[6]
    for j in range(7, 9):
        determinant.add_product(core[j], cofactors[j])
    return determinant


cdef inline Real[L] permanent(Real[L]* x, Index m) noexcept nogil:
    """The determinant with every sign a plus."""
    if m == 2:
        return x[0] * x[3] + x[1] * x[2]
    return (
        x[0] * (x[4] * x[8] + x[5] * x[7]) + x[1] * (x[3] * x[8] + x[5] * x[6])
        + x[2] * (x[3] * x[7] + x[4] * x[6])
    )


cdef inline Real[L] find_core(Num[L]* core, Num[L]* a, Index n, Real[L]* gains) noexcept nogil:
    """Returns the size that the core's determinant must exceed, which is inf or NaN out of range.

    The permanent of the magnitudes, over the determinant, bounds the condition number under the
    best scaling. So a matrix that passes is regular, and deserves no warning.

    A step of elimination swaps row i of `a` with the first where `gains[i]` is positive. It does
    not divide, so that whole numbers stay whole: the core is the pivot times what LU would leave.
    """
    cdef Index m = core_side(n, a), i, j
    cdef Real[L] sizes[<int>CORE_ELEMENTS]
    cdef Real[L] total
    cdef Mask[L] in_range
    for i in range(1, n if n > m else 0):
        gains[i] = a[i * n].abs1() - a[0].abs1()
        swap_where(a[i * n].abs1() > a[0].abs1(), a, a + i * n, 1, n)
    for i in range(m):
        for j in range(m):
            if n > m:
                core[i * m + j] = a[0] * a[(i + 1) * n + j + 1] - a[(i + 1) * n] * a[j + 1]
                sizes[i * m + j] = core[i * m + j].abs1() + a[(i + 1) * n].abs1() * a[j + 1].abs1()
            else:
                core[i * m + j] = a[i * n + j]
                sizes[i * m + j] = core[i * m + j].abs1()
    if n == 2:  # only the determinant multiplies elements; one near overflow overflows here
        total = permanent(&sizes[0], m) * (1 / a.epsilon)
        return total * (CONDITION_MARGIN * a.epsilon * a.epsilon) + least_determinant(a)
    total = sizes[0]
    for i in range(1, m * m):
        total += sizes[i]
    in_range = total < largest_element(a)
    if n > m:
        in_range = (total + a[0].abs1() < largest_element(a)) & (
            a[0].abs1() > 1 / largest_element(a)
        )
    total = permanent(&sizes[0], m) * (CONDITION_MARGIN * a.epsilon) + least_determinant(a)
    return in_range.select(total, INFINITY)


cdef inline Mask[L] find_determinant(Num[L]* result, Num[L]* a, Index n) noexcept nogil:
    """Returns whether it passed the bound."""
    cdef Num[L] core[<int>CORE_ELEMENTS]
    cdef Num[L] cofactors[<int>CORE_ELEMENTS]
    cdef Real[L] gains[<int>CLOSED_SIDE]
    cdef Index m = core_side(n, a), i
    cdef Real[L] least = find_core(&core[0], a, n, &gains[0])
    cdef Num[L] determinant = find_cofactors(&cofactors[0], &core[0], m, True)
    result[0] = determinant
    if n > m:
        for i in range(1, n):
            determinant = (gains[i] > 0.0).select(-determinant, determinant)
        result[0] = quotient(determinant, a[0]) if m == 2 else determinant / (a[0] * a[0])
    return determinant.abs1() > least
