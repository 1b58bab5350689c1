# Householder reflectors H = I - tau v v^H, with v[0] = 1 implied and LAPACK's signs.

from pyblasops._core.view cimport Index
from pyblasops._simd.vectors cimport L, Mask, Num, Real, is_constant, outlined

# Long sums go in blocks of so many terms, whose totals are compensated. The rounding errors of
# equal terms, as in a column of ones, would otherwise add up and hide a deficient rank.
cdef enum:
    SUM_BLOCK = 8


cdef inline void carry(Num[L]* total, Num[L]* part) noexcept nogil:
    """Add the part to the total, and leave the rounding error in its place (Kahan)."""
    cdef Num[L] before = total[0]
    total[0] = before + part[0]
    part[0] -= total[0] - before


cdef inline Num[L] make_reflector(Num[L]* x, Index stride, Index length) noexcept nogil:
    """Return tau such that H^H x = (beta, 0, ...) with beta real; x becomes (beta, v[1:])."""
    cdef Real[L] tail, power, scale, squares, beta
    cdef Num[L] alpha, tau, divisor, weight, total, part
    cdef Mask[L] reduced
    cdef Index i
    if length == 1 and not x.is_complex:
        tau = 0.0
        return tau
    tail = x[0].imag().abs1()
    for i in range(1, length):
        tail += x[i * stride].abs1()
    reduced = tail == 0.0
    power = (tail + x[0].real().abs1()).binade()
    scale = power.inverse_power()
    alpha = x[0] * scale
    squares = alpha.abs2()
    for i in range(1, min(length, <Index>SUM_BLOCK)):
        squares += (x[i * stride] * scale).abs2()
    if length > SUM_BLOCK:
        total = squares
        part = 0.0
        for i in range(SUM_BLOCK, length):
            part = part.real() + (x[i * stride] * scale).abs2()
            if <size_t>(i + 1) % SUM_BLOCK == 0:
                carry(&total, &part)
        squares = total.real() + part.real()
    beta = squares.sqrt().with_sign_of(-alpha.real())
    divisor = beta
    divisor = alpha - divisor
    weight = reduced.select(0.0, divisor.reciprocal())
    for i in range(1, length):
        x[i * stride] = x[i * stride] * scale * weight
    x[0] = reduced.select(x[0].real(), beta * power)
    return reduced.select(0.0, -divisor / beta)


cdef inline void add_projections(
    Index count, Num[L]* sums, Num[L]* lines, Index line_stride, Num[L]* v, Index stride,
    Index start, Index stop,
) noexcept nogil:
    cdef Num[L] element
    cdef Index i, j
    for i in range(start, stop):
        element = v[i * stride].conj()
        for j in range(count):
            sums[j].add_product(element, lines[j * line_stride + i * stride])


cdef inline void reflect_block(
    Index count, Num[L]* lines, Index line_stride, Num[L]* v, Index stride, Index length, Num[L] tau
) noexcept nogil:
    cdef Num[L] weights[4]
    cdef Num[L] parts[4]
    cdef Num[L] element
    cdef Index i, j, start, stop = min(length, <Index>SUM_BLOCK)
    for j in range(count):
        weights[j] = lines[j * line_stride]
        parts[j] = 0.0
    add_projections(count, weights, lines, line_stride, v, stride, 1, stop)
    while stop < length:
        start, stop = stop, min(stop + SUM_BLOCK, length)
        add_projections(count, parts, lines, line_stride, v, stride, start, stop)
        for j in range(count):
            carry(&weights[j], &parts[j])
    for j in range(count):
        weights[j] *= tau
        lines[j * line_stride] -= weights[j]
    for i in range(1, length):
        element = v[i * stride]
        for j in range(count):
            lines[j * line_stride + i * stride].subtract_product(element, weights[j])


cdef inline void reflect_lines(
    Index count, Num[L]* lines, Index line_stride, Num[L]* v, Index stride, Index length, Num[L] tau
) noexcept nogil:
    cdef Index j = 0
    if length == 1 and not v.is_complex:
        return
    while j + 4 <= count:
        reflect_block(4, lines + j * line_stride, line_stride, v, stride, length, tau)
        j += 4
    if j + 2 <= count:
        reflect_block(2, lines + j * line_stride, line_stride, v, stride, length, tau)
        j += 2
    if j < count:
        reflect_block(1, lines + j * line_stride, line_stride, v, stride, length, tau)


cdef inline void reflect_contiguous(
    Index count, Num[L]* lines, Index line_stride, Num[L]* v, Index length, Num[L] tau
) noexcept nogil:
    reflect_lines(count, lines, line_stride, v, 1, length, tau)


cdef inline void reflect(
    Index count, Num[L]* lines, Index line_stride, Num[L]* v, Index stride, Index length, Num[L] tau
) noexcept nogil:
    """Replace each of `count` vectors, which run like v, by H times it."""
    if is_constant(stride) and stride == 1 and not is_constant(line_stride):
        outlined(reflect_contiguous[L], count, lines, line_stride, v, length, tau)
    else:
        reflect_lines(count, lines, line_stride, v, stride, length, tau)


cdef inline void triangularise(
    Num[L]* a, Index pitch, Index rows, Index columns, Num[L]* taus
) noexcept nogil:
    """A = Q R in place, as LAPACK's geqr2, for a matrix held by columns."""
    cdef Num[L]* corner
    cdef Index j
    for j in range(min(rows, columns)):
        corner = a + j * pitch + j
        taus[j] = make_reflector(corner, 1, rows - j)
        reflect(columns - j - 1, corner + pitch, pitch, corner, 1, rows - j, taus[j].conj())


cdef inline void apply_reflectors(
    Index count, Num[L]* lines, Index pitch, Index length,
    Num[L]* reflectors, Index reflector_pitch, Num[L]* taus, Index steps, bint from_identity,
) noexcept nogil:
    """Multiply `count` contiguous vectors by H_0 H_1 ..., where H_j starts at element j.

    Starting from the identity, H_j leaves the first j vectors as they are.
    """
    cdef Index j, skipped
    for j in range(steps - 1, -1, -1):
        skipped = j if from_identity else 0
        reflect(
            count - skipped, lines + skipped * pitch + j, pitch,
            reflectors + j * reflector_pitch + j, 1, length - j, taus[j],
        )
