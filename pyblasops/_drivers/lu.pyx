"""LU factors and determinants."""

from libc.limits cimport INT_MIN
from libc.math cimport INFINITY, NAN, M_LN2, fabs, frexp, hypot, ldexp, log
from libc.stdint cimport int32_t
from libcpp.algorithm cimport swap

from .._kernels.table cimport DETERMINANT, LU, LU_FAMILY, NARROW_FAMILY, Options
from .._runtime.pool cimport MAX_THREADS
from .._runtime.scratch cimport take, take_matrix
from .._runtime.view cimport (
    NO_MEMORY,
    OK,
    Scalar,
    Status,
    at,
    block,
    ceiling_divide,
    columns_of,
    diagonal,
    imag_at,
    itemsize,
    put,
    real_at,
)
from .dense cimport (
    combined,
    copy,
    has_nan,
    is_finite,
    is_moderate,
    measure,
    moderate,
    moderating_scale,
    scale,
    size_at,
    smallest_in,
    take_copy,
)
from .lone cimport NARROW_COLUMNS, run_within, split_point
from .panels cimport Panels, factor_in_panels
from .ranges cimport share_range
from .task cimport choose_kernel
from .tiles cimport multiply
from .triangular cimport substitute
from .tuning cimport block_size, tuning


ctypedef fused Element:
    float
    double
    Scalar

cdef struct Copying:
    View target
    View source
    Index width
    Magnitudes sizes[<int>MAX_THREADS]


cdef void copy_columns(void* context, Index left, Index right, Scratch* scratch) noexcept nogil:
    cdef Copying* job = <Copying*>context
    cdef Magnitudes* size = &job.sizes[left // job.width]
    cdef Index stop
    size[0] = Magnitudes(0, 0)
    while left < right:  # measured while it is in cache
        stop = min(left + max(32, 4096 // job.target.rows), right)
        copy(columns_of(job.target, left, stop), columns_of(job.source, left, stop))
        size[0] = combined(size[0], measure(columns_of(job.target, left, stop)))
        left = stop


cdef View take_measured(Problem* p, Magnitudes* size) noexcept nogil:
    """A column-major copy of the first operand, made by the threads that will work on it."""
    cdef Copying job
    cdef Index i, n = p.views[0].columns
    job.source, job.target = p.views[0], take_matrix(p.scratch, p.views[0].rows, n, p.dtype)
    job.width = ceiling_divide(n, p.threads if is_shared(n, p.threads) else 1)
    size[0] = Magnitudes(0, 0)
    if n and not p.scratch.failed:
        share_range(copy_columns, &job, n, job.width, p.scratch, p.threads)
        for i in range(ceiling_divide(n, job.width)):
            size[0] = combined(size[0], job.sizes[i])
    return job.target


cdef inline Index panel_width(Index side) noexcept nogil:
    return block_size(32 if side < 300 else 48 if side < 900 else 64 if side < 1500 else 96)


cdef inline bint is_shared(Index side, int threads) noexcept nogil:
    return threads > 1 and side >= (2 if tuning.block else 6) * panel_width(side)


cdef void swap_elements(
    View a, Index start, Index stop, const Index* pivots, bint undo, Element* type
) noexcept nogil:
    cdef Index left = 0, step = -1 if undo else 1, row, other, _
    cdef Element* w
    cdef Element* x
    cdef Element* y
    cdef Element* z
    while left < a.columns:
        w, row = <Element*>at(a, 0, left), stop - 1 if undo else start
        if left + 4 > a.columns:
            for _ in range(stop - start):
                swap(w[row], w[pivots[row]])
                row += step
            left += 1
            continue
        x, y = <Element*>at(a, 0, left + 1), <Element*>at(a, 0, left + 2)
        z = <Element*>at(a, 0, left + 3)
        for _ in range(stop - start):
            other = pivots[row]
            swap(w[row], w[other])
            swap(x[row], x[other])
            swap(y[row], y[other])
            swap(z[row], z[other])
            row += step
        left += 4


cdef void swap_rows(View a, Index start, Index stop, const Index* pivots, bint undo) noexcept nogil:
    """Swap those rows of a column-major matrix with their pivots."""
    if itemsize(a.dtype) == 4:
        swap_elements(a, start, stop, pivots, undo, <float*>NULL)
    elif itemsize(a.dtype) == 8:
        swap_elements(a, start, stop, pivots, undo, <double*>NULL)
    else:
        swap_elements(a, start, stop, pivots, undo, <Scalar*>NULL)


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
    job.width = panel_width(steps) if is_shared(steps, threads) else steps
    job.a, job.extra, job.factor, job.update = a, pivots, factor_panel, update_columns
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
    cdef Index scaled = a.columns
    cdef View rest = columns_of(a, steps, a.columns)
    if rest.column_stride == rest.rows * rest.row_stride:  # short columns are slow to measure
        rest.rows, rest.columns = rest.rows * rest.columns, 1
    if moderating_scale(measure(rest).largest, a.dtype) == 1:
        scaled = steps  # the others hold no pivots
    for j in range(scaled):
        scales[j] = moderate(columns_of(a, j, j + 1), &size)
    factor(a, pivots, p.scratch, p.threads)
    if p.scratch.failed:
        return NO_MEMORY
    for j in range(scaled):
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
    """Scale rows and columns by powers of two to a largest element near 1; return their sum."""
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
                ldexp(real_at(a, i, j), -rows[i] - column),
                ldexp(imag_at(a, i, j), -rows[i] - column),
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
    cdef Magnitudes size
    cdef View a = take_measured(p, &size)
    cdef Index* pivots = <Index*>take(p.scratch, a.rows, sizeof(Index))
    if p.scratch.failed:
        return NO_MEMORY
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
    put(p.views[1].data, p.views[1].dtype, value.real + 0.0, value.imag + 0.0)
    return OK


cdef void plan_lu(Task* task) noexcept nogil:
    cdef double m = task.views[0].rows, n = task.views[0].columns, steps = min(m, n)
    task.options.operation, task.splits = LU, steps >= 192 or tuning.block
    choose_kernel(task, LU_FAMILY, factor_one, <Index>max(m, n), 64, 20, m * n * (4 + steps / 3))


cdef void plan_determinant(Task* task) noexcept nogil:
    cdef double n = task.views[0].rows
    task.options.operation, task.splits = DETERMINANT, n >= 192 or tuning.block
    choose_kernel(task, LU_FAMILY, determinant_one, <Index>n, 64, 20, n * n * (4 + n / 3))
