# c[j] = the sum over i of a[i, j] b[i, j], with vectors along the rows of all three.
#
# Nothing is used twice, so the factors are read as they lie. With one row, this is an elementwise
# product. The result is contiguous, and the addend is absent or the result itself.

from pyblasops._core.view cimport Index, View, rows_of
from pyblasops._products.operands cimport A, ADDEND, B, RESULT
from pyblasops._simd.rows cimport T, load_strided
from pyblasops._simd.table cimport Run
from pyblasops._simd.vectors cimport Num

cdef enum:
    BAND_ROWS = 8  # that are read side by side
    LONG_ROW_BYTES = 512  # pairs of these are read one by one, which suits the prefetcher


cdef inline void sum_vector(
    View a, View b, char* c, Index column, Index count, bint adds, T* tag
) noexcept nogil:
    cdef Num[T] total, earlier
    cdef char* x = a.data + column * a.column_stride
    cdef char* y = b.data + column * b.column_stride
    cdef Index i
    total = 0.0
    for i in range(a.rows):
        total.add_product(
            load_strided(x + i * a.row_stride, a.column_stride, count, tag),
            load_strided(y + i * b.row_stride, b.column_stride, count, tag),
        )
    if adds:
        earlier.load(c + column * total.itemsize, count)
        total += earlier
    total.store(c + column * total.itemsize, count)


cdef inline void sum_vectors(
    View a, View b, char* c, Index rows, Index a_stride, Index b_stride, bint adds, T* tag
) noexcept nogil:
    """The whole vectors. The rows and strides repeat the views', so that they can be constants."""
    cdef Num[T]* type = NULL
    cdef Index i
    a.rows, a.column_stride, b.column_stride = rows, a_stride, b_stride
    for i in range(a.columns // type.width):
        sum_vector(a, b, c, i * type.width, type.width, adds, tag)


cdef inline void sum_band(View a, View b, char* c, bint adds, T* tag) noexcept nogil:
    cdef Num[T]* type = NULL
    cdef Index size = type.itemsize, rest = a.columns % type.width
    if rest:
        sum_vector(a, b, c, a.columns - rest, rest, adds, tag)
    if a.column_stride != size or b.column_stride not in (0, size):
        sum_vectors(a, b, c, a.rows, a.column_stride, b.column_stride, adds, tag)
    elif b.column_stride == 0:
        sum_vectors(a, b, c, a.rows, size, 0, adds, tag)
    elif a.rows > 1:
        sum_vectors(a, b, c, a.rows, size, size, adds, tag)
    else:
        sum_vectors(a, b, c, 1, size, size, adds, tag)


cdef inline void sum_columns(Run* run, T* tag) noexcept nogil:
    cdef View a = run.views[A], b = run.views[B], c = run.views[RESULT]
    cdef bint adds = run.views[ADDEND].data != NULL
    cdef bint are_long = a.rows > BAND_ROWS and c.columns * c.column_stride >= LONG_ROW_BYTES
    if a.column_stride != c.column_stride:
        a, b = b, a
    cdef bint are_alike = a.column_stride == b.column_stride == c.column_stride
    cdef Index band = 1 if are_long and are_alike else BAND_ROWS, top, bottom, _
    for _ in range(run.count):
        top = 0
        while top < a.rows:
            bottom = min(top + band, a.rows)
            sum_band(rows_of(a, top, bottom), rows_of(b, top, bottom), c.data, adds or top > 0, tag)
            top = bottom
        a.data, b.data, c.data = a.data + a.step, b.data + b.step, c.data + c.step
