# Implicit QR iteration on real tridiagonal and bidiagonal matrices (Golub and Van Loan, 8.3, 8.6).
#
# The matrix has diagonal d and off-diagonal e, and a norm near 1. All lanes work on the same
# last row. A lane takes part from the start of its own last unreduced block; elsewhere its
# rotations are exactly the identity, so its result does not depend on its neighbours.

from libc.math cimport sqrt

from pyblasops._core.view cimport Index
from pyblasops._simd.vectors cimport L, Mask, Num, Real

cdef enum:
    # For one value. 2 or 3 are usual, but sweeps without a shift may need a few per row.
    MAX_SWEEPS = 40
    MAX_SWEEPS_PER_ROW = 4
    SHIFT_STEPS = 3  # that refine the first shift of a 3x3 matrix, and so spare most other sweeps
    SHIFTED_CONDITION = 100  # per row, as in LAPACK


cdef inline double negligible(Real[L]* type) noexcept nogil:
    """Below this a square loses digits. It is far under the rounding error of the matrix."""
    return sqrt(type.tiny / type.epsilon)


cdef inline Real[L] make_rotation(
    Mask[L] wanted, Real[L] f, Real[L] g, Real[L]* c, Real[L]* s
) noexcept nogil:
    """Return r, where c f + s g = r and c g - s f = 0."""
    cdef Real[L] square = f.abs2() + g.abs2()
    cdef Real[L] r = square.sqrt()
    wanted = wanted & (square > f.tiny / f.epsilon)
    c[0] = wanted.select(f / r, 1.0)
    s[0] = wanted.select(g / r, 0.0)
    return wanted.select(r, f)


cdef inline void rotate(Real[L]* x, Real[L]* y, Index length, Real[L] c, Real[L] s) noexcept nogil:
    cdef Real[L] first, second
    cdef Index j
    for j in range(length):
        first = x[j]
        second = y[j]
        x[j] = c * first + s * second
        y[j] = c * second - s * first


cdef inline Mask[L] couples(Real[L]* d, Real[L]* e, Index i, bint symmetric) noexcept nogil:
    """Whether e[i] matters beside its neighbours, which keeps the small values of graded input."""
    cdef double floor = 16 * negligible(d)
    if symmetric:
        return e[i].abs2() > (d[i] * d[i + 1]).abs1() * (d.epsilon * d.epsilon) + floor * floor
    return e[i].abs1() > (d[i].abs1() + d[i + 1].abs1()) * d.epsilon + floor


cdef inline Index find_blocks(
    Real[L]* d, Real[L]* e, Index last, Mask[L] active, bint symmetric, Real[L]* start
) noexcept nogil:
    """Set each lane's first row (`last` if it is idle), and return the smallest."""
    cdef Index i = last
    start[0] = <double>last
    while active.any():
        i -= 1
        start[0] = active.select(<double>i, start[0])
        if i == 0:
            break
        active = active & couples(d, e, i - 1, symmetric)
    return i


cdef inline Real[L] nearer_to_eigenvalue(Real[L]* d, Real[L]* e, Real[L] shift) noexcept nogil:
    """Halley's step on the determinant of a 3x3 matrix, which takes far less time than a sweep."""
    cdef Real[L] a = d[0] - shift, b = d[1] - shift, c = d[2] - shift
    cdef Real[L] minor = b * c - e[1].abs2(), value = a * minor - e[0].abs2() * c
    cdef Real[L] slope = a * (b + c) + (minor - e[0].abs2())
    cdef Real[L] step = value * slope / (slope.abs2() - value * (a + b + c))
    return (step.abs1() < e[0].abs1()).select(shift + step, shift)


cdef inline void tridiagonal_sweep(
    Real[L]* d, Real[L]* e, Index first, Index last, Real[L] start, bint refines_shift,
    Real[L]* vectors, Index length,
) noexcept nogil:
    cdef Real[L] half = (d[last - 1] - d[last]) * 0.5
    cdef Real[L] radius = (half.abs2() + e[last - 1].abs2()).sqrt().with_sign_of(half)
    cdef Real[L] shift = d[last] - e[last - 1].abs2() / (half + radius)  # Wilkinson's
    cdef Real[L] c, s, f, bulge, coupling, r, upper, lower = d[first], major, minor
    cdef Mask[L] begins, exchanges
    cdef Index i, _
    if refines_shift:
        for _ in range(SHIFT_STEPS):
            shift = nearer_to_eigenvalue(d, e, shift)
    c = 1.0
    s = 0.0
    f = 0.0
    for i in range(first, last):
        begins = start == <double>i
        bulge = begins.select(e[i], s * e[i])
        coupling = c * e[i]
        r = make_rotation(start <= <double>i, begins.select(d[i] - shift, f), bulge, &c, &s)
        if i > first:
            e[i - 1] = begins.select(e[i - 1], r)
        # The new diagonal is the old one, exchanged if the rotation is nearer to an exchange,
        # plus a small correction. A large correction would wipe out the smaller element.
        exchanges = s.abs1() > c.abs1()
        upper = exchanges.select(d[i + 1], lower)
        lower = exchanges.select(lower, d[i + 1])
        major = exchanges.select(s, c)
        minor = exchanges.select(c, s)
        r = (lower - upper) * minor + major * coupling * 2.0
        d[i] = upper + minor * r
        lower -= minor * r
        f = major * r - coupling
        f = exchanges.select(-f, f)
        rotate(vectors + i * length, vectors + (i + 1) * length, length, c, s)
    d[last] = lower
    e[last - 1] = f


cdef inline void split_pair(
    Mask[L] wanted, Real[L]* d, Real[L]* e, Index top, Real[L]* vectors, Index length
) noexcept nogil:
    """Diagonalise a symmetric 2x2 block in closed form.

    The value nearer to zero comes from the determinant, so it is exactly zero if that is.
    """
    d += top
    e += top
    vectors += top * length
    cdef Real[L] mean = (d[0] + d[1]) * 0.5, half = (d[0] - d[1]) * 0.5, square = e[0].abs2()
    cdef Real[L] radius = (half.abs2() + square).sqrt(), product = d[0] * d[1], c, s
    cdef Real[L] outer = mean + radius.with_sign_of(mean)
    # A fused multiply-add would round only one of two equal products.
    cdef Real[L] inner = (product == square).select(0.0, (product - square) / outer)
    # The smaller of the two rotations leaves the outer value at the larger diagonal element.
    cdef Mask[L] outer_first = (half < 0.0).select(-outer, outer) > 0.0
    if length:
        make_rotation(wanted, half.abs1() + radius, (half < 0.0).select(-e[0], e[0]), &c, &s)
        rotate(vectors, vectors + length, length, c, s)
    d[0] = wanted.select(outer_first.select(outer, inner), d[0])
    d[1] = wanted.select(outer_first.select(inner, outer), d[1])
    e[0] = wanted.select(0.0, e[0])


cdef inline Real[L] bidiagonal_shift(
    Real[L]* d, Real[L]* e, Index first, Index last, Real[L] start
) noexcept nogil:
    """The smaller singular value of the last 2x2 block, or 0 for an ill-conditioned block.

    A shift would cost such a block the digits of its small values (Demmel and Kahan, 1990).
    """
    cdef Real[L] above = d[last - 1].abs1(), below = d[last].abs1(), square = e[last - 1].abs2()
    cdef Real[L] twice_larger = (
        ((above + below).abs2() + square).sqrt() + ((above - below).abs2() + square).sqrt()
    )
    cdef Real[L] largest = below, inverse_norm, column, size
    cdef Mask[L] inside
    cdef Index i
    inverse_norm = 0.0
    column = 0.0  # the sum of magnitudes in a column of the block's inverse
    for i in range(first, last + 1):
        inside = start <= <double>i
        size = d[i].abs1()
        if i > first:
            column *= e[i - 1].abs1()
        column = inside.select((column + 1.0) * (size + d.tiny).reciprocal(), 0.0)
        inverse_norm = column.max(inverse_norm)
        largest = inside.select(size, 0.0).max(largest)
    cdef Real[L] limit = (-start + <double>(last + 1)) * <double>SHIFTED_CONDITION
    return (inverse_norm * largest < limit).select(above * below * 2.0 / twice_larger, 0.0)


cdef inline void bidiagonal_sweep(
    Real[L]* d, Real[L]* e, Index first, Index last, Real[L] start,
    Real[L]* left, Real[L]* right, Index length,
) noexcept nogil:
    cdef Real[L] shift = bidiagonal_shift(d, e, first, last, start)
    cdef Real[L] c, s, f, bulge, r, shifted
    cdef Mask[L] begins, inside
    cdef Index i
    f = 0.0
    bulge = 0.0
    for i in range(first, last):
        begins = start == <double>i
        inside = start <= <double>i
        shifted = (shift == 0.0).select(d[i], (d[i] - shift) * ((d[i] + shift) / d[i]))
        r = make_rotation(inside, begins.select(shifted, f), begins.select(e[i], bulge), &c, &s)
        if i > first:
            e[i - 1] = begins.select(e[i - 1], r)
        f = c * d[i] + s * e[i]
        # Without a shift the rotation zeroes this element, and a rounding error must not remain.
        e[i] = ((shift == 0.0) & ~(s == 0.0)).select(0.0, c * e[i] - s * d[i])
        bulge = s * d[i + 1]
        d[i + 1] *= c
        rotate(right + i * length, right + (i + 1) * length, length, c, s)
        d[i] = make_rotation(inside, f, bulge, &c, &s)
        f = c * e[i] + s * d[i + 1]
        d[i + 1] = c * d[i + 1] - s * e[i]
        if i + 1 < last:
            bulge = s * e[i + 1]
            e[i + 1] *= c
        rotate(left + i * length, left + (i + 1) * length, length, c, s)
    e[last - 1] = f


cdef inline Mask[L] diagonalise(
    Real[L]* d, Real[L]* e, Index n, bint symmetric, Real[L]* left, Real[L]* right, Index length
) noexcept nogil:
    """Leave the values in d, and the vectors in the rows of `left` and, for an SVD, `right`.

    `length` is n, or 0 for no vectors. Returns the lanes that converged.
    """
    cdef Real[L] start
    cdef Mask[L] active, pairs, converged = d[0] == d[0]
    cdef Index last, first, i, j, sweep
    for i in range(length):
        for j in range(length):
            left[i * length + j] = 1.0 if i == j else 0.0
            if not symmetric:
                right[i * length + j] = 1.0 if i == j else 0.0
    for last in range(n - 1, 0, -1):
        active = converged & couples(d, e, last - 1, symmetric)
        for sweep in range(MAX_SWEEPS + MAX_SWEEPS_PER_ROW * last):
            if not active.any():
                break
            first = find_blocks(d, e, last, active, symmetric, &start)
            if symmetric:
                pairs = start == <double>(last - 1)
                if last == 1 or pairs.any():
                    split_pair(pairs, d, e, last - 1, left, length)
                    start = pairs.select(<double>last, start)
                if first < last - 1:
                    tridiagonal_sweep(
                        d, e, first, last, start, n == 3 and sweep == 0, left, length
                    )
            else:
                bidiagonal_sweep(d, e, first, last, start, left, right, length)
            active = active & couples(d, e, last - 1, symmetric)
        converged = converged & ~active
    return converged


cdef inline void exchange(Mask[L] mask, Real[L]* x, Real[L]* y, Index length) noexcept nogil:
    cdef Real[L] first
    cdef Index j
    for j in range(length):
        first = x[j]
        x[j] = mask.select(y[j], first)
        y[j] = mask.select(first, y[j])


cdef inline void sort_values(
    Real[L]* d, Index n, bint ascending, Real[L]* vectors, Index length, Index sets
) noexcept nogil:
    """Selection sort, which takes along the rows of each of `sets` consecutive square matrices."""
    cdef Real[L] best, choice
    cdef Mask[L] mask
    cdef Index i, j, k
    for i in range(n - 1):
        best = d[i]
        choice = <double>i
        for j in range(i + 1, n):
            mask = d[j] < best if ascending else d[j] > best
            best = mask.select(d[j], best)
            choice = mask.select(<double>j, choice)
        for j in range(i + 1, n):
            mask = choice == <double>j
            if n <= 4 or mask.any():
                exchange(mask, d + i, d + j, 1)
                for k in range(sets):
                    exchange(
                        mask, vectors + (k * n + i) * length, vectors + (k * n + j) * length, length
                    )


cdef inline Real[L] normalise(
    Num[L]* a, Index pitch, Index rows, Index columns, Real[L] size
) noexcept nogil:
    """Divide by the power of two nearest below `size`, and return that power."""
    cdef Real[L] power = size.binade()
    cdef Index i, j
    for i in range(rows):
        for j in range(columns):
            a[i * pitch + j] = a[i * pitch + j] * power.inverse_power()
    return power


cdef inline void embed(
    Num[L]* lines, Index pitch, Index count, Index length, Real[L]* square, Index n
) noexcept nogil:
    """Fill `lines` with an n by n matrix, continued by the identity."""
    cdef Index i, j
    for i in range(count):
        for j in range(length):
            if i < n and j < n:
                lines[i * pitch + j] = square[i * n + j] + 0.0  # idle lanes may have left a -0
            else:
                lines[i * pitch + j] = 1.0 if i == j else 0.0
