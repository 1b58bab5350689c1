"""Plans a contraction of a few operands. A plan knows no addresses and never changes."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from pyblasops._core.view cimport NO_DTYPE, itemsize
from pyblasops._products.contraction.folding cimport add_cheapest_product, cost_from
from pyblasops._products.contraction.fusing cimport fuse, link_stage
from pyblasops._products.contraction.labelling cimport (
    MAX_SUBSCRIPTS,
    assign_labels,
    find_lengths,
    merge_labels,
    rank_labels,
    read_tensor,
)
from pyblasops._products.contraction.linking cimport reserve
from pyblasops._products.contraction.network cimport (
    MAX_STAGES,
    ONE,
    OUTPUT,
    TEMPORARIES,
    Labels,
    Network,
    Tensor,
    clear,
    count_of,
    extend,
    fastest,
    first_of,
    labels_in,
    only,
)
from pyblasops._products.contraction.order cimport Search, lay_out_steps, search_orders
from pyblasops._products.contraction.pieces cimport cut_into_pieces
from pyblasops._products.contraction.stages cimport FUSED, Stage
from pyblasops._products.contraction.streaming cimport stream
from pyblasops._tuning.settings cimport ALWAYS, tuning

cdef double MOST_TERMS = 2.0 ** 58  # in a step, so that no size in bytes overflows
cdef double SHORT_SUM = 16


cdef class Contraction:
    """What `plan_contraction` gives."""


cdef void lay_out_output(
    Contraction plan, Array output, Order order, const uint8_t* labels
) noexcept:
    """Subscript i is the output's axis i."""
    cdef Network* network = &plan.schedule.network
    cdef Tensor* tensor = &network.tensors[OUTPUT]
    cdef Index stride = itemsize(output.dtype)
    cdef Labels kept = 0
    cdef int i, axis
    if order == AS_FACTORS:
        for axis in range(plan.ndim):
            kept |= only(labels[axis])
        clear(tensor, output.dtype, stride)
        extend(network, tensor, kept, &network.ranks)
    for i in range(plan.ndim):
        axis = i if order == COLUMN_MAJOR else plan.ndim - 1 - i
        if order == GIVEN:
            stride = output.strides[axis]
        elif order == AS_FACTORS and plan.shape[axis] != 1:
            stride = tensor.strides[labels[axis]]
        plan.strides[axis] = stride
        stride *= max(plan.shape[axis], 1)
    output.shape, output.strides = plan.shape, plan.strides
    read_tensor(tensor, &output, labels)


cdef inline bint is_short_sum(const Network* network) noexcept:
    """Of one factor, for which NumPy is slow, and a product with ones slower than its estimate."""
    cdef const Tensor* factor = &network.tensors[0]
    cdef double terms = count_of(network.lengths, factor.labels & ~network.tensors[OUTPUT].labels)
    cdef double innermost = network.lengths[fastest(factor, factor.labels)]
    return network.factors == 1 and max(terms, innermost) <= SHORT_SUM


cdef inline bint is_preferred(const Schedule* schedule, const Stage* fused, int first) noexcept:
    """To the stages from the first on."""
    return (
        fused.cost < cost_from(schedule, first) or tuning.kernels == ALWAYS
        or is_short_sum(&schedule.network)
    )


cdef inline void replace_stages(
    Schedule* schedule, int first, int tensor_count, const Stage* stage
) noexcept:
    schedule.stages[first] = stage[0]
    schedule.stage_count, schedule.network.tensor_count = first + 1, tensor_count


cdef void add_stages(Schedule* schedule) noexcept:
    """Give each step its cheapest form."""
    cdef Network* network = &schedule.network
    cdef Stage other
    cdef int i, stages, tensors
    schedule.stage_count = 0
    for i in range(network.step_count):
        stages, tensors = schedule.stage_count, network.tensor_count
        add_cheapest_product(schedule, network.steps[i])
        if stream(network, &other, network.steps[i]) and other.cost < cost_from(schedule, stages):
            replace_stages(schedule, stages, tensors, &other)
        if fuse(network, &other, i, 1) and is_preferred(schedule, &other, stages):
            replace_stages(schedule, stages, tensors, &other)


cdef void assign_buffers(Contraction plan) noexcept:
    """A temporary takes the buffer of one that has been used, unless it must outlast a piece."""
    cdef const Schedule* schedule = &plan.schedule
    cdef const Stage* stage
    cdef Labels shared = 0, free = 0  # these are sets of buffers
    cdef bint is_brief
    cdef int i, j, tensor, buffer
    for i in range(schedule.stage_count):
        stage = &schedule.stages[i]
        tensor = stage.tensors[stage.tensor_count - 1]
        if tensor >= TEMPORARIES:
            is_brief = not schedule.network.cut or stage.repeats and not stage.gathers
            buffer = first_of(free) if is_brief and free else plan.buffer_count
            plan.buffers[tensor], plan.buffer_count = buffer, max(plan.buffer_count, buffer + 1)
            plan.buffer_bytes[buffer] = max(
                plan.buffer_bytes[buffer], schedule.network.tensors[tensor].bytes
            )
            shared |= <Labels>is_brief << buffer
            free &= ~(<Labels>1 << buffer)
        for j in range(stage.tensor_count - 1):
            if stage.tensors[j] >= TEMPORARIES:
                free |= shared & <Labels>1 << plan.buffers[stage.tensors[j]]


cdef int schedule_steps(Contraction plan) except -1:
    cdef Schedule* schedule = &plan.schedule
    cdef Network* network = &schedule.network
    cdef Search search
    cdef Stage fused
    cdef int i
    search_orders(network, &search)
    lay_out_steps(network, &search)
    for i in range(network.step_count):
        if count_of(network.lengths, labels_in(network, network.steps[i])) > MOST_TERMS:
            raise MemoryError("the contraction is too large")
    memcpy(plan.whole, network.lengths, sizeof(plan.whole))
    add_stages(schedule)
    if network.step_count > 1 and fuse(network, &fused, 0, network.step_count) and (
        is_preferred(schedule, &fused, 0)
    ):
        replace_stages(schedule, 0, TEMPORARIES, &fused)
    else:
        cut_into_pieces(schedule, plan.whole)
    if network.cut:
        lay_out_steps(network, &search)
        add_stages(schedule)
    assign_buffers(plan)
    for i in range(schedule.stage_count):
        if schedule.stages[i].kind == FUSED:
            schedule.stages[i].chain = link_stage(plan.memory, network, &schedule.stages[i])


cdef void* kept_copy(Contraction plan, const void* source, Index size) except NULL:
    return memcpy(reserve(plan.memory, size), source, size)


cdef Contraction plan_contraction(
    const Array* factors, int count, Array output, Order order, DType sums
):
    """Of the output, the shape is ignored, and so are the strides unless the order is GIVEN."""
    cdef Contraction plan = Contraction.__new__(Contraction)
    cdef Network* network = &plan.schedule.network
    cdef Tensor tensors[<int>MAX_TENSORS]
    cdef Stage stages[<int>MAX_STAGES]
    cdef Index lengths[<int>MAX_SUBSCRIPTS]
    cdef uint8_t labels[<int>MAX_SUBSCRIPTS]
    cdef int i
    plan.outcome, plan.ndim, plan.memory = MISMATCHED, output.ndim, []
    if not find_lengths(factors, count, lengths):
        return plan
    memcpy(plan.shape, lengths, output.ndim * sizeof(Index))
    plan.outcome = DECLINED
    if sums == NO_DTYPE or not assign_labels(network, lengths, labels):
        return plan
    network.factors, network.dtype = count, sums
    network.tensors, plan.schedule.stages = tensors, stages
    memset(tensors, 0, TEMPORARIES * sizeof(Tensor))
    for i in range(count):
        read_tensor(&network.tensors[i], &factors[i], labels)
    clear(&network.tensors[ONE], sums, 0)
    rank_labels(network)
    lay_out_output(plan, output, order, labels)
    plan.outcome = STAGED if count_of(network.lengths, network.ranks.labels) else ZEROS
    if plan.outcome == STAGED:
        merge_labels(network, MOST_TERMS)
        schedule_steps(plan)
    network.tensors = <Tensor*>kept_copy(plan, tensors, network.tensor_count * sizeof(Tensor))
    plan.schedule.stages = <Stage*>kept_copy(
        plan, stages, plan.schedule.stage_count * sizeof(Stage)
    )
    return plan
