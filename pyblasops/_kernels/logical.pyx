"""Products of booleans. As in NumPy, a sum stops at its first true term."""

from libc.stdint cimport uint64_t

from .._runtime.scratch cimport take
from .._runtime.view cimport Index, View, at, ceiling_divide, transposed


cdef void pack_rows(uint64_t* words, View a, Index length) noexcept nogil:
    """The first `length` elements of each row, as bits."""
    cdef Index i, word, bit
    cdef uint64_t bits
    for i in range(a.rows):
        for word in range(ceiling_divide(length, 64)):
            bits = 0
            for bit in range(min(length - 64 * word, 64)):
                bits |= <uint64_t>(at(a, i, 64 * word + bit)[0] != 0) << bit
            words[0] = bits
            words += 1


cdef inline bint multiply_as_bits(
    View a, View b, View c, Index terms, uint64_t* rows
) noexcept nogil:
    """With the first `terms` of each sum. False as soon as a row of c needs more of them."""
    cdef Index length = ceiling_divide(terms, 64), i, j, word
    cdef uint64_t* columns = rows + a.rows * length
    cdef bint is_true, are_true = True
    pack_rows(rows, a, terms)
    pack_rows(columns, transposed(b), terms)
    for i in range(c.rows):
        for j in range(c.columns):
            is_true, word = rows[i * length] & columns[j * length] != 0, 1
            while word < length and not is_true:
                is_true = rows[i * length + word] & columns[j * length + word] != 0
                word += 1
            at(c, i, j)[0] = is_true
            are_true &= is_true
        if not are_true and terms < a.columns:
            return False
    return True


cdef inline void multiply_directly(View a, View b, View c, Index first) noexcept nogil:
    """The first terms are taken together, since a branch on each could not be predicted."""
    cdef Index i, j, p
    cdef bint is_true
    for j in range(c.columns):
        for i in range(c.rows):
            is_true = False
            for p in range(first):
                is_true |= (at(a, i, p)[0] != 0) & (at(b, p, j)[0] != 0)
            p = first
            while p < a.columns and not is_true:
                is_true = at(a, i, p)[0] and at(b, p, j)[0]
                p += 1
            at(c, i, j)[0] = is_true


cdef void multiply_booleans(Run* run, void* tag) noexcept nogil:
    cdef View a = run.views[0], b = run.views[1], c = run.views[3]
    cdef Index terms, side, _
    cdef uint64_t* bits = NULL
    if c.rows < c.columns and c.rows < 8:
        a, b, c = transposed(b), transposed(a), transposed(c)
    side = min(c.rows, c.columns)
    if side >= 16 and a.columns:
        bits = <uint64_t*>take(run.scratch, (c.rows + c.columns) * ceiling_divide(a.columns, 64), 8)
        if run.scratch.failed:
            return
    for _ in range(run.count):
        terms = 16
        while bits and not multiply_as_bits(a, b, c, min(terms, a.columns), bits):
            terms *= 4
        if not bits and a.columns >= 2:
            multiply_directly(a, b, c, 2)
        elif not bits:
            multiply_directly(a, b, c, a.columns)
        a.data, b.data, c.data = a.data + a.step, b.data + b.step, c.data + c.step
