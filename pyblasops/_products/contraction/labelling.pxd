# Makes a network out of operands and their subscripts.

from libc.stdint cimport uint8_t

from pyblasops._core.view cimport DType, Index, magnitude
from pyblasops._products.contraction.network cimport (
    MAX_LABELS,
    NO_LABEL,
    OUTPUT,
    Labels,
    Network,
    Tensor,
    clear,
    first_of,
    only,
    rest_of,
)

cdef enum:
    MAX_SUBSCRIPTS = 128  # the letters, and the axes of an ellipsis

# An operand. Subscripts are numbered in the order of the output's axes, and then come the summed.
cdef struct Array:
    int ndim
    const uint8_t* subscripts
    const Index* shape
    const Index* strides
    DType dtype


cdef inline bint find_lengths(const Array* factors, int count, Index* lengths) noexcept nogil:
    """By subscript. False if they do not broadcast, or differ along a diagonal."""
    cdef const Array* factor
    cdef Index* known
    cdef int i, axis, other
    for i in range(MAX_SUBSCRIPTS):
        lengths[i] = 1
    for i in range(count):
        factor = &factors[i]
        for axis in range(factor.ndim):
            known = &lengths[factor.subscripts[axis]]
            if known[0] == 1:
                known[0] = factor.shape[axis]
            if factor.shape[axis] != 1 and factor.shape[axis] != known[0]:
                return False
            for other in range(axis):
                if factor.subscripts[other] == factor.subscripts[axis]:
                    if factor.shape[other] != factor.shape[axis]:
                        return False
    return True


cdef inline bint assign_labels(
    Network* network, const Index* lengths, uint8_t* labels
) noexcept nogil:
    """Give a label to each subscript whose length is not 1. False if there are too many."""
    cdef int subscript, count = 0
    network.lengths[<int>NO_LABEL] = 1
    for subscript in range(MAX_SUBSCRIPTS):
        labels[subscript] = NO_LABEL
        if lengths[subscript] != 1:
            if count == MAX_LABELS:
                return False
            labels[subscript], network.lengths[count] = count, lengths[subscript]
            count += 1
    network.ranks.labels = (<Labels>1 << count) - 1
    return True


cdef inline void read_tensor(
    Tensor* tensor, const Array* array, const uint8_t* labels
) noexcept nogil:
    cdef int axis, label
    clear(tensor, array.dtype, 0)
    for axis in range(array.ndim):
        if array.shape[axis] != 1:
            label = labels[array.subscripts[axis]]
            tensor.labels |= only(label)
            tensor.strides[label] += array.strides[axis]


cdef inline int compare_strides(const Network* network, int label, int other) noexcept nogil:
    """-1 if the label is faster in all factors that have both, 0 if none has, and otherwise 1."""
    cdef const Index* strides
    cdef int i, verdict = 0
    for i in range(network.factors):
        strides = &network.tensors[i].strides[0]
        if strides[label] and strides[other]:
            if magnitude(strides[other]) <= magnitude(strides[label]):
                return 1
            verdict = -1
    return verdict


cdef inline void rank_labels(Network* network) noexcept nogil:
    """Sort them as NumPy's iterator does, so that order="K" gives the same layout."""
    cdef int order[<int>MAX_LABELS]  # from the fastest
    cdef int count = first_of(~network.ranks.labels), i, j, place, verdict, label
    for i in range(count):
        label, place = count - 1 - i, i
        for j in range(i - 1, -1, -1):
            verdict = compare_strides(network, label, order[j])
            if verdict > 0:
                break
            if verdict < 0:
                place = j
        for j in range(i, place, -1):
            order[j] = order[j - 1]
        order[place] = label
    for i in range(count):
        network.ranks.strides[order[i]] = i + 1


cdef inline bint follows_everywhere(const Network* network, int label, int inner) noexcept nogil:
    cdef const Tensor* tensor
    cdef Labels both = only(label) | only(inner)
    cdef int i
    for i in range(network.factors + 1):
        tensor = &network.tensors[i if i < network.factors else OUTPUT]
        if tensor.labels & both not in (0, both) or (
            tensor.strides[label] != network.lengths[inner] * tensor.strides[inner]
        ):
            return False
    return True


cdef inline void merge_labels(Network* network, double longest) noexcept nogil:
    """Join those that act as one axis in every tensor."""
    cdef Labels inners = network.ranks.labels, untried
    cdef int inner, label, i
    while inners:
        inner, inners = first_of(inners), rest_of(inners)
        untried = network.ranks.labels & ~only(inner)
        while untried:
            label, untried = first_of(untried), rest_of(untried)
            if follows_everywhere(network, label, inner) and (
                <double>network.lengths[inner] * network.lengths[label] < longest
            ):
                network.lengths[inner] *= network.lengths[label]
                network.merged |= only(inner)
                for i in range(OUTPUT + 1):
                    network.tensors[i].labels &= ~only(label)
                    network.tensors[i].strides[label] = 0
                network.ranks.labels &= ~only(label)
                inners &= ~only(label)
                untried = network.ranks.labels & ~only(inner)
