"""QR factors, with LAPACK's signs."""

from libc.math cimport NAN, fabs, signbit

from pyblasops._core.lapack cimport geqrf
from pyblasops._core.scratch cimport Mark, Scratch, take_matrix
from pyblasops._core.view cimport (
    NO_MEMORY,
    OK,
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
    put,
    real_at,
    rows_of,
)
from pyblasops._linalg.panels cimport Panels, factor_in_panels
from pyblasops._linalg.qr.operands cimport REFLECTORS, TAUS, A, Q, R
from pyblasops._linalg.qr.reflectors cimport expand, reflect, triangularise
from pyblasops._linalg.qr.tall cimport Tall, is_tall, multiply_by_q, reduce_tall
from pyblasops._linalg.work cimport Work, work_of
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.dense cimport (
    clear_lower,
    copy,
    fill,
    has_nan,
    moderate,
    scale,
    set_identity,
    take_copy,
)
from pyblasops._simd.table cimport RAW_QR, Magnitudes
from pyblasops._tasks.ranges cimport share_columns
from pyblasops._tasks.task cimport Problem
from pyblasops._tuning.settings cimport block_size

cdef enum:
    NOISE_ROUNDINGS = 100  # an element of Q so near to 0 or 1 may be exactly that in LAPACK

cdef struct Reflectors:
    View vectors  # below the diagonal blocks; R lies above them
    View factors  # of each panel's block reflector, side by side
    View corners  # the blocks of R's diagonal, side by side
    View q


cdef inline View square_of(View squares, Index start, Index stop) noexcept nogil:
    return block(squares, 0, start, stop - start, stop - start)


cdef inline View panel_of(Reflectors* h, Index start, Index stop) noexcept nogil:
    return block(h.vectors, start, start, h.vectors.rows - start, stop - start)


cdef void factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Reflectors* h = <Reflectors*>job.extra
    triangularise(
        panel_of(h, start, stop), square_of(h.factors, start, stop),
        square_of(h.corners, start, stop), True, scratch,
    )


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
    cdef View q = take_matrix(scratch, h.q.rows, right - left, h.vectors.dtype)
    cdef Index width = h.factors.rows, steps = h.factors.columns, stop
    cdef Index start = (min(right, steps) - 1) // width * width
    if scratch.failed:
        return
    fill(q, 0, 0)
    fill(diagonal(rows_of(q, left, q.rows)), 1, 0)
    while start >= 0:
        stop = min(start + width, steps)
        reflect(
            panel_of(h, start, stop), square_of(h.factors, start, stop),
            columns_of(rows_of(q, start, q.rows), max(start - left, 0), q.columns), scratch,
        )
        start -= width
    copy(columns_of(h.q, left, right), q)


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


cdef void factor_in_blocks(Work work, View a, View taus, View q) noexcept nogil:
    """Leave in `a` and `taus` what geqrf would, and form q unless it is absent."""
    cdef Index steps = taus.rows, j, above
    cdef Reflectors h
    cdef Panels job
    job.width = min(block_size(16 if steps <= 64 else 32 if steps < 600 else 64), steps)
    h.vectors, h.q = a, q
    h.factors = take_matrix(work.scratch, job.width, steps, work.dtype)
    h.corners = take_matrix(work.scratch, job.width, steps, work.dtype)
    if work.scratch.failed:
        return
    job.a, job.extra, job.factor, job.update = a, &h, factor_panel, update_columns
    factor_in_panels(&job, work.scratch, work.threads)
    cdef Index width = 64 if a.rows < 512 else 128
    share_columns(form_columns, &h, q.columns, width, work.scratch, work.threads)
    for j in range(steps):
        above = j % job.width
        copy(block(a, j - above, j, above + 1, 1), block(h.corners, 0, j, above + 1, 1))
        put(at(taus, j, 0), taus.dtype, real_at(h.factors, above, j), imag_at(h.factors, above, j))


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
    if not (raw or needs_lapack) and p.views[R].rows == n and is_tall(m, n, p.dtype):
        if factor_tall(p):
            return OK
    p.scratch.used = Mark(0, 0)
    cdef View a = take_copy(p.scratch, p.views[A], p.dtype)
    cdef View taus = take_matrix(p.scratch, steps, 1, p.dtype)
    if p.scratch.failed:
        return NO_MEMORY
    cdef double factor = moderate(a, &size)
    if has_nan(size):
        fill(p.views[Q], NAN, NAN)
        fill(p.views[R], NAN, NAN)
        if not raw:
            clear_lower(p.views[R])
        return OK
    if needs_lapack:
        geqrf(a, taus, p.scratch)
    else:
        factor_in_blocks(work_of(p), a, taus, q)
    for j in range(n):
        scale(block(a, 0, j, min(j + 1, steps), 1), 1 / factor)
    if raw:
        copy(p.views[REFLECTORS], a)
        copy(p.views[TAUS], taus)
        return OK
    copy(p.views[R], rows_of(a, 0, p.views[R].rows))
    clear_lower(p.views[R])
    if needs_lapack and q.data:
        expand(columns_of(a, 0, steps), taus, absent(), q, p.scratch, p.threads)
    return OK
