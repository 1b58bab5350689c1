"""Chooses how one product is computed, and which of its operands must be packed for that."""

from libc.math cimport INFINITY

from pyblasops._core.layout cimport suits_blas, takes_as_factor
from pyblasops._core.view cimport (
    COMPLEX128,
    INT8,
    INT32,
    DType,
    Index,
    View,
    conjugated,
    is_complex,
    is_single,
    itemsize,
    strided,
    transposed,
)
from pyblasops._products.costs cimport duration, estimate, note_forced
from pyblasops._products.problem cimport (
    Product,
    has_rows,
    is_quick_product,
    leans_to_rows,
    transpose_product,
)
from pyblasops._simd.rows cimport TILE_ROWS
from pyblasops._simd.table cimport active
from pyblasops._tasks.task cimport (
    DOTS,
    EMPTY,
    FILL,
    GEMM,
    GEMV,
    INT8_TILES,
    LANES,
    STRIDED_DOTS,
    SYRK,
    TILES,
    lane_count,
)
from pyblasops._tuning.settings cimport ALWAYS, NEVER, tuning

cdef enum:
    # The BLAS takes a product unasked if its shortest side is this long,
    LARGE_SIDE = 128
    # or is longer than this, with very many terms or as a Gram product,
    MIDDLE_SIDE = 32
    MANY_TERMS = 10000000
    # or is longer than this, with many complex terms or on the narrowest registers.
    SHORT_SIDE = 8
    MANY_COMPLEX_TERMS = 4000000
    NARROWEST_BYTES = 16  # in a register
    # It takes a product with a vector if the matrix is this large and its columns this long.
    GEMV_BYTES = 256 << 10
    GEMV_COLUMN_BYTES = 256
    TINY_TERMS = 512  # take less time than a call of the BLAS
    INT8_SIDE = 8  # the shortest that repays packing int8 factors into words
    LONG_SUM = 1 << 19  # terms, beyond which a sum in single precision loses too many digits
    LANE_ELEMENTS = 2048  # in the matrices of one problem, for a group of them to stay in cache

cdef struct Choice:
    Route route
    bint transposed
    double cost
    int candidates  # so far


cdef inline bint is_gram(const Product* p) noexcept nogil:
    return (
        p.a.data == p.b.data and p.a.rows == p.b.columns and p.a.dtype == p.b.dtype == p.dtype
        and p.a.row_stride == p.b.column_stride and p.a.column_stride == p.b.row_stride
        and not (p.a.conjugate or p.b.conjugate or p.addend.data)
        and p.c.dtype == p.dtype and suits_blas(p.a) and suits_blas(p.c)
    )


cdef bint has_int8_route(const Product* p) noexcept nogil:
    return p.a.dtype == p.b.dtype == INT8 and p.dtype == INT32 and tuning.kernels != NEVER and (
        tuning.kernels == ALWAYS
        or active.bytes > NARROWEST_BYTES and min(p.c.rows, p.c.columns, p.a.columns) >= INT8_SIDE
    )


cdef inline void consider(Choice* best, Route route, const Product* p) noexcept nogil:
    cdef double cost = estimate(route, p)
    best.candidates += 1
    if best.candidates == tuning.candidate:
        note_forced(route, p)
        cost = 0
    if cost < best.cost:
        best.route, best.transposed, best.cost = route, p.transposed, cost


cdef inline void conjugate_for_dots(Product* p) noexcept nogil:
    """The dot kernels can conjugate b and c, but not a, so conjugate the whole equation."""
    if p.a.conjugate and not p.addend.data:
        p.a, p.b, p.c = conjugated(p.a), conjugated(p.b), conjugated(p.c)


cdef inline void consider_kernels(Choice* best, Product p) noexcept nogil:
    if p.c.columns > 1 or p.c.rows == 1 == p.a.columns:
        consider(best, TILES, &p)
    # The dot kernels take several rows at a time, so they do better on this one's transpose.
    if p.c.rows < p.c.columns and p.c.rows < TILE_ROWS:
        return
    conjugate_for_dots(&p)
    cdef bint are_lines = has_rows(p.a) and has_rows(transposed(p.b))
    # The kernel adds a long sum in double precision, but the sums of packed blocks would be added
    # to each other in single precision. So such a sum must not be packed.
    cdef bint stays_whole = is_single(p.dtype) and p.c.columns == 1 and p.a.columns > LONG_SUM
    if p.a.columns > 1 and (are_lines or not stays_whole):
        consider(best, DOTS, &p)
    if not are_lines:
        consider(best, STRIDED_DOTS, &p)


cdef inline void consider_blas(Choice* best, Product p) noexcept nogil:
    if p.c.rows > 1 and p.c.columns > 1:
        consider(best, GEMM, &p)
        return
    if p.c.columns > 1:
        transpose_product(&p)
    if p.c.rows > 1 and not (p.a.conjugate or p.b.conjugate):
        consider(best, GEMV, &p)


cdef inline bint is_large(const Product* p) noexcept nogil:
    """Whether it is beyond the sizes at which a kernel on unpacked operands can win."""
    cdef Index side = min(p.c.rows, p.c.columns, p.a.columns)
    cdef double terms = <double>p.c.rows * p.c.columns * p.a.columns
    cdef View matrix = p.a if p.c.columns == 1 else transposed(p.b)
    if side == 1 and p.a.columns > 1:  # gemv streams long columns, which tiles would cross
        return (
            terms * itemsize(p.dtype) > GEMV_BYTES
            and matrix.rows * itemsize(p.dtype) >= GEMV_COLUMN_BYTES
            and has_rows(transposed(matrix)) and suits_blas(matrix)
        )
    # The estimates were not fitted to the narrowest registers, so there the BLAS is trusted.
    if side > SHORT_SIDE and (
        active.bytes == NARROWEST_BYTES or is_complex(p.dtype) and terms > MANY_COMPLEX_TERMS
    ):
        return True
    return side >= LARGE_SIDE or side > MIDDLE_SIDE and (terms > MANY_TERMS or is_gram(p))


cdef inline bint fits_lanes(const Product* p) noexcept nogil:
    cdef double m = p.c.rows, n = p.c.columns, k = p.a.columns
    return 2 * p.count > lane_count(p.dtype) and m * k + k * n + m * n <= LANE_ELEMENTS


cdef inline View as_staged(View view, DType dtype) noexcept nogil:
    """How an operand of another type will lie, once converted."""
    if view.dtype == dtype or not view.data:
        return view
    cdef Index size = itemsize(dtype)
    cdef bint by_rows = leans_to_rows(view)
    view.row_stride = view.columns * size if by_rows else size
    view.column_stride = size if by_rows else view.rows * size
    view.step = view.rows * view.columns * size if view.step else 0
    return view


cdef Choice cheapest_route(Product p) noexcept nogil:
    cdef Choice best = Choice(TILES, p.transposed, INFINITY, 0)
    cdef bint is_tiny = <double>p.c.rows * p.c.columns * p.a.columns <= TINY_TERMS
    p.a, p.b, p.c = as_staged(p.a, p.dtype), as_staged(p.b, p.dtype), as_staged(p.c, p.dtype)
    if p.dtype <= COMPLEX128 and (
        tuning.kernels == NEVER or tuning.kernels != ALWAYS and not is_tiny
    ):
        consider_blas(&best, p)
    if best.candidates and (tuning.kernels == NEVER or is_large(&p)):
        return best
    if tuning.kernels != NEVER and fits_lanes(&p):
        consider(&best, LANES, &p)
        if tuning.kernels == ALWAYS and p.count % 2:  # so tests reach the lanes and the rest
            return best
    consider_kernels(&best, p)
    transpose_product(&p)
    consider_kernels(&best, p)
    return best


cdef inline Route obvious_route(const Product* p) noexcept nogil:
    """The route of a product that needs no estimates, or else EMPTY."""
    if p.a.columns == 0:
        return FILL
    if has_int8_route(p):
        return INT8_TILES
    if has_rows(p.c) and is_quick_product(&p.a, &p.b, p.count):
        return TILES
    return EMPTY


cdef Route choose_route(Product* p) noexcept nogil:
    """It sets the cost, and may transpose the product to suit the route."""
    if not leans_to_rows(p.c):
        transpose_product(p)
    cdef Route route = obvious_route(p)
    if route != EMPTY:
        p.cost = duration(p, route, 0)
        return route
    cdef Choice best = cheapest_route(p[0])
    p.cost = duration(p, best.route, best.cost)
    if best.transposed != p.transposed:
        transpose_product(p)
    if best.route == DOTS or best.route == STRIDED_DOTS:
        conjugate_for_dots(p)
    return SYRK if best.route == GEMM and is_gram(p) else best.route


cdef unsigned packed_operands(const Product* p, Route route) noexcept nogil:
    """A bit for each of a, b, the addend and c that goes through scratch memory."""
    cdef unsigned packed = 0
    cdef View result
    if p.a.dtype != p.dtype:
        packed |= PACKS_A
    if p.b.dtype != p.dtype:
        packed |= PACKS_B
    if p.addend.data and p.addend.dtype != p.dtype:
        packed |= PACKS_ADDEND
    if p.c.dtype != p.dtype or p.c.conjugate:
        packed |= PACKS_RESULT
    if route == GEMM or route == GEMV:
        if not suits_blas(p.c):
            packed |= PACKS_RESULT
        result = result_layout(p, route, packed & PACKS_RESULT)
        if not takes_as_factor(p.a, result):
            packed |= PACKS_A
        if not takes_as_factor(p.b, result):
            packed |= PACKS_B
        return packed
    if route == INT8_TILES:  # its kernel packs the factors itself
        return packed & ~PACKS_FACTORS
    if p.a.conjugate or route == DOTS and not has_rows(p.a):
        packed |= PACKS_A
    if route == DOTS and not has_rows(transposed(p.b)):
        packed |= PACKS_B
    return packed


cdef inline View result_layout(const Product* p, Route route, bint packed) noexcept nogil:
    """A packed result is row-major; gemv reads its operands as for a column-major one."""
    cdef Index size = itemsize(p.dtype)
    if route == GEMV:
        return strided(NULL, 2, 1, size, size, p.dtype)
    return strided(NULL, 2, 2, 2 * size, size, p.dtype) if packed else p.c
