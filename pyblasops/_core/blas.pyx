"""BLAS on views that pass the layout check, row- or column-major.

BLAS can conjugate a matrix only while it transposes it: see `layout.takes_as_factor`.
"""

from libc.math cimport NAN, isnan
from scipy.linalg.cython_blas cimport (
    cgemm, cgemv, cherk, csyrk,
    dgemm, dgemv, dsyrk,
    sgemm, sgemv, ssyrk,
    zgemm, zgemv, zherk, zsyrk,
)

from pyblasops._core.fortran cimport by_precision, by_type
from pyblasops._core.layout cimport leading_dimension, takes_as_factor
from pyblasops._core.view cimport (
    FLOAT64,
    DType,
    Index,
    column_major,
    is_complex,
    put,
    transpose,
    transposed,
)

cdef struct Stored:
    char flag
    Index rows  # of the column-major matrix in memory
    Index columns
    Index ld


cdef inline Stored stored(View a) noexcept nogil:
    if leading_dimension(a) and not a.conjugate:
        return Stored(c'N', a.rows, a.columns, leading_dimension(a))
    return Stored(
        c'C' if a.conjugate else c'T', a.columns, a.rows, leading_dimension(transposed(a))
    )


cdef inline Index increment(View column) noexcept nogil:
    return leading_dimension(transposed(column))


cdef inline void* narrowed(Scalar* value, DType dtype) noexcept nogil:
    """Rewrite `value` in place as a number of this type."""
    put(<char*>value, dtype, value.real, value.imag)
    return value


cdef void gemm(Scalar alpha, View a, View b, Scalar beta, View c) noexcept nogil:
    """c = alpha a b + beta c."""
    if not (leading_dimension(c) and takes_as_factor(a, c) and takes_as_factor(b, c)):
        a, b, c = transposed(b), transposed(a), transposed(c)
    cdef Stored left = stored(a), right = stored(b)
    by_type(
        c.dtype, sgemm, dgemm, cgemm, zgemm, left.flag, right.flag, c.rows, c.columns, a.columns,
        narrowed(&alpha, c.dtype), a.data, left.ld, b.data, right.ld,
        narrowed(&beta, c.dtype), c.data, leading_dimension(c),
    )


cdef void gemv(Scalar alpha, View a, View x, Scalar beta, View y) noexcept nogil:
    """y = alpha a x + beta y, for columns x and y."""
    cdef Stored matrix = stored(a)
    by_type(
        y.dtype, sgemv, dgemv, cgemv, zgemv, matrix.flag, matrix.rows, matrix.columns,
        narrowed(&alpha, y.dtype), a.data, matrix.ld, x.data, increment(x),
        narrowed(&beta, y.dtype), y.data, increment(y),
    )


cdef void syrk(Scalar alpha, View a, bint hermitian, Scalar beta, View c) noexcept nogil:
    """The lower triangle of c = alpha a a^T + beta c. For a a^H, a and c must lie alike."""
    cdef char triangle = c'L'
    cdef Stored factor = stored(a)
    if not leading_dimension(c):
        transpose(&c)
        triangle = c'U'
    if hermitian and is_complex(c.dtype):
        by_precision(
            c.dtype, cherk, zherk, triangle, c'N' if factor.flag == c'N' else c'C', c.rows,
            a.columns, alpha.real, a.data, factor.ld, beta.real, c.data, leading_dimension(c),
        )
    else:
        by_type(
            c.dtype, ssyrk, dsyrk, csyrk, zsyrk, triangle, factor.flag, c.rows, a.columns,
            narrowed(&alpha, c.dtype), a.data, factor.ld,
            narrowed(&beta, c.dtype), c.data, leading_dimension(c),
        )


cdef bint gemv_hides_nan() noexcept nogil:
    cdef double[2] a = [NAN, NAN]
    cdef double[2] y = [0, 0]
    cdef double x = 0
    gemv(
        Scalar(1, 0), column_major(a, 2, 1, FLOAT64), column_major(&x, 1, 1, FLOAT64),
        Scalar(1, 0), column_major(y, 2, 1, FLOAT64),
    )
    return not isnan(y[0])


skips_zeros = gemv_hides_nan()
