"""LU factors and determinants."""

from libc.limits cimport INT_MIN
from libc.math cimport INFINITY, NAN, M_LN2, fabs, frexp, hypot, ldexp, log
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memmove

from .._kernels.table cimport DETERMINANT, LU, LU_FAMILY, NARROW_FAMILY, Magnitudes, Options
from .._runtime.scratch cimport take
from .._runtime.view cimport (
    NO_MEMORY,
    OK,
    Scalar,
    Status,
    at,
    block,
    columns_of,
    diagonal,
    imag_at,
    itemsize,
    put,
    real_at,
)
from .blocks cimport multiply
from .dense cimport (
    copy,
    has_nan,
    is_finite,
    is_moderate,
    measure,
    moderate,
    scale,
    size_at,
    smallest_in,
    take_copy,
)
from .lone cimport NARROW_COLUMNS, run_within, split_point
from .panels cimport Panels, factor_in_panels
from .ranges cimport share_range
from .task cimport Problem, choose_kernel
from .triangular cimport substitute
from .tuning cimport block_size, tuning


cdef inline void swap_in_columns(
    Index size, Index columns, View a, Index start, Index stop, const Index* pivots, bint undo
) noexcept nogil:
    cdef char saved[16]
    cdef Index step, row, j
    cdef char* first
    cdef char* second
    for step in range(stop - start):
        row = stop - 1 - step if undo else start + step
        first, second = a.data + row * size, a.data + pivots[row] * size
        for j in range(columns):
            memcpy(saved, first + j * a.column_stride, size)
            memmove(first + j * a.column_stride, second + j * a.column_stride, size)
            memcpy(second + j * a.column_stride, saved, size)


cdef inline void swap_sized(
    Index size, View a, Index start, Index stop, const Index* pivots, bint undo
) noexcept nogil:
    cdef Index _
    for _ in range(a.columns // 4):
        swap_in_columns(size, 4, a, start, stop, pivots, undo)
        a.data += 4 * a.column_stride
    swap_in_columns(size, a.columns % 4, a, start, stop, pivots, undo)


cdef void swap_rows(View a, Index start, Index stop, const Index* pivots, bint undo) noexcept nogil:
    """Swap those rows of a column-major matrix with their pivots."""
    if itemsize(a.dtype) == 4:
        swap_sized(4, a, start, stop, pivots, undo)
    elif itemsize(a.dtype) == 8:
        swap_sized(8, a, start, stop, pivots, undo)
    else:
        swap_sized(16, a, start, stop, pivots, undo)


cdef void update_columns(
    Panels* job, Index start, Index stop, Index left, Index right, Scratch* scratch
) noexcept nogil:
    cdef View a = job.a, u = block(job.a, start, left, stop - start, right - left)
    swap_rows(columns_of(a, left, right), start, stop, <Index*>job.extra, False)
    substitute(block(a, start, start, u.rows, u.rows), True, True, u, scratch)
    multiply(
        -1, block(a, stop, start, a.rows - stop, u.rows), u,
        1, block(a, stop, left, a.rows - stop, u.columns), scratch, 1,
    )


cdef void factor_panel(Panels* job, Index start, Index stop, Scratch* scratch) noexcept nogil:
    """By halves, as Toledo does."""
    cdef Index* pivots = <Index*>job.extra
    cdef Index middle = start + split_point(stop - start), i
    cdef View views[2]
    cdef Options options
    if stop - start > block_size(NARROW_COLUMNS):
        factor_panel(job, start, middle, scratch)
        update_columns(job, start, middle, middle, stop, scratch)
        factor_panel(job, middle, stop, scratch)
        swap_rows(columns_of(job.a, start, middle), middle, stop, pivots, False)
        return
    views[0] = block(job.a, start, start, job.a.rows - start, stop - start)
    views[1].data, options.operation = <char*>(pivots + start), LU
    run_within(NARROW_FAMILY, views, &options, scratch)
    for i in range(start, stop):
        pivots[i] += start


cdef void finish_panels(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    """Give columns of L the swaps of the later panels."""
    cdef Panels* job = <Panels*>context
    swap_rows(columns_of(job.a, left, right), right, job.stop, <Index*>job.extra, False)


cdef void factor(View a, Index* pivots, Scratch* scratch, int threads) noexcept nogil:
    """P a = L U in place, as getrf gives it, but with pivots that count from 0."""
    cdef Index steps = min(a.rows, a.columns)
    cdef Panels job
    job.width = tuning.k1 or block_size(32 if steps < 400 else 64 if steps < 1000 else 128)
    job.a, job.extra, job.factor, job.update = a, pivots, factor_panel, update_columns
    if threads == 1 or steps < 5 * job.width:
        job.width = steps
    if steps:
        factor_in_panels(&job, scratch, threads)
    if job.width < steps and not scratch.failed:
        share_range(finish_panels, &job, steps, job.width, scratch, threads)


cdef Status factor_one(Problem* p) noexcept nogil:
    """Scaling a column changes neither the pivots nor L, and keeps its pivot in range."""
    cdef View a = take_copy(p.scratch, p.views[0], p.dtype)
    cdef Index steps = min(a.rows, a.columns), j
    cdef Index* pivots = <Index*>take(p.scratch, steps, sizeof(Index))
    cdef double* scales = <double*>take(p.scratch, a.columns, sizeof(double))
    cdef Magnitudes size
    if p.scratch.failed:
        return NO_MEMORY
    for j in range(a.columns):
        scales[j] = moderate(columns_of(a, j, j + 1), &size)
    factor(a, pivots, p.scratch, p.threads)
    if p.scratch.failed:
        return NO_MEMORY
    for j in range(a.columns):
        scale(block(a, 0, j, min(j + 1, steps), 1), 1 / scales[j])
    copy(p.views[1], a)
    for j in range(steps):
        (<int32_t*>at(p.views[2], j, 0))[0] = <int32_t>pivots[j]
    return OK


cdef inline int exponent_at(View a, Index i, Index j) noexcept nogil:
    cdef double size = max(fabs(real_at(a, i, j)), fabs(imag_at(a, i, j)))
    cdef int exponent = INT_MIN // 2
    if size:
        frexp(size, &exponent)
    return exponent


cdef double equilibrate(View a, int* rows) noexcept nogil:
    """Scale rows and columns by powers of two to a largest element near 1; return the total power."""
    cdef double total = 0
    cdef Index i, j
    cdef int column
    for i in range(a.rows):
        rows[i] = -2000
        for j in range(a.columns):
            rows[i] = max(rows[i], exponent_at(a, i, j))
        total += rows[i]
    for j in range(a.columns):
        column = -4000
        for i in range(a.rows):
            column = max(column, exponent_at(a, i, j) - rows[i])
        for i in range(a.rows):
            put(
                at(a, i, j), a.dtype,
                ldexp(real_at(a, i, j), -rows[i] - column), ldexp(imag_at(a, i, j), -rows[i] - column),
            )
        total += column
    return total


cdef bint has_moderate_elements(View a) noexcept nogil:
    """Whether the elements are so near 1, or zero, that a zero pivot is no underflow."""
    cdef double size
    cdef Index i, j
    for i in range(a.rows):
        for j in range(a.columns):
            size = size_at(a, i, j)
            if size and not is_moderate((size * size) * (size * size), a.dtype):
                return False
    return True


cdef Scalar multiply_pivots(View a, Index* pivots, double* power) noexcept nogil:
    """The determinant is the result times 2^power."""
    cdef Scalar value = Scalar(1, 0), term
    cdef Index j
    cdef int exponent
    for j in range(a.rows):
        term = Scalar(real_at(a, j, j), imag_at(a, j, j))
        if pivots[j] != j:
            term = Scalar(-term.real, -term.imag)
        if term.imag or value.imag:
            value = Scalar(
                value.real * term.real - value.imag * term.imag,
                value.real * term.imag + value.imag * term.real,
            )
        else:
            value.real *= term.real
        if not 1e-10 < fabs(value.real) + fabs(value.imag) < 1e10:
            exponent = 0
            frexp(fabs(value.real) + fabs(value.imag), &exponent)
            value = Scalar(ldexp(value.real, -exponent), ldexp(value.imag, -exponent))
            power[0] += exponent
    return value


cdef Status determinant_one(Problem* p) noexcept nogil:
    cdef View a = take_copy(p.scratch, p.views[0], p.dtype)
    cdef Index* pivots = <Index*>take(p.scratch, a.rows, sizeof(Index))
    if p.scratch.failed:
        return NO_MEMORY
    cdef Magnitudes size = measure(a)
    cdef double power = 0, smallest, modulus
    cdef Scalar value = Scalar(NAN, NAN)
    if not has_nan(size):
        factor(a, pivots, p.scratch, p.threads)
        smallest = smallest_in(diagonal(a))
        if a.rows and is_finite(size) and not (
            is_moderate(size.norm, a.dtype) and is_moderate(smallest, a.dtype)
            and is_moderate(smallest / size.norm, a.dtype)
            and is_moderate(measure(diagonal(a)).norm, a.dtype)
            or smallest == 0 and has_moderate_elements(p.views[0])
        ):
            copy(a, p.views[0])
            power = equilibrate(a, <int*>pivots)
            factor(a, pivots, p.scratch, p.threads)
        value = multiply_pivots(a, pivots, &power)
    if p.views[2].data:
        modulus = hypot(value.real, value.imag)
        put(p.views[2].data, p.views[2].dtype, log(modulus) + power * M_LN2, 0)
        if modulus == INFINITY and not value.imag:
            value.real = 1 if value.real > 0 else -1
        elif modulus:
            value = Scalar(value.real / modulus, value.imag / modulus)
    else:
        power = min(max(power, -5000), 5000)
        value = Scalar(ldexp(value.real, <int>power), ldexp(value.imag, <int>power))
    put(p.views[1].data, p.dtype, value.real + 0.0, value.imag + 0.0)
    return OK


cdef void plan_lu(Task* task) noexcept nogil:
    cdef double m = task.views[0].rows, n = task.views[0].columns, steps = min(m, n)
    task.options.operation, task.splits = LU, steps > 96
    choose_kernel(task, LU_FAMILY, factor_one, <Index>max(m, n), 64, 16, m * n * (4 + steps / 3))


cdef void plan_determinant(Task* task) noexcept nogil:
    cdef double n = task.views[0].rows
    task.options.operation, task.splits = DETERMINANT, n > 96
    choose_kernel(task, LU_FAMILY, determinant_one, <Index>n, 64, 16, n * n * (4 + n / 3))
