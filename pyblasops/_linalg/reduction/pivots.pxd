# Pivoting for one graded matrix. `spectral/pivoting.pxd` says why, and has it for lanes.

from pyblasops._core.scratch cimport Scratch, take
from pyblasops._core.view cimport Index, View, at, ceiling_divide
from pyblasops._linalg.reduction.columns cimport (
    clear_before,
    column_of,
    element,
    put_element,
    swap_vectors,
)
from pyblasops._linalg.reduction.entries cimport GROUP, Reduction, Reflectors
from pyblasops._simd.vectors cimport Floating, Num, Real, lowest_bit


cdef inline void measure_lines(
    const Reduction* r, bint is_lower, Scratch* scratch, Floating* tag
) noexcept nogil:
    """Add up the magnitudes in each row and each column, before their parts are split."""
    cdef Num[Floating] value
    cdef Real[Floating] sums
    cdef Index width = sums.width, height = ceiling_divide(r.a.rows, width), i, j
    cdef Real[Floating]* rows = <Real[Floating]*>take(scratch, height, sizeof(sums))
    if scratch.failed:
        return
    for i in range(height):
        rows[i] = 0.0
    for j in range(r.a.columns):
        sums = 0.0
        for i in range(j // width if is_lower else 0, height):
            value.load(<char*>&column_of(r.a, j, tag)[i], width)
            sums += value.abs1()
            rows[i] += value.abs1()
        r.right.sizes[j] = sums.sum()
    for i in range(r.a.rows):
        r.left.sizes[i] = rows[i // width].lane(i % width)


cdef inline Index choose_pivot(
    Reflectors q, Num[Floating]* x, Index first, Index count
) noexcept nogil:
    """Note, and return, the line that has the largest element of x from `first` on.

    Where x is NULL or zero, a new block of the matrix begins, and its largest line is chosen.
    """
    cdef Real[Floating] largest
    cdef Index start = first // x.width, stop = ceiling_divide(count, x.width), choice = first, i
    cdef unsigned found
    largest = 0.0
    if x:
        clear_before(x, first)
        for i in range(start, stop):
            largest = x[i].abs1().max(largest)
        largest = largest.largest()
    if largest.lane(0) > 0:
        while not (found := (x[start].abs1() == largest).bits()):
            start += 1
        choice = start * x.width + lowest_bit(found)
    else:
        for i in range(first, count):
            if q.sizes[i] > q.sizes[choice]:
                choice = i
    q.swaps[first] = choice
    q.sizes[first], q.sizes[choice] = q.sizes[choice], q.sizes[first]
    return choice


cdef inline void swap_elements(Num[Floating]* x, Index i, Index j) noexcept nogil:
    cdef Num[Floating] first = element(x, i)
    put_element(x, i, element(x, j))
    put_element(x, j, first)


cdef inline void swap_in_block(View vectors, Index i, Index j, Floating* tag) noexcept nogil:
    """Before reflector i is made, swap rows i and j of those that will be applied with it."""
    cdef Num[Floating] upper, lower
    cdef Index column
    if not vectors.data:
        return
    for column in range(i - i % GROUP, i):
        upper.broadcast(at(vectors, i, column))
        lower.broadcast(at(vectors, j, column))
        upper.store_lane(0, at(vectors, j, column))
        lower.store_lane(0, at(vectors, i, column))


cdef inline void swap_hermitian(View a, Index i, Index j, Floating* tag) noexcept nogil:
    """Rows and columns i < j of the lower triangle, from column i on."""
    cdef Num[Floating]* near = column_of(a, i, tag)
    cdef Num[Floating]* far = column_of(a, j, tag)
    cdef Num[Floating] value = element(near, i)
    cdef Index whole = j // value.width + 1, k
    put_element(near, i, element(far, j))
    put_element(far, j, value)
    put_element(near, j, element(near, j).conj())
    for k in range(i + 1, j):
        value = element(near, k).conj()
        put_element(near, k, element(column_of(a, k, tag), j).conj())
        put_element(column_of(a, k, tag), j, value)
    for k in range(j + 1, whole * value.width):
        value = element(near, k)
        put_element(near, k, element(far, k))
        put_element(far, k, value)
    swap_vectors(near, far, whole, ceiling_divide(a.rows, value.width))
