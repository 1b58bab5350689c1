# The layouts for which the product kernels have a faster way. The planner prices them too.

from pyblasops._core.view cimport Index, View

cdef enum:
    CACHE_LINE = 64  # bytes
    SHORT_ROW = 4  # the most numbers in a line that is regrouped in registers
    FEW_ROWS = 8
    LONG_ROW_BYTES = 512
    SHORT_BYTES = 512  # of a line for which the final sum across lanes is much of the work
    STAGE_ADDITIONS = 128  # a sum that took more in turn would be rounded worse than the BLAS's


cdef inline Index stage_depth(bint is_complex) noexcept nogil:
    """The most floating terms that a tile sums at once. A complex one takes two additions."""
    return STAGE_ADDITIONS // (2 if is_complex else 1)


cdef inline bint are_short_rows(const View* view, Index width, Index size) noexcept nogil:
    """Whether its rows are shorter than a vector, with no gaps between them."""
    return (
        2 <= view.columns <= min(<Index>SHORT_ROW, width - 1)
        and view.column_stride == size and view.row_stride == view.columns * size
    )


cdef inline bint maps_points(const View* a, const View* c, Index width, Index size) noexcept nogil:
    """Whether a has many short rows, stored either way, and c has short rows too."""
    return a.rows >= 2 * width and are_short_rows(c, width, size) and (
        are_short_rows(a, width, size) or a.row_stride == size and 2 <= a.columns <= SHORT_ROW
    )


cdef inline bint are_long_rows(const View* view, Index size) noexcept nogil:
    """Whether they are so few and long that packing a panel at a time would be mostly set-up."""
    return 0 < view.rows <= FEW_ROWS and view.columns * size >= LONG_ROW_BYTES


cdef inline bint is_weighted_sum(
    const View* a, const View* b, Index width, Index size
) noexcept nogil:
    """Whether a b adds up many short columns of a, which follow each other without gaps."""
    return (
        b.columns == 1 and 2 <= a.rows <= SHORT_ROW and a.columns >= width
        and a.row_stride == b.row_stride == size and a.column_stride == a.rows * size
    )


cdef inline bint lanes_hold_rows(Index rows, Index count, Index width) noexcept nogil:
    """Whether the lanes take the rows of one problem, and not the same row of several."""
    return 4 * rows >= 3 * width and rows > 2 or rows >= count


cdef inline bint are_short_sums(
    Index rows, Index length, Index columns, Index count, Index width, Index size
) noexcept nogil:
    return (
        (rows if lanes_hold_rows(rows, count, width) else count) >= width
        and columns <= SHORT_ROW and length * size * columns * columns <= SHORT_BYTES
    )


cdef inline bint sums_densely(Index length, Index width) noexcept nogil:
    """Whether lines of this length that follow without gaps are loaded as whole vectors."""
    return 2 <= length <= 4 or length == 6 and width >= 8 or length in (5, 8) and width == 16
