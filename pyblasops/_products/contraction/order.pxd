# The order in which the factors are multiplied. They are few, so every order is tried.

from libc.math cimport INFINITY

from pyblasops._products.contraction.network cimport (
    MAX_FACTORS,
    ONE,
    OUTPUT,
    TEMPORARIES,
    Labels,
    Network,
    Step,
    Tensor,
    count_of,
    extend,
    fastest,
    first_of,
    new_temporary,
    only,
    rest_of,
)

cdef enum:
    SUBSETS = 1 << MAX_FACTORS
    TERMS_PER_NUMBER = 8  # multiply-adds that take as long as storing a number and loading it again

# For each subset of the factors, which has a bit for each:
cdef struct Search:
    Labels kept[SUBSETS]  # by their product, because the output or another factor has them
    Labels adjacent[SUBSETS]  # the one of those that is fastest in the first factor
    double cost[SUBSETS]
    unsigned left[SUBSETS]  # the left factor of the last product, in the cheapest order


cdef inline double pair_cost(
    const Network* network, const Search* search, unsigned left, unsigned right
) noexcept nogil:
    """Its multiply-adds, and a surcharge if one must be read across the other's lines."""
    cdef Labels a = search.kept[left], b = search.kept[right]
    cdef Labels adjacent = search.adjacent[left] | search.adjacent[right]
    cdef double cost = count_of(network.lengths, a | b)
    if rest_of(adjacent) and not adjacent & ~(a & b):
        cost += min(count_of(network.lengths, a), count_of(network.lengths, b))
        cost += count_of(network.lengths, search.kept[left | right])
    return cost


cdef inline void search_orders(const Network* network, Search* search) noexcept nogil:
    cdef Labels held[SUBSETS]
    cdef unsigned everything = (1 << network.factors) - 1, subset, left, right
    cdef double cost
    held[0] = 0
    for subset in range(1, everything + 1):
        held[subset] = held[rest_of(subset)] | network.tensors[first_of(subset)].labels
    for subset in range(1, everything + 1):
        search.kept[subset] = held[subset] & (
            held[everything & ~subset] | network.tensors[OUTPUT].labels
        )
        search.adjacent[subset] = only(
            fastest(&network.tensors[first_of(subset)], search.kept[subset])
        )
        right = rest_of(subset)
        search.cost[subset] = INFINITY if right else 0
        while right:
            left = subset & ~right
            cost = search.cost[left] + search.cost[right] + pair_cost(network, search, left, right)
            if cost < search.cost[subset] or right == rest_of(subset):
                search.cost[subset], search.left[subset] = cost, left
            right = (right - 1) & rest_of(subset)
        search.cost[subset] += TERMS_PER_NUMBER * count_of(network.lengths, search.kept[subset])


cdef inline int add_step(
    Network* network, int left, int right, Labels kept, bint is_last
) noexcept nogil:
    """Its result is laid out as a stack of matrices, whose rows and columns follow the factors."""
    cdef int result = OUTPUT if is_last else new_temporary(network)
    cdef const Tensor* a = &network.tensors[left]
    cdef const Tensor* b = &network.tensors[right]
    cdef Labels label, group
    while kept and not is_last:
        label = only(fastest(&network.ranks, kept))
        group = kept & (a.labels if label & a.labels else ~a.labels)
        group &= b.labels if label & b.labels else ~b.labels
        extend(network, &network.tensors[result], group, a if label & a.labels else b)
        kept &= ~group
    network.steps[network.step_count] = Step(left, right, result)
    network.step_count += 1
    return result


cdef inline int add_steps(Network* network, const Search* search, unsigned subset) noexcept nogil:
    """Multiply a subset of the factors. Returns the tensor that holds their product."""
    cdef bint is_last = subset == (1u << network.factors) - 1
    cdef int left = first_of(subset), right = ONE
    if rest_of(subset):
        left = add_steps(network, search, search.left[subset])
        right = add_steps(network, search, subset & ~search.left[subset])
    elif network.tensors[left].labels == search.kept[subset] and not is_last:
        return left
    return add_step(network, left, right, search.kept[subset], is_last)


cdef inline void lay_out_steps(Network* network, const Search* search) noexcept nogil:
    """Replace the steps and the temporaries by those of the cheapest order."""
    network.tensor_count, network.step_count = TEMPORARIES, 0
    add_steps(network, search, (1 << network.factors) - 1)
