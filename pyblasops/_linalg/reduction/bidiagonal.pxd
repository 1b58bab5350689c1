# Golub and Kahan's reduction of a tall matrix, with one pass over it per step.
#
# A step needs t = A^H x for its left reflector x, and A times its right reflector. That one is a
# multiple of the row that the left one leaves, and each element of the row is known as soon as its
# column's t is. So the column is added into the second product while it is still in cache (Howell,
# Demmel, Fulton, Hammarling and Marmol, 2008). The step's update, A -= u y^H + z v^H, waits for
# the next pass.

from libc.math cimport INFINITY, fabs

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
    put_element,
    split_parts,
    store_column,
    swap_vectors,
    totals,
    work_for,
)
from pyblasops._linalg.reduction.entries cimport GROUP, Reduction
from pyblasops._linalg.reduction.pivots cimport choose_pivot, swap_elements, swap_in_block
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


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* place)

cdef enum:
    # The row is scaled by a guess of its size, or its product with A could leave the range. The
    # product is made again if the guess was off by more than this factor.
    GUESS_MARGIN = 256

cdef struct GeneralPass:
    View a
    Index step
    Index height  # in vectors
    Index pitch  # between the shares' sums
    double guess  # of the size of the row
    void* tau
    # These have an element for each row:
    void* u
    void* z
    void* x
    void* sums
    # And these for each column:
    void* y
    void* v
    void* t
    void* row  # conjugated
    Shares shares


cdef inline void update_group(
    const GeneralPass* job, Index left, Num[Floating]* sums
) noexcept nogil:
    """Update a few columns, and leave in the lanes of `sums` their products with x."""
    cdef Num[Floating]* u = <Num[Floating]*>job.u
    cdef Num[Floating]* z = <Num[Floating]*>job.z
    cdef Num[Floating]* x = <Num[Floating]*>job.x
    cdef Num[Floating]* columns[<int>GROUP]
    cdef Num[Floating] u_weights[<int>GROUP]
    cdef Num[Floating] z_weights[<int>GROUP]
    cdef Num[Floating] value, u_rows, z_rows, x_rows
    cdef Index height = job.height, i, j
    for j in range(columns_together(x, True)):
        columns[j] = column_of(job.a, left + j, <Floating*>NULL)
        u_weights[j] = element(<Num[Floating]*>job.y, left + j).conj()
        z_weights[j] = element(<Num[Floating]*>job.v, left + j).conj()
        sums[j] = 0.0
    for i in range(<size_t>job.step // x.width, height):
        u_rows = u[i]
        z_rows = z[i]
        x_rows = x[i]
        for j in range(columns_together(x, True)):
            value = columns[j][i]
            value.subtract_product(u_rows, u_weights[j])
            value.subtract_product(z_rows, z_weights[j])
            columns[j][i] = value
            sums[j].add_product(value.conj(), x_rows)


cdef inline void add_group(
    const GeneralPass* job, Index left, Num[Floating]* weights, Num[Floating]* sums, Index ahead
) noexcept nogil:
    """Add a few weighted columns into the sums, and fetch those that lie so many `ahead`."""
    cdef Num[Floating]* columns[<int>GROUP]
    cdef Num[Floating] scalars[<int>GROUP]
    cdef Num[Floating] value
    cdef Index height = job.height, distance = ahead * job.a.column_stride, i, j
    for j in range(columns_together(sums, True)):
        columns[j] = column_of(job.a, left + j, <Floating*>NULL)
        scalars[j] = element(weights, <size_t>(left + j) % sums.width)
    for i in range(<size_t>job.step // sums.width, height):
        value = sums[i]
        for j in range(columns_together(sums, True)):
            value.add_product(columns[j][i], scalars[j])
            if ahead:
                prefetch(<char*>&columns[j][i] + distance)
        sums[i] = value


cdef inline void pass_over_columns(GeneralPass* job, int thread, Floating* tag) noexcept nogil:
    """One share. A panel has as many columns as a vector has lanes."""
    cdef int share = claim_share(&job.shares, thread)
    cdef Num[Floating]* sums = <Num[Floating]*>job.sums + share * job.pitch
    cdef Num[Floating] dots[<int>GROUP]
    cdef Num[Floating] tau = (<Num[Floating]*>job.tau)[0], t, row, weights
    cdef Index width = sums.width, group = columns_together(sums, True), k = job.step, i, j, c
    cdef Index panel, left
    cdef Real[Floating] lanes = lane_numbers(tag), scale
    cdef Panels panels = panels_of(
        &job.shares, share, (k + 1) // width, ceiling_divide(job.a.columns, width)
    )
    scale = job.guess
    scale = scale.binade().inverse_power()
    clear(sums, k // width, job.height)
    for i in range(panels.count):
        panel = panels.first + i * panels.stride
        t = row = 0.0
        for j in range(width // group):
            left = panel * width + j * group
            if left + group <= k + 1 or left >= job.a.columns:
                continue
            update_group(job, left, &dots[0])
            t = (lanes < <double>(j * group)).select(t, totals(&dots[0], group) * tau)
            for c in range(group):
                row = (lanes == <double>(j * group + c)).select(
                    element(column_of(job.a, left + c, tag), k), row
                )
            weights = (lanes > <double>(k - panel * width)).select(row.conj() - t, 0.0) * scale
            add_group(job, left, &weights, sums, 0)
        t.keep_first(min(job.a.columns - panel * width, width))
        (<Num[Floating]*>job.t)[panel] = t
        (<Num[Floating]*>job.row)[panel] = row.conj() - t


cdef inline void fetch_row(GeneralPass* job, Floating* tag) noexcept nogil:
    """In place of a pass that would change nothing. It leaves no sums."""
    cdef Num[Floating]* row = <Num[Floating]*>job.row
    cdef Index start = (job.step + 1) // row.width, j
    cdef Index stop = ceiling_divide(job.a.columns, row.width)
    clear(<Num[Floating]*>job.t, start, stop)
    clear(row, start, stop)
    for j in range(job.step + 1, job.a.columns):
        put_element(row, j, element(column_of(job.a, j, tag), job.step).conj())
    job.guess = INFINITY


cdef inline void multiply_again(const GeneralPass* job, Num[Floating]* reflector) noexcept nogil:
    """The sums become A times the right reflector."""
    cdef Num[Floating]* sums = <Num[Floating]*>job.sums
    cdef Index group = columns_together(sums, True), left = (job.step + 1) // group * group
    clear(sums, job.step // sums.width, job.height)
    while left < job.a.columns:
        add_group(job, left, reflector + left // sums.width, sums, 0)
        left += group


cdef inline void find_z(
    GeneralPass* job, Num[Floating] tau, Num[Floating] multiplier, double beta
) noexcept nogil:
    """z = tau (A - x t^H) g for the right reflector g, which is multiplier (row - beta e)."""
    cdef Num[Floating]* sums = <Num[Floating]*>job.sums
    cdef Num[Floating]* x = <Num[Floating]*>job.x
    cdef Num[Floating]* z = <Num[Floating]*>job.z
    cdef Num[Floating]* reflector = <Num[Floating]*>job.row
    cdef Num[Floating]* leading = column_of(job.a, job.step + 1, <Floating*>NULL)
    cdef Index start = job.step // x.width, i
    cdef Num[Floating] overlap = inner(
        <Num[Floating]*>job.t, reflector, (job.step + 1) // x.width,
        ceiling_divide(job.a.columns, x.width),
    )
    cdef Real[Floating] power
    cdef int share
    power = job.guess
    power = power.binade()
    if is_zero(tau):
        clear(z, start, job.height)
    elif max(job.guess / GUESS_MARGIN, x.tiny) < fabs(beta) < job.guess * GUESS_MARGIN:
        for share in range(1, job.shares.count):
            for i in range(start, job.height):
                sums[i] += sums[share * job.pitch + i]
        multiplier = multiplier * power
        power = power.inverse_power() * beta
        for i in range(start, job.height):
            z[i] = ((sums[i] - leading[i] * power) * multiplier - x[i] * overlap) * tau
    else:
        multiply_again(job, reflector)
        for i in range(start, job.height):
            z[i] = (sums[i] - x[i] * overlap) * tau


cdef inline void pivot_rows(
    const Reduction* r, GeneralPass* job, Index k, Floating* tag
) noexcept nogil:
    cdef Index choice = choose_pivot(r.left, <Num[Floating]*>job.x, k, r.a.rows), j
    if choice != k:
        swap_elements(<Num[Floating]*>job.x, k, choice)
        swap_elements(<Num[Floating]*>job.u, k, choice)
        swap_elements(<Num[Floating]*>job.z, k, choice)
        swap_in_block(r.left.vectors, k, choice, tag)
        for j in range(k + 1, r.a.columns):
            swap_elements(column_of(r.a, j, tag), k, choice)


cdef inline void pivot_columns(
    const Reduction* r, GeneralPass* job, Index k, Floating* tag
) noexcept nogil:
    cdef Num[Floating]* row = <Num[Floating]*>job.row
    cdef Index choice = choose_pivot(r.right, row if k else <Num[Floating]*>NULL, k, r.a.columns)
    swap_vectors(
        column_of(r.a, k, tag), column_of(r.a, choice, tag), max(k - 1, 0) // row.width, job.height
    )
    if k:
        swap_elements(row, k, choice)
        swap_elements(<Num[Floating]*>job.t, k, choice)
        swap_in_block(r.right.vectors, k - 1, choice - 1, tag)


cdef inline void bidiagonalise(
    const Reduction* r, Scratch* scratch, int threads, Floating* tag
) noexcept nogil:
    cdef Num[Floating] tau, right_tau, multiplier, u_weight, z_weight, value
    cdef Index n = r.a.columns, width = tau.width, i, k
    cdef Index height = ceiling_divide(r.a.rows, width), length = ceiling_divide(n, width)
    cdef Index pitch = height + SEPARATION
    cdef Num[Floating]* memory = <Num[Floating]*>take(
        scratch, 4 * length + (3 + threads) * pitch, sizeof(tau)
    )
    cdef Num[Floating]* x
    cdef Num[Floating]* column
    cdef double* diagonal = <double*>r.bands.data
    cdef double* couplings = <double*>at(r.bands, 0, 1)
    cdef GeneralPass job
    cdef bint is_pending = False
    if scratch.failed:
        return
    clear(memory, 0, 4 * length + 3 * pitch)
    job.a, job.height, job.pitch, job.tau, job.guess = r.a, height, pitch, &tau, 0
    job.y, job.v, job.t, job.row = memory, memory + length, memory + 2 * length, memory + 3 * length
    memory += 4 * length
    job.u, job.z, job.x, job.sums = memory, memory + pitch, memory + 2 * pitch, memory + 3 * pitch
    open_shares(&job.shares, threads)
    for k in range(n):
        split_parts(column_of(r.a, k, tag), 0, height)
    if r.right.swaps:
        pivot_columns(r, &job, 0, tag)
    for k in range(n):
        column, x = column_of(r.a, k, tag), <Num[Floating]*>job.x
        u_weight = element(<Num[Floating]*>job.y, k).conj()
        z_weight = element(<Num[Floating]*>job.v, k).conj()
        for i in range(k // width, height):
            value = column[i]
            value.subtract_product((<Num[Floating]*>job.u)[i], u_weight)
            value.subtract_product((<Num[Floating]*>job.z)[i], z_weight)
            x[i] = value
        if r.left.swaps:
            pivot_rows(r, &job, k, tag)
        tau = make_reflector(x, k, height, diagonal + k, &multiplier)
        tau.store_lane(0, at(r.left.taus, k, 0))
        store_column(column, x, k // width, height)
        if k + 1 == n:
            break
        # With these zeros, a pass leaves alone the finished columns of its first group.
        clear_before(<Num[Floating]*>job.y, k + 1)
        clear_before(<Num[Floating]*>job.v, k + 1)
        job.step, job.guess = k, job.guess or fabs(diagonal[k])
        if is_pending or not is_zero(tau):
            run_step(
                <Pass>pass_over_columns[Floating], &job, &job.shares,
                work_for((r.a.rows - k) * (n - k), x), threads,
            )
        else:
            fetch_row(&job, tag)
        clear_before(<Num[Floating]*>job.t, k + 1)
        if r.right.swaps:
            pivot_columns(r, &job, k + 1, tag)
        right_tau = make_reflector(
            <Num[Floating]*>job.row, k + 1, length, couplings + k, &multiplier
        )
        right_tau.store_lane(0, at(r.right.taus, k, 0))
        if r.right.vectors.data:
            store_column(
                <Num[Floating]*>at(r.right.vectors, -1, k), <Num[Floating]*>job.row,
                (k + 1) // width, length,
            )
        find_z(&job, right_tau, multiplier, couplings[k])
        job.guess, is_pending = fabs(couplings[k]), not (is_zero(tau) and is_zero(right_tau))
        job.u, job.x, job.y, job.t, job.v, job.row = job.x, job.u, job.t, job.y, job.row, job.v
