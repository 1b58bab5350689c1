# Francis's QR iteration with two shifts, on real or complex Hessenberg matrices (Golub and Van
# Loan, 7.5).
#
# Each lane works on its own block, from row `low` to row `high`. A sweep runs over the rows of all
# of them. Outside a lane's block its reflectors are exactly the identity, so its result does not
# depend on its neighbours.

from libc.math cimport sqrt

from pyblasops._core.view cimport Index
from pyblasops._linalg.spectral.conventions cimport GRADING
from pyblasops._simd.vectors cimport L, Mask, Num, Real

cdef enum:  # these count the sweeps since a lane last found a value
    EXCEPTIONAL_PERIOD = 10
    MOST_SWEEPS = 100

cdef enum:
    NEWTON_STEPS = 6  # for ten digits of a cubic's root, from three times too large


cdef inline void deflate(
    Num[L]* h, Index pitch, Index last, Real[L] high, Mask[L] is_stalled
) noexcept nogil:
    """Zero the couplings that are negligible beside their neighbours.

    They must also be too small to move the eigenvalue below them, which keeps the small values of
    a graded matrix (Ahues and Tisseur, 1997). A stalled lane is spared that.
    """
    cdef Num[L]* corner
    cdef Real[L] coupling, others, nearby, rounding, gap
    cdef Mask[L] is_small
    cdef double floor = sqrt(h.tiny / h.epsilon)  # below it, a square loses digits
    cdef Index i
    for i in range(1, last + 1):
        corner = h + (i - 1) * (pitch + 1)
        coupling = corner[pitch].abs1()
        others = 0.0
        if i > 1:
            others = corner[-1].abs1()
        if i < last:
            others += corner[2 * pitch + 1].abs1()
        # A block of side 2 is finished, and keeps even a tiny imaginary part of its values.
        nearby = others + corner[0].abs1() + corner[pitch + 1].abs1()
        is_small = (coupling.min(others) > 0.0) & (coupling <= nearby * h.epsilon + floor)
        if is_small.any():
            rounding = corner[pitch + 1].abs1() * h.epsilon
            gap = (corner[0] - corner[pitch + 1]).abs1().max(rounding)
            is_small = is_small & (high > i - 1.0) & (
                is_stalled | (coupling <= floor) | (coupling * corner[1].abs1() <= rounding * gap)
            )
            corner[pitch] = is_small.select(0.0, corner[pitch])


cdef inline Mask[L] starts_block(Num[L]* h, Index pitch, Index i) noexcept nogil:
    cdef Real[L] coupling
    coupling = 0.0
    if i > 0:
        coupling = h[i * pitch + i - 1].abs1()
    return coupling == 0.0


cdef inline Real[L] pass_finished_blocks(
    Num[L]* h, Index pitch, Index last, Real[L] high
) noexcept nogil:
    """The last row that is not in a block of side 1 or 2; at most 0 if there is none."""
    cdef Mask[L] is_end
    cdef Index i
    for i in range(last, 0, -1):
        is_end = high == <double>i
        high = (is_end & starts_block(h, pitch, i - 1)).select(i - 2.0, high)
        high = (is_end & starts_block(h, pitch, i)).select(i - 1.0, high)
    return high


cdef inline void gather(Num[L]* found, Num[L]* corner, Index pitch, Mask[L] lanes) noexcept nogil:
    """A 2x2 block, by rows."""
    cdef Index i
    for i in range(4):
        found[i] = lanes.select(corner[i // 2 * pitch + i % 2], found[i])


cdef inline Real[L] real_value_of_three(Num[L]* h, Index pitch) noexcept nogil:
    """Roughly, an eigenvalue of a real 3x3 matrix. Less the mean, it solves y^3 - p y = q."""
    cdef Real[L] mean = (h[0] + h[pitch + 1] + h[2 * pitch + 2]).real() * (1 / 3.0)
    cdef Real[L] a = h[0].real() - mean, b = h[pitch + 1].real() - mean
    cdef Real[L] c = h[2 * pitch + 2].real() - mean
    cdef Real[L] upper = (h[1] * h[pitch]).real(), lower = (h[pitch + 2] * h[2 * pitch + 1]).real()
    cdef Real[L] p = (a * a + b * b + c * c) * 0.5 + upper + lower
    cdef Real[L] q = a * (b * c - lower) - c * upper + (h[2] * h[pitch] * h[2 * pitch + 1]).real()
    cdef Real[L] cube_root = (q.abs1().binade().exponent() * (1 / 3.0)).exp2()
    cdef Real[L] y = (cube_root + p.max(p * 0.0).sqrt()) * 1.5
    cdef int _
    for _ in range(NEWTON_STEPS):  # from beyond the root that has the sign of q
        y = (y * y * y * 2.0 + q.abs1()) / (y * y * 3.0 - p)
    return mean + y.with_sign_of(q)


cdef inline void shift_to_a_value(Num[L]* h, Index pitch, Num[L]* end) noexcept nogil:
    """With it as both shifts, a real 3x3 matrix needs two sweeps in place of five or more.

    A graded one keeps the usual shifts, which find its small values first.
    """
    cdef Real[L] value = real_value_of_three(h, pitch)
    cdef Real[L] top = h[0].abs1() + h[1].abs1() + h[pitch].abs1()
    cdef Real[L] bottom = end[1].abs1() + end[2].abs1() + end[3].abs1()
    cdef Mask[L] lanes = (value - value == 0.0) & (top < bottom * <double>GRADING)
    cdef Num[L] shift
    shift = value
    end[0] = lanes.select(shift, end[0])
    end[3] = lanes.select(shift, end[3])
    end[1] = lanes.select(0.0, end[1])


cdef inline Real[L] start_bulge(
    Num[L]* h, Index pitch, Index last, Real[L] high, bint is_fresh_three, Mask[L] is_exceptional,
    Num[L]* column,
) noexcept nogil:
    """Return `low`, or `last` in an idle lane. `column` becomes the first of (H - s1)(H - s2).

    The shifts are the eigenvalues of the block's last 2x2 block. The exceptional ones break the
    cycles into which those can fall, as for a permutation.
    """
    cdef Num[L] top[4]
    cdef Num[L] end[4]
    cdef Num[L] second_coupling, reach, first_gap, second_gap
    cdef Real[L] low, size, scale
    cdef Mask[L] lanes
    cdef Index i
    low = <double>last
    size = 0.0
    second_coupling = 0.0
    for i in range(4):
        top[i] = 0.0
        end[i] = 0.0
    for i in range(last - 1):
        lanes = starts_block(h, pitch, i) & (high > <double>i)
        low = lanes.select(<double>i, low)
        gather(top, h + i * (pitch + 1), pitch, lanes)
        second_coupling = lanes.select(h[(i + 2) * pitch + i + 1], second_coupling)
        lanes = high == i + 2.0
        gather(end, h + (i + 1) * (pitch + 1), pitch, lanes)
        size = lanes.select(h[(i + 1) * pitch + i].abs1(), size)
    if not h.is_complex and is_fresh_three:
        shift_to_a_value(h, pitch, &end[0])
    if is_exceptional.any():
        size += end[2].abs1()
        reach = size * 0.75
        end[3] = is_exceptional.select(end[3] + reach, end[3])
        end[0] = is_exceptional.select(end[3], end[0])
        end[1] = is_exceptional.select(-reach, end[1])
        end[2] = is_exceptional.select(reach, end[2])
    first_gap = top[0] - end[0]
    second_gap = top[0] - end[3]
    scale = (first_gap.abs1() + top[2].abs1() + end[2].abs1()).binade().inverse_power()
    top[2] = top[2] * scale
    column[0] = first_gap * scale * second_gap - end[2] * scale * end[1] + top[2] * top[1]
    column[1] = top[2] * (first_gap + (top[3] - end[3]))
    column[2] = top[2] * second_coupling
    return low


cdef inline Num[L] make_short_reflector(Num[L]* x, Index length) noexcept nogil:
    """As QR's `make_reflector`. Each step waits for this one, so it does without scaling."""
    cdef Real[L] tail = x[1].abs2() + x[2].abs2() if length == 3 else x[1].abs2()
    cdef Real[L] beta = (x[0].abs2() + tail).sqrt().with_sign_of(-x[0].real())
    cdef Mask[L] reflects = tail > x.tiny / x.epsilon
    cdef Num[L] top
    top = beta
    cdef Num[L] divisor = x[0] - top
    cdef Num[L] weight = divisor.conj() / divisor.abs2() if x.is_complex else divisor.reciprocal()
    cdef Index i
    for i in range(1, length):
        x[i] = x[i] * reflects.select(weight, 0.0)
    x[0] = reflects.select(top, x[0])
    return reflects.select(-divisor / beta, 0.0)


cdef inline void reflect_short(
    Index count, Num[L]* lines, Index line_stride, Index stride, Index length,
    Num[L] second, Num[L] third, Num[L] tau,
) noexcept nogil:
    """Apply I - tau v v^H, where v = (1, second, third), to vectors of length 3 or 2."""
    cdef Num[L] weight
    cdef Index _
    for _ in range(count):
        weight = lines[0]
        weight.add_product(second.conj(), lines[stride])
        if length == 3:
            weight.add_product(third.conj(), lines[2 * stride])
        weight *= tau
        lines[0] -= weight
        lines[stride].subtract_product(second, weight)
        if length == 3:
            lines[2 * stride].subtract_product(third, weight)
        lines += line_stride


# The part of the matrix, and of Q before it, that a sweep keeps up to date.
cdef struct Reach:
    Index first_row
    Index last_row
    Index last_column


cdef inline void chase(
    Num[L]* h, Index pitch, Index k, Index length, Real[L] low, Real[L] high, Num[L]* column,
    Reach reach,
) noexcept nogil:
    """Move the bulge from column k - 1 to column k, or bring it in at the start of a block."""
    cdef Num[L] v[3]
    cdef Num[L] tau
    cdef Num[L]* corner = h + k * pitch + k
    cdef Mask[L] begins = low == <double>k, goes_on = (low < <double>k) & (high > <double>k)
    cdef Index i
    v[2] = 0.0
    for i in range(length):
        v[i] = begins.select(column[i], 0.0)
        if k:
            v[i] = goes_on.select(corner[i * pitch - 1], v[i])
    tau = make_short_reflector(&v[0], length)
    if k:
        corner[-1] = goes_on.select(v[0], corner[-1])
        for i in range(1, length):
            corner[i * pitch - 1] = 0.0
    reflect_short(reach.last_column + 1 - k, corner, 1, pitch, length, v[1], v[2], tau.conj())
    reflect_short(
        min(k + 3, reach.last_row) + 1 - reach.first_row, h + reach.first_row * pitch + k, pitch, 1,
        length, v[1].conj(), v[2].conj(), tau,
    )


cdef inline Mask[L] iterate(Num[L]* h, Index pitch, Index n, bint has_q) noexcept nogil:
    """Leave blocks of side 1 and 2 on the diagonal. Returns the lanes that did not converge."""
    cdef Num[L] column[3]
    cdef Real[L] low, high, before, sweeps, exceptional
    cdef Mask[L] has_given_up, is_exceptional, has_found
    cdef Index last = n - 1, first, k
    cdef bint is_fresh_three = n == 3
    cdef Reach reach
    high = <double>last
    sweeps = 0.0
    exceptional = <double>EXCEPTIONAL_PERIOD
    has_given_up = sweeps > 0.0
    while True:
        deflate(h, pitch, last, high, sweeps > <double>EXCEPTIONAL_PERIOD)
        before = high
        high = pass_finished_blocks(h, pitch, last, high)
        has_found = (high < before) | (high < 1.0)
        sweeps = has_found.select(0.0, sweeps + 1.0)
        has_given_up = has_given_up | (sweeps > <double>MOST_SWEEPS)
        high = has_given_up.select(0.0, high)
        last = <Index>high.largest()
        if last < 2:
            return has_given_up
        is_exceptional = sweeps == exceptional
        exceptional = (has_found | is_exceptional).select(
            sweeps + <double>EXCEPTIONAL_PERIOD, exceptional
        )
        low = start_bulge(h, pitch, last, high, is_fresh_three, is_exceptional, &column[0])
        is_fresh_three = False
        first = -<Index>(-low).largest()
        reach = Reach(-n, last, n - 1) if has_q else Reach(first, last, last)
        for k in range(first, last - 1):
            chase(h, pitch, k, 3, low, high, &column[0], reach)
        chase(h, pitch, last - 1, 2, low, high, &column[0], reach)
