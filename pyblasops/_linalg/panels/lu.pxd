# LU of a few columns of a padded matrix, in a transposed copy whose vectors run down them.
#
# Each step waits for the one before, so no row moves meanwhile. A pivot's row is zeroed instead,
# and gets its part of U back at the end.

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, Scalar, View, at, block, strided
from pyblasops._linalg.panels.columns cimport (
    largest_lane,
    most_columns,
    number_at,
    update_vector,
    vector_at,
)
from pyblasops._linalg.panels.operands cimport MOST_COLUMNS, Details
from pyblasops._linalg.panels.rows cimport return_columns, take_columns
from pyblasops._simd.vectors cimport Floating, Num, Real, lowest_bit

cdef enum:
    SEARCHED_ROWS = 64  # at a time, with a bit each and no branch

# Where LAPACK's swaps would have put the first rows. No other row moves until it is a pivot's.
# The last element of each array stands for all the others, which spares a branch.
cdef struct Order:
    Index places[<int>MOST_COLUMNS + 1]  # of each of the first rows
    Index rows[<int>MOST_COLUMNS + 1]  # at each of the first places


cdef inline Index find_row(
    char* column, Index rows, Real[Floating] largest, const Order* order, Index* place,
    Floating* tag,
) noexcept nogil:
    """The first in that order that has this size. It must be there."""
    cdef Index top = 0, best = 0, row, its_place, i
    cdef uint64_t found
    cdef Num[Floating] value
    place[0] = rows
    while top < rows:
        found, i = 0, 0
        while i < min(<Index>SEARCHED_ROWS, rows - top):
            value.load(column + (top + i) * value.itemsize, value.width)
            found |= <uint64_t>(value.abs1() == largest).bits() << i
            i += value.width
        while found:
            row = top + lowest_bit(found)
            its_place = max(row, order.places[min(row, <Index>MOST_COLUMNS)])  # rows only sink
            if its_place == row and place[0] == rows:  # none that follows has an earlier place
                place[0] = row
                return row
            if its_place < place[0]:
                best, place[0] = row, its_place
            found &= found - 1
        top += SEARCHED_ROWS
    return best


cdef inline void eliminate_columns(View a, Index* pivots, Floating* tag) noexcept nogil:
    """A zero pivot leaves its column alone.

    True division makes the multiplier of an equal row exactly 1, and the matrix exactly singular.
    For real numbers that also zeroes the pivot's own row.
    """
    cdef Num[Floating] upper[<int>MOST_COLUMNS]
    cdef Scalar kept[<int>MOST_COLUMNS * <int>MOST_COLUMNS]
    cdef Num[Floating] pivot, multipliers, zero
    cdef Real[Floating] largest
    cdef Index width = zero.width, size = zero.itemsize, stride = a.column_stride
    cdef Index steps = min(a.rows, a.columns), i = 0, j, k, row, later, displaced
    cdef View u = strided(kept, steps, a.columns, MOST_COLUMNS * size, size, a.dtype)
    cdef double greatest
    cdef char* column
    cdef Order order
    for j in range(MOST_COLUMNS + 1):
        order.places[j] = order.rows[j] = j
    largest = 0.0
    zero = 0.0
    while i < a.rows:
        largest = vector_at(a.data, i, width, tag).abs1().max(largest)
        i += width
    for j in range(steps):
        column, later, displaced = a.data + j * stride, a.columns - j - 1, order.rows[j]
        greatest = largest_lane(largest)
        largest = greatest
        row, pivots[j] = displaced, j
        if greatest > 0:
            row = find_row(column, a.rows, largest, &order, &pivots[j], tag)
        order.places[displaced] = pivots[j]
        order.rows[min(pivots[j], <Index>MOST_COLUMNS)] = displaced
        order.rows[j] = row
        for k in range(most_columns(tag)):
            if k > later:
                break
            upper[k] = number_at(column + k * stride + row * size, tag)
            upper[k].store_lane(0, at(u, j, j + k))
        pivot = upper[0]
        if zero.is_complex or not 0 < greatest < INFINITY:
            pivot = (pivot.abs1() == 0.0).select(1.0, pivot)
            for k in range(later + 1):
                zero.store_lane(0, column + k * stride + row * size)
        largest, i = zero.real(), 0
        while i < a.rows:
            multipliers = vector_at(column, i, width, tag) / pivot
            multipliers.store_unordered(column + i * size, width)
            largest = update_vector(
                most_columns(tag), column + i * size, stride, width, later, multipliers, &upper[0]
            ).max(largest)
            i += width
    for j in range(steps):
        for k in range(j, a.columns):
            number_at(at(u, j, k), tag).store_lane(0, at(a, order.rows[j], k))


cdef inline void eliminate(const Details* details, Scratch* scratch, Floating* tag) noexcept nogil:
    """The rows are left for the caller to swap."""
    cdef Index start = details.start, j
    cdef View panel = block(
        details.panel, start, details.left, details.panel.rows - start, details.columns
    )
    cdef View columns = take_columns(panel, scratch, tag)
    if scratch.failed:
        return
    eliminate_columns(columns, details.pivots + start, tag)
    return_columns(columns, panel, tag)
    for j in range(start, details.stop):
        details.pivots[j] += start
