# These kernels load only whole vectors of their own type. Other operands go through a buffer.

from pyblasops._core.view cimport DType, Index, View, itemsize, strided
from pyblasops._simd.table cimport tables
from pyblasops._simd.vectors cimport ISA

cdef enum:
    BUFFER_BYTES = 16384  # to stay in the first-level cache


cdef inline bint has_dense_rows(View view, DType dtype) noexcept nogil:
    return view.dtype == dtype and (view.column_stride == itemsize(dtype) or view.columns == 1)


cdef inline View dense_like(View view, void* buffer, DType dtype) noexcept nogil:
    return strided(
        buffer, view.rows, view.columns, view.columns * itemsize(dtype), itemsize(dtype), dtype
    )


cdef inline View packed(View view, void* buffer, DType dtype) noexcept nogil:
    """A copy in `buffer`, with no gaps between its rows."""
    cdef View copy = dense_like(view, buffer, dtype)
    tables[ISA].copy(&copy, &view, 1)
    return copy


cdef inline View with_dense_rows(View view, void* buffer, DType dtype) noexcept nogil:
    return view if has_dense_rows(view, dtype) else packed(view, buffer, dtype)


cdef inline View along_stack(View view, Index first, Index count) noexcept nogil:
    """For a stack of rows: the matrix that has `count` of them as its columns."""
    return strided(
        view.data + first * view.step, view.columns, count, view.column_stride, view.step,
        view.dtype,
    )
