"""Decides whether a matrix is exactly singular, in integer arithmetic that is alike on every CPU.

Each finite float is an integer times a power of two, and so has a residue modulo an odd prime.
Elimination on residues makes no rounding error. It finds every singular matrix, and mistakes a
regular one only if the prime divides its determinant, a chance of 1 in 4 * 10^17.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport swap

from pyblasops._core.scratch cimport Mark, take
from pyblasops._core.view cimport FLOAT64, Index, at, imag_at, is_complex, real_at


# PRIME is 1 modulo 4, so -1 has a square root that stands for i. It has no pattern of bits, because
# matrices of powers of two would meet one. `reduce` can take a sum of PANEL + 1 products.
cdef extern from *:
    """
    constexpr uint64_t PRIME = 0x61c8864680b9055;
    """
    const uint64_t PRIME
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef enum:
    FRACTION_BITS = 52
    EXPONENTS = 2048
    PANEL = 4  # columns that are eliminated together, with one reduction per element

cdef uint64_t IMAGINARY_UNIT = pow(2, (int(PRIME) - 1) // 4, int(PRIME))  # as 2 is no square
cdef uint64_t INVERSE_OF_PRIME = pow(int(PRIME), -1, int(2) ** 64)
cdef uint64_t[EXPONENTS] POWERS_OF_TWO
POWERS_OF_TWO[0] = POWERS_OF_TWO[1] = 1  # subnormal numbers share the least exponent
cdef int exponent
for exponent in range(2, EXPONENTS):
    POWERS_OF_TWO[exponent] = 2 * POWERS_OF_TWO[exponent - 1] % PRIME


cdef inline uint64_t reduce(uint128 value) noexcept nogil:
    """Montgomery's reduction: value / 2^64, as a residue above 0 and below 2 PRIME.

    Zero is therefore PRIME itself. Whole rows gain the factor 2^-64 alike, so it does no harm.
    """
    cdef uint64_t multiple = <uint64_t>value * INVERSE_OF_PRIME
    return <uint64_t>(value >> 64) + PRIME - <uint64_t>(<uint128>multiple * PRIME >> 64)


cdef inline uint64_t negated(uint64_t residue) noexcept nogil:
    return 2 * PRIME - residue


cdef inline uint64_t residue_of(double value) noexcept nogil:
    cdef uint64_t bits, leading_one = <uint64_t>1 << FRACTION_BITS
    memcpy(&bits, &value, sizeof(double))
    cdef uint64_t exponent = (bits >> FRACTION_BITS) % EXPONENTS
    cdef uint64_t mantissa = bits % leading_one + (leading_one if exponent else 0)
    cdef uint64_t residue = reduce(<uint128>mantissa * POWERS_OF_TWO[exponent])
    return residue + (-(bits >> 63) & (negated(residue) - residue))  # no branch to mispredict


cdef inline uint64_t complex_residue_of(double real, double imag) noexcept nogil:
    return reduce(residue_of(real) + <uint128>residue_of(imag) * IMAGINARY_UNIT)


cdef void read_residues(uint64_t* residues, View a, bint hermitian) noexcept nogil:
    cdef Index n = a.rows, i, j
    cdef double real, imag
    if a.dtype == FLOAT64 and not hermitian:
        for i in range(n):
            for j in range(n):
                residues[i * n + j] = residue_of((<double*>at(a, i, j))[0])
        return
    for i in range(n):
        for j in range(n):
            if hermitian and j >= i:
                real, imag = real_at(a, j, i), -imag_at(a, j, i) if j > i else 0
            else:
                real, imag = real_at(a, i, j), imag_at(a, i, j)
            if is_complex(a.dtype):
                residues[i * n + j] = complex_residue_of(real, imag)
            else:
                residues[i * n + j] = residue_of(real)


cdef inline bint find_pivot(uint64_t* a, Index n, Index k, Index left) noexcept nogil:
    """Swap a row with a nonzero in column k up to row k, from column `left` on, if there is one."""
    cdef Index i = k, j
    while a[i * n + k] == PRIME:
        i += 1
        if i == n:
            return False
    if i > k:
        for j in range(left, n):
            swap(a[k * n + j], a[i * n + j])
    return True


cdef inline void update_row(
    uint64_t* row, const uint64_t* top, Index n, Index length, Index depth, uint64_t scale,
    const uint64_t* weights,
) noexcept nogil:
    """row = scale * row + the weighted sum of `depth` rows from `top` on."""
    cdef uint64_t[PANEL] held
    cdef uint128 total
    cdef Index j, k
    for k in range(depth):
        held[k] = weights[k]
    for j in range(length):
        total = <uint128>scale * row[j] + <uint128>held[0] * top[j]
        if depth > 1:
            total += <uint128>held[1] * top[n + j]
        if depth > 2:
            total += <uint128>held[2] * top[2 * n + j]
        if depth > 3:
            total += <uint128>held[3] * top[3 * n + j]
        row[j] = reduce(total)


cdef inline bint eliminate_panel(uint64_t* a, Index n, Index left, Index width) noexcept nogil:
    """Without division: a row is multiplied by each pivot. False if a pivot is missing.

    The panel ends up holding the weight of each of its top rows in each row below.
    """
    cdef uint64_t[PANEL] scales  # the products of the pivots so far
    cdef uint64_t* top
    cdef uint64_t* row
    cdef Index right = left + width, i, j, k
    for k in range(width):
        if not find_pivot(a, n, left + k, left):
            return False
        top = a + (left + k) * n + left
        scales[k] = reduce(<uint128>scales[k - 1] * top[k]) if k else top[k]
        if k:
            update_row(top + width, a + left * n + right, n, n - right, k, scales[k - 1], top)
        for i in range(left + k + 1, n):
            row = a + i * n + left
            row[k] = negated(row[k])
            for j in range(k):
                row[j] = reduce(<uint128>top[k] * row[j])
            update_row(row + k + 1, top + k + 1, n, width - k - 1, 1, top[k], row + k)
    for i in range(right, n):
        row = a + i * n + left
        update_row(row + width, a + left * n + right, n, n - right, width, scales[width - 1], row)
    return True


cdef bint lacks_a_pivot(uint64_t* a, Index n) noexcept nogil:
    cdef Index left = 0
    while n - left > 2 * PANEL:
        if not eliminate_panel(a, n, left, PANEL):
            return True
        left += PANEL
    while left < n:
        if not eliminate_panel(a, n, left, 1):
            return True
        left += 1
    return False


cdef bint is_singular(View a, bint hermitian, Scratch* scratch) noexcept nogil:
    """For a finite square matrix. Of a Hermitian one, only the lower triangle is read."""
    cdef Mark mark = scratch.used
    cdef uint64_t* residues = <uint64_t*>take(scratch, a.rows * a.rows, sizeof(uint64_t))
    scratch.used = mark
    if scratch.failed:
        return False
    read_residues(residues, a, hermitian)
    return lacks_a_pivot(residues, a.rows)


cdef void square(uint64_t* result, const uint64_t* a, Index n) noexcept nogil:
    cdef uint64_t total
    cdef Index i, j, k
    for i in range(n):
        for j in range(n):
            total = 0
            for k in range(n):
                total = (total + reduce(<uint128>a[i * n + k] * a[k * n + j])) % PRIME
            result[i * n + j] = total + PRIME


cdef int count_missing_pivots(uint64_t* a, Index n) noexcept nogil:
    """A column without a pivot gives way to the last of those that are left."""
    cdef Index columns = n, k = 0, i
    cdef uint64_t weight
    while k < columns:
        if not find_pivot(a, n, k, k):
            columns -= 1
            for i in range(k, n):
                a[i * n + k] = a[i * n + columns]
            continue
        for i in range(k + 1, n):
            weight = negated(a[i * n + k])
            update_row(
                a + i * n + k + 1, a + k * n + k + 1, n, columns - k - 1, 1, a[k * n + k], &weight
            )
        k += 1
    return n - k


cdef int nullity(View a, bint hermitian, bint of_square, Scratch* scratch) noexcept nogil:
    """The dimension of the null space of such a matrix, or of its square."""
    cdef Index n = a.rows
    if not is_singular(a, hermitian, scratch):  # which is quicker
        return 0
    cdef Mark mark = scratch.used
    cdef uint64_t* residues = <uint64_t*>take(scratch, 2 * n * n, sizeof(uint64_t))
    scratch.used = mark
    if scratch.failed:
        return 0
    read_residues(residues, a, hermitian)
    if of_square:
        square(residues + n * n, residues, n)
        residues += n * n
    return count_missing_pivots(residues, n)
