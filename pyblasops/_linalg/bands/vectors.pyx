"""The values and vectors of a band, by divide and conquer.

The band falls into blocks where a coupling is negligible, and each block is halved down to small
leaves. Each thread conquers some nodes alone, and then all share the merges above those.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from pyblasops._core.lapack cimport bdsqr, steqr
from pyblasops._core.scratch cimport Mark, Scratch, take, take_matrix
from pyblasops._core.view cimport (
    FLOAT64,
    NO_CONVERGENCE,
    NO_MEMORY,
    OK,
    Index,
    absent,
    ceiling_divide,
    transposed,
    upside_down,
)
from pyblasops._linalg.bands.entries cimport LARGEST_LEAF, Node, doubles_of, kernels
from pyblasops._linalg.bands.merging cimport (
    GRADED_RANGE,
    Tree,
    duration_of,
    merge,
    merge_columns,
    middle_of,
    sort_columns,
)
from pyblasops._linalg.bands.values cimport band_values, span_of
from pyblasops._linalg.spectral.sharing cimport worthwhile
from pyblasops._simd.dense cimport set_identity, take_copy
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tuning.settings cimport block_size

cdef enum:
    # Up to this side, LAPACK's QR iteration takes a tridiagonal band whole. It is not given a
    # bidiagonal one, of which it would drop couplings as large as fifty roundings.
    ITERATED_SIDE = 16
    # Up to this side, it takes any band that is graded too steeply for the merges.
    STEEP_ITERATED_SIDE = 64
    # A merge may round by the size of its largest value. If the values span more than this factor,
    # they are found again by Sturm's counts, which keep the digits of the small ones.
    WIDE_SPAN = 1 << 20

cdef struct Job:
    Tree tree
    Node* parts  # the nodes that are conquered by one thread
    Index part_count
    bint failed


cdef inline Node upper_half(const Tree* tree, Node node) noexcept nogil:
    cdef bint is_bidiagonal = tree.basis.left.data != NULL
    return Node(node.start, middle_of(node) + 1 - is_bidiagonal, is_bidiagonal)


cdef inline Node lower_half(Node node) noexcept nogil:
    return Node(middle_of(node) + 1, node.stop, node.is_wide)


cdef Node* divide(const Tree* tree, Node node, Index limit, Node* pieces) noexcept nogil:
    """List the nodes of at most `limit` rows, and return the end of the list."""
    cdef Index middle = middle_of(node)
    cdef double* d = doubles_of(tree.bands, 0)
    if node.stop - node.start <= limit:
        pieces[0] = node
        return pieces + 1
    if not tree.basis.left.data:  # the halves lack a matrix of rank 1
        d[middle] -= fabs(doubles_of(tree.bands, 1)[middle])
        d[middle + 1] -= fabs(doubles_of(tree.bands, 1)[middle])
    pieces = divide(tree, upper_half(tree, node), limit, pieces)
    return divide(tree, lower_half(node), limit, pieces)


cdef bint conquer(
    const Tree* tree, Node node, Index limit, Scratch* scratch, int threads
) noexcept nogil:
    """Merge the finished nodes that `divide` listed."""
    return node.stop - node.start <= limit or (
        conquer(tree, upper_half(tree, node), limit, scratch, threads)
        and conquer(tree, lower_half(node), limit, scratch, threads)
        and merge(tree, node, scratch, threads)
    )


cdef inline Index leaf_size() noexcept nogil:
    return min(max(block_size(LARGEST_LEAF), 2), <Index>LARGEST_LEAF)


cdef inline void clear_columns(View vectors, Index start, Index stop) noexcept nogil:
    if vectors.data:
        memset(doubles_of(vectors, start), 0, (stop - start) * vectors.column_stride)


cdef void conquer_parts(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    """Conquer the parts whose middle row lies from `start` to `stop`."""
    cdef Job* job = <Job*>context
    cdef const Tree* tree = &job.tree
    cdef Node* first = job.parts
    cdef Node* end = job.parts + job.part_count
    cdef Index i, j
    while first < end and middle_of(first[0]) < start:
        first += 1
    while first < end and middle_of((end - 1)[0]) >= stop:
        end -= 1
    if first == end:
        return
    start, stop = first.start, (end - 1).stop + (end - 1).is_wide
    cdef Node* leaves = <Node*>take(scratch, stop - start, sizeof(Node))
    cdef Node* leaf = leaves
    if scratch.failed:
        return
    clear_columns(tree.basis.left, start, stop)
    clear_columns(tree.basis.right, start, stop)
    for i in range(end - first):
        leaf = divide(tree, first[i], leaf_size(), leaf)
    cdef bint is_solved = kernels().solve_leaves(
        tree.bands, leaves, leaf - leaves, tree.basis, scratch
    )
    for j in range(start, stop):
        tree.order[j] = j
    for i in range(leaf - leaves):
        sort_columns(
            tree.order + leaves[i].start, leaves[i].stop - leaves[i].start,
            doubles_of(tree.bands, 0),
        )
    for i in range(end - first):
        is_solved = is_solved and conquer(tree, first[i], leaf_size(), scratch, 1)
    if not is_solved:
        job.failed = True


cdef Index find_blocks(View bands, Node* blocks) noexcept nogil:
    cdef const double* d = doubles_of(bands, 0)
    cdef const double* e = doubles_of(bands, 1)
    cdef Index count = 0, start = 0, i
    for i in range(bands.rows):
        if i + 1 == bands.rows or fabs(e[i]) <= DBL_EPSILON / 2 * min(fabs(d[i]), fabs(d[i + 1])):
            blocks[count] = Node(start, i + 1, False)
            count, start = count + 1, i + 1
    return count


cdef void sort_blocks(
    const Tree* tree, const Node* blocks, Index count, Index* spare
) noexcept nogil:
    """Merge the blocks' orders into one."""
    cdef Index start = blocks[0].start, size = blocks[count - 1].stop - start, half = count // 2
    if count > 1:
        sort_blocks(tree, blocks, half, spare)
        sort_blocks(tree, blocks + half, count - half, spare)
        memcpy(spare, tree.order + start, size * sizeof(Index))
        merge_columns(
            tree.order + start, spare, blocks[half].start - start, size, doubles_of(tree.bands, 0)
        )


cdef void permute_columns(View vectors, Index* order, double* spare) noexcept nogil:
    """Column j becomes what column order[j] was. The order is used up."""
    cdef Index size = vectors.rows * sizeof(double), first, j, source
    for first in range(vectors.columns):
        if order[first] != first:
            memcpy(spare, doubles_of(vectors, first), size)
            j = first
            while order[j] != first:
                source, order[j] = order[j], j
                memcpy(doubles_of(vectors, j), doubles_of(vectors, source), size)
                j = source
            memcpy(doubles_of(vectors, j), spare, size)
            order[j] = j


cdef Status divide_and_conquer(
    Work work, View bands, bint is_graded, double* values, Basis basis
) noexcept nogil:
    cdef Index n = bands.rows, i
    work.threads = worthwhile(work.threads, duration_of(n))
    cdef Index limit = max(ceiling_divide(n, work.threads), leaf_size())
    bands = take_copy(work.scratch, bands, FLOAT64)
    cdef Index* order = <Index*>take(work.scratch, 2 * n, sizeof(Index))
    cdef Node* blocks = <Node*>take(work.scratch, 2 * n, sizeof(Node))
    cdef Job job = Job(Tree(bands, basis, order, is_graded), blocks + n, 0, False)
    cdef Node* end = job.parts
    if work.scratch.failed:
        return NO_MEMORY
    cdef Index count = find_blocks(bands, blocks)
    for i in range(count):
        end = divide(&job.tree, blocks[i], limit, end)
    job.part_count = end - job.parts
    share_range(conquer_parts, &job, n, limit, work.scratch, work.threads)
    for i in range(count):
        job.failed = job.failed or work.scratch.failed or not conquer(
            &job.tree, blocks[i], limit, work.scratch, work.threads
        )
    if job.failed:
        return NO_MEMORY if work.scratch.failed else NO_CONVERGENCE
    sort_blocks(&job.tree, blocks, count, order + n)
    for i in range(n):
        values[i], order[n + i] = doubles_of(bands, 0)[order[i]], order[i]
    permute_columns(basis.right, order, doubles_of(bands, 1))
    if basis.left.data:
        permute_columns(basis.left, order + n, doubles_of(bands, 1))
    return OK


cdef Status iterate_in_lapack(Work work, View bands, double* values, Basis* basis) noexcept nogil:
    cdef Index n = bands.rows, i
    cdef Status status
    bands = take_copy(work.scratch, bands, FLOAT64)
    if work.scratch.failed:
        return NO_MEMORY
    if not basis.left.data:
        status = steqr(bands, basis.right, work.scratch)
        memcpy(values, bands.data, n * sizeof(double))
        return status
    set_identity(basis.left)
    set_identity(basis.right)
    status = bdsqr(bands, basis.left, basis.right, work.scratch)
    if status != OK:
        return status
    for i in range(n):
        values[i] = doubles_of(bands, 0)[n - 1 - i]
    basis.left = transposed(upside_down(transposed(basis.left)))
    basis.right = transposed(upside_down(basis.right))
    return status


cdef inline bint spans_widely(const double* values, Index n) noexcept nogil:
    cdef double least = INFINITY
    cdef Index i
    for i in range(n):
        least = min(least, fabs(values[i]))
    return least * WIDE_SPAN < max(-values[0], values[n - 1])


cdef Status band_vectors(
    Work work, View bands, bint is_bidiagonal, bint is_graded, double* values, Basis* basis
) noexcept nogil:
    """The values ascend. The basis is taken from the scratch memory, and may have any strides."""
    cdef Index n = bands.rows
    cdef Status status = NO_CONVERGENCE
    basis.right = take_matrix(work.scratch, n, n, FLOAT64)
    basis.left = take_matrix(work.scratch, n, n, FLOAT64) if is_bidiagonal else absent()
    cdef Mark mark = work.scratch.used
    cdef bint iterates = n <= ITERATED_SIDE and not is_bidiagonal or (
        is_graded and LARGEST_LEAF < n <= STEEP_ITERATED_SIDE and span_of(bands) > GRADED_RANGE
    )
    if work.scratch.failed:
        return NO_MEMORY
    if iterates:
        status = iterate_in_lapack(work, bands, values, basis)
    if status == NO_CONVERGENCE:
        status = divide_and_conquer(work, bands, is_graded, values, basis[0])
        if status == OK and spans_widely(values, n):
            status = band_values(work, bands, is_bidiagonal, values)
    if status == NO_CONVERGENCE and not iterates:
        status = iterate_in_lapack(work, bands, values, basis)
    work.scratch.used = mark
    return status
