"""Inverses, and solutions from a matrix or from its factors."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from pyblasops._core.layout cimport suits_blas
from pyblasops._core.scratch cimport Mark, Scratch, take, take_panel
from pyblasops._core.view cimport (
    ILL_CONDITIONED,
    OK,
    SINGULAR,
    DType,
    Index,
    Status,
    View,
    adjoint,
    at,
    block,
    columns_of,
    diagonal,
    is_complex,
    itemsize,
    rows_of,
    transposed,
)
from pyblasops._linalg.lu.verdict cimport Judged, divide_by_powers, factor_and_judge
from pyblasops._linalg.panels.operands cimport SWAPPING, UNSWAPPING, Details, Job
from pyblasops._linalg.panels.padded cimport (
    clear,
    fetch_measured,
    run_narrow,
    take_padded,
)
from pyblasops._linalg.solve.operands cimport PIVOTS, RESULT, A, B, X
from pyblasops._linalg.solve.permuting cimport find_places, gather_columns
from pyblasops._linalg.triangular.blocked cimport substitute, substitute_padded
from pyblasops._linalg.work cimport work_of
from pyblasops._products.problem cimport leans_to_rows
from pyblasops._simd.dense cimport (
    clear_upper,
    copy,
    fill,
    has_nan,
    is_finite,
    is_moderate,
    measure,
    moderating_scale,
    scale,
    size_at,
    smallest_in,
    take_copy,
)
from pyblasops._simd.table cimport (
    CHOLESKY_SOLVE,
    LU_SOLVE,
    SOLVE,
    TRIANGULAR_SOLVE,
    Magnitudes,
    Operation,
    active,
)
from pyblasops._tasks.ranges cimport share_columns, share_range
from pyblasops._tasks.task cimport Problem
from pyblasops._tuning.settings cimport block_size

cdef enum:
    COLUMNS_AT_ONCE = 256
    ELEMENTS_AT_ONCE = 16384  # for short columns
    WHOLE_SIDE = 200  # up to it, a whole inverse stays in cache beside its factors
    PERMUTED_ROWS = 8
    SHARED_SIDE = 200  # below it, moving an inverse to another core costs more than its swaps
    SIDE_PER_STRIP = 200  # a tile of an inverse gains one strip for each so much of its side
    MOST_STRIPS = 8

# The factors of the matrix, which stay in scratch memory while the next problem has the same one.
cdef struct Factors:
    View lower  # absent if there is none
    View upper
    bint unit_lower
    bint unit_upper
    Index* pivots
    Index* places  # of the columns of an inverse, among those of U^-1 L^-1
    bint transposed  # the pivots permute the solution instead of the right-hand side
    double scale  # they are the factors of this multiple of the matrix
    const int* row_exponents  # or of the matrix equilibrated by these: see `Judged`
    const int* column_exponents
    bint has_nan
    Status status
    Mark end  # of the scratch memory that they take
    Problem* problem


cdef void factor_matrix(Factors* f, Problem* p) noexcept nogil:
    cdef Judged lu
    factor_and_judge(&lu, work_of(p), p.views[A], p.options.operation)
    f.lower = f.upper = lu.factors
    f.unit_lower, f.unit_upper, f.transposed = True, False, False
    f.pivots, f.scale, f.has_nan, f.status = lu.pivots, lu.scale, lu.has_nan, lu.status
    f.row_exponents, f.column_exponents = lu.row_exponents, lu.column_exponents


cdef View inverse_columns(Factors* f, Index start, Index stop, Scratch* scratch) noexcept nogil:
    """Those columns of U^-1 L^-1. The first solve skips their zeros, a strip at a time.

    Solving for columns, as NumPy does, makes A X - I small. Rows would make X A - I small instead.
    """
    cdef View a = f.lower
    cdef Index n = a.rows, top = start, width = strip_width(a.dtype)
    cdef View x = take_padded(scratch, n, stop - start, a.dtype)
    if scratch.failed:
        return x
    clear(x)
    fill(diagonal(rows_of(x, start, n)), 1, 0)
    while top < stop:
        substitute_padded(
            block(a, top, top, n - top, n - top), True, True,
            block(x, top, top - start, n - top, min(width, stop - top)), scratch,
        )
        top += width
    substitute_padded(a, False, False, x, scratch)
    scale(x, f.scale)
    if f.row_exponents:
        divide_by_powers(x, f.column_exponents, f.row_exponents + start)
    return x


cdef inline Index strip_width(DType dtype) noexcept nogil:
    return active.tile_bytes[is_complex(dtype)] // itemsize(dtype)


cdef void invert_columns(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Factors* f = <Factors*>context
    cdef View x = inverse_columns(f, start, stop, scratch)
    if not scratch.failed:
        copy(columns_of(f.problem.views[RESULT], start, stop), x)


cdef void undo_pivoting(void* context, Index top, Index bottom, Scratch* scratch) noexcept nogil:
    cdef Factors* f = <Factors*>context
    cdef View result = f.problem.views[RESULT], rows
    cdef View held = take_panel(scratch, PERMUTED_ROWS, result.columns, result.dtype, True)
    while top < bottom and not scratch.failed:
        rows = rows_of(result, top, min(top + PERMUTED_ROWS, bottom))
        copy(rows_of(held, 0, rows.rows), rows)
        gather_columns(rows, held, f.places)
        top += PERMUTED_ROWS


cdef Status invert_blocked(Problem* p) noexcept nogil:
    cdef Factors f
    cdef View x = p.views[RESULT], whole
    cdef Index n = x.rows
    f.problem = p
    factor_matrix(&f, p)
    f.places = <Index*>take(p.scratch, n, sizeof(Index))
    if f.status > ILL_CONDITIONED or p.scratch.failed:
        return f.status
    if f.has_nan:
        fill(x, NAN, NAN)
        return OK
    find_places(f.places, f.pivots, n)
    if p.threads == 1 and n <= block_size(WHOLE_SIDE) and x.dtype == p.dtype:
        whole = inverse_columns(&f, 0, n, p.scratch)
        if not p.scratch.failed:
            gather_columns(x, whole, f.places)
        return f.status
    # Narrow tiles balance the threads, and wide ones use each block of the factors more often.
    cdef Index strips = min(1 + n // SIDE_PER_STRIP, <Index>MOST_STRIPS)
    cdef Index width = block_size(strip_width(p.dtype) * strips)
    share_range(invert_columns, &f, n, width, p.scratch, p.threads)
    share_range(undo_pivoting, &f, n, width, p.scratch, p.threads if n >= SHARED_SIDE else 1)
    return f.status


cdef View scaled_triangle(
    View a, bint lower, bint unit, double* scaling, Scratch* scratch
) noexcept nogil:
    """A copy of one triangle alone, moderately scaled. `scaling` becomes NaN if it has a NaN."""
    a = take_copy(scratch, a, a.dtype)
    if scratch.failed:
        return a
    clear_upper(a if lower else transposed(a))
    if unit:
        fill(diagonal(a), 1, 0)
    cdef Magnitudes size = measure(a)
    cdef double factor = 1 if unit else moderating_scale(size.largest, a.dtype)
    if factor > 1 or is_moderate(factor * smallest_in(diagonal(a)), a.dtype):
        scale(a, factor)
        scaling[0] *= factor
    if has_nan(size):
        scaling[0] = NAN
    return a


cdef void adopt_factors(Factors* f, Problem* p) noexcept nogil:
    """Take the caller's factors as they lie. If a pivot is extreme, take scaled copies instead."""
    cdef Operation operation = p.options.operation
    cdef View a = p.views[A], pivots = diagonal(p.views[A])
    cdef bint unit = p.options.solve.unit_diagonal
    cdef Index i
    f.transposed, f.status, f.scale = p.options.solve.transposed, OK, 1
    f.pivots = NULL
    f.row_exponents = f.column_exponents = NULL
    if a.dtype != p.dtype or not suits_blas(a):
        a = take_copy(p.scratch, a, p.dtype) if not leans_to_rows(a) else transposed(
            take_copy(p.scratch, transposed(a), p.dtype)
        )
    f.unit_lower = unit or operation == LU_SOLVE and not f.transposed
    f.unit_upper = unit or f.transposed
    f.lower, f.upper = a, adjoint(a) if operation == CHOLESKY_SOLVE else a
    if operation == TRIANGULAR_SOLVE:
        if p.options.solve.lower:
            f.upper.data = NULL
        else:
            f.lower.data = NULL
    if operation == LU_SOLVE:
        f.pivots = <Index*>take(p.scratch, a.rows, sizeof(Index))
        if not p.scratch.failed:
            for i in range(a.rows):
                f.pivots[i] = (<int32_t*>at(p.views[PIVOTS], i, 0))[0]
    if not unit and smallest_in(pivots) == 0:
        f.status = SINGULAR
    cdef bint is_extreme = not (unit or p.scratch.failed) and not (
        is_moderate(smallest_in(pivots), a.dtype) and is_moderate(measure(pivots).largest, a.dtype)
    )
    if is_extreme and f.lower.data:
        f.lower = scaled_triangle(f.lower, True, f.unit_lower, &f.scale, p.scratch)
    if is_extreme and f.upper.data:
        f.upper = scaled_triangle(f.upper, False, f.unit_upper, &f.scale, p.scratch)
    f.has_nan = f.scale != f.scale


cdef void permute(Job job, View x, Index* pivots, Scratch* scratch) noexcept nogil:
    cdef Details details
    details.job, details.panel, details.pivots = job, x, pivots
    details.start, details.stop = 0, x.rows
    run_narrow(&details, scratch)


cdef void apply_triangle(View a, bint lower, bint unit, View x, Scratch* scratch) noexcept nogil:
    if a.data and x.columns == 1:
        substitute(a, lower, unit, x, scratch)
    elif a.data:
        substitute_padded(a, lower, unit, x, scratch)


cdef void apply_inverse(Factors* f, View x, Scratch* scratch) noexcept nogil:
    """Solve in place, but for the scale. x is padded, or one contiguous column."""
    if f.pivots and not f.transposed:
        permute(SWAPPING, x, f.pivots, scratch)
    if f.row_exponents:
        divide_by_powers(x, f.row_exponents, NULL)
    apply_triangle(f.lower, True, f.unit_lower, x, scratch)
    apply_triangle(f.upper, False, f.unit_upper, x, scratch)
    if f.column_exponents:
        divide_by_powers(x, f.column_exponents, NULL)
    if f.transposed:
        permute(UNSWAPPING, x, f.pivots, scratch)


cdef void mend_column(Factors* f, View x, View b, Scratch* scratch) noexcept nogil:
    """Solve again with a scaled b, if it is so tiny that digits were lost, or x overflowed."""
    cdef double factor = moderating_scale(measure(b).largest, x.dtype)
    cdef Mark mark = scratch.used
    cdef View column
    if factor > 1 or factor < 1 and not is_finite(measure(x)):
        column = take_copy(scratch, b, x.dtype)
        if not scratch.failed:
            scale(column, factor)
            apply_inverse(f, column, scratch)
            scale(column, f.scale / factor)
            copy(x, column)
        scratch.used = mark


cdef void solve_columns(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Factors* f = <Factors*>context
    cdef View b = columns_of(f.problem.views[B], start, stop), x
    cdef Index j
    if b.columns == 1:
        x = take_copy(scratch, b, f.problem.dtype)
    else:
        x = take_padded(scratch, b.rows, b.columns, f.problem.dtype)
        if not scratch.failed:
            fetch_measured(x, b, scratch)
    if scratch.failed:
        return
    apply_inverse(f, x, scratch)
    scale(x, f.scale)
    cdef bint finite = is_finite(measure(x) if b.columns == 1 else fetch_measured(x, x, scratch))
    for j in range(b.columns):
        if not (finite and is_moderate(size_at(b, 0, j), x.dtype)):
            mend_column(f, columns_of(x, j, j + 1), columns_of(b, j, j + 1), scratch)
    copy(columns_of(f.problem.views[X], start, stop), x)


cdef Status solve_blocked(Problem* p) noexcept nogil:
    cdef Factors* f = <Factors*>take(p.scratch, 1, sizeof(Factors))
    if not p.views[A].rows:
        return OK
    if p.options.operation != SOLVE:
        adopt_factors(f, p)
    elif p.repeats:
        p.scratch.used = f.end
    else:
        factor_matrix(f, p)
        f.end = p.scratch.used
    if p.scratch.failed or f.status > ILL_CONDITIONED:
        return f.status
    f.problem = p
    cdef Index width = max(<Index>COLUMNS_AT_ONCE, ELEMENTS_AT_ONCE // p.views[A].rows)
    if f.has_nan:
        fill(p.views[X], NAN, NAN)
    else:
        share_columns(solve_columns, f, p.views[B].columns, width, p.scratch, p.threads)
    return f.status
