# The layout check: can BLAS take a matrix as it lies?

from pyblasops._core.view cimport Index, View, itemsize, transposed

cdef enum:
    BLAS_LIMIT = 0x7fffffff  # of every size, leading dimension and increment


cdef inline Index leading_dimension(View view) noexcept nogil:
    """That of a column-major matrix, or 0. The stride of an axis of length 1 means nothing."""
    cdef Index size = itemsize(view.dtype)
    if view.rows > 1 and view.row_stride != size:
        return 0
    if view.columns <= 1:
        return max(view.rows, 1)
    if view.column_stride < max(view.rows, 1) * size or view.column_stride & (size - 1):
        return 0
    return view.column_stride // size if view.column_stride // size <= BLAS_LIMIT else 0


cdef inline bint suits_blas(View view) noexcept nogil:
    return leading_dimension(view) or leading_dimension(transposed(view))


cdef inline bint takes_as_factor(View view, View result) noexcept nogil:
    """Whether BLAS can read `view` for this result. It conjugates only what it transposes."""
    if not view.conjugate:
        return suits_blas(view)
    return leading_dimension(transposed(view) if leading_dimension(result) else view)
