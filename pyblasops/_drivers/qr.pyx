"""QR factors, with LAPACK's signs."""

from libc.math cimport NAN, fabs

from .._kernels.table cimport QR_FAMILY, RAW_QR, Magnitudes
from .._runtime.lapack cimport gemqrt, geqrt
from .._runtime.scratch cimport Mark, Scratch, take, take_matrix
from .._runtime.view cimport (
    NO_MEMORY,
    OK,
    Index,
    Status,
    View,
    absent,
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
from .blocks cimport multiply
from .dense cimport (
    clear_lower,
    copy,
    fill,
    has_nan,
    moderate,
    scale,
    set_identity,
    take_copy,
)
from .panels cimport Panels, factor_in_panels
from .ranges cimport share_columns
from .tall cimport Tall, is_tall, multiply_by_q, reduce_tall
from .task cimport Problem, choose_kernel, side_for
from .tuning cimport block_size

cdef struct Reflectors:
    View vectors
    View factors  # of each panel's block reflector, side by side
    View q


cdef inline View factors_of(View factors, Index start, Index stop) noexcept nogil:
    return block(factors, 0, start, stop - start, stop - start)


cdef void factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Mark mark = scratch.used
    cdef void* work = take(scratch, job.width * job.width, itemsize(job.a.dtype))
    if not scratch.failed:
        geqrt(
            block(job.a, start, start, job.a.rows - start, stop - start),
            factors_of((<Reflectors*>job.extra).factors, start, stop), work,
        )
    scratch.used = mark


cdef void reflect(
    Reflectors* h, Index start, Index stop, bint adjoint, View columns, Scratch* scratch
) noexcept nogil:
    """Apply one panel's reflectors."""
    cdef Mark mark = scratch.used
    cdef void* work = take(scratch, (stop - start) * columns.columns, itemsize(columns.dtype))
    if not scratch.failed:
        gemqrt(
            block(h.vectors, start, start, columns.rows - start, stop - start),
            factors_of(h.factors, start, stop), adjoint, rows_of(columns, start, columns.rows), work,
        )
    scratch.used = mark


cdef void update_columns(
    Panels* job, Index start, Index stop, Index left, Index right, Scratch* scratch
) noexcept nogil:
    reflect(<Reflectors*>job.extra, start, stop, True, columns_of(job.a, left, right), scratch)


cdef void form_columns(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    """Columns of Q, from those of the identity, which later reflectors leave as they are."""
    cdef Reflectors* h = <Reflectors*>context
    cdef View q = take_matrix(scratch, h.q.rows, right - left, h.q.dtype)
    cdef Index width = h.factors.rows, steps = h.factors.columns
    cdef Index start = (min(right, steps) - 1) // width * width
    if scratch.failed:
        return
    fill(q, 0, 0)
    fill(diagonal(rows_of(q, left, q.rows)), 1, 0)
    while start >= 0:
        reflect(
            h, start, min(start + width, steps), False,
            columns_of(q, max(start - left, 0), q.columns), scratch,
        )
        start -= width
    copy(columns_of(h.q, left, right), q)


cdef bint recover_signs(View q, View signs, Scratch* scratch) noexcept nogil:
    """The signs that make a Q's columns LAPACK's, from its top block (Ballard and others, 2014).

    False where a column needed no reflector, which its signs do not show.
    """
    cdef Index n = q.rows, j, rest
    cdef double real, imag, sign, square
    cdef View multipliers = take_matrix(scratch, n, 2, q.dtype)
    cdef View reciprocal = block(multipliers, 0, 1, 1, 1)
    fill(signs, 0, 0)
    for j in range(0 if scratch.failed else n):
        real, imag, rest = real_at(q, j, j), imag_at(q, j, j), n - j - 1
        if not 100 * epsilon(q.dtype) < fabs(real) < 1 - 100 * epsilon(q.dtype):
            return False
        sign = -1 if real > 0 else 1
        put(at(signs, j, j), q.dtype, sign, 0)
        square = (real - sign) * (real - sign) + imag * imag
        put(reciprocal.data, q.dtype, (real - sign) / square, -imag / square)
        multipliers.rows, multipliers.columns = rest, 1
        multiply(1, block(q, j + 1, j, rest, 1), reciprocal, 0, multipliers, scratch, 1)
        multiply(-1, multipliers, block(q, j, j + 1, 1, rest), 1, block(q, j + 1, j + 1, rest, rest), scratch, 1)
    return not scratch.failed


cdef bint factor_tall(Problem* p) noexcept nogil:
    cdef Index n = p.views[0].columns, i
    cdef View top = take_matrix(p.scratch, n, n, p.dtype), signs = take_matrix(p.scratch, n, n, p.dtype)
    cdef Tall* tall = reduce_tall(p.views[0], absent(), p.dtype, True, p.scratch, p.threads)
    if tall == NULL:
        return False
    set_identity(signs)
    multiply_by_q(tall, signs, top, p.scratch, 1)
    if p.scratch.failed or not recover_signs(top, signs, p.scratch):
        return False
    for i in range(n):
        scale(block(tall.r, i, i, 1, n - i), real_at(signs, i, i))
    copy(p.views[2], tall.r)
    if p.views[1].data:
        multiply_by_q(tall, signs, p.views[1], p.scratch, p.threads)
    return True


cdef Status factor_one(Problem* p) noexcept nogil:
    cdef bint raw = p.options.operation == RAW_QR
    cdef Index m = p.views[0].rows, n = p.views[0].columns, steps = min(m, n), j
    cdef Magnitudes size
    cdef Reflectors h
    cdef Panels job
    if steps == 0:
        if not raw:
            set_identity(p.views[1])
        return OK
    if not raw and p.views[2].rows == n and is_tall(m, n, p.dtype) and factor_tall(p):
        return OK
    p.scratch.used = Mark(0, 0)
    job.width = min(block_size(16 if steps <= 64 else 32 if steps < 600 else 64), steps)
    h.vectors, h.q = take_copy(p.scratch, p.views[0], p.dtype), p.views[1]
    h.factors = take_matrix(p.scratch, job.width, steps, p.dtype)
    if p.scratch.failed:
        return NO_MEMORY
    cdef double factor = moderate(h.vectors, &size)
    if has_nan(size):
        fill(p.views[1], NAN, NAN)
        fill(p.views[2], NAN, NAN)
        if not raw:
            clear_lower(p.views[2])
        return OK
    job.a, job.extra, job.factor, job.update = h.vectors, &h, factor_panel, update_columns
    factor_in_panels(&job, p.scratch, p.threads)
    for j in range(n):
        scale(block(h.vectors, 0, j, min(j + 1, steps), 1), 1 / factor)
    if raw:
        copy(p.views[1], h.vectors)
        for j in range(steps):
            copy(rows_of(p.views[2], j, j + 1), block(h.factors, j % job.width, j, 1, 1))
        return OK
    copy(p.views[2], rows_of(h.vectors, 0, p.views[2].rows))
    clear_lower(p.views[2])
    share_columns(form_columns, &h, h.q.columns, 64 if m < 512 else 128, p.scratch, p.threads)
    return OK


cdef void plan_qr(Task* task) noexcept nogil:
    """For QR or RAW_QR, which the caller has set."""
    cdef double m = task.views[0].rows, n = task.views[0].columns
    cdef double operations = m * (n + task.views[1].columns) * (6 + min(m, n))
    task.splits = operations > 2e5
    choose_kernel(
        task, QR_FAMILY, factor_one, side_for(m, max(n, task.views[1].columns)), 64, 24, operations
    )
