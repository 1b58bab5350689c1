"""Products of booleans. As in NumPy, a sum stops at its first true term."""

from libc.stdint cimport uint64_t

from .._runtime.scratch cimport take
from .._runtime.view cimport Index, View, at, ceiling_divide, transposed


cdef void pack_rows(uint64_t* words, View a) noexcept nogil:
    cdef Index i, word, bit
    cdef uint64_t bits
    for i in range(a.rows):
        for word in range(ceiling_divide(a.columns, 64)):
            bits = 0
            for bit in range(min(a.columns - 64 * word, 64)):
                bits |= <uint64_t>(at(a, i, 64 * word + bit)[0] != 0) << bit
            words[0] = bits
            words += 1


cdef void multiply_as_bits(View a, View b, View c, uint64_t* rows) noexcept nogil:
    cdef Index length = ceiling_divide(a.columns, 64), i, j, word
    cdef uint64_t* columns = rows + a.rows * length
    pack_rows(rows, a)
    pack_rows(columns, transposed(b))
    for i in range(c.rows):
        for j in range(c.columns):
            word = 0
            while word < length and not rows[i * length + word] & columns[j * length + word]:
                word += 1
            at(c, i, j)[0] = word < length


cdef bint multiply_directly(View a, View b, View c, bint may_give_up) noexcept nogil:
    """False if it gave up, because the sums were so long that packing bits would be faster."""
    cdef Index i, j, p, terms = 0, packing = (c.rows + c.columns) * a.columns
    for i in range(c.rows):
        for j in range(c.columns):
            p = 0
            while p < a.columns and not (at(a, i, p)[0] and at(b, p, j)[0]):
                p += 1
            at(c, i, j)[0] = p < a.columns
            terms += p
        if may_give_up and <double>terms * c.rows > 2.0 * packing * (i + 1):
            return False
    return True


cdef void multiply_booleans(Run* run, void* tag) noexcept nogil:
    cdef View a = run.views[0], b = run.views[1], c = run.views[3]
    cdef Index words = (c.rows + c.columns) * ceiling_divide(a.columns, 64), _
    cdef uint64_t* bits = NULL
    for _ in range(run.count):
        if bits or not multiply_directly(a, b, c, min(c.rows, c.columns) >= 4):
            bits = bits if bits else <uint64_t*>take(run.scratch, words, 8)
            if run.scratch.failed:
                return
            multiply_as_bits(a, b, c, bits)
        a.data, b.data, c.data = a.data + a.step, b.data + b.step, c.data + c.step
