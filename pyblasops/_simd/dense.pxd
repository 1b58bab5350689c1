# Small jobs on one strided matrix, which the careful routes share.

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from pyblasops._core.scratch cimport Scratch, take_matrix
from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT64,
    DType,
    Index,
    Scalar,
    View,
    at,
    block,
    diagonal,
    epsilon,
    imag_at,
    is_complex,
    is_single,
    itemsize,
    magnitude,
    put,
    real_at,
    strided,
    tiny,
    transposed,
)
from pyblasops._simd.table cimport Magnitudes, active, larger


cdef inline void copy(View target, View source) noexcept nogil:
    if target.rows and target.columns:
        active.copy(&target, &source, 1)


cdef inline View take_copy(Scratch* scratch, View source, DType dtype) noexcept nogil:
    """A column-major copy."""
    cdef View target = take_matrix(scratch, source.rows, source.columns, dtype)
    if not scratch.failed:
        copy(target, source)
    return target


cdef inline void fill(View target, double real, double imag) noexcept nogil:
    cdef Scalar value
    cdef DType dtype = target.dtype if target.dtype <= COMPLEX128 else FLOAT64
    put(<char*>&value, dtype, real, imag)
    target.conjugate = False
    copy(target, strided(&value, 1, 1, 0, 0, dtype))


cdef inline void set_identity(View a) noexcept nogil:
    fill(a, 0, 0)
    fill(diagonal(a), 1, 0)


cdef inline void clear_upper(View a) noexcept nogil:
    """Zero what lies above the diagonal, a contiguous line at a time."""
    cdef Index i
    if magnitude(a.row_stride) < magnitude(a.column_stride):
        for i in range(1, a.columns):
            clear(block(a, 0, i, min(i, a.rows), 1), min(i, a.rows), a.row_stride)
    else:
        for i in range(min(a.rows, a.columns - 1)):
            clear(block(a, i, i + 1, 1, a.columns - i - 1), a.columns - i - 1, a.column_stride)


cdef inline void clear(View line, Index length, Index stride) noexcept nogil:
    if stride == itemsize(line.dtype):
        memset(line.data, 0, length * stride)
    else:
        fill(line, 0, 0)


cdef inline void clear_lower(View a) noexcept nogil:
    clear_upper(transposed(a))


cdef inline void scale(View a, double factor) noexcept nogil:
    cdef Index i, j
    if factor != 1:
        for j in range(a.columns):
            for i in range(a.rows):
                put(at(a, i, j), a.dtype, real_at(a, i, j) * factor, imag_at(a, i, j) * factor)


cdef inline Magnitudes measure(View a) noexcept nogil:
    return active.measure(&a)


cdef inline Magnitudes combined(Magnitudes left, Magnitudes right) noexcept nogil:
    """Those of two matrices side by side."""
    return Magnitudes(larger(left.norm, right.norm), max(left.largest, right.largest))


cdef inline bint has_nan(Magnitudes size) noexcept nogil:
    return size.norm != size.norm


cdef inline bint is_finite(Magnitudes size) noexcept nogil:
    return not has_nan(size) and size.largest < INFINITY


cdef inline bint is_moderate(double size, DType dtype) noexcept nogil:
    """Whether a magnitude is far enough from underflow and overflow to lose no digits."""
    return tiny(dtype) / epsilon(dtype) < size < epsilon(dtype) / tiny(dtype)


cdef inline double moderating_scale(double largest, DType dtype) noexcept nogil:
    """An even power of two that makes any finite magnitude moderate; 1 if it is, or is zero."""
    cdef double power = 2.0 ** 48 if is_single(dtype) else 2.0 ** 106
    if is_moderate(largest, dtype) or not 0 < largest < INFINITY:
        return 1
    return power if largest < 1 else 1 / power


cdef inline double moderate(View a, Magnitudes* size) noexcept nogil:
    """Measure a, and scale it away from the ends of the range. Returns the factor."""
    size[0] = measure(a)
    return moderate_measured(a, size)


cdef inline double moderate_measured(View a, Magnitudes* size) noexcept nogil:
    cdef double factor = moderating_scale(size.largest, a.dtype)
    if factor != 1:
        scale(a, factor)
        size[0] = measure(a)
    return factor


cdef inline double size_at(View a, Index row, Index column) noexcept nogil:
    return fabs(real_at(a, row, column)) + fabs(imag_at(a, row, column))


cdef inline double smallest_in(View column) noexcept nogil:
    """The smallest magnitude, NaN apart."""
    cdef double smallest = INFINITY
    cdef Index i
    for i in range(column.rows):
        if size_at(column, i, 0) < smallest:
            smallest = size_at(column, i, 0)
    return smallest


cdef inline void keep_lower(View a) noexcept nogil:
    """Zero all that the lower triangle of a Hermitian matrix leaves unsaid."""
    cdef Index i
    clear_upper(a)
    if is_complex(a.dtype):
        for i in range(a.rows):
            put(at(a, i, i), a.dtype, real_at(a, i, i), 0)
