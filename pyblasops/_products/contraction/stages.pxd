# What a plan consists of. Each stage is one task for the stack walker.

from libc.stdint cimport uint8_t

from pyblasops._core.view cimport magnitude
from pyblasops._products.contraction.chain cimport Chain
from pyblasops._products.contraction.network cimport (
    MAX_LABELS,
    NO_LABEL,
    Labels,
    Line,
    Network,
    Tensor,
    count_of,
    fastest,
    only,
    slowest,
)
from pyblasops._simd.table cimport MAX_OPERANDS

cdef enum Kind:
    COPYING  # a stack of matrices, into another layout
    MULTIPLYING  # a stack of matrix products
    STREAMING  # a stack of column sums
    FUSED  # one step or several, in lanes

cdef enum:
    PROBLEM_NS = 5  # to start a matrix of a copy, or a row of column sums
    LONGEST_SUM = 256  # that is added in one chain, so that rounding errors grow with it
    NEAR_BYTES = 256 << 10  # a tensor of this size stays in cache, in whatever order it is read

cdef struct Stage:
    Kind kind
    int tensors[<int>MAX_OPERANDS]  # the last is written
    int tensor_count
    uint8_t axes[<int>MAX_LABELS]  # the labels of the stack, from the outermost
    int axis_count
    Line rows  # these three, unless it is fused
    Line columns
    Line terms
    int first_step  # these three, if it is fused
    int step_count
    const Chain* chain
    bint repeats  # for each piece
    Labels gathers  # the cut labels whose pieces it adds up
    double cost  # of one piece, in rough nanoseconds

cdef struct Schedule:
    Network network
    Stage* stages
    int stage_count


cdef inline void set_stack(
    Stage* stage, const Network* network, Labels labels, int innermost
) noexcept nogil:
    """Walk these labels in the order in which the stage's result lies, but for one."""
    cdef const Tensor* result = &network.tensors[stage.tensors[stage.tensor_count - 1]]
    cdef int label
    stage.axis_count = 0
    while labels:
        label = slowest(result, labels & ~only(innermost) or labels)
        stage.axes[stage.axis_count] = label
        stage.axis_count += 1
        labels &= ~only(label)


cdef inline Labels stack_of(const Stage* stage) noexcept nogil:
    cdef Labels stack = 0
    cdef int i
    for i in range(stage.axis_count):
        stack |= only(stage.axes[i])
    return stack


cdef inline int innermost_label(const Stage* stage) noexcept nogil:
    return stage.axes[stage.axis_count - 1] if stage.axis_count else NO_LABEL


cdef inline double scattering_ns(
    const Network* network, const Tensor* tensor, Labels inner
) noexcept nogil:
    """The surcharge for a large tensor whose neighbouring numbers are visited at different times.

    `inner` are the labels that one visit covers.
    """
    cdef double numbers = count_of(network.lengths, tensor.labels), far_number_ns = 0.8
    cdef int nearest = fastest(tensor, tensor.labels)
    if only(nearest) & inner or numbers * magnitude(tensor.strides[nearest]) <= NEAR_BYTES:
        return 0
    return far_number_ns * numbers
