# Writes the program of the chain kernel. A list of bytes objects owns its memory.

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize

from pyblasops._core.view cimport DType, Index, itemsize
from pyblasops._products.contraction.chain cimport Chain, Link, Places, Table, Transfer
from pyblasops._products.contraction.network cimport (
    Labels,
    Line,
    Network,
    Tensor,
    clear,
    extend,
    fastest,
    length_of,
    line_from,
    only,
)
from pyblasops._tasks.task cimport lane_count

cdef enum:
    BLOCK_BYTES = 16 << 10  # of working memory, which shares the first-level cache with operands
    MOST_GROUPS = 32
    VISIT_BYTES = 512  # that are moved together, where the stack is an operand's innermost axis

# A tensor in working memory.
cdef struct Slot:
    Tensor layout
    Index start
    unsigned sources  # as in `Link`


cdef inline void* reserve(list memory, Index size) except NULL:
    block = PyBytes_FromStringAndSize(NULL, size)
    memory.append(block)
    return PyBytes_AS_STRING(block)


cdef inline Index vector_bytes(DType dtype) noexcept nogil:
    return lane_count(dtype) * itemsize(dtype)


cdef inline Index groups_for(
    DType dtype, double numbers, Index count, bint is_innermost
) noexcept nogil:
    """In a block, where a problem has so many numbers and a run so many problems."""
    cdef Index most = min((count - 1) // lane_count(dtype) + 1, <Index>MOST_GROUPS)
    cdef Index least = VISIT_BYTES // vector_bytes(dtype) if is_innermost else 1
    return min(max(<Index>(<double>BLOCK_BYTES / (numbers * vector_bytes(dtype))), least), most)


cdef inline Chain* new_chain(list memory, int operands, int links, Index groups) except NULL:
    cdef Chain* chain = <Chain*>reserve(memory, sizeof(Chain))
    chain.transfers = <Transfer*>reserve(memory, operands * sizeof(Transfer))
    chain.links = <Link*>reserve(memory, links * sizeof(Link))
    chain.operands, chain.link_count, chain.groups, chain.bytes = operands, 0, groups, 0
    return chain


cdef inline void open_slot(
    Chain* chain, const Network* network, Slot* slot, const Tensor* like, Labels core
) noexcept:
    """Make room for one problem's part of a tensor, in the same order."""
    clear(&slot.layout, network.dtype, chain.groups * vector_bytes(network.dtype))
    extend(network, &slot.layout, like.labels & core, like)
    slot.start, slot.sources = chain.bytes, 0
    chain.bytes += slot.layout.bytes


cdef inline Table tabulate(
    list memory, const Network* network, Labels labels, const Tensor* left, const Tensor* right,
    const Tensor* result, Places start,
) except *:
    cdef Index size = length_of(network.lengths, labels) * sizeof(Places), length = 1, i
    cdef Places* places = <Places*>reserve(memory, size)
    cdef int label
    places[0] = start
    while labels:
        label = fastest(left, labels)
        for i in range(length * (network.lengths[label] - 1)):
            places[length + i] = Places(
                places[i].left + left.strides[label], places[i].right + right.strides[label],
                places[i].result + result.strides[label],
            )
        length *= network.lengths[label]
        labels &= ~only(label)
    return Table(places, length)


cdef inline Line transferred_line(
    const Network* network, const Tensor* operand, Labels core
) noexcept nogil:
    core &= operand.labels
    return line_from(network, fastest(operand, core), core, operand, operand)


cdef inline int add_transfer(
    list memory, Chain* chain, const Network* network, int operand, const Tensor* tensor, Slot* slot
) except -1:
    cdef const Tensor* layout = &slot.layout
    cdef Labels core = layout.labels
    cdef Line line = line_from(network, fastest(layout, core), core, tensor, layout)
    chain.transfers[operand] = Transfer(
        tabulate(
            memory, network, core & ~line.labels, tensor, tensor, layout, Places(0, 0, slot.start)
        ),
        length_of(network.lengths, line.labels), tensor.strides[line.first],
    )
    slot.sources |= 1 << operand


cdef inline int add_link(
    list memory, Chain* chain, const Network* network, const Slot* left, const Slot* right,
    Slot* result,
) except -1:
    cdef const Tensor* c = &result.layout
    if (
        length_of(network.lengths, c.labels & ~right.layout.labels)
        < length_of(network.lengths, c.labels & ~left.layout.labels)
    ):
        left, right = right, left  # the kernel's tiles are no wider than they are high
    cdef const Tensor* a = &left.layout
    cdef const Tensor* b = &right.layout
    cdef Places origin = Places(0, 0, 0), start = Places(left.start, right.start, result.start)
    result.sources |= left.sources | right.sources
    chain.links[chain.link_count] = Link(
        tabulate(memory, network, c.labels & a.labels & b.labels, a, b, c, start),
        tabulate(memory, network, c.labels & ~b.labels, a, b, c, origin),
        tabulate(memory, network, c.labels & ~a.labels, a, b, c, origin),
        tabulate(memory, network, a.labels & ~c.labels, a, b, c, origin),
        left.sources, right.sources, result.sources,
    )
    chain.link_count += 1
