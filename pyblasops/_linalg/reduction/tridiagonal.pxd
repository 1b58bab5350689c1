# Householder's reduction of a Hermitian matrix, with one pass over its lower triangle per step.
#
# A step needs y = A x for its reflector x, and ends with A -= v w^H + w v^H. That update waits for
# a later pass, which makes it just before it uses each element. While the matrix is too large for
# the caches, several updates wait together, so that most passes only read it.

from pyblasops._core.scratch cimport Scratch, take
from pyblasops._core.view cimport Index, View, at, ceiling_divide
from pyblasops._linalg.reduction.columns cimport (
    clear,
    clear_before,
    column_of,
    columns_together,
    element,
    inner,
    is_zero,
    lane_numbers,
    make_reflector,
    split_parts,
    store_column,
    totals,
    work_for,
)
from pyblasops._linalg.reduction.entries cimport GROUP, Reduction
from pyblasops._linalg.reduction.pivots cimport (
    choose_pivot,
    swap_elements,
    swap_hermitian,
    swap_in_block,
)
from pyblasops._linalg.reduction.shares cimport (
    SEPARATION,
    Panels,
    Pass,
    Shares,
    claim_share,
    open_shares,
    panels_of,
    run_step,
)
from pyblasops._simd.vectors cimport Floating, Num, Real
from pyblasops._tuning.settings cimport tuning

cdef enum:
    MOST_LANES = 16
    MOST_WAITING = 6  # updates
    CACHED_BYTES = 16 << 20  # up to here, writing the triangle costs little more than reading it

cdef struct HermitianPass:
    View a
    Index first  # column that is still to be reduced
    Index height  # in vectors
    Index pitch  # between the arrays below
    Index updates  # that this pass makes: 0, 1 or MOST_WAITING
    void* pairs  # the v and w of each update that waits
    void* x
    void* y  # one for each share
    Shares shares


cdef inline void update_rows(
    Num[Floating]* values, Num[Floating]** columns, Index i, Num[Floating]* pairs, Index pitch,
    Num[Floating]* weights, Index updates,
) noexcept nogil:
    """Vector i of each column of a group, which is also left in `values`."""
    cdef Num[Floating] rows
    cdef Index j, p
    for j in range(columns_together(values, not updates)):
        values[j] = columns[j][i]
        if not updates:
            values[j].keep_in_register()
    for p in range(2 * updates):
        rows = pairs[p * pitch + i]
        for j in range(columns_together(values, not updates)):
            values[j].subtract_product(rows, weights[p * GROUP + j])
    if updates:
        for j in range(columns_together(values, not updates)):
            columns[j][i] = values[j]


cdef inline void pass_over_group(
    const HermitianPass* job, Index left, Index updates, Num[Floating]* y, Num[Floating]* dots
) noexcept nogil:
    """Update a few columns and add them into y. `dots` get what their mirror images add."""
    cdef Num[Floating]* pairs = <Num[Floating]*>job.pairs
    cdef Num[Floating]* x = <Num[Floating]*>job.x
    cdef Num[Floating]* columns[<int>GROUP]
    cdef Num[Floating] weights[2 * <int>MOST_WAITING * <int>GROUP]
    cdef Num[Floating] x_weights[<int>GROUP]
    cdef Num[Floating] sums[<int>GROUP]
    cdef Num[Floating] values[<int>GROUP]
    cdef Num[Floating] x_rows, y_rows
    cdef Index top = <size_t>left // y.width, height = job.height, pitch = job.pitch, i, j, p
    cdef Real[Floating] below = lane_numbers(<Floating*>NULL) - <double>(left - top * y.width)
    for j in range(columns_together(y, not updates)):
        columns[j] = column_of(job.a, left + j, <Floating*>NULL)
        x_weights[j] = element(x, left + j)
        for p in range(2 * updates):
            weights[p * GROUP + j] = element(pairs + (p ^ 1) * pitch, left + j).conj()
    update_rows(&values[0], &columns[0], top, pairs, pitch, &weights[0], updates)
    y_rows = y[top]
    for j in range(columns_together(y, not updates)):
        y_rows.add_product((below < <double>j).select(0.0, values[j]), x_weights[j])
        sums[j] = (below > <double>j).select(values[j].conj(), 0.0) * x[top]
    y[top] = y_rows
    for i in range(top + 1, height):
        update_rows(&values[0], &columns[0], i, pairs, pitch, &weights[0], updates)
        x_rows = x[i]
        y_rows = y[i]
        for j in range(columns_together(y, not updates)):
            y_rows.add_product(values[j], x_weights[j])
            sums[j].add_product(values[j].conj(), x_rows)
        y[i] = y_rows
    for j in range(columns_together(y, not updates)):
        dots[j] = sums[j]


cdef inline void pass_over_panels(
    HermitianPass* job, int share, Index updates, Floating* tag
) noexcept nogil:
    """A panel has as many columns as a vector has lanes."""
    cdef Num[Floating]* y = <Num[Floating]*>job.y + share * job.pitch
    cdef Num[Floating] dots[<int>MOST_LANES]
    cdef Index start = job.first // y.width, group = columns_together(y, not updates)
    cdef Index panel, left, i
    cdef Panels panels = panels_of(&job.shares, share, start, job.height)
    clear(y, start, job.height)
    for i in range(panels.count):
        panel = panels.first + i * panels.stride
        clear(&dots[0], 0, y.width)
        left = max(panel * y.width, job.first & -group)
        while left < min((panel + 1) * y.width, job.a.columns):
            pass_over_group(job, left, updates, y, &dots[left - panel * y.width])
            left += group
        y[panel] += totals(&dots[0], y.width)


cdef inline void pass_over_triangle(HermitianPass* job, int thread, Floating* tag) noexcept nogil:
    cdef int share = claim_share(&job.shares, thread)
    if job.updates == 0:
        pass_over_panels(job, share, 0, tag)
    elif job.updates == 1:
        pass_over_panels(job, share, 1, tag)
    else:
        pass_over_panels(job, share, MOST_WAITING, tag)


cdef inline void subtract_multiple(
    Num[Floating]* y, Num[Floating]* x, Num[Floating] weight, Index start, Index stop
) noexcept nogil:
    cdef Index i
    for i in range(start, stop):
        y[i].subtract_product(x[i], weight)


cdef inline void fetch_column(
    const HermitianPass* job, Index k, Index waiting, Floating* tag
) noexcept nogil:
    """Into x, as it will be after the updates that wait."""
    cdef Num[Floating]* pairs = <Num[Floating]*>job.pairs
    cdef Num[Floating]* x = <Num[Floating]*>job.x
    cdef Num[Floating]* source = column_of(job.a, k, tag)
    cdef Num[Floating] v_weight, w_weight, value
    cdef Index i, _
    for _ in range(max(waiting, 1)):  # the first pair is zero until there is one
        v_weight = element(pairs + job.pitch, k).conj()
        w_weight = element(pairs, k).conj()
        for i in range(k // x.width, job.height):
            value = source[i]
            value.subtract_product(pairs[i], v_weight)
            value.subtract_product(pairs[job.pitch + i], w_weight)
            x[i] = value
        pairs, source = pairs + 2 * job.pitch, x


cdef inline void pivot(
    const Reduction* r, HermitianPass* job, Index k, Index waiting, Floating* tag
) noexcept nogil:
    cdef Num[Floating]* x = <Num[Floating]*>job.x
    cdef Index choice = choose_pivot(r.left, x if k else <Num[Floating]*>NULL, k, r.a.rows), p
    if choice == k:
        return
    swap_hermitian(r.a, k, choice, tag)
    for p in range(2 * waiting):
        swap_elements(<Num[Floating]*>job.pairs + p * job.pitch, k, choice)
    if k:
        swap_elements(x, k, choice)
        swap_in_block(r.left.vectors, k - 1, choice - 1, tag)


cdef inline Index multiply_by_x(
    HermitianPass* job, Index waiting, int threads, Floating* tag
) noexcept nogil:
    """y = A x. Returns the number of updates that still wait."""
    cdef Num[Floating]* pairs = <Num[Floating]*>job.pairs
    cdef Num[Floating]* x = <Num[Floating]*>job.x
    cdef Num[Floating]* y = <Num[Floating]*>job.y
    cdef Index start = job.first // x.width, rest = job.a.rows - job.first, i, p
    cdef Index elements = rest * rest // 2
    cdef bint is_cached = (
        rest <= 2 * tuning.block if tuning.block else elements * x.itemsize <= CACHED_BYTES
    )
    cdef int share
    job.updates = waiting if waiting == MOST_WAITING or waiting == 1 and is_cached else 0
    for p in range(2 * waiting):  # so that an update leaves alone the finished columns of a group
        clear_before(pairs + p * job.pitch, job.first)
    run_step(<Pass>pass_over_triangle[Floating], job, &job.shares, work_for(elements, x), threads)
    waiting -= job.updates
    for share in range(1, job.shares.count):
        for i in range(start, job.height):
            y[i] += y[share * job.pitch + i]
    for p in range(2 * waiting):
        subtract_multiple(
            y, pairs + p * job.pitch, inner(pairs + (p ^ 1) * job.pitch, x, start, job.height),
            start, job.height,
        )
    return waiting


cdef inline void tridiagonalise(
    const Reduction* r, Scratch* scratch, int threads, Floating* tag
) noexcept nogil:
    cdef Num[Floating] tau, unused
    cdef Real[Floating] overlap
    cdef Index n = r.a.rows, width = tau.width, height = ceiling_divide(n, width), start, i, k
    cdef Index pitch = height + SEPARATION, waiting = 0
    cdef Num[Floating]* pairs = <Num[Floating]*>take(
        scratch, (2 * MOST_WAITING + 1 + threads) * pitch, sizeof(tau)
    )
    cdef Num[Floating]* x = pairs + 2 * MOST_WAITING * pitch
    cdef Num[Floating]* y = x + pitch
    cdef Num[Floating]* v
    cdef HermitianPass job
    if scratch.failed:
        return
    job.a, job.height, job.pitch, job.pairs, job.x, job.y = r.a, height, pitch, pairs, x, y
    open_shares(&job.shares, threads)
    clear(pairs, 0, 2 * pitch)
    for k in range(n):
        split_parts(column_of(r.a, k, tag), k // width, height)
    if r.left.swaps:
        pivot(r, &job, 0, 0, tag)
    for k in range(n):
        fetch_column(&job, k, waiting, tag)
        (<double*>at(r.bands, k, 0))[0] = element(x, k).real().lane(0)
        if k + 1 == n:
            break
        job.first, start = k + 1, (k + 1) // width
        if r.left.swaps:
            pivot(r, &job, k + 1, waiting, tag)
        tau = make_reflector(x, k + 1, height, <double*>at(r.bands, k, 1), &unused)
        tau.store_lane(0, at(r.left.taus, k, 0))
        store_column(column_of(r.a, k, tag), x, start, height)
        if is_zero(tau) or k + 2 == n:  # the last is only a phase, which leaves the diagonal
            continue
        waiting = multiply_by_x(&job, waiting, threads, tag)
        v, waiting = pairs + 2 * waiting * pitch, waiting + 1
        overlap = inner(y, x, start, height).real() * (tau.abs2() * 0.5)
        for i in range(start, height):
            v[i] = x[i]
            v[pitch + i] = y[i] * tau - x[i] * overlap
