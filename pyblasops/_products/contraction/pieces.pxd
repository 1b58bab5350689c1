# Cuts labels into pieces, so that the temporaries of each stay in cache.
#
# A tensor that lacks a cut label is read again for each piece. So labels are halved one at a time,
# always the one that adds least to the bytes that are moved.

from libc.math cimport INFINITY, ceil

from pyblasops._core.view cimport BOOL, Index, ceiling_divide, magnitude
from pyblasops._products.contraction.network cimport (
    NO_LABEL,
    OUTPUT,
    TEMPORARIES,
    Labels,
    Network,
    Tensor,
    bytes_of,
    first_of,
    labels_in,
    number_of,
    only,
    rest_of,
    slowest,
)
from pyblasops._products.contraction.stages cimport MULTIPLYING, Schedule, Stage
from pyblasops._tuning.settings cimport tuning

cdef enum:
    MOST_CUT_LABELS = 2
    CACHED_BYTES = 1 << 20  # of all temporaries: smaller pieces gain nothing
    LARGEST_BYTES = 32 << 20  # larger ones are cut, whatever that costs
    TESTED_BYTES = 256  # times `tuning.block`, in place of both
    JUMP_BYTES = 256  # could be moved in the time of a jump to another part of a tensor
    LENGTH_UNIT = 16  # fills any lanes and tiles
    LEAST_SAVING = 8  # a cut must save one part in so many


cdef inline double temporary_bytes(const Network* network) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(TEMPORARIES, network.tensor_count):
        total += bytes_of(network.lengths, &network.tensors[i])
    return total


cdef inline bint breaks_line(const Stage* stage, const Tensor* tensor, int label) noexcept nogil:
    """Whether the labels beyond it in a side of a product would have to join the stack."""
    if stage.kind != MULTIPLYING:
        return False
    cdef Labels line = stage.rows.labels if stage.rows.labels & only(label) else (
        stage.columns.labels if stage.columns.labels & only(label) else stage.terms.labels
    )
    return line & only(label) != 0 and slowest(tensor, line) != label


cdef inline double added_bytes(
    const Schedule* schedule, const Index* whole, Labels cut
) noexcept nogil:
    """What the cuts add to the bytes that are moved."""
    cdef const Network* network = &schedule.network
    cdef const Stage* stage
    cdef const Tensor* tensor
    cdef Labels labels, untried
    cdef double total = 0, times, adjacent
    cdef int i, j, label
    for i in range(schedule.stage_count):
        stage = &schedule.stages[i]
        labels = 0
        for j in range(stage.tensor_count):
            labels |= network.tensors[stage.tensors[j]].labels
        for j in range(stage.tensor_count):
            tensor = &network.tensors[stage.tensors[j]]
            untried, times = cut & labels, 1
            while untried:
                label, untried = first_of(untried), rest_of(untried)
                adjacent = <double>magnitude(tensor.strides[label]) * network.lengths[label]
                if not tensor.labels & only(label):
                    times *= ceil(<double>whole[label] / network.lengths[label])
                elif breaks_line(stage, tensor, label):
                    times *= 2
                elif adjacent and stage.tensors[j] < TEMPORARIES:
                    times *= 1 + JUMP_BYTES / adjacent
            total += (times - 1) * bytes_of(whole, tensor)
    return total


cdef inline bint may_cut(const Network* network, int label) noexcept nogil:
    """The cut labels must be in the same steps, or a step would repeat its work."""
    cdef Labels cut = network.cut | only(label), held
    cdef const Tensor* output = &network.tensors[OUTPUT]
    cdef int i
    for i in range(network.step_count):
        held = labels_in(network, network.steps[i]) & cut
        if held and held != cut:
            return False
    cdef bint can_gather = output.dtype == network.dtype != BOOL  # stored sums lose nothing
    return (
        network.lengths[label] > 1 and number_of(cut) <= MOST_CUT_LABELS
        and (can_gather or output.labels & only(label) != 0)
    )


cdef inline Index halved(Index length) noexcept nogil:
    cdef Index unit = LENGTH_UNIT if length > 4 * LENGTH_UNIT else 1
    return ceiling_divide(length, 2 * unit) * unit


cdef inline void cut_into_pieces(Schedule* schedule, const Index* whole) noexcept nogil:
    """Shorten the network's lengths, for the temporaries of its present stages."""
    cdef Network* network = &schedule.network
    cdef double uncut = temporary_bytes(network), held = uncut, added = 0
    cdef double saved, adding, price, least_price, best_added = 0
    cdef double cached = TESTED_BYTES * tuning.block or CACHED_BYTES
    cdef double largest = TESTED_BYTES * tuning.block or LARGEST_BYTES
    cdef Labels untried
    cdef Index length
    cdef int label, best
    while held > cached:
        untried, best, least_price = network.ranks.labels, NO_LABEL, INFINITY
        while untried:
            label = slowest(&network.ranks, untried)
            untried &= ~only(label)
            if not may_cut(network, label):
                continue
            length = network.lengths[label]
            network.lengths[label] = halved(length)
            saved = held - temporary_bytes(network)
            adding = added_bytes(schedule, whole, network.cut | only(label))
            network.lengths[label] = length
            price = (adding - added) / saved if LEAST_SAVING * saved > held else INFINITY
            if price < least_price:
                best, least_price, best_added = label, price, adding
        # In cache, the temporaries are neither written to memory nor read from it.
        if best == NO_LABEL or held <= largest and best_added > 2 * uncut:
            return
        network.cut |= only(best)
        network.lengths[best] = halved(network.lengths[best])
        held, added = temporary_bytes(network), best_added
