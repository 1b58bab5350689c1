# A contraction, as tensors whose axes are labels, and the steps that multiply them in pairs.
#
# A tensor has one stride per label, so a transposition or a diagonal costs nothing. An axis of
# length 1 has no label, which makes broadcasting the same as lacking one.

from libc.stdint cimport uint64_t
from libc.string cimport memset

from pyblasops._core.view cimport DType, Index, View, itemsize, magnitude, strided
from pyblasops._simd.table cimport MAX_OPERANDS


cdef extern from * nogil:
    int first_of "__builtin_ctzll"(uint64_t)
    int number_of "__builtin_popcountll"(uint64_t)

ctypedef uint64_t Labels  # a set, with a bit for each

cdef enum:
    MAX_LABELS = 32
    NO_LABEL = MAX_LABELS  # has length 1 and stride 0
    MAX_FACTORS = MAX_OPERANDS - 1
    MAX_STEPS = 2 * MAX_FACTORS - 1  # a sum within each factor, and the products
    MAX_STAGES = 4 * MAX_STEPS  # a product, and a copy for each of its three tensors

cdef enum:  # the places of the tensors, after the factors
    OUTPUT = MAX_FACTORS
    ONE  # the number, which is the second factor of a plain sum
    TEMPORARIES  # and all that follow
    MAX_TENSORS = TEMPORARIES + MAX_STAGES

cdef struct Tensor:
    Labels labels
    Index strides[MAX_LABELS + 1]  # in bytes; 0 for a label that it lacks
    DType dtype
    Index bytes  # if we have laid it out

cdef struct Step:
    int left
    int right
    int result

cdef struct Network:
    Index lengths[MAX_LABELS + 1]  # of one piece, for a label that is cut
    Labels cut  # into pieces, of which the last may be shorter
    Labels merged  # those that stand for several axes
    Tensor ranks  # its strides order all labels as the factors' do, as far as those agree
    DType dtype  # of the sums and the temporaries
    int factors
    int tensor_count
    int step_count
    Tensor* tensors
    Step steps[<int>MAX_STEPS]

# Labels whose strides follow on evenly, so that they act as one axis.
cdef struct Line:
    Labels labels
    int first  # the one with the shortest stride


cdef inline Labels only(int label) noexcept nogil:
    return 0 if label == NO_LABEL else <Labels>1 << label


cdef inline Labels rest_of(Labels labels) noexcept nogil:
    """Without `first_of` them."""
    return labels & (labels - 1)


cdef inline double count_of(const Index* lengths, Labels labels) noexcept nogil:
    """The combinations of their indices, which may be too many for an integer."""
    cdef double count = 1
    while labels:
        count *= lengths[first_of(labels)]
        labels = rest_of(labels)
    return count


cdef inline Index length_of(const Index* lengths, Labels labels) noexcept nogil:
    cdef Index length = 1
    while labels:
        length *= lengths[first_of(labels)]
        labels = rest_of(labels)
    return length


cdef inline double bytes_of(const Index* lengths, const Tensor* tensor) noexcept nogil:
    return count_of(lengths, tensor.labels) * itemsize(tensor.dtype)


cdef inline Labels labels_in(const Network* network, Step step) noexcept nogil:
    return network.tensors[step.left].labels | network.tensors[step.right].labels


cdef inline int fastest(const Tensor* tensor, Labels labels) noexcept nogil:
    """The label with the shortest stride other than 0, or NO_LABEL if there are none."""
    cdef int best = NO_LABEL, label
    while labels:
        label, labels = first_of(labels), rest_of(labels)
        if not tensor.strides[best] or (
            0 < magnitude(tensor.strides[label]) < magnitude(tensor.strides[best])
        ):
            best = label
    return best


cdef inline int slowest(const Tensor* tensor, Labels labels) noexcept nogil:
    cdef int best = NO_LABEL, label
    while labels:
        label, labels = first_of(labels), rest_of(labels)
        if magnitude(tensor.strides[label]) >= magnitude(tensor.strides[best]):
            best = label
    return best


cdef inline void clear(Tensor* tensor, DType dtype, Index unit) noexcept nogil:
    """Make it one number, which takes `unit` bytes."""
    memset(tensor, 0, sizeof(Tensor))
    tensor.dtype, tensor.bytes = dtype, unit


cdef inline int new_temporary(Network* network) noexcept nogil:
    clear(&network.tensors[network.tensor_count], network.dtype, itemsize(network.dtype))
    network.tensor_count += 1
    return network.tensor_count - 1


cdef inline void extend(
    const Network* network, Tensor* tensor, Labels labels, const Tensor* like
) noexcept nogil:
    """Lay out those of the labels that it lacks, in the order of another tensor's strides."""
    cdef int label
    labels &= ~tensor.labels
    while labels:
        label = fastest(like, labels & ~network.cut or labels)  # a line ends at a cut label
        tensor.labels |= only(label)
        tensor.strides[label] = tensor.bytes
        tensor.bytes *= network.lengths[label]
        labels &= ~only(label)


cdef inline Line line_from(
    const Network* network, int first, Labels labels, const Tensor* x, const Tensor* y
) noexcept nogil:
    """As many of the labels as follow on from the first in both tensors."""
    cdef Line line = Line(only(first), first)
    cdef Labels untried = labels & ~line.labels
    cdef Index length = network.lengths[first]
    cdef int label
    while untried and not line.labels & network.cut:
        label, untried = first_of(untried), rest_of(untried)
        if (
            x.strides[label] == length * x.strides[first]
            and y.strides[label] == length * y.strides[first]
        ):
            line.labels |= only(label)
            length *= network.lengths[label]
            untried = labels & ~line.labels
    return line


cdef inline View matrix_of(
    const Index* lengths, const Tensor* tensor, char* data, Line rows, Line columns
) noexcept nogil:
    return strided(
        data, length_of(lengths, rows.labels), length_of(lengths, columns.labels),
        tensor.strides[rows.first], tensor.strides[columns.first], tensor.dtype,
    )
