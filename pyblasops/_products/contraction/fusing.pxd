# Makes some steps one stage of the chain kernel.
#
# One label of the result runs along the lanes, and perhaps others around it. The rest, the core,
# make up one problem.

from libc.math cimport INFINITY, ceil

from pyblasops._core.view cimport COMPLEX128, Index, View, is_complex
from pyblasops._products.contraction.chain cimport Chain
from pyblasops._products.contraction.linking cimport (
    Slot,
    add_link,
    add_transfer,
    groups_for,
    new_chain,
    open_slot,
    transferred_line,
    vector_bytes,
)
from pyblasops._products.contraction.network cimport (
    MAX_STEPS,
    NO_LABEL,
    ONE,
    TEMPORARIES,
    Labels,
    Line,
    Network,
    Step,
    Tensor,
    bytes_of,
    count_of,
    fastest,
    first_of,
    labels_in,
    matrix_of,
    only,
    rest_of,
    slowest,
)
from pyblasops._products.contraction.stages cimport (
    FUSED,
    LONGEST_SUM,
    Stage,
    innermost_label,
    scattering_ns,
    set_stack,
    stack_of,
)
from pyblasops._products.costs cimport FIRST_CACHE_BYTES, lane_moving_ns, streaming_ns
from pyblasops._simd.table cimport MAX_RUN
from pyblasops._tasks.stack cimport LONG_RUN
from pyblasops._tasks.task cimport lane_count
from pyblasops._tuning.settings cimport NEVER, tuning
from pyblasops._tuning.weights cimport LanesWeights, active_weights

cdef enum:
    LARGEST_WORK_BYTES = 256 << 10  # for one group, to stay in the second-level cache
    RUN_NS = 40  # to walk to a run and start the kernel
    LINE_NS = 5  # to start moving a line, for each block
    LINK_NS = 6  # to start a step, for each block


cdef inline double numbers_in(
    const Network* network, const Stage* stage, Labels core
) noexcept nogil:
    """In one problem's operands and the results of its steps."""
    cdef double numbers = 0
    cdef int i
    for i in range(stage.tensor_count - 1):
        numbers += count_of(network.lengths, network.tensors[stage.tensors[i]].labels & core)
    for i in range(stage.first_step, stage.first_step + stage.step_count):
        numbers += count_of(network.lengths, network.tensors[network.steps[i].result].labels & core)
    return numbers


cdef inline Index groups_of(
    const Network* network, const Stage* stage, int lane, double numbers
) noexcept nogil:
    cdef bint is_innermost = False
    cdef const Tensor* tensor
    cdef int i
    for i in range(stage.tensor_count):
        tensor = &network.tensors[stage.tensors[i]]
        if rest_of(tensor.labels) and fastest(tensor, tensor.labels) == lane:
            is_innermost = True
    return groups_for(network.dtype, numbers, network.lengths[lane], is_innermost)


cdef inline double step_ns(const Network* network, Step step, Labels core) noexcept nogil:
    """For one group."""
    cdef Labels kept = network.tensors[step.result].labels & core
    cdef double results = count_of(network.lengths, kept)
    cdef double depth = count_of(network.lengths, labels_in(network, step) & core & ~kept)
    cdef double term = active_weights().lanes.term, complex_factor = 2.5, tiled_share = 0.6
    if depth > LONGEST_SUM:
        return INFINITY
    if is_complex(network.dtype):
        term *= complex_factor
    elif kept & ~network.tensors[step.left].labels and kept & ~network.tensors[step.right].labels:
        term *= tiled_share
    return results * (depth + 2) * term


cdef inline double fused_ns(
    const Network* network, const Stage* stage, int lane, Labels outer
) noexcept nogil:
    cdef const LanesWeights* weights = &active_weights().lanes
    cdef const Index* lengths = &network.lengths[0]
    cdef Labels core = ~(outer | only(lane))
    cdef double numbers = numbers_in(network, stage, core)
    if numbers * vector_bytes(network.dtype) > LARGEST_WORK_BYTES:
        return INFINITY
    cdef double runs = ceil(lengths[lane] / <double>MAX_RUN)
    cdef double groups = ceil(lengths[lane] / <double>lane_count(network.dtype))
    cdef double blocks = ceil(groups / groups_of(network, stage, lane, numbers))
    cdef double ns = RUN_NS * runs, streaming = 0, lines
    cdef const Tensor* tensor
    cdef View view
    cdef Line line
    cdef int i
    if numbers * vector_bytes(network.dtype) > FIRST_CACHE_BYTES:
        ns += groups * numbers * weights.uncached_number
    for i in range(stage.tensor_count):
        tensor = &network.tensors[stage.tensors[i]]
        line = transferred_line(network, tensor, core)
        lines = count_of(lengths, tensor.labels & core & ~line.labels)
        view = matrix_of(lengths, tensor, NULL, line, Line(0, NO_LABEL))
        view.step = tensor.strides[lane]
        if view.step:
            ns += lines * (groups * lane_moving_ns(view) + blocks * LINE_NS)
        else:
            ns += lines * runs * (view.rows * weights.contiguous_register + LINE_NS)
        streaming += streaming_ns(bytes_of(lengths, tensor))
        streaming += scattering_ns(network, tensor, ~outer)
    for i in range(stage.first_step, stage.first_step + stage.step_count):
        if labels_in(network, network.steps[i]) & only(lane):
            ns += groups * step_ns(network, network.steps[i], core) + blocks * LINK_NS
        else:
            ns += runs * (step_ns(network, network.steps[i], core) + LINK_NS)
    return count_of(lengths, outer) * ns + streaming


cdef inline void consider_lane(
    const Network* network, Stage* stage, int lane, Labels outer
) noexcept nogil:
    """Try ever smaller cores. The walker leaves a short innermost axis if another is longer."""
    cdef const Tensor* result = &network.tensors[stage.tensors[stage.tensor_count - 1]]
    cdef double cost
    cdef int label = NO_LABEL
    while network.lengths[lane] >= min(network.lengths[label], <Index>LONG_RUN):
        cost = fused_ns(network, stage, lane, outer)
        if cost < stage.cost:
            stage.cost = cost
            set_stack(stage, network, outer | only(lane), lane)
        label = slowest(result, result.labels & ~(outer | only(lane)))
        if label == NO_LABEL:
            return
        outer |= only(label)


cdef inline bint fuse(
    const Network* network, Stage* stage, int first_step, int step_count
) noexcept nogil:
    """Fill in the cheapest stage for steps that end in one tensor. False if there is none."""
    cdef const Step* steps = network.steps + first_step
    cdef int result = steps[step_count - 1].result, i, side, tensor
    cdef Labels kept = network.tensors[result].labels, cut = 0
    stage.kind, stage.first_step, stage.step_count = FUSED, first_step, step_count
    stage.tensor_count, stage.gathers, stage.cost = 0, 0, INFINITY
    for i in range(step_count):
        cut |= labels_in(network, steps[i]) & network.cut
        for side in range(2):
            tensor = steps[i].right if side else steps[i].left
            if tensor != ONE and (tensor < TEMPORARIES or step_count == 1):
                stage.tensors[stage.tensor_count] = tensor
                stage.tensor_count += 1
    stage.tensors[stage.tensor_count] = result
    stage.tensor_count += 1
    stage.repeats = cut != 0
    if tuning.kernels == NEVER or network.dtype > COMPLEX128 or cut & ~kept:
        return False
    for i in range(stage.tensor_count):
        if network.tensors[stage.tensors[i]].dtype != network.dtype:
            return False
    if not cut:
        consider_lane(network, stage, NO_LABEL, 0)
    while kept:
        consider_lane(network, stage, first_of(kept), cut & ~only(first_of(kept)))
        kept = rest_of(kept)
    return stage.cost < INFINITY


cdef inline const Chain* link_stage(
    list memory, const Network* network, const Stage* stage
) except NULL:
    cdef Slot slots[<int>TEMPORARIES + <int>MAX_STEPS]  # by tensor
    cdef Labels stack = stack_of(stage)
    cdef Index groups = groups_of(
        network, stage, innermost_label(stage), numbers_in(network, stage, ~stack)
    )
    cdef Chain* chain = new_chain(memory, stage.tensor_count, stage.step_count, groups)
    cdef Step step
    cdef int i, tensor
    open_slot(chain, network, &slots[ONE], &network.tensors[ONE], 0)
    for i in range(stage.tensor_count):
        tensor = stage.tensors[i]
        open_slot(chain, network, &slots[tensor], &network.tensors[tensor], ~stack)
        add_transfer(memory, chain, network, i, &network.tensors[tensor], &slots[tensor])
    for i in range(stage.step_count):
        step = network.steps[stage.first_step + i]
        if i < stage.step_count - 1:
            open_slot(chain, network, &slots[step.result], &network.tensors[step.result], ~stack)
        add_link(memory, chain, network, &slots[step.left], &slots[step.right], &slots[step.result])
    chain.cost = stage.cost / count_of(network.lengths, stack)
    return chain
