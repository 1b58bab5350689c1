"""Chooses how one product is computed, and which of its operands must be packed for that."""

from .._kernels.table cimport active
from .._runtime.layout cimport suits_blas, takes_as_factor
from .._runtime.view cimport (
    COMPLEX128,
    INT8,
    INT32,
    Index,
    ceiling_divide,
    conjugated,
    is_complex,
    strided,
)
from .task cimport DOTS, FILL, GEMM, GEMV, INT8_TILES, SYRK, TILES
from .tuning cimport ALWAYS, NEVER, tuning


cdef inline bint is_gram(const Product* p) noexcept nogil:
    return (
        p.a.data == p.b.data and p.a.rows == p.b.columns and p.a.dtype == p.b.dtype == p.dtype
        and p.a.row_stride == p.b.column_stride and p.a.column_stride == p.b.row_stride
        and not (p.a.conjugate or p.b.conjugate or p.addend.data)
        and p.c.dtype == p.dtype and suits_blas(p.a) and suits_blas(p.c)
    )


cdef inline bint gemv_is_faster(View a) noexcept nogil:
    cdef Index size = itemsize(a.dtype)
    if has_rows(a):  # our sums of short rows need them to follow without gaps
        return (
            a.rows >= 1024 and 2 <= a.columns <= 4 and a.row_stride != a.columns * size
            and suits_blas(a) and not is_complex(a.dtype)
        )
    return a.columns > 16 and a.rows * size > 4 * active.bytes and a.rows * a.columns > 16384


cdef inline Route vector_route(Product* p, bint has_blas) noexcept nogil:
    if p.c.columns > 1:
        transpose_product(p)
    cdef Index elements = p.a.rows * p.a.columns
    cdef bint has_columns = has_rows(transposed(p.a)) or (
        not has_rows(p.a) and p.a.rows >= 4 and elements >= 16384
    )
    cdef bint is_interleaved = p.a.column_stride == p.a.rows * itemsize(p.a.dtype) and (
        p.a.rows <= 4 and p.a.columns >= 16 and has_rows(transposed(p.b))
    )
    has_columns &= p.a.rows >= 2 and elements > 16 and not is_interleaved
    if has_blas and not (p.a.conjugate or p.b.conjugate) and p.a.dtype == p.dtype and (
        has_columns if tuning.kernels == NEVER else gemv_is_faster(p.a)
    ):
        return GEMV
    if has_columns:
        transpose_product(p)
        return TILES
    if p.a.conjugate and not p.addend.data:
        p.a, p.b, p.c = conjugated(p.a), conjugated(p.b), conjugated(p.c)
    return DOTS


cdef bint has_int8_route(const Product* p) noexcept nogil:
    return p.a.dtype == p.b.dtype == INT8 and p.dtype == INT32 and tuning.kernels != NEVER and (
        tuning.kernels == ALWAYS
        or active.bytes > 16 and min(p.c.rows, p.c.columns, p.a.columns) >= 8
    )


cdef inline bint suits_columns(const Product* p) noexcept nogil:
    """Whether vectors down the columns of a save more than it costs to scatter the result."""
    cdef Index m = p.c.rows, n = p.c.columns, width = active.bytes // itemsize(p.dtype)
    return n < width and has_rows(transposed(p.a)) and not has_rows(p.a) and (
        p.a.columns * (m - n * ceiling_divide(m, width) * 2) > 3 * m * n
    )


cdef Route choose_route(Product* p) noexcept nogil:
    """It may transpose the product, to suit the route."""
    cdef Index k = p.a.columns
    cdef bint has_blas = p.dtype <= COMPLEX128 and tuning.kernels != ALWAYS
    if k and (p.c.rows == 1 or p.c.columns == 1):
        return vector_route(p, has_blas)
    if not leans_to_rows(p.c) and p.c.rows > 1 or p.c.columns == 1:
        transpose_product(p)
    if k == 0:
        return FILL
    if has_int8_route(p):
        return INT8_TILES
    if suits_columns(p):
        transpose_product(p)
    cdef Index m = p.c.rows, n = p.c.columns
    cdef Index size = itemsize(p.dtype), side = 64 if active.bytes > 16 else 8
    cdef bint is_thin = n * size <= 2 * side or m <= 4
    cdef bint is_small = k <= side // 2 or max(m, n, k) * size <= 16 * side or 2 * max(m, n) <= side
    if is_complex(p.dtype) and active.bytes < 64:  # with 16 registers its tiles only equal BLAS's
        is_thin, is_small = min(m, n) <= 4, k <= 12 or m * n * k <= 8192
    if has_blas and (
        tuning.kernels == NEVER or not (is_thin or is_small) or is_gram(p) and n > side // 2
    ):
        return SYRK if is_gram(p) else GEMM
    # Sums along contiguous lines need no packing, but each ends in a sum across its lanes.
    if has_rows(p.a) and has_rows(transposed(p.b)) and not has_rows(p.b) and (
        k * size >= 2 * active.bytes * min(m, n) and (min(m, n) <= 4 or not is_complex(p.dtype))
    ):
        if m < 4 <= n:
            transpose_product(p)
        return DOTS
    if m <= 4 and n >= 2 * m and not has_rows(p.b) and has_rows(transposed(p.b)) and k >= 64:
        transpose_product(p)
        return DOTS
    if has_rows(p.a) and m >= 8 and n <= 4 and n * (3 + k * size // active.bytes) < k // 2:
        return DOTS  # a tile would use few of its lanes
    return GEMM if has_blas and k > side and not (is_thin or has_rows(p.b)) else TILES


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
    if route == DOTS and has_rows(p.a) and not has_rows(transposed(p.b)) and (
        p.a.rows >= 2 and p.a.columns > 8 and p.a.rows * p.a.columns > 256
    ):
        packed |= B
    return packed | A * p.a.conjugate


cdef inline View result_layout(const Product* p, Route route, bint packed) noexcept nogil:
    """A packed result is row-major; gemv reads its operands as for a column-major one."""
    cdef Index size = itemsize(p.dtype)
    if route == GEMV:
        return strided(NULL, 2, 1, size, size, p.dtype)
    return strided(NULL, 2, 2, 2 * size, size, p.dtype) if packed else p.c


cdef double product_cost(const Product* p) noexcept nogil:
    cdef double m = p.c.rows, n = p.c.columns, k = p.a.columns, size = itemsize(p.dtype)
    cdef double products = m * k * max(n * size, <double>active.bytes if n > 1 else 0)
    return (
        3 + products * (0.3 if is_complex(p.dtype) else 0.15) / active.bytes
        + 0.015 * size * (m * k + k * n + m * n)
    )
