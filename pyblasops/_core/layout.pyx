"""The layout check, for callers in Python."""

from pyblasops._core.view cimport INT8, strided


def blas_layout(Index rows, Index columns, Index row_stride, Index column_stride):
    """`(False, ld)` for a row-major matrix, `(True, ld)` for a column-major one, or None.

    The strides count elements.
    """
    cdef View view = strided(NULL, rows, columns, row_stride, column_stride, INT8)
    if leading_dimension(transposed(view)):
        return False, leading_dimension(transposed(view))
    if leading_dimension(view):
        return True, leading_dimension(view)
    return None
