# Makes one step a stack of matrix products.
#
# The longest lines become the rows, the columns and the terms; other labels are the stack. Where
# that leaves the matrices small, or some terms outside the sum, a tensor is first copied into a
# better layout, or the result goes through a temporary. Estimates decide.

from libc.math cimport INFINITY

from pyblasops._core.view cimport BOOL, INT32, Index, Scalar, absent, itemsize, magnitude
from pyblasops._products.contraction.network cimport (
    NO_LABEL,
    ONE,
    Labels,
    Line,
    Network,
    Step,
    Tensor,
    bytes_of,
    count_of,
    extend,
    fastest,
    first_of,
    labels_in,
    line_from,
    matrix_of,
    new_temporary,
    only,
    rest_of,
)
from pyblasops._products.contraction.stages cimport (
    COPYING,
    MULTIPLYING,
    Kind,
    Schedule,
    Stage,
    scattering_ns,
    set_stack,
    stack_of,
)
from pyblasops._products.problem cimport Product
from pyblasops._products.routes cimport choose_route
from pyblasops._tasks.task cimport LANES

cdef enum:  # the bits of a choice
    TAKES_ADJACENT = 1  # lines of adjacent numbers, however short, and not the longest lines
    COPIES_LEFT = 2
    COPIES_RIGHT = 4
    COPIES_RESULT = 8
    CHOICES = 16

cdef enum:
    STAGE_NS = 80  # to plan and start a task
    RUN_NS = 30  # to walk to its next run
    INNERMOST_STACK_NS = 5  # per problem, which the lanes' estimate leaves out
    COPIED_BYTES_PER_NS = 12
    COPIED_LINE_NS = 3


cdef inline Line best_line(
    const Network* network, Labels labels, const Tensor* x, const Tensor* y, unsigned choice
) noexcept nogil:
    cdef Line best = Line(0, NO_LABEL), line
    cdef Labels untried = labels
    cdef double worth, best_worth = 0
    while untried:
        line = line_from(network, first_of(untried), labels, x, y)
        untried = rest_of(untried)
        if line.labels == labels:
            return line
        worth = count_of(network.lengths, line.labels)
        if choice & TAKES_ADJACENT:
            worth += count_of(network.lengths, labels) * (
                (magnitude(x.strides[line.first]) == itemsize(x.dtype))
                + (magnitude(y.strides[line.first]) == itemsize(y.dtype))
            )
        if worth > best_worth:
            best, best_worth = line, worth
    return best


cdef inline Stage* add_stage(Schedule* schedule, Kind kind, bint repeats) noexcept nogil:
    cdef Stage* stage = &schedule.stages[schedule.stage_count]
    schedule.stage_count += 1
    stage.kind, stage.repeats, stage.gathers = kind, repeats, 0
    return stage


cdef inline double copy_ns(const Network* network, int tensor) noexcept nogil:
    """At best."""
    cdef double size = bytes_of(network.lengths, &network.tensors[tensor])
    return STAGE_NS + 2 * size / <double>COPIED_BYTES_PER_NS


cdef inline double copies_ns(const Network* network, Step step, unsigned choice) noexcept nogil:
    return (
        (copy_ns(network, step.left) if choice & COPIES_LEFT else 0)
        + (copy_ns(network, step.right) if choice & COPIES_RIGHT else 0)
        + (copy_ns(network, step.result) if choice & COPIES_RESULT else 0)
    )


cdef inline void add_copy(Schedule* schedule, int source, int target, bint repeats) noexcept nogil:
    """Each matrix has the target's fastest line, and the source's fastest of the others."""
    cdef const Network* network = &schedule.network
    cdef const Tensor* x = &network.tensors[source]
    cdef const Tensor* y = &network.tensors[target]
    cdef Stage* stage = add_stage(schedule, COPYING, repeats)
    cdef Labels left = y.labels
    stage.tensors[0], stage.tensors[1], stage.tensor_count = source, target, 2
    stage.columns = line_from(network, fastest(y, left), left, x, y)
    left &= ~stage.columns.labels
    stage.rows = line_from(network, fastest(x, left), left, x, y)
    set_stack(stage, network, left & ~stage.rows.labels, NO_LABEL)
    stage.cost = copy_ns(network, target) + COPIED_LINE_NS * count_of(network.lengths, left)


cdef inline int add_packing(
    Schedule* schedule, int source, Labels side, const Tensor* side_like, Labels terms,
    const Tensor* terms_like,
) noexcept nogil:
    """Copy a factor so that its side of the result, and its terms, are one line each."""
    cdef Network* network = &schedule.network
    cdef int target = new_temporary(network)
    cdef const Tensor* x = &network.tensors[source]
    cdef Tensor* y = &network.tensors[target]
    if only(fastest(x, side | terms)) & side:
        extend(network, y, side, side_like)
    extend(network, y, terms, terms_like)
    extend(network, y, side, side_like)
    extend(network, y, x.labels, x)
    add_copy(schedule, source, target, x.labels & network.cut != 0)
    return target


cdef inline double product_ns(const Network* network, const Stage* stage) noexcept nogil:
    cdef const Tensor* a = &network.tensors[stage.tensors[0]]
    cdef const Tensor* b = &network.tensors[stage.tensors[1]]
    cdef const Tensor* c = &network.tensors[stage.tensors[2]]
    cdef const Index* lengths = &network.lengths[0]
    cdef Labels inner = stage.rows.labels | stage.columns.labels | stage.terms.labels
    cdef int run = NO_LABEL, i
    for i in range(stage.axis_count):
        if lengths[stage.axes[i]] >= lengths[run]:
            run = stage.axes[i]
    cdef Product product = Product(  # the addresses are only compared
        matrix_of(lengths, a, <char*>a, stage.rows, stage.terms),
        matrix_of(lengths, b, <char*>b, stage.terms, stage.columns), absent(),
        matrix_of(lengths, c, <char*>c, stage.rows, stage.columns), Scalar(1, 0), Scalar(1, 0),
        INT32 if network.dtype == BOOL else network.dtype, False, lengths[run], 0,
    )
    product.a.step, product.b.step, product.c.step = a.strides[run], b.strides[run], c.strides[run]
    cdef double count = count_of(lengths, c.labels & ~inner)
    if choose_route(&product) == LANES:
        inner |= only(run)
        if rest_of(inner) and itemsize(a.dtype) in (a.strides[run], b.strides[run]):
            product.cost += INNERMOST_STACK_NS
    return (
        STAGE_NS + count * (product.cost + <double>RUN_NS / lengths[run])
        + scattering_ns(network, a, inner) + scattering_ns(network, b, inner)
        + scattering_ns(network, c, inner)
    )


cdef inline bint add_product(
    Schedule* schedule, Step step, unsigned choice, bint repeats, Labels gathers
) noexcept nogil:
    """False if it cannot be done with only the chosen copies."""
    cdef Network* network = &schedule.network
    cdef const Tensor* a = &network.tensors[step.left]
    cdef const Tensor* b = &network.tensors[step.right]
    cdef const Tensor* c = &network.tensors[step.result]
    cdef Labels rows = c.labels & ~b.labels, columns = c.labels & ~a.labels
    cdef Labels terms = a.labels & ~c.labels
    cdef Tensor* partial
    cdef int result = step.result
    if choice & COPIES_LEFT:
        step.left = add_packing(
            schedule, step.left, rows, a if choice & COPIES_RESULT else c, terms,
            a if choice & COPIES_RIGHT else b,
        )
        a = &network.tensors[step.left]
    if choice & COPIES_RIGHT:
        step.right = add_packing(
            schedule, step.right, columns, b if choice & COPIES_RESULT else c, terms, a
        )
        b = &network.tensors[step.right]
    cdef Line summed = best_line(network, terms, a, b, choice)
    cdef Labels unsummed = terms & ~summed.labels
    if choice & COPIES_RESULT:
        step.result = new_temporary(network)
        partial = &network.tensors[step.result]
        if only(fastest(c, rows | columns)) & rows:
            extend(network, partial, rows, a)
        extend(network, partial, columns, b)
        extend(network, partial, rows, a)
        extend(network, partial, c.labels, c)
        extend(network, partial, unsummed, a)
        c = partial
    elif unsummed:
        return False
    cdef Stage* stage = add_stage(schedule, MULTIPLYING, repeats)
    stage.tensors[0], stage.tensors[1], stage.tensors[2] = step.left, step.right, step.result
    stage.tensor_count, stage.terms = 3, summed
    stage.rows = best_line(network, rows, a, c, choice)
    stage.columns = best_line(network, columns, b, c, choice)
    set_stack(stage, network, c.labels & ~(stage.rows.labels | stage.columns.labels), NO_LABEL)
    stage.cost = product_ns(network, stage)
    if step.result == result:
        stage.gathers = gathers
    elif unsummed or gathers:
        return add_product(schedule, Step(step.result, ONE, result), 0, repeats, gathers)
    else:
        add_copy(schedule, step.result, result, repeats)
    return True


cdef inline double cost_from(const Schedule* schedule, int first_stage) noexcept nogil:
    cdef double cost = 0
    cdef int i
    for i in range(first_stage, schedule.stage_count):
        cost += schedule.stages[i].cost
    return cost


cdef inline bint is_folded_well(const Network* network, const Stage* stage) noexcept nogil:
    """Whether no choice can do better: it is too small, or one stack of matrices as they lie."""
    cdef const Tensor* tensor
    cdef Labels stack = stack_of(stage)
    cdef int i
    for i in range(stage.tensor_count):
        tensor = &network.tensors[stage.tensors[i]]
        if stack & ~tensor.labels or (
            tensor.labels != stack and stack & only(fastest(tensor, tensor.labels))
        ):
            return stage.cost <= 2 * STAGE_NS
    return True


cdef inline void add_cheapest_product(Schedule* schedule, Step step) noexcept nogil:
    cdef Network* network = &schedule.network
    cdef int stages = schedule.stage_count, tensors = network.tensor_count
    cdef Labels cut = labels_in(network, step) & network.cut
    cdef Labels gathers = cut & ~network.tensors[step.result].labels
    cdef unsigned choice, best = 0
    cdef double least = INFINITY
    for choice in range(<unsigned>CHOICES):
        if step.right == ONE and choice & COPIES_RIGHT or least <= copies_ns(network, step, choice):
            continue
        if add_product(schedule, step, choice, cut != 0, gathers):
            if cost_from(schedule, stages) < least:
                best, least = choice, cost_from(schedule, stages)
            if choice == 0 and is_folded_well(network, &schedule.stages[stages]):
                return
        schedule.stage_count, network.tensor_count = stages, tensors
    add_product(schedule, step, best, cut != 0, gathers)
