"""Takes a stack of small tensors through several steps of a contraction, one problem per lane.

A task without a chain is for `sum_columns`.
"""

from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport Index, View, ceiling_divide, itemsize, magnitude
from pyblasops._products.contraction.chain cimport Chain, Link, Places, Transfer
from pyblasops._products.kernels.column_sums cimport sum_columns
from pyblasops._products.kernels.layouts cimport CACHE_LINE
from pyblasops._simd.rows cimport T
from pyblasops._simd.table cimport CHAIN_FAMILY, Group, Mover, Run, tables
from pyblasops._simd.vectors cimport ISA, REGISTERS, Floating, Num


cdef extern from * nogil:
    """
    // Without the empty statement, GCC deletes a loop that does nothing else.
    #define prefetch(place) do { __builtin_prefetch(place, 0, 2); asm volatile(""); } while (0)
    """
    void prefetch(const void* place)

cdef enum:
    LARGEST_TILE = 4
    FORESEEN_STREAMS = 8  # that the processor follows by itself

# The groups of a block that one link works on.
cdef struct Block:
    char* work
    Index groups
    Index left_step  # to the next group: a vector, or 0 if there is only one
    Index right_step

ctypedef void (*Multiplier)(const Link* link, Block block, void* tag) noexcept nogil


cdef inline void multiply_tile(
    Index height, Index width, const Link* link, Block block, Places batch, const Places* rows,
    const Places* columns, Floating* tag,
) noexcept nogil:
    """A width of 0 stands for one column of plain sums."""
    cdef Num[Floating] sums[LARGEST_TILE * LARGEST_TILE]
    cdef Num[Floating] left
    cdef const char* lefts[LARGEST_TILE]
    cdef const char* rights[LARGEST_TILE]
    cdef const Places* terms = link.terms.places
    cdef char* results = block.work + batch.result
    cdef Index depth = link.terms.length, stored = max(width, 1), group, term, i, j, x, y
    for i in range(height):
        lefts[i] = block.work + batch.left + rows[i].left
    for j in range(width):
        rights[j] = block.work + batch.right + columns[j].right
    for group in range(block.groups):
        for i in range(height * stored):
            sums[i] = 0.0
        for term in range(depth):
            x = terms[term].left + group * block.left_step
            y = terms[term].right + group * block.right_step
            for i in range(height):
                left = (<const Num[Floating]*>(lefts[i] + x))[0]
                if width == 0:
                    sums[i] += left
                for j in range(width):
                    sums[i * width + j].add_product(
                        left, (<const Num[Floating]*>(rights[j] + y))[0]
                    )
        for i in range(height):
            for j in range(stored):
                (<Num[Floating]*>(results + rows[i].result + columns[j].result))[group] = (
                    sums[i * stored + j]
                )


cdef inline void multiply_in_tiles(
    Index height, Index width, const Link* link, Block block, Floating* tag
) noexcept nogil:
    """The last tile of a line may overlap the one before it."""
    cdef Index m = link.rows.length, n = link.columns.length, stored = max(width, 1), batch, i, j
    for batch in range(link.batches.length):
        i = 0
        while i < m:
            j = 0
            while j < n:
                multiply_tile(
                    height, width, link, block, link.batches.places[batch],
                    link.rows.places + min(i, m - height), link.columns.places + min(j, n - stored),
                    tag,
                )
                j += stored
            i += height


cdef inline Index covered(Index length, Index tile) noexcept nogil:
    return ceiling_divide(length, tile) * tile


cdef void multiply(const Link* link, Block block, Floating* tag) noexcept nogil:
    cdef Num[Floating]* type = NULL
    cdef Index m = link.rows.length, n = link.columns.length, wide = 4 if REGISTERS > 16 else 2
    if not link.right_sources:
        multiply_in_tiles(1, 0, link, block, tag)
    elif m == 1:
        multiply_in_tiles(1, 1, link, block, tag)
    elif n == 1 and (m == 2 or m == 4):
        multiply_in_tiles(2, 1, link, block, tag)
    elif n == 1 or type.is_complex and m == 3:
        multiply_in_tiles(3, 1, link, block, tag)
    elif type.is_complex or m < 4 and n < 3 or n < min(wide, 3):
        multiply_in_tiles(2, 2, link, block, tag)
    elif n == 3 or n > 3 and covered(m, 3) * covered(n, 3) < covered(m, 4) * covered(n, wide):
        multiply_in_tiles(3, 3, link, block, tag)
    else:
        multiply_in_tiles(4, wide, link, block, tag)


cdef void transfer(
    const Chain* chain, int operand, const View* source, char* work, Group problems, Index lanes
) noexcept nogil:
    """The mover sees a line as a column, and the block's groups as further columns."""
    cdef const Transfer* plan = &chain.transfers[operand]
    cdef Mover move = tables[ISA].movers[<int>source.dtype][operand == chain.operands - 1]
    cdef Index whole = problems.count // lanes, rest = problems.count - whole * lanes, line
    cdef View view = source[0]
    cdef const Places* places
    view.rows, view.row_stride, view.column_stride = plan.length, plan.stride, lanes * view.step
    for line in range(plan.lines.length):
        places = &plan.lines.places[line]
        view.data = source.data + places.left
        if whole:
            view.columns = whole
            move(work + places.result, chain.groups, &view, Group(problems.first, lanes))
        if rest:
            view.columns = 1
            move(
                work + places.result + whole * lanes * itemsize(view.dtype), chain.groups, &view,
                Group(problems.first + whole * lanes, rest),
            )


cdef inline void prefetch_bytes(const char* start, Index size) noexcept nogil:
    cdef Index line
    for line in range(ceiling_divide(size, CACHE_LINE)):
        prefetch(start + line * CACHE_LINE)


cdef void prefetch_block(const Transfer* plan, const View* view, Group problems) noexcept nogil:
    """Fetch the next block while this one is multiplied."""
    cdef Index step = magnitude(view.step), size = problems.count * step, line, i
    cdef Index numbers = plan.lines.length * plan.length
    cdef const char* first = view.data + problems.first * view.step - (size if view.step < 0 else 0)
    if plan.length > 1 and magnitude(plan.stride) > step:  # the stack is innermost
        if step <= CACHE_LINE and numbers > FORESEEN_STREAMS:
            for line in range(plan.lines.length):
                for i in range(plan.length):
                    prefetch_bytes(first + plan.lines.places[line].left + i * plan.stride, size)
    elif step <= CACHE_LINE * numbers:  # few of its cache lines are skipped
        prefetch_bytes(first, size)


cdef void follow(Run* run, Multiplier multiplier, Index lanes, Index vector) noexcept nogil:
    cdef const Chain* chain = <const Chain*>run.options.details
    cdef char* work = <char*>take(run.scratch, chain.bytes, 1)
    cdef const Link* link
    cdef Group problems = Group(0, 0), following
    cdef Index groups
    cdef unsigned varying = 0
    cdef int last = chain.operands - 1, i
    for i in range(chain.operands):
        varying |= (run.views[i].step != 0) << i
    while problems.first < run.count and not run.scratch.failed:
        problems.count = min(run.count - problems.first, chain.groups * lanes)
        groups = ceiling_divide(problems.count, lanes)
        for i in range(last):
            if varying >> i & 1:
                transfer(chain, i, &run.views[i], work, problems, lanes)
            elif problems.first == 0:
                transfer(chain, i, &run.views[i], work, Group(0, lanes), lanes)
        following.first = problems.first + problems.count
        following.count = min(run.count - following.first, problems.count)
        for i in range(chain.operands):
            prefetch_block(&chain.transfers[i], &run.views[i], following)
        for i in range(chain.link_count):
            link = &chain.links[i]
            if link.result_sources & varying or problems.first == 0:
                multiplier(
                    link,
                    Block(
                        work, groups if link.result_sources & varying else 1,
                        vector if link.left_sources & varying else 0,
                        vector if link.right_sources & varying else 0,
                    ),
                    NULL,
                )
        transfer(chain, last, &run.views[last], work, problems, lanes)
        problems.first += problems.count


cdef void entry(Run* run, T* tag) noexcept nogil:
    cdef Num[T]* type = NULL
    if run.options.details == NULL:
        sum_columns(run, tag)
    elif T in Floating:
        follow(run, <Multiplier>multiply[T], type.width, sizeof(Num[T]))


cdef int FAMILY = CHAIN_FAMILY
include "pyblasops/_simd/register_integers.pxi"
