"""Rough nanoseconds for one product of a stack, on each route.

Each estimate counts what its kernel does. The weights were fitted to timings of 50,000 random
shapes and layouts, on Zen 5 with AVX2 and AVX-512, so that the cheapest estimate names the fastest
route. `bench/routes.py` shows what the choices lose.
"""

from pyblasops._core.layout cimport suits_blas
from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT64,
    INT64,
    Index,
    View,
    ceiling_divide,
    is_complex,
    itemsize,
    magnitude,
    transposed,
)
from pyblasops._products.kernels.layouts cimport (
    are_long_rows,
    are_short_sums,
    is_weighted_sum,
    lanes_hold_rows,
    maps_points,
    sums_densely,
)
from pyblasops._products.problem cimport has_rows
from pyblasops._simd.rows cimport TILE_ROWS
from pyblasops._simd.table cimport active
from pyblasops._simd.vectors cimport lowest_bit
from pyblasops._tasks.task cimport DOTS, GEMV, LANES, STRIDED_DOTS, TILES

cdef struct Sizes:
    Index m
    Index k
    Index n
    Index size  # of a number
    Index width  # of a vector
    double parts  # the registers in a vector
    double steps  # the instructions in a multiply-add of vectors


cdef inline Sizes sizes_of(const Product* p) noexcept nogil:
    cdef Index size = itemsize(p.dtype), parts = 1 + is_complex(p.dtype)
    cdef double steps = parts * parts
    if p.dtype > COMPLEX128:
        steps = 3.5 if p.dtype == INT64 and active.bytes < 64 else 2
    return Sizes(
        p.c.rows, p.a.columns, p.c.columns, size, active.bytes * parts >> lowest_bit(size), parts,
        steps,
    )


cdef inline double vectors_in(Index length, Sizes s) noexcept nogil:
    return (length + s.width - 1) >> lowest_bit(s.width)


cdef inline double share_of(View view, const Product* p) noexcept nogil:
    """Each problem's part of the work on an operand, which the stack may have in common."""
    return 1 if view.step or p.count == 1 else 0.1


cdef inline double far_ns(View view) noexcept nogil:
    """The surcharge for numbers that each lie in a cache line of their own."""
    cdef double numbers = <double>view.rows * view.columns
    cdef Index down = magnitude(view.row_stride) if view.rows > 1 else 64
    cdef Index across = magnitude(view.column_stride) if view.columns > 1 else 64
    return 0.061 * numbers if numbers > 256 and min(down, across) >= 32 else 0


cdef double copy_ns(View view, Sizes s) noexcept nogil:
    """To make its rows contiguous."""
    cdef double registers = view.rows * vectors_in(view.columns, s) * s.parts
    cdef double numbers = <double>view.rows * view.columns
    if view.columns >= s.width and view.column_stride in (0, s.size, -s.size, 2 * s.size):
        return 2.7 * view.rows + 0.44 * registers
    if view.row_stride == s.size and view.columns >= s.width and (
        view.rows <= 4 and view.column_stride == view.rows * s.size
    ):
        return 10 + 0.66 * registers
    if view.row_stride == s.size and view.rows >= 4 and 2 * view.columns >= s.width:
        return 7.2 + 1.7 * registers
    return 0.97 * view.rows * (view.columns > 4) + 0.42 * numbers + far_ns(view)


cdef inline double packing_ns(const Product* p, Sizes s, double panels) noexcept nogil:
    """What the tiles spend on a b whose rows they cannot read as they lie."""
    cdef double share = share_of(p.b, p), registers = s.k * vectors_in(s.n, s) * s.parts
    cdef bint transposes = p.b.row_stride == s.size and s.k * s.size >= 16
    if are_long_rows(&p.b, s.size):
        return 48 + share * copy_ns(p.b, s)
    return share * far_ns(p.b) + (share if panels == 1 else 1) * (
        15 * panels + registers * (0.26 + 0.09 * s.width if transposes else 0.21 + 0.14 * s.width)
    )


cdef inline double tiles_ns(const Product* p, Sizes s) noexcept nogil:
    if p.dtype <= COMPLEX128 and not (p.addend.data or p.b.conjugate) and p.alpha.real == 1 and (
        maps_points(&p.a, &p.c, s.width, s.size)
    ):
        return 1.5 + 0.3 * vectors_in(s.m, s) * (s.k + s.n) * s.steps
    cdef double vectors = vectors_in(s.n, s), bands = <size_t>(s.m + TILE_ROWS - 1) // TILE_ROWS
    cdef double panels = 1
    if vectors > 1:
        panels = ceiling_divide(s.n * s.size, active.tile_bytes[s.parts > 1])
    elif s.parts == 1:  # these tiles are twice as high
        bands -= 0.7 * (<size_t>s.m // (2 * TILE_ROWS))
    cdef double tiles = panels * bands
    cdef double term = 0.21 * tiles + s.m * (0.016 * panels * s.parts + 0.075 * vectors * s.steps)
    if magnitude(p.a.column_stride) > 256 and s.k > 32:
        term += 0.16 * tiles
    if s.parts > 1:  # real and imaginary parts are sorted on the way in
        term += 0.35 * tiles + vectors * (0.019 * bands + 0.077 * s.m * (active.bytes < 64))
    cdef double ns = 1.6 + 2.1 * s.parts * tiles + s.k * term + far_ns(p.a)
    if p.b.conjugate or not has_rows(p.b):
        ns += packing_ns(p, s, panels)
    if p.a.conjugate:
        ns += copy_ns(p.a, s) + 0.5 * s.m * s.k + 200 * (p.count > 1)
    if not has_rows(p.c):
        ns += 3.6 * tiles + (1.9 if s.m <= 4 else 2.5) * s.m * vectors * s.parts
    if p.addend.column_stride and not has_rows(p.addend):
        ns += 3.6 * tiles + 0.15 * s.m * s.n * s.parts
    return ns


cdef inline double short_sums_ns(const Product* p, Sizes s) noexcept nogil:
    cdef bint by_rows = lanes_hold_rows(s.m, p.count, s.width)
    cdef double sums = (vectors_in(s.m, s) * s.width if by_rows else s.m) * s.n
    cdef double ns = 15 * by_rows * s.n + 0.47 * (s.parts - 1) * s.m * s.n
    if (p.c.row_stride if by_rows else p.c.step) != s.size:
        ns += 1.3 * sums
    if sums_densely(s.k, s.width) and (s.m if by_rows else p.count) >= 2 * s.width and (
        not has_rows(p.a) or (p.a.row_stride if by_rows else p.a.step) == s.k * s.size
    ):
        return ns + 17 * by_rows * s.n + 0.42 * sums * s.k * s.steps / s.width
    return ns + sums * (
        0.71 * s.parts + vectors_in(s.k, s) * (0.16 * s.steps + 0.19 * (not by_rows))
    )


cdef inline double dots_ns(const Product* p, Sizes s) noexcept nogil:
    cdef double sums = <double>s.m * s.n, lone = <size_t>s.m % TILE_ROWS * s.n, ns = 0
    if p.a.conjugate or not has_rows(p.a):
        ns += share_of(p.a, p) * copy_ns(p.a, s) + 65.0 / p.count
    if not has_rows(transposed(p.b)):
        ns += share_of(p.b, p) * copy_ns(transposed(p.b), s) + 65.0 / p.count
    if are_short_sums(s.m, s.k, s.n, p.count, s.width, s.size):
        return ns + short_sums_ns(p, s)
    return ns + 5.4 + 0.84 * sums * s.parts + 0.79 * lone + vectors_in(s.k, s) * (
        sums * (0.083 * s.steps + 0.24 * (s.parts - 1))
        + s.parts * (0.2 * lone + 0.047 * s.m * ((s.n + 2) // 3))
    )


cdef inline double strided_dots_ns(const Product* p, Sizes s) noexcept nogil:
    cdef double sums = <double>s.m * s.n, lone = <size_t>s.m % TILE_ROWS * s.n
    if is_weighted_sum(&p.a, &p.b, s.width, s.size):
        return 1.7 + 0.33 * s.m * vectors_in(s.k, s) * s.steps
    return (
        1.9 + 0.61 * sums + 1.3 * lone + s.k * s.parts * (0.16 * sums * s.parts + 0.053 * lone)
        + p.a.conjugate * 0.5 * s.m * s.k + far_ns(p.a) * s.n + far_ns(p.b) * ((s.m + 3) // 4)
    )


cdef inline double moving_ns(View view, Sizes s) noexcept nogil:
    """Into or out of a whole group of lanes."""
    cdef double registers = view.rows * view.columns * s.parts
    cdef Index line = view.columns if view.column_stride == s.size else 1
    if view.step == 0 or view.step == s.size:
        return 0.64 * registers * (view.step != 0)
    if view.row_stride == s.size:
        line = max(line, view.rows)
    if view.row_stride == line * s.size and line == view.columns:
        line *= view.rows
    return registers * (0.73 + 0.014 * s.width if line * s.size >= 16 else 0.38 + 0.13 * s.width)


cdef inline double lanes_ns(const Product* p, Sizes s) noexcept nogil:
    cdef double terms = s.m * s.n * s.k, numbers = s.m * s.n + s.k * (s.m + s.n)
    cdef double ns = moving_ns(p.a, s) + moving_ns(p.b, s) + moving_ns(p.c, s)
    cdef bint is_unrolled = terms == 1 or p.dtype <= FLOAT64 and s.m == s.k <= 4 and (
        s.n == s.k or s.k == 3 and s.n == 1
    )
    if is_unrolled:
        ns = 0.6 * ns + 0.7 * terms
    else:
        ns += 5.3 + 1.5 * s.width + 0.26 * terms * s.steps
    if numbers * s.parts * active.bytes > 32768:  # beyond the first-level cache
        ns += 0.45 * numbers
    return (ns + moving_ns(p.addend, s)) * vectors_in(p.count, s) / p.count


cdef inline double blas_ns(Route route, const Product* p, Sizes s) noexcept nogil:
    cdef double m = s.m, k = s.k, n = s.n, ns = 210
    if not suits_blas(p.a):
        ns += min(copy_ns(p.a, s), copy_ns(transposed(p.a), s))
    if not suits_blas(p.b):
        ns += min(copy_ns(p.b, s), copy_ns(transposed(p.b), s))
    if route == GEMV and has_rows(p.a):
        return ns + m * (1.5 * s.parts + vectors_in(s.k, s) * (0.6 if s.parts == 1 else 2.5))
    if route == GEMV:
        return ns + k * (0.59 + vectors_in(s.m, s) * (1.4 if s.parts == 1 else 0.71))
    return (
        ns + (0.062 if active.bytes == 64 else 0.085) * m * k * vectors_in(s.n, s) * s.steps
        + (0.33 * m * k + 1.4 * k * n + 1.1 * m * n) * s.size / active.bytes
        + 0.17 * (m * k + k * n) + 0.13 * m * k * s.parts
    )


cdef double estimate(Route route, const Product* p) noexcept nogil:
    cdef Sizes s = sizes_of(p)
    if route == TILES:
        return tiles_ns(p, s)
    if route == DOTS:
        return dots_ns(p, s)
    if route == STRIDED_DOTS:
        return strided_dots_ns(p, s)
    return lanes_ns(p, s) if route == LANES else blas_ns(route, p, s)


cdef double duration(const Product* p, double estimated) noexcept nogil:
    """For sharing out work. Estimates only rank routes, and leave out what all of them must do."""
    cdef double m = p.c.rows, n = p.c.columns, k = p.a.columns, size = itemsize(p.dtype)
    cdef double arithmetic = 0.15 * m * n * k * size * (1 + is_complex(p.dtype)) / active.bytes
    return max(estimated, arithmetic) + 0.01 * size * (m * k + k * n + m * n)
