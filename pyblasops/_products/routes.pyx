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
from pyblasops._products.costs cimport duration, estimate
from pyblasops._products.problem cimport (
    Product,
    has_rows,
    is_quick_product,
    leans_to_rows,
    transpose_product,
)
from pyblasops._simd.table cimport active
from pyblasops._tasks.task cimport (
    DOTS,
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
    LARGE_SIDE = 128
    MIDDLE_SIDE = 32
    LONG_SUM = 1 << 19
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
        or active.bytes > 16 and min(p.c.rows, p.c.columns, p.a.columns) >= 8
    )


cdef inline void consider(Choice* best, Route route, const Product* p) noexcept nogil:
    cdef double cost = estimate(route, p)
    best.candidates += 1
    if best.candidates == tuning.candidate:
        cost = 0
    if cost < best.cost:
        best.route, best.transposed, best.cost = route, p.transposed, cost


cdef inline void conjugate_for_dots(Product* p) noexcept nogil:
    """They conjugate b and c as they go, but not a."""
    if p.a.conjugate and not p.addend.data:
        p.a, p.b, p.c = conjugated(p.a), conjugated(p.b), conjugated(p.c)


cdef inline void consider_kernels(Choice* best, Product p) noexcept nogil:
    if p.c.columns > 1 or p.c.rows == 1 == p.a.columns:
        consider(best, TILES, &p)
    if p.c.rows < min(p.c.columns, 4):  # the dots take four rows at a time, so its transpose wins
        return
    conjugate_for_dots(&p)
    cdef bint are_lines = has_rows(p.a) and has_rows(transposed(p.b))
    # Packed blocks would be added up in single precision; an unbroken sum moves on to double.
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
    if side == 1 < p.a.columns:  # gemv streams long columns, which tiles would cross
        return terms * itemsize(p.dtype) > 262144 and matrix.rows * itemsize(p.dtype) >= 256 and (
            has_rows(transposed(matrix)) and suits_blas(matrix)
        )
    # The estimates were not fitted to the narrowest registers, so there the BLAS is trusted.
    if side > 8 and (active.bytes == 16 or is_complex(p.dtype) and terms > 4e6):
        return True
    return side >= LARGE_SIDE or side > MIDDLE_SIDE and (terms > 1e7 or is_gram(p))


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
    cdef bint is_tiny = <double>p.c.rows * p.c.columns * p.a.columns <= 512
    p.a, p.b, p.c = as_staged(p.a, p.dtype), as_staged(p.b, p.dtype), as_staged(p.c, p.dtype)
    if p.dtype <= COMPLEX128 and (
        tuning.kernels == NEVER or tuning.kernels != ALWAYS and not is_tiny
    ):
        consider_blas(&best, p)
    if best.candidates and (tuning.kernels == NEVER or is_large(&p)):
        return best
    if tuning.kernels != NEVER and fits_lanes(&p):
        consider(&best, LANES, &p)
        if tuning.kernels == ALWAYS and p.count % 2:
            return best
    consider_kernels(&best, p)
    transpose_product(&p)
    consider_kernels(&best, p)
    return best


cdef Route choose_route(Product* p) noexcept nogil:
    """It sets the cost, and may transpose the product to suit the route."""
    if not leans_to_rows(p.c):
        transpose_product(p)
    p.cost = duration(p, 0)
    if p.a.columns == 0:
        return FILL
    if has_int8_route(p):
        p.cost *= 0.3
        return INT8_TILES
    if has_rows(p.c) and is_quick_product(&p.a, &p.b, p.count):
        return TILES
    cdef Choice best = cheapest_route(p[0])
    p.cost = duration(p, best.cost)
    if best.transposed != p.transposed:
        transpose_product(p)
    if best.route == DOTS or best.route == STRIDED_DOTS:
        conjugate_for_dots(p)
    return SYRK if best.route == GEMM and is_gram(p) else best.route


cdef unsigned packed_operands(const Product* p, Route route) noexcept nogil:
    """A bit for each of a, b, the addend and c that goes through scratch memory."""
    cdef unsigned packed = (
        A * (p.a.dtype != p.dtype) | B * (p.b.dtype != p.dtype)
        | ADDEND * (p.addend.data != NULL and p.addend.dtype != p.dtype)
        | C * (p.c.dtype != p.dtype or p.c.conjugate)
    )
    if route == GEMM or route == GEMV:
        if not suits_blas(p.c):
            packed |= C
        if not takes_as_factor(p.a, result_layout(p, route, packed & C)):
            packed |= A
        if not takes_as_factor(p.b, result_layout(p, route, packed & C)):
            packed |= B
        return packed
    if route == INT8_TILES:
        return packed & ~(A | B)
    if route == DOTS:
        packed |= A * (not has_rows(p.a)) | B * (not has_rows(transposed(p.b)))
    return packed | A * p.a.conjugate


cdef inline View result_layout(const Product* p, Route route, bint packed) noexcept nogil:
    """A packed result is row-major; gemv reads its operands as for a column-major one."""
    cdef Index size = itemsize(p.dtype)
    if route == GEMV:
        return strided(NULL, 2, 1, size, size, p.dtype)
    return strided(NULL, 2, 2, 2 * size, size, p.dtype) if packed else p.c
