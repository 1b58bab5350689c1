"""The norm and the largest element of a strided matrix."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from pyblasops._core.view cimport (
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT32,
    Index,
    View,
    at,
    magnitude,
    transpose,
)
from pyblasops._simd.rows cimport load_strided
from pyblasops._simd.table cimport Magnitudes, larger, tables
from pyblasops._simd.vectors cimport C64, C128, F32, F64, ISA, Floating, Num, Real

ctypedef fused Integer:
    int32_t
    int64_t

cdef enum:
    CHAINS = 4  # to hide the latency of an addition


cdef inline void include_in(
    Real[Floating]* total, Real[Floating]* largest, Num[Floating] value
) noexcept nogil:
    total[0] += value.abs1()
    largest[0] = value.real().abs1().max(largest[0])
    if value.is_complex:
        largest[0] = value.imag().abs1().max(largest[0])


cdef Magnitudes measure_floats(View a, Floating* tag) noexcept nogil:
    """Vectors run down a column or, if rows are contiguous, each lane has its own column."""
    cdef Num[Floating] value
    cdef Real[Floating] totals[<int>CHAINS]
    cdef Real[Floating] largest[<int>CHAINS]
    cdef double norm = 0
    cdef Index i, k, j = 0, width = value.width
    cdef bint across = a.column_stride == value.itemsize and a.columns > 1
    for k in range(CHAINS):
        largest[k] = 0.0
    while j < a.columns:
        for k in range(CHAINS):
            totals[k] = 0.0
        i = 0
        while not across and a.row_stride == value.itemsize and i + CHAINS * width <= a.rows:
            for k in range(CHAINS):
                value.load(at(a, 0, j) + (i + k * width) * value.itemsize, width)
                include_in(&totals[k], &largest[k], value)
            i += CHAINS * width
        while i < a.rows:
            if across:
                value.load(at(a, i, j), min(a.columns - j, width))
            else:
                value = load_strided(at(a, i, j), a.row_stride, min(a.rows - i, width), tag)
            include_in(&totals[0], &largest[0], value)
            i += 1 if across else width
        value = (totals[0] + totals[1]) + (totals[2] + totals[3])
        if across:
            for i in range(width):
                norm = larger(norm, value.real().lane(i))
        else:
            norm = larger(norm, value.real().sum())
        j += width if across else 1
    return Magnitudes(norm, largest[0].max(largest[1]).max(largest[2].max(largest[3])).largest())


cdef Magnitudes measure_integers(View a, Integer* type) noexcept nogil:
    cdef Integer low = 0, high = 0, value
    cdef Index i, j
    if magnitude(a.row_stride) > magnitude(a.column_stride):
        transpose(&a)
    for j in range(a.columns):
        for i in range(a.rows):
            if a.row_stride == sizeof(Integer):
                value = (<Integer*>at(a, 0, j))[i]
            else:
                value = (<Integer*>at(a, i, j))[0]
            low, high = min(low, value), max(high, value)
    return Magnitudes(0, max(fabs(low), fabs(high)))


cdef Magnitudes measure(const View* a) noexcept nogil:
    """Integers get only `largest`."""
    if a.dtype == FLOAT32:
        return measure_floats(a[0], <F32*>NULL)
    if a.dtype == FLOAT64:
        return measure_floats(a[0], <F64*>NULL)
    if a.dtype == COMPLEX64:
        return measure_floats(a[0], <C64*>NULL)
    if a.dtype == COMPLEX128:
        return measure_floats(a[0], <C128*>NULL)
    if a.dtype == INT32:
        return measure_integers(a[0], <int32_t*>NULL)
    return measure_integers(a[0], <int64_t*>NULL)


tables[ISA].measure = measure
