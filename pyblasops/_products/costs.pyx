"""Rough nanoseconds for one product of a stack, on each route.

Each estimate counts what its kernel does, and multiplies the counts by the weights of this CPU's
profile. Those are fitted so that the cheapest estimate names the fastest route.
"""

from libc.string cimport memcpy

from pyblasops._core.layout cimport suits_blas
from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT64,
    INT32,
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
    CACHE_LINE,
    SHORT_ROW,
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
from pyblasops._tasks.task cimport DOTS, GEMV, INT8_TILES, LANES, STRIDED_DOTS, TILES
from pyblasops._tuning.weights cimport (
    BlasWeights,
    CopyWeights,
    DotsWeights,
    GemvWeights,
    LanesWeights,
    PackingWeights,
    ShortSumsWeights,
    StridedDotsWeights,
    TilesWeights,
    Weights,
    active_weights,
)

cdef enum:
    CACHED_NUMBERS = 256  # stay in the first-level cache, however far apart they lie
    FAR_COLUMN_BYTES = 256  # columns of a that lie further apart defeat the prefetcher
    FEW_COLUMNS = 32  # unless there are only so many
    CHUNK_BYTES = 16  # the shortest line that can be transposed in registers
    UNROLLED_SIDE = 4  # the largest that the lane kernel knows as a constant

# What any route needs, in nanoseconds. These only decide how many threads a product is worth.
cdef double VECTOR_TERM_NS = 0.15, BYTE_NS = 0.01
cdef double INT8_SHARE = 0.3  # of the time that the same product takes in int32

cdef struct Sizes:
    Index m
    Index k
    Index n
    Index size  # of a number
    Index width  # of a vector
    double parts  # the registers in a vector
    double steps  # the instructions in a multiply-add of vectors
    const Weights* weights

cdef struct Candidate:
    Route route
    Product product


cdef extern from *:
    """
    template <class T> static T* of_this_thread(T*) { static thread_local T value; return &value; }
    """
    Candidate* of_this_thread(Candidate* tag) noexcept nogil


cdef inline Sizes sizes_of(const Product* p) noexcept nogil:
    cdef const Weights* weights = active_weights()
    cdef Index size = itemsize(p.dtype), parts = 2 if is_complex(p.dtype) else 1
    cdef double steps = parts * parts
    if p.dtype == INT32:
        steps = weights.arithmetic.int32
    elif p.dtype == INT64:
        steps = weights.arithmetic.int64
    return Sizes(
        p.c.rows, p.a.columns, p.c.columns, size, active.bytes * parts >> lowest_bit(size), parts,
        steps, weights,
    )


cdef inline double vectors_in(Index length, const Sizes* s) noexcept nogil:
    return (length + s.width - 1) >> lowest_bit(s.width)


cdef inline double share_of(View view, const Product* p, const Sizes* s) noexcept nogil:
    """Each problem's part of the work on an operand, which the stack may have in common."""
    return 1 if view.step or p.count == 1 else s.weights.copy.shared


cdef inline double far_ns(View view, const Sizes* s) noexcept nogil:
    """The surcharge for numbers that share their cache line with one other at most."""
    cdef double numbers = <double>view.rows * view.columns
    if (
        numbers <= CACHED_NUMBERS
        or view.rows > 1 and magnitude(view.row_stride) < CACHE_LINE // 2
        or view.columns > 1 and magnitude(view.column_stride) < CACHE_LINE // 2
    ):
        return 0
    return s.weights.copy.far_number * numbers


cdef double copy_ns(View view, const Sizes* s) noexcept nogil:
    """To make its rows contiguous."""
    cdef const CopyWeights* w = &s.weights.copy
    cdef double registers = view.rows * vectors_in(view.columns, s) * s.parts
    if view.columns >= s.width and view.column_stride in (0, s.size, -s.size, 2 * s.size):
        return w.row * view.rows + w.row_register * registers
    if view.row_stride == s.size and view.columns >= s.width and (
        view.rows <= SHORT_ROW and view.column_stride == view.rows * s.size
    ):
        return w.interleaved_register * registers
    if view.row_stride == s.size and view.rows >= SHORT_ROW and 2 * view.columns >= s.width:
        return w.transposed_register * registers
    return w.scalar_number * view.rows * view.columns + far_ns(view, s)


cdef inline double packing_ns(const Product* p, const Sizes* s, double panels) noexcept nogil:
    """What the tiles spend on a b whose rows they cannot read as they lie."""
    cdef const PackingWeights* w = &s.weights.packing
    cdef double share = share_of(p.b, p, s), registers = s.k * vectors_in(s.n, s) * s.parts
    if are_long_rows(&p.b, s.size):
        return share * copy_ns(p.b, s)
    cdef double ns = w.panel * panels
    if p.b.row_stride == s.size and s.k * s.size >= CHUNK_BYTES:
        ns += registers * (w.transposed_register + w.transposed_number * s.width)
    else:
        ns += registers * (w.gathered_register + w.gathered_number * s.width)
    if panels == 1:  # a shared b of one panel is packed once for the stack
        ns *= share
    return ns + share * far_ns(p.b, s)


cdef inline double tiles_ns(const Product* p, const Sizes* s) noexcept nogil:
    cdef const TilesWeights* w = &s.weights.tiles
    if p.dtype <= COMPLEX128 and not (p.addend.data or p.b.conjugate) and p.alpha.real == 1 and (
        maps_points(&p.a, &p.c, s.width, s.size)
    ):
        return w.points + w.points_vector * vectors_in(s.m, s) * (s.k + s.n) * s.steps
    cdef double vectors = vectors_in(s.n, s), bands = <size_t>(s.m + TILE_ROWS - 1) // TILE_ROWS
    cdef double panels = 1
    if vectors > 1:
        panels = ceiling_divide(s.n * s.size, active.tile_bytes[is_complex(p.dtype)])
    elif s.parts == 1:  # real tiles of one vector are twice as high
        bands -= w.tall_saving * (<size_t>s.m // (2 * TILE_ROWS))
    cdef double tiles = panels * bands
    cdef double term = w.term_tile * tiles + w.term_vector * s.m * vectors * s.steps
    if magnitude(p.a.column_stride) > FAR_COLUMN_BYTES and s.k > FEW_COLUMNS:
        term += w.term_far_tile * tiles
    if s.parts > 1:  # real and imaginary parts are sorted as they are loaded
        term += w.term_complex_tile * tiles + w.term_complex_vector * s.m * vectors
    cdef double ns = w.problem + w.tile * s.parts * tiles + s.k * term + far_ns(p.a, s)
    if p.b.conjugate or not has_rows(p.b):
        ns += packing_ns(p, s, panels)
    if p.a.conjugate:
        ns += copy_ns(p.a, s) + w.conjugate_number * s.m * s.k
        if p.count > 1:
            ns += w.conjugate_stack
    cdef double scattered = w.scattered_few_rows if s.m <= TILE_ROWS else w.scattered_many_rows
    if not has_rows(p.c):
        ns += w.strided_tile * tiles + scattered * s.m * vectors * s.parts
    if p.addend.column_stride and not has_rows(p.addend):
        ns += w.strided_tile * tiles + w.gathered_addend * s.m * s.n * s.parts
    return ns


cdef inline double short_sums_ns(const Product* p, const Sizes* s) noexcept nogil:
    cdef const ShortSumsWeights* w = &s.weights.short_sums
    cdef bint by_rows = lanes_hold_rows(s.m, p.count, s.width)
    cdef double sums = (vectors_in(s.m, s) * s.width if by_rows else s.m) * s.n
    cdef double columns = s.n if by_rows else 0  # each is set up anew in every problem
    cdef double ns = w.column * columns + w.complex_sum * (s.parts - 1) * s.m * s.n
    if (p.c.row_stride if by_rows else p.c.step) != s.size:
        ns += w.scattered_sum * sums
    if sums_densely(s.k, s.width) and (s.m if by_rows else p.count) >= 2 * s.width and (
        not has_rows(p.a) or (p.a.row_stride if by_rows else p.a.step) == s.k * s.size
    ):
        return ns + w.dense_column * columns + w.dense_vector * sums * s.k * s.steps / s.width
    cdef double vector = w.vector * s.steps + (0 if by_rows else w.stacked_vector)
    return ns + sums * (w.sum * s.parts + vectors_in(s.k, s) * vector)


cdef inline double dots_ns(const Product* p, const Sizes* s) noexcept nogil:
    cdef const DotsWeights* w = &s.weights.dots
    cdef double sums = <double>s.m * s.n, ns = 0
    if p.a.conjugate or not has_rows(p.a):
        ns += share_of(p.a, p, s) * copy_ns(p.a, s) + w.staging / p.count
    if not has_rows(transposed(p.b)):
        ns += share_of(p.b, p, s) * copy_ns(transposed(p.b), s) + w.staging / p.count
    if are_short_sums(s.m, s.k, s.n, p.count, s.width, s.size):
        return ns + short_sums_ns(p, s)
    cdef double vector = w.vector * s.steps + w.complex_vector * (s.parts - 1)
    return ns + w.problem + sums * (w.sum * s.parts + vectors_in(s.k, s) * vector)


cdef inline double strided_dots_ns(const Product* p, const Sizes* s) noexcept nogil:
    cdef const StridedDotsWeights* w = &s.weights.strided_dots
    cdef double sums = <double>s.m * s.n, lone = <size_t>s.m % TILE_ROWS * s.n
    if is_weighted_sum(&p.a, &p.b, s.width, s.size):
        return w.weighted + w.weighted_vector * s.m * vectors_in(s.k, s) * s.steps
    cdef double ns = sums * (w.sum + w.term * s.k * s.parts * s.parts) + w.lone_sum * lone
    if p.a.conjugate:
        ns += w.conjugate_number * s.m * s.k
    return ns + far_ns(p.a, s) * s.n + far_ns(p.b, s) * ceiling_divide(s.m, TILE_ROWS)


cdef inline double moving_ns(View view, const Sizes* s) noexcept nogil:
    """Into or out of a whole group of lanes."""
    cdef const LanesWeights* w = &s.weights.lanes
    cdef double registers = view.rows * view.columns * s.parts
    cdef Index line = view.columns if view.column_stride == s.size else 1
    if view.step == 0:  # it is absent, or loaded once for the stack
        return 0
    if view.step == s.size:
        return w.contiguous_register * registers
    if view.row_stride == s.size:
        line = max(line, view.rows)
    if view.row_stride == line * s.size and line == view.columns:
        line *= view.rows
    if line * s.size >= CHUNK_BYTES:
        return registers * (w.transposed_register + w.transposed_number * s.width)
    return registers * (w.gathered_register + w.gathered_number * s.width)


cdef double lane_moving_ns(View view) noexcept nogil:
    """`moving_ns`, for an operand of something other than one product."""
    cdef Product product
    product.a = product.c = view
    product.dtype = view.dtype
    cdef Sizes s = sizes_of(&product)
    return moving_ns(view, &s)


cdef double streaming_ns(double size) noexcept nogil:
    """What any route spends on reading or writing so many bytes."""
    return BYTE_NS * size


cdef inline double lanes_ns(const Product* p, const Sizes* s) noexcept nogil:
    cdef const LanesWeights* w = &s.weights.lanes
    cdef double terms = s.m * s.n * s.k, numbers = s.m * s.n + s.k * (s.m + s.n)
    cdef double ns = moving_ns(p.a, s) + moving_ns(p.b, s) + moving_ns(p.c, s)
    cdef bint is_unrolled = terms == 1 or p.dtype <= FLOAT64 and s.m == s.k <= UNROLLED_SIDE and (
        s.n == s.k or s.k == 3 and s.n == 1
    )
    if is_unrolled:
        ns = w.unrolled_moves * ns + w.unrolled_term * terms
    else:
        ns += w.lane * s.width + w.term * terms * s.steps
    if numbers * s.parts * active.bytes > FIRST_CACHE_BYTES:
        ns += w.uncached_number * numbers
    return (ns + moving_ns(p.addend, s)) * vectors_in(p.count, s) / p.count


cdef inline double gemv_ns(const Product* p, const Sizes* s) noexcept nogil:
    cdef const GemvWeights* w = &s.weights.gemv
    cdef double vector
    if has_rows(p.a):
        vector = w.row_vector if s.parts == 1 else w.complex_row_vector
        return s.m * vectors_in(s.k, s) * vector
    vector = w.column_vector if s.parts == 1 else w.complex_column_vector
    return s.k * vectors_in(s.m, s) * vector


cdef inline double blas_ns(Route route, const Product* p, const Sizes* s) noexcept nogil:
    cdef const BlasWeights* w = &s.weights.blas
    cdef double m = s.m, k = s.k, n = s.n, ns = w.call
    if not suits_blas(p.a):
        ns += min(copy_ns(p.a, s), copy_ns(transposed(p.a), s))
    if not suits_blas(p.b):
        ns += min(copy_ns(p.b, s), copy_ns(transposed(p.b), s))
    if route == GEMV:
        return ns + gemv_ns(p, s)
    cdef double moves = w.a_register * m * k + w.b_register * k * n + w.c_register * m * n
    return ns + w.term * m * k * vectors_in(s.n, s) * s.steps + moves * s.size / active.bytes


cdef double estimate(Route route, const Product* p) noexcept nogil:
    """It only ranks routes, and leaves out what all of them must do."""
    cdef Sizes s = sizes_of(p)
    if route == TILES:
        return tiles_ns(p, &s)
    if route == DOTS:
        return dots_ns(p, &s)
    if route == STRIDED_DOTS:
        return strided_dots_ns(p, &s)
    return lanes_ns(p, &s) if route == LANES else blas_ns(route, p, &s)


cdef double duration(const Product* p, Route route, double estimated) noexcept nogil:
    """The whole time, for sharing out work: an estimate, or 0, and what all routes must do."""
    cdef double m = p.c.rows, n = p.c.columns, k = p.a.columns, size = itemsize(p.dtype)
    cdef double parts = 2 if is_complex(p.dtype) else 1
    cdef double arithmetic = VECTOR_TERM_NS * m * n * k * size * parts / active.bytes
    cdef double ns = max(estimated, arithmetic) + streaming_ns(size * (m * k + k * n + m * n))
    return INT8_SHARE * ns if route == INT8_TILES else ns


cdef void note_forced(Route route, const Product* p) noexcept nogil:
    of_this_thread(<Candidate*>NULL)[0] = Candidate(route, p[0])


def take_forced():
    """The candidate that `override` has forced on this thread since the last call, or None.

    The fitter keeps these bytes with a timing, and passes them to `estimate_candidate`.
    """
    cdef Candidate* forced = of_this_thread(<Candidate*>NULL)
    if not forced.product.count:
        return None
    candidate = (<char*>forced)[:sizeof(Candidate)]
    forced.product.count = 0
    return candidate


def estimate_candidate(bytes candidate):
    """Its estimate for one problem, under the weights that are loaded now."""
    cdef Candidate unpacked
    if <size_t>len(candidate) != sizeof(Candidate):
        raise ValueError("the candidate comes from another build")
    memcpy(&unpacked, <char*>candidate, sizeof(Candidate))
    return estimate(unpacked.route, &unpacked.product)
