# Cross and outer products. Each real product is rounded on its own, as in NumPy.

from pyblasops._core.view cimport DType, Index, View, at, ceiling_divide, columns_of, itemsize
from pyblasops._simd.rows cimport T
from pyblasops._simd.table cimport Run, tables
from pyblasops._simd.vectors cimport ISA, Num
from pyblasops._vectors.operands cimport FIRST, PRODUCTS, SECOND
from pyblasops._vectors.packing cimport (
    BUFFER_BYTES,
    along_stack,
    dense_like,
    has_dense_rows,
    packed,
    with_dense_rows,
)


cdef extern from * nogil:
    """
    #if defined(__AVX2__)
    #define round_now(number) (number).keep_in_register()
    #else
    #define round_now(number) asm("" : "+m"(number))
    #endif
    """
    void round_now(...)  # keeps a product out of a fused multiply-add

cdef enum:
    PART_BYTES = BUFFER_BYTES // 4  # for each operand of a cross product


cdef inline bint suits_triples(View view, DType dtype) noexcept nogil:
    """Whether the three rows are dense, or else the columns, with no gaps between them."""
    cdef Index size = itemsize(dtype)
    return has_dense_rows(view, dtype) or (
        view.dtype == dtype and view.row_stride == size and view.column_stride == 3 * size
    )


cdef inline void move_triples(
    Num[T]* x, View view, Index left, Index count, bint stores
) noexcept nogil:
    """Move `count` columns from `left` on, each in a lane of the three vectors of `x`."""
    cdef bint are_interleaved = view.column_stride != x.itemsize and view.columns > 1
    cdef Index i, length = count
    cdef char* place
    if are_interleaved and stores:
        x.regroup(3, True)
    for i in range(3):
        place = at(view, i, left)
        if are_interleaved:
            place = at(view, 0, left) + i * sizeof(x[0])
            length = max(min(3 * count - i * x.width, <Index>x.width), 0)
        if stores:
            x[i].store(place, length)
        else:
            x[i].load(place, length)
    if are_interleaved and not stores:
        x.regroup(3, False)


cdef inline void cross_group(
    View a, View b, View c, Index left, Index count, T* tag
) noexcept nogil:
    cdef Num[T] x[3]
    cdef Num[T] y[3]
    cdef Num[T] z[3]
    cdef Num[T] plus, minus
    cdef Index i
    move_triples(&x[0], a, left, count, False)
    move_triples(&y[0], b, left, count, False)
    for i in range(3):
        plus = x[(i + 1) % 3] * y[(i + 2) % 3]
        minus = y[(i + 1) % 3] * x[(i + 2) % 3]
        round_now(plus)  # or the product of a vector with itself would not be zero
        round_now(minus)
        z[i] = plus - minus
    move_triples(&z[0], c, left, count, True)


cdef inline void cross(Run* run, DType dtype, char* buffer, T* tag) noexcept nogil:
    cdef Num[T]* type = NULL
    cdef Index most = PART_BYTES // (3 * sizeof(Num[T])) * type.width, first = 0, count, left
    cdef View parts[PRODUCTS + 1]
    cdef View whole
    cdef int i
    while first < run.count:
        count = min(run.count - first, most)
        for i in range(PRODUCTS + 1):
            whole = along_stack(run.views[i], first, count)
            if suits_triples(whole, dtype):
                parts[i] = whole
            elif i == PRODUCTS:
                parts[i] = dense_like(whole, buffer + i * PART_BYTES, dtype)
            elif whole.column_stride or not first:  # one vector for all is packed once
                parts[i] = packed(whole, buffer + i * PART_BYTES, dtype)
        left = 0
        while left + type.width <= count:
            cross_group(parts[FIRST], parts[SECOND], parts[PRODUCTS], left, type.width, tag)
            left += type.width
        if left < count:
            cross_group(parts[FIRST], parts[SECOND], parts[PRODUCTS], left, count - left, tag)
        if parts[PRODUCTS].data != whole.data:
            tables[ISA].copy(&whole, &parts[PRODUCTS], 1)
        first += count


cdef inline void outer_rows(View a, View b, char* c, Index stride, T* tag) noexcept nogil:
    cdef Num[T] factor, line, last
    cdef Index size = line.itemsize, whole = b.columns // line.width, rest = b.columns % line.width
    cdef Index i, j, spilling = 0
    last.load(b.data + whole * sizeof(line), rest)
    # A whole vector is quicker to store. It may spill into rows that are yet to be written.
    if rest and stride == b.columns * size:
        spilling = a.columns - ceiling_divide(line.width - rest, b.columns)
    for i in range(a.columns):
        factor.broadcast(a.data + i * size)
        for j in range(whole):
            line.load(b.data + j * sizeof(line), line.width)
            (factor * line).store(c + i * stride + j * sizeof(line), line.width)
        if i < spilling:
            (factor * last).store(c + i * stride + whole * sizeof(line), line.width)
        elif rest:
            (factor * last).store(c + i * stride + whole * sizeof(line), rest)


cdef inline void outer(Run* run, DType dtype, char* buffer, T* tag) noexcept nogil:
    """The result has the type `dtype`, and dense rows."""
    cdef Num[T]* type = NULL
    cdef View row = run.views[SECOND], c = run.views[PRODUCTS], a, b
    cdef Index most = BUFFER_BYTES // 2 // type.itemsize, first, left = 0, right
    while left < row.columns:
        right = row.columns if has_dense_rows(row, dtype) else min(left + most, row.columns)
        b, first = with_dense_rows(columns_of(row, left, right), buffer, dtype), 0
        while first < run.count:
            a = along_stack(run.views[FIRST], first, min(run.count - first, most))
            a = with_dense_rows(a, buffer + BUFFER_BYTES // 2, dtype)
            outer_rows(a, b, at(c, 0, left) + first * c.step, c.step, tag)
            first += a.columns
        left = right
