# The program of the chain kernel for a matrix power.

from libc.stdint cimport uint64_t

from pyblasops._core.view cimport DType, Index, View, is_complex, itemsize
from pyblasops._products.contraction.chain cimport Chain
from pyblasops._products.contraction.linking cimport (
    Slot,
    add_link,
    add_transfer,
    groups_for,
    new_chain,
    open_slot,
)
from pyblasops._products.contraction.network cimport (
    NO_LABEL,
    Network,
    Tensor,
    clear,
    number_of,
    only,
)
from pyblasops._products.costs cimport streaming_ns
from pyblasops._tasks.task cimport lane_count
from pyblasops._tuning.weights cimport active_weights


cdef extern from * nogil:
    int leading_zeros "__builtin_clzll"(uint64_t)

cdef enum:  # the labels of a matrix product
    ROW
    TERM
    COLUMN

cdef enum:
    SLOTS = 3  # the matrix, and two for its powers by turns


cdef inline void read_matrix(Tensor* tensor, View view) noexcept:
    clear(tensor, view.dtype, 0)
    tensor.labels = only(ROW) | only(COLUMN)
    tensor.strides[<int>ROW], tensor.strides[<int>COLUMN] = view.row_stride, view.column_stride


cdef inline Slot summed_along(Slot slot, int label) noexcept:
    """The matrix as a factor, whose rows or columns are the terms."""
    slot.layout.labels ^= only(label) | only(TERM)
    slot.layout.strides[<int>TERM], slot.layout.strides[label] = slot.layout.strides[label], 0
    return slot


cdef inline const Chain* link_power(
    list memory, View matrix, View result, uint64_t exponent, Index count
) except NULL:
    """From its highest bit down, each bit squares the power, and a 1 multiplies it once more."""
    cdef Network network
    cdef Tensor operands[2]
    cdef Slot slots[SLOTS]
    cdef Slot left, right
    cdef DType dtype = matrix.dtype
    cdef Index side = matrix.rows
    cdef int highest = 63 - leading_zeros(exponent), links = highest + number_of(exponent) - 1
    cdef bint is_innermost = min(matrix.row_stride, matrix.column_stride) > itemsize(dtype)
    cdef Index groups = groups_for(dtype, SLOTS * side * side, count, is_innermost)
    cdef Chain* chain = new_chain(memory, 2, links, groups)
    cdef int i, bit, power = 0, following
    network.dtype, network.cut, network.lengths[<int>NO_LABEL] = dtype, 0, 1
    network.lengths[<int>ROW] = network.lengths[<int>TERM] = network.lengths[<int>COLUMN] = side
    read_matrix(&operands[0], matrix)
    read_matrix(&operands[1], result)
    for i in range(SLOTS):
        open_slot(chain, &network, &slots[i], &operands[i > 0], operands[0].labels)
    add_transfer(memory, chain, &network, 0, &operands[0], &slots[0])
    add_transfer(memory, chain, &network, 1, &operands[1], &slots[2 - links % 2])
    for bit in range(highest - 1, -1, -1):
        for i in range(2 if exponent >> bit & 1 else 1):
            left = summed_along(slots[power], COLUMN)
            right = summed_along(slots[0 if i else power], ROW)
            following = 2 if power == 1 else 1
            add_link(memory, chain, &network, &left, &right, &slots[following])
            power = following
    cdef double terms = links * side * side * side * (1 + is_complex(dtype))
    chain.cost = streaming_ns(2.0 * side * side * itemsize(dtype))
    chain.cost += active_weights().lanes.term * terms / lane_count(dtype)
    return chain
