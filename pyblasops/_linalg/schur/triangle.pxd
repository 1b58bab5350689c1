# The complex Schur form, in which T is triangular, for a real or complex operand.
#
# A real operand's values come from real blocks, so each is exactly real or one of an exactly
# conjugate pair, of which the one with a positive imaginary part is first.

from pyblasops._core.view cimport Index, is_complex
from pyblasops._linalg.schur.lanes cimport Memory, Reduce
from pyblasops._simd.elementary cimport principal_root, quotient
from pyblasops._simd.lanes cimport pitch_for, take_numbers, take_reals
from pyblasops._simd.table cimport LANE_SCHUR, Group, Run, tables
from pyblasops._simd.vectors cimport C64, C128, ISA, Mask, Num, OneC64, OneC128, Real

ctypedef fused Complex:
    C64
    C128
    OneC64
    OneC128


cdef inline Num[Complex]* take_triangle(
    Run* run, Memory* memory, bint has_q, Complex* tag
) noexcept nogil:
    """Set up the memory, and return the place of the complex T."""
    cdef Index n = run.views[0].rows, size = n * pitch_for(n), before = size if has_q else 0
    cdef bint is_real = not is_complex(run.views[0].dtype)
    cdef Num[Complex]* t = take_numbers(run, before + size + n, tag) + before
    cdef Real[Complex]* reals = take_reals(run, 4 * n + (before + size if is_real else 0), tag)
    memory[0] = Memory(n, has_q, t, t + size, reals)
    if is_real:
        memory.t = reals + 4 * n + before
    return t


cdef inline void rotate(
    Num[Complex]* x, Num[Complex]* y, Index stride, Index length, Num[Complex] c, Num[Complex] s
) noexcept nogil:
    cdef Num[Complex] first, second
    cdef Index j
    for j in range(length):
        first = x[j * stride]
        second = y[j * stride]
        x[j * stride] = first * c + second * s
        y[j * stride] = second * c.conj() - first * s.conj()


cdef inline void split_block(
    Num[Complex]* t, Index pitch, Index n, Index k, bint has_q, Mask[Complex] lanes
) noexcept nogil:
    """Make the block [[a, b], [c, d]] at row k triangular, by rotating to its first vector.

    The values are a + b c / z and d - b c / z, where z solves z^2 - (a - d) z = b c without
    cancellation. The first vector is (z, c).
    """
    cdef Num[Complex]* corner = t + k * pitch + k
    cdef Num[Complex] a = corner[0], b = corner[1], c = corner[pitch], d = corner[pitch + 1]
    cdef Num[Complex] root, z, change, mean, cosine, sine
    cdef Real[Complex] half, scale
    half = 0.5
    cdef Real[Complex] power = ((a - d).abs1() + b.abs1() + c.abs1()).binade()
    scale = power.inverse_power()
    cdef Num[Complex] offset = (a - d) * scale * half, product = (b * scale) * (c * scale)
    root = principal_root(offset * offset + product)
    root = ((offset.conj() * root).real() < 0.0).select(-root, root)
    z = offset + root
    change = (z.abs1() == 0.0).select(0.0, quotient(product, z) * power)
    cdef Mask[Complex] is_pair = (offset.imag() == 0.0) & (root.real() == 0.0)
    mean = a * half + d * half
    corner[0] = lanes.select(is_pair.select(mean + root * power, a + change), a)
    corner[pitch + 1] = lanes.select(is_pair.select(mean - root * power, d - change), d)
    corner[pitch] = 0.0
    if not has_q:
        return
    sine = c * scale
    scale = (z.abs1() + sine.abs1()).binade().inverse_power()
    cosine = z * scale
    sine = sine * scale
    scale = (cosine.abs2() + sine.abs2()).sqrt()
    cosine = lanes.select(cosine / scale, 1.0).conj()
    sine = lanes.select(sine / scale, 0.0).conj()
    # Rotating the block as it is would add the rounding errors of a and d to this element, which
    # may be far smaller. The real root of a rotation by nearly half a turn depends on it.
    corner[1] = cosine * (b * cosine - (a - d) * sine) - c * sine * sine
    rotate(corner + 2, corner + pitch + 2, 1, n - k - 2, cosine, sine)
    rotate(t - n * pitch + k, t - n * pitch + k + 1, pitch, n + k, cosine.conj(), sine.conj())


cdef inline Real[Complex] load_and_triangularise(
    Run* run, Group group, const Memory* memory, Num[Complex]* t, Real[Complex]* sizes
) noexcept nogil:
    """Of the run's first operand. Returns the statuses."""
    cdef Index n = memory.n, pitch = pitch_for(n), i, j
    cdef Real[Complex] statuses
    cdef Mask[Complex] is_coupled
    cdef void* reduce = tables[ISA].lane_entries[<int>LANE_SCHUR][<int>run.views[0].dtype][
        t.width > 1
    ]
    (<Reduce>reduce)(run, group, memory, &statuses, sizes)
    if memory.t != t:
        for i in range(-n if memory.has_q else 0, n):
            for j in range(n):
                t[i * pitch + j] = (<Real[Complex]*>memory.t)[i * pitch + j]
    for i in range(n - 1):
        is_coupled = t[(i + 1) * pitch + i].abs1() > 0.0
        if is_coupled.any():
            split_block(t, pitch, n, i, memory.has_q, is_coupled)
    return statuses
