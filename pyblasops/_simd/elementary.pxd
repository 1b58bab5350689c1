# Elementary functions of the numbers in lanes.

from libc.math cimport M_LOG2E, atan2, cos, fabs, hypot, log, log1p, pow, sin

from pyblasops._simd.vectors cimport L, Mask, Num, Real

cdef enum:
    EXPONENTIAL_TERMS = 13  # of Taylor's series, for double precision up to log(2) / 2


cdef inline Num[L] from_parts(Real[L] real, Real[L] imag) noexcept nogil:
    cdef Num[L] number, unit
    number = real
    unit.set(0, 1)
    return number + unit * imag if number.is_complex else number


cdef inline Real[L] modulus(Num[L] z) noexcept nogil:
    cdef Real[L] power = z.abs1().binade()  # so that the square stays in range
    return (z * power.inverse_power()).abs2().sqrt() * power if z.is_complex else z.abs1()


cdef inline Num[L] quotient(Num[L] x, Num[L] y) noexcept nogil:
    """Slower than `x / y` for complex numbers, but exact for small whole ones."""
    cdef Real[L] scale = y.abs1().binade().inverse_power()
    y = y * scale
    return x * scale * y.conj() / y.abs2()


cdef inline Num[L] principal_root(Num[L] z) noexcept nogil:
    """Of a complex number. On the negative axis it lies above, whatever the sign of the zero."""
    cdef Real[L] imag = z.imag() + 0.0
    cdef Real[L] larger = (modulus(z) * 0.5 + z.real().abs1() * 0.5).sqrt()
    cdef Real[L] smaller = (larger == 0.0).select(0.0, imag.abs1() / (larger * 2.0))
    cdef Mask[L] is_left = z.real() < 0.0
    return from_parts(
        is_left.select(smaller, larger), is_left.select(larger, smaller).with_sign_of(imag)
    )


cdef inline Real[L] nearest_integer(Real[L] x) noexcept nogil:
    return x + 1.5 / x.epsilon - 1.5 / x.epsilon


cdef inline Real[L] real_exponential(Real[L] x) noexcept nogil:
    """2^k exp(r), where x = k log(2) + r. log(2) is split so that k times its head is exact."""
    cdef Real[L] limit, total
    cdef int term
    limit = -1.5 * log(x.tiny)  # beyond it, the result is 0 or inf anyway
    x = x.min(limit).max(-limit)
    cdef Real[L] k = nearest_integer(x * M_LOG2E), half = nearest_integer(k * 0.5)
    cdef Real[L] r = x - k * 0.693359375 + k * 2.1219444005469058e-4
    total = 1.0
    for term in range(EXPONENTIAL_TERMS, 2, -1):
        total = total * (r * (1.0 / term)) + 1.0
    return (r * r * 0.5 * total + r + 1.0) * half.exp2() * (k - half).exp2()


cdef inline Num[L] exponential(Num[L] z) noexcept nogil:
    cdef Real[L] size = real_exponential(z.real()), real = size, imag = z.imag()
    cdef double angle
    cdef int lane
    if z.is_complex:
        for lane in range(z.width):
            if angle := imag.lane(lane):
                real.set_lane(lane, size.lane(lane) * cos(angle))
                imag.set_lane(lane, size.lane(lane) * sin(angle))
    return from_parts(real, imag)


cdef inline Real[L] real_logarithm(Real[L] x) noexcept nogil:
    cdef Real[L] result = x
    cdef int lane
    for lane in range(x.width):
        result.set_lane(lane, log(x.lane(lane)))
    return result


cdef inline Num[L] principal_logarithm(Num[L] z) noexcept nogil:
    """Of a complex number, with the branch of `principal_root`."""
    cdef Real[L] real = z.real(), imag = z.imag() + 0.0
    cdef double x, y, excess
    cdef int lane
    for lane in range(z.width):
        x, y = real.lane(lane), imag.lane(lane)
        excess = (x - 1) * (x + 1) + y * y  # of the squared modulus over 1
        real.set_lane(lane, log1p(excess) / 2 if fabs(excess) < 0.5 else log(hypot(x, y)))
        imag.set_lane(lane, atan2(y, x))
    return from_parts(real, imag)


cdef inline Real[L] real_power(Real[L] x, Real[L] exponent) noexcept nogil:
    cdef Real[L] result = (exponent < 0.0).select(x.sqrt().reciprocal(), x.sqrt())
    cdef unsigned others = (~(exponent.abs1() == 0.5)).bits()
    cdef int lane
    for lane in range(x.width):
        if others >> lane & 1:
            result.set_lane(lane, pow(x.lane(lane), exponent.lane(lane)))
    return result
