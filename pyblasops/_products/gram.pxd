from pyblasops._core.view cimport DType, Index, View, is_complex
from pyblasops._products.operands cimport A, B
from pyblasops._products.symmetry cimport Symmetry, any_begin_alike
from pyblasops._simd.table cimport TILE_PRODUCT_FAMILY, Kernel, Options
from pyblasops._tasks.staging cimport as_given
from pyblasops._tasks.task cimport Route
from pyblasops._tasks.unplanned cimport run_alone

# `views` are those of a product: a, b, an addend or an absent view, and the result.
cdef bint needs_mirroring(
    const View* views, const Options* options, DType dtype, Route route
) noexcept nogil
cdef Symmetry symmetry_of(const View* views, Index count, const Options* options) noexcept nogil
cdef Kernel gram_kernel_of(Route route) noexcept nogil
cdef bint multiply_gram_alone(View* views, Index count, const Options* options) noexcept nogil


cdef inline bint may_be_gram(const View* views) noexcept nogil:
    """Whether the shapes and strides allow b to be the transpose of a.

    Complex factors may have any strides, because NumPy's conjugate of an array is a copy.
    """
    cdef const View* a = &views[A]
    cdef const View* b = &views[B]
    return a.rows == b.columns and (
        is_complex(a.dtype)
        or a.row_stride == b.column_stride and a.rows > 1
        and (a.column_stride == b.row_stride or a.columns == 1)
    )


cdef inline bint multiply_alone(View* views, Index count, const Options* options) noexcept nogil:
    """Small products without a plan, as `run_alone` runs them."""
    if may_be_gram(views) and any_begin_alike(&views[A], &views[B], count):
        return multiply_gram_alone(views, count, options)
    return run_alone(TILE_PRODUCT_FAMILY, views, count, as_given(views[A].dtype), options)
