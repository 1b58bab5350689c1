from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View
from pyblasops._linalg.bands.entries cimport Basis, Node

cdef enum:
    # A deflation may make an error of so many roundings of the node's norm. In a graded band they
    # are roundings of the pole, down to 2^-GRADED_RANGE times that norm, below which the products
    # of the secular equation could underflow.
    DEFLATION_ROUNDINGS = 2
    GRADED_RANGE = 80
    # A merge takes about a nanosecond for so many pairs of poles, and for so many triples.
    PAIRS_PER_NS = 1
    TRIPLES_PER_NS = 80

# A band while it is conquered. Column j of the basis belongs to the value at diagonal element j.
cdef struct Tree:
    View bands
    Basis basis
    Index* order  # the columns of each finished node, by ascending value
    bint is_graded  # so its small values and their vectors may be known to many digits

cdef bint merge(const Tree* tree, Node node, Scratch* scratch, int threads) noexcept nogil


cdef inline double duration_of(double poles) noexcept nogil:
    return poles * poles / PAIRS_PER_NS + poles * poles * poles / TRIPLES_PER_NS


cdef inline Index middle_of(Node node) noexcept nogil:
    """The last row before the lower half. Of a bidiagonal node, it belongs to neither half."""
    return (node.start + node.stop - 1) // 2


cdef inline void sort_columns(Index* columns, Index count, const double* values) noexcept nogil:
    """For a few, or for nearly sorted ones."""
    cdef Index i, j, column
    for i in range(1, count):
        j, column = i, columns[i]
        while j and values[columns[j - 1]] > values[column]:
            columns[j] = columns[j - 1]
            j -= 1
        columns[j] = column


cdef inline void merge_columns(
    Index* merged, const Index* columns, Index cut, Index count, const double* values
) noexcept nogil:
    """Those before the cut are sorted, and those after it."""
    cdef Index first = 0, second = cut, i
    cdef bint takes_first
    for i in range(count):
        takes_first = second == count or (
            first < cut and values[columns[first]] <= values[columns[second]]
        )
        merged[i] = columns[first if takes_first else second]
        first += takes_first
        second += not takes_first
