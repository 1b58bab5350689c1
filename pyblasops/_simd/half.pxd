# Conversions of float16, in integer and float32 operations that compilers vectorise.
#
# A float16 has 13 bits less of mantissa than a float32, and the biases of their exponents differ by
# 112. Its infinity is 0x7c00, and its least normal number 0x400 (as a float32, 113 << 23).

from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcpy


cdef inline float float_of(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline uint32_t bits_of(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return bits


cdef inline float widen(uint16_t half) noexcept nogil:
    cdef uint32_t size = half & 0x7fffu
    cdef uint32_t bits = (size << 13) + ((224u if size >= 0x7c00u else 112u) << 23)
    cdef uint32_t subnormal = bits_of(<float><int>size * <float>(2.0 ** -24))
    cdef uint32_t is_small = -<uint32_t>(size < 0x400u)
    return float_of(subnormal & is_small | bits & ~is_small | <uint32_t>(half & 0x8000u) << 16)


cdef inline uint16_t narrow(float value) noexcept nogil:
    """Rounds to the nearest, and a tie to even."""
    cdef uint32_t size = bits_of(value) & 0x7fffffffu
    cdef uint32_t half = min((size - (112u << 23) + 0xfffu + (size >> 13 & 1u)) >> 13, 0x7c00u)
    # Adding 0.5 leaves the multiples of 2^-24 in the low bits, rounded by the hardware.
    cdef uint32_t subnormal = bits_of(float_of(size) + <float>0.5) - (126u << 23)
    cdef uint32_t is_small = -<uint32_t>(size < 113u << 23)
    half = subnormal & is_small | half & ~is_small | <uint32_t>(size > 0x7f800000u) << 9
    return <uint16_t>(half | bits_of(value) >> 16 & 0x8000u)
