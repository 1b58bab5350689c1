# Applies reflectors to strips of columns, with the vectors along the rows.
#
# A strip stays in cache while all the reflectors pass, a few at a time: their products with the
# strip stay in registers, where the triangle of their overlaps is solved. So nearly all the
# arithmetic is useful, even on matrices that are too small for blocks of products.

from pyblasops._core.scratch cimport Mark, Scratch, take
from pyblasops._core.view cimport (
    Index,
    View,
    at,
    block,
    ceiling_divide,
    columns_of,
    diagonal,
    strided,
)
from pyblasops._linalg.reduction.columns cimport (
    clear,
    is_zero,
    split_parts,
    store_column,
    swap_vectors,
    total,
)
from pyblasops._linalg.reduction.entries cimport GROUP, Reflectors
from pyblasops._simd.dense cimport copy, fill
from pyblasops._simd.rows cimport MAX_VECTORS, most_vectors
from pyblasops._simd.vectors cimport Floating, Num, outlined
from pyblasops._tasks.ranges cimport share_range

# Reflectors that are applied together, in the order in which they act.
cdef struct Block:
    Index top  # the first row that they change
    char* vectors[<int>GROUP]  # from that row on
    Index first_swap
    Index swap_count
    bint is_identity
    # Numbers of the working type: the taus on the diagonal, and v_i^H v_j below it.
    double overlaps[<int>GROUP][<int>GROUP][2]

ctypedef void (*OnStrips)(
    const void* job, Index start, Index stop, Scratch* scratch, void* tag
) noexcept nogil

cdef struct Reflection:
    OnStrips reflect_range  # for the working type
    Reflectors q
    bint adjoint
    Block* blocks
    Index block_count
    Index strips
    View source
    View target


cdef inline void find_overlaps(Block* group, Index length, Floating* tag) noexcept nogil:
    cdef Num[Floating] sums[<int>GROUP * <int>GROUP]
    cdef Num[Floating] parts[<int>GROUP]
    cdef Index top = 0, width = parts[0].width, i, j
    clear(&sums[0], 0, GROUP * GROUP)
    while top < length:
        for i in range(GROUP):
            parts[i].load_unordered(
                group.vectors[i] + top * parts[0].itemsize, min(length - top, width)
            )
            for j in range(i):
                sums[i * GROUP + j].add_product(parts[i].conj(), parts[j])
        top += width
    for i in range(GROUP):
        for j in range(i):
            total(sums[i * GROUP + j]).store_lane(0, <char*>group.overlaps[i][j])


cdef inline void prepare_block(
    Block* group, Reflectors q, Index first, bint adjoint, Floating* tag
) noexcept nogil:
    """Write the leading ones and zeros. A last block is filled up with taus of zero."""
    cdef Index count = min(q.vectors.columns - first, <Index>GROUP), place, i, j
    cdef Num[Floating] value
    group.is_identity = True
    for j in range(GROUP):
        place = j if adjoint else GROUP - 1 - j
        group.vectors[place] = at(q.vectors, first, first + min(j, count - 1))
        value = 0.0
        if j < count:
            for i in range(j + 1):
                value = 1.0 if i == j else 0.0
                value.store_lane(0, at(q.vectors, first + i, first + j))
            value.broadcast(at(q.taus, first + j, 0))
            group.is_identity &= is_zero(value)
        (value.conj() if adjoint else value).store_lane(0, <char*>group.overlaps[place][place])
    if not group.is_identity:
        find_overlaps(group, q.vectors.rows - first, tag)


cdef inline void apply_block(
    const Block* group, Num[Floating]* x, Index rows, Index vectors
) noexcept nogil:
    cdef Num[Floating] w[<int>GROUP * <int>MAX_VECTORS]
    cdef Num[Floating] line[<int>MAX_VECTORS]
    cdef Num[Floating] weight
    cdef char* reflectors[<int>GROUP]
    cdef Index row, i, j, p
    x += group.top * vectors
    rows -= group.top
    clear(&w[0], 0, GROUP * vectors)
    for i in range(GROUP):
        reflectors[i] = group.vectors[i]
    for row in range(rows):
        for j in range(vectors):
            line[j] = x[row * vectors + j]
            line[j].keep_in_register()
        for i in range(GROUP):
            weight.broadcast(reflectors[i] + row * x.itemsize)
            for j in range(vectors):
                w[i * vectors + j].add_product(weight.conj(), line[j])
    for i in range(GROUP):
        for p in range(i):
            weight.broadcast(<char*>group.overlaps[i][p])
            for j in range(vectors):
                w[i * vectors + j].subtract_product(weight, w[p * vectors + j])
        weight.broadcast(<char*>group.overlaps[i][i])
        for j in range(vectors):
            w[i * vectors + j] *= weight
    for row in range(rows - 1, -1, -1):  # backwards, to begin with what is in the nearest cache
        for j in range(vectors):
            line[j] = x[row * vectors + j]
        for i in range(GROUP):
            weight.broadcast(reflectors[i] + row * x.itemsize)
            for j in range(vectors):
                line[j].subtract_product(weight, w[i * vectors + j])
        for j in range(vectors):
            x[row * vectors + j] = line[j]


cdef inline void swap_rows(
    const Reflection* job, const Block* group, Num[Floating]* x, Index vectors
) noexcept nogil:
    cdef Index i, row
    for i in range(group.swap_count):
        row = group.first_swap + (i if job.adjoint else group.swap_count - 1 - i)
        swap_vectors(x + row * vectors, x + job.q.swaps[row] * vectors, 0, vectors)


cdef inline void apply_blocks(
    const Reflection* job, Num[Floating]* x, Index vectors
) noexcept nogil:
    cdef Index most = most_vectors(x), rows = job.target.rows, i
    for i in range(job.block_count):
        if job.adjoint:
            swap_rows(job, &job.blocks[i], x, vectors)
        if job.blocks[i].is_identity:
            pass
        elif vectors == 1:
            apply_block(&job.blocks[i], x, rows, 1)
        elif most >= 2 and vectors == 2:
            apply_block(&job.blocks[i], x, rows, 2)
        elif most >= 3 and vectors == 3:
            apply_block(&job.blocks[i], x, rows, 3)
        elif most >= 4:
            apply_block(&job.blocks[i], x, rows, 4)
        if not job.adjoint:
            swap_rows(job, &job.blocks[i], x, vectors)


cdef inline void reflect_strip(
    const Reflection* job, Index index, Num[Floating]* x
) noexcept nogil:
    cdef Index m = job.target.rows, n = job.source.rows
    cdef Index all_vectors = ceiling_divide(job.target.columns, x.width)
    cdef Index first = index * all_vectors // job.strips
    cdef Index vectors = (index + 1) * all_vectors // job.strips - first, left = first * x.width
    cdef Index count = min(vectors * x.width, job.target.columns - left)
    cdef Index given = max(min(job.source.columns - left, count), 0)
    cdef View strip = strided(x, m, count, vectors * sizeof(x[0]), x.itemsize, job.q.taus.dtype)
    clear(x, n * vectors if given == vectors * x.width else 0, m * vectors)
    copy(block(strip, 0, 0, n, given), block(job.source, 0, left, n, given))
    if given < count:
        fill(diagonal(block(strip, left + given, given, m - left - given, count - given)), 1, 0)
    split_parts(x, 0, m * vectors)
    outlined(apply_blocks[Floating], job, x, vectors)
    if x.is_complex:
        store_column(x, x, 0, m * vectors)
    copy(columns_of(job.target, left, left + count), strip)


cdef inline void reflect_strips(
    void* context, Index start, Index stop, Scratch* scratch
) noexcept nogil:
    cdef const Reflection* job = <const Reflection*>context
    job.reflect_range(job, start, stop, scratch, NULL)


cdef inline void reflect_range(
    const Reflection* job, Index start, Index stop, Scratch* scratch, Floating* tag
) noexcept nogil:
    cdef Num[Floating]* x = NULL
    cdef Index index
    x = <Num[Floating]*>take(scratch, job.target.rows * most_vectors(x), sizeof(x[0]))
    if not scratch.failed:
        for index in range(start, stop):
            reflect_strip(job, index, x)


cdef inline void reflect(
    Reflectors q, bint adjoint, View source, View target, Scratch* scratch, int threads,
    Floating* tag,
) noexcept nogil:
    cdef Num[Floating]* type = NULL
    cdef Index count = ceiling_divide(q.vectors.columns, GROUP), i
    cdef Index vectors = ceiling_divide(target.columns, type.width)
    cdef Index rounds = ceiling_divide(vectors, most_vectors(type) * threads)
    cdef Index strips = min(rounds * threads, vectors)
    cdef Mark mark = scratch.used
    cdef Block* blocks = <Block*>take(scratch, count, sizeof(Block))
    cdef Block* group
    cdef Reflection job = Reflection(
        <OnStrips>reflect_range[Floating], q, adjoint, blocks, count, strips, source, target
    )
    if scratch.failed:
        return
    for i in range(count):
        group = &blocks[i if adjoint else count - 1 - i]
        group.top = target.rows - q.vectors.rows + i * GROUP
        group.first_swap = group.top if i else 0
        group.swap_count = group.top + min(q.vectors.columns - i * GROUP, <Index>GROUP)
        group.swap_count = group.swap_count - group.first_swap if q.swaps else 0
        prepare_block(group, q, i * GROUP, adjoint, tag)
    share_range(reflect_strips, &job, strips, 1, scratch, threads)
    scratch.used = mark
