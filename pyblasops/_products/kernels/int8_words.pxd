# Packs int8 factors into the 32-bit words that the CPU's dot instructions take.
#
# A word holds neighbours along the inner axis: two as int16, or four as bytes. The instruction
# for four reads its first operand as unsigned, so a gets 128 added, and the sums start from
# -128 times the sums of b's columns.

from libc.stdint cimport int8_t, uint32_t

from pyblasops._core.view cimport Index, View, at

cdef enum:
    QUAD_BIAS = 0x80808080u


cdef inline uint32_t word_at(
    const int8_t* first, Index stride, Index count, int packing
) noexcept nogil:
    cdef uint32_t word = 0, bits = 32 // packing
    cdef Index i
    for i in range(count):
        word |= (<uint32_t>first[i * stride] & ((1u << bits) - 1)) << (i * bits)
    return word


cdef inline void pack_rows_of_a(uint32_t* to, Index pitch, View a, int packing) noexcept nogil:
    cdef uint32_t bias = <uint32_t>QUAD_BIAS if packing == 4 else 0
    cdef Index whole = a.columns // packing, stride = a.column_stride, i, p
    cdef const int8_t* row
    for i in range(a.rows):
        row = <int8_t*>at(a, i, 0)
        if stride == 1:
            for p in range(whole):
                to[p] = word_at(row + p * packing, 1, packing, packing) ^ bias
        else:
            for p in range(whole):
                to[p] = word_at(row + p * packing * stride, stride, packing, packing) ^ bias
        if a.columns % packing:
            row += whole * packing * stride
            to[whole] = word_at(row, stride, a.columns % packing, packing) ^ bias
        to += pitch


cdef inline void pack_panel_of_b(uint32_t* to, Index pitch, View b, int packing) noexcept nogil:
    cdef Index top = 0, count, j
    cdef const int8_t* row
    while top < b.rows:
        row, count = <int8_t*>at(b, top, 0), min(b.rows - top, packing)
        if count == packing and b.column_stride == 1 and b.columns == pitch:
            for j in range(pitch):
                to[j] = word_at(row + j, b.row_stride, packing, packing)
        else:
            for j in range(b.columns):
                to[j] = word_at(row + j * b.column_stride, b.row_stride, count, packing)
        to += pitch
        top += packing
