"""QR factors, with LAPACK's signs."""

from libc.math cimport NAN, fabs, signbit
from libc.string cimport memcpy

from pyblasops._core.lapack cimport geqrf
from pyblasops._core.scratch cimport Mark, Scratch, take_matrix, take_panel
from pyblasops._core.view cimport (
    NO_MEMORY,
    OK,
    DType,
    Index,
    Status,
    View,
    absent,
    adjoint,
    at,
    block,
    columns_of,
    diagonal,
    epsilon,
    imag_at,
    itemsize,
    put,
    real_at,
    rows_of,
)
from pyblasops._linalg.panels.padded cimport (
    clear,
    fetch_measured,
    in_vectors,
    is_column_major,
    narrow_columns,
    take_measured,
    take_padded,
)
from pyblasops._linalg.panels.schedule cimport Panels, factor_in_panels
from pyblasops._linalg.qr.operands cimport REFLECTORS, TAUS, A, Q, R
from pyblasops._linalg.qr.reflectors cimport find_block_factor, reflect, triangularise
from pyblasops._linalg.qr.tall cimport Tall, is_tall, multiply_by_q, reduce_tall
from pyblasops._linalg.work cimport Work, work_of
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport (
    clear_lower,
    combined,
    copy,
    fill,
    has_nan,
    measure,
    moderating_scale,
    scale,
    set_identity,
    take_copy,
)
from pyblasops._simd.table cimport RAW_QR, Magnitudes
from pyblasops._tasks.ranges cimport share_columns
from pyblasops._tasks.task cimport Problem, lane_count
from pyblasops._tuning.settings cimport block_size

cdef enum:
    NOISE_ROUNDINGS = 100  # an element of Q so near to 0 or 1 may be exactly that in LAPACK

cdef enum:  # widths in columns, and the sizes of the matrix at which they change
    NARROW_PANEL = 16
    MIDDLE_PANEL = 32
    WIDE_PANEL = 64
    NARROW_PANEL_UP_TO = 200  # reflectors
    WIDE_PANEL_FROM = 1000
    NARROW_STRIP = 64
    WIDE_STRIP = 128
    WIDE_STRIP_FROM = 512  # rows

cdef struct Reflectors:
    View vectors  # below the diagonal blocks; R lies above them
    View factors  # of each panel's block reflector, one below the other
    View corners  # the blocks of R's diagonal, likewise
    View q
    # The columns of a wide matrix beyond its square part, and their places in R.
    View rest
    View rest_of_r
    double scale  # by which the matrix is multiplied


cdef inline View square_of(View squares, Index start, Index stop) noexcept nogil:
    return block(squares, start, 0, stop - start, stop - start)


cdef inline View panel_of(Reflectors* h, Index start, Index stop) noexcept nogil:
    return block(h.vectors, start, start, h.vectors.rows - start, stop - start)


cdef bint factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Reflectors* h = <Reflectors*>job.extra
    triangularise(
        panel_of(h, start, stop), square_of(h.factors, start, stop),
        square_of(h.corners, start, stop), True, scratch,
    )
    return True


cdef void update_columns(
    Panels* job, Index start, Index stop, Index left, Index right, Scratch* scratch
) noexcept nogil:
    cdef Reflectors* h = <Reflectors*>job.extra
    reflect(
        panel_of(h, start, stop), adjoint(square_of(h.factors, start, stop)),
        block(job.a, start, left, job.a.rows - start, right - left), scratch,
    )


cdef void form_columns(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    """Apply the reflectors to columns of the identity. Later ones would not change a column."""
    cdef Reflectors* h = <Reflectors*>context
    cdef View q = take_padded(scratch, h.q.rows, right - left, h.vectors.dtype)
    cdef Index width = h.factors.columns, steps = h.factors.rows, stop, zeros
    cdef Index start = (min(right, steps) - 1) // width * width
    if scratch.failed:
        return
    clear(q)
    fill(diagonal(rows_of(q, left, q.rows)), 1, 0)
    while start >= 0:
        stop = min(start + width, steps)
        zeros = max(start - left, 0) & -lane_count(q.dtype)
        reflect(
            panel_of(h, start, stop), square_of(h.factors, start, stop),
            columns_of(rows_of(q, start, q.rows), zeros, q.columns), scratch,
        )
        start -= width
    copy(columns_of(h.q, left, right), q)


cdef void form_narrow(Reflectors* h, Scratch* scratch) noexcept nogil:
    """Q = I - V (T V_top^H). Its short rows would waste most of each vector if they were padded."""
    cdef Index n = h.q.columns
    cdef View v = panel_of(h, 0, n), top = take_matrix(scratch, n, n, v.dtype)
    cdef View weights = take_panel(scratch, n, n, v.dtype, True)
    if scratch.failed:
        return
    multiply(1, h.factors, adjoint(rows_of(v, 0, n)), 0, weights, scratch, 1)
    set_identity(top)
    multiply(-1, rows_of(v, 0, n), weights, 1, top, scratch, 1)
    copy(rows_of(h.q, 0, n), top)
    multiply(-1, rows_of(v, n, v.rows), weights, 0, rows_of(h.q, n, v.rows), scratch, 1)


cdef void reduce_rest(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    cdef Reflectors* h = <Reflectors*>context
    cdef Index m = h.rest.rows, start = 0, stop
    cdef View c = take_padded(scratch, m, right - left, h.vectors.dtype)
    if scratch.failed:
        return
    fetch_measured(c, columns_of(h.rest, left, right), scratch)
    scale(c, h.scale)
    while start < m:
        stop = min(start + h.factors.columns, m)
        reflect(
            panel_of(h, start, stop), adjoint(square_of(h.factors, start, stop)),
            rows_of(c, start, m), scratch,
        )
        start = stop
    scale(c, 1 / h.scale)
    copy(columns_of(h.rest_of_r, left, right), c)


cdef bint recover_signs(View q, View signs, Scratch* scratch) noexcept nogil:
    """The signs that make a Q's columns LAPACK's, from its top block (Ballard and others, 2014).

    False if a column had a zero pivot or needed no reflector, since Q cannot show its sign then.
    """
    cdef Index n = q.rows, j, rest
    cdef double real, imag, sign, square, noise = NOISE_ROUNDINGS * epsilon(q.dtype)
    cdef View multipliers = take_matrix(scratch, n, 2, q.dtype)
    cdef View reciprocal = block(multipliers, 0, 1, 1, 1)
    if scratch.failed:
        return False
    fill(signs, 0, 0)
    for j in range(n):
        real, imag, rest = real_at(q, j, j), imag_at(q, j, j), n - j - 1
        if not noise < fabs(real) < 1 - noise:
            return False
        sign = -1 if real > 0 else 1
        put(at(signs, j, j), q.dtype, sign, 0)
        square = (real - sign) * (real - sign) + imag * imag
        put(reciprocal.data, q.dtype, (real - sign) / square, -imag / square)
        multipliers.rows, multipliers.columns = rest, 1
        multiply(1, block(q, j + 1, j, rest, 1), reciprocal, 0, multipliers, scratch, 1)
        multiply(
            -1, multipliers, block(q, j, j + 1, 1, rest), 1,
            block(q, j + 1, j + 1, rest, rest), scratch, 1
        )
    return not scratch.failed


cdef bint factor_tall(Problem* p) noexcept nogil:
    cdef Index n = p.views[A].columns, i
    cdef View top = take_matrix(p.scratch, n, n, p.dtype)
    cdef View signs = take_matrix(p.scratch, n, n, p.dtype)
    cdef Tall* tall = reduce_tall(p.views[A], absent(), p.dtype, True, p.scratch, p.threads)
    if tall == NULL:
        return False
    set_identity(signs)
    multiply_by_q(tall, signs, top, p.scratch, 1)
    if p.scratch.failed or not recover_signs(top, signs, p.scratch):
        return False
    for i in range(n):
        scale(block(tall.r, i, i, 1, n - i), real_at(signs, i, i))
    copy(p.views[R], tall.r)
    if p.views[Q].data:
        multiply_by_q(tall, signs, p.views[Q], p.scratch, p.threads)
    return True


cdef bint has_negative_zero(View column) noexcept nogil:
    cdef Index i
    for i in range(column.rows):
        if real_at(column, i, 0) == 0 and signbit(real_at(column, i, 0)):
            return True
    return False


cdef Index panel_width(Index steps, DType dtype) noexcept nogil:
    cdef Index width = MIDDLE_PANEL if steps < WIDE_PANEL_FROM else WIDE_PANEL
    if steps <= NARROW_PANEL_UP_TO:
        width = NARROW_PANEL
    return min(in_vectors(block_size(width), dtype), steps)


cdef inline Index strip_columns(Index rows) noexcept nogil:
    """Of the columns to which one thread applies all the reflectors."""
    return NARROW_STRIP if rows < WIDE_STRIP_FROM else WIDE_STRIP


cdef void form_q(Work work, Reflectors* h) noexcept nogil:
    cdef Index steps = h.factors.rows
    if h.q.columns == steps <= narrow_columns(work.dtype):
        form_narrow(h, work.scratch)
    else:
        share_columns(
            form_columns, h, h.q.columns, strip_columns(h.q.rows), work.scratch, work.threads
        )


cdef void form_lapacks_q(Work work, Reflectors* h, View taus) noexcept nogil:
    """It overwrites R."""
    cdef Index steps = taus.rows, width = panel_width(steps, work.dtype), start = 0, stop
    h.factors = take_padded(work.scratch, steps, width, work.dtype)
    while start < steps and not work.scratch.failed:
        stop = min(start + width, steps)
        find_block_factor(
            panel_of(h, start, stop), rows_of(taus, start, stop),
            square_of(h.factors, start, stop), work.scratch,
        )
        start = stop
    if not work.scratch.failed:
        form_q(work, h)


cdef void factor_in_blocks(Work work, Reflectors* h, View taus) noexcept nogil:
    """Leave in `h.vectors` and `taus` what geqrf would, and form what else `h` asks for."""
    cdef View a = h.vectors
    cdef Index steps = a.columns, j, above, count
    cdef Panels job
    job.steps, job.width = steps, panel_width(steps, work.dtype)
    h.factors = take_padded(work.scratch, steps, job.width, work.dtype)
    h.corners = take_panel(work.scratch, steps, job.width, work.dtype, True)
    job.a, job.extra, job.factor, job.update = a, h, factor_panel, update_columns
    job.finish = NULL
    if work.scratch.failed or not factor_in_panels(&job, work.scratch, work.threads):
        return
    form_q(work, h)
    share_columns(
        reduce_rest, h, h.rest.columns, strip_columns(a.rows), work.scratch, work.threads
    )
    for j in range(steps):
        above = j % job.width
        count = min(job.width - above, steps - j)
        if is_column_major(a):
            copy(block(a, j, j, 1, count), block(h.corners, j, above, 1, count))
        else:
            memcpy(at(a, j, j), at(h.corners, j, above), count * itemsize(a.dtype))
        put(at(taus, j, 0), taus.dtype, real_at(h.factors, j, above), imag_at(h.factors, j, above))


cdef Status qr_blocked(Problem* p) noexcept nogil:
    cdef bint raw = p.options.operation == RAW_QR
    cdef Index m = p.views[A].rows, n = p.views[A].columns, steps = min(m, n), j
    cdef View q = absent() if raw else p.views[Q]
    cdef Magnitudes size
    if steps == 0:
        set_identity(q)
        return OK
    # A zero pivot's sign decides that of its row of R. Whether a -0 lasts until it is the pivot
    # depends on the order of the updates, so only LAPACK itself gives LAPACK's signs then.
    cdef bint needs_lapack = has_negative_zero(diagonal(p.views[A]))
    if not (raw or needs_lapack) and p.views[R].rows == n and is_tall(m, n):
        if factor_tall(p):
            return OK
    p.scratch.used = Mark(0, 0)
    cdef View r = p.views[REFLECTORS] if raw else p.views[R], a
    cdef View taus = take_matrix(p.scratch, steps, 1, p.dtype)
    cdef Reflectors h
    h.q, h.rest = q, columns_of(p.views[A], steps, n)
    if needs_lapack:
        a = take_copy(p.scratch, p.views[A], p.dtype)
        size = measure(p.views[A])
    else:
        a = take_measured(
            work_of(p), columns_of(p.views[A], 0, steps), panel_width(steps, p.dtype), &size
        )
        size = combined(size, measure(h.rest))
    if p.scratch.failed:
        return NO_MEMORY
    if has_nan(size):
        fill(p.views[Q], NAN, NAN)
        fill(p.views[R], NAN, NAN)
        if not raw:
            clear_lower(r)
        return OK
    h.vectors, h.rest_of_r = a, columns_of(r, steps, n)
    h.scale = moderating_scale(size.largest, p.dtype)
    scale(a, h.scale)
    if needs_lapack:
        geqrf(a, taus, p.scratch)
    else:
        factor_in_blocks(work_of(p), &h, taus)
    if p.scratch.failed:
        return NO_MEMORY
    for j in range(a.columns):
        scale(block(a, 0, j, min(j + 1, steps), 1), 1 / h.scale)
    copy(columns_of(r, 0, a.columns), rows_of(a, 0, r.rows))
    if raw:
        copy(p.views[TAUS], taus)
        return OK
    clear_lower(r)
    if needs_lapack and q.data:
        form_lapacks_q(work_of(p), &h, taus)
    return OK
