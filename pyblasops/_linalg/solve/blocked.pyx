"""Inverses, and solutions from a matrix or from its factors."""

from libc.math cimport NAN
from libc.stdint cimport int32_t

from pyblasops._core.layout cimport leading_dimension, suits_blas
from pyblasops._core.scratch cimport Mark, Scratch, take, take_matrix
from pyblasops._core.view cimport (
    ILL_CONDITIONED,
    OK,
    SINGULAR,
    Index,
    Status,
    View,
    adjoint,
    at,
    block,
    columns_of,
    diagonal,
    rows_of,
    transposed,
)
from pyblasops._linalg.lu.blocked cimport swap_rows
from pyblasops._linalg.lu.verdict cimport Judged, divide_by_powers, factor_and_judge
from pyblasops._linalg.solve.operands cimport PIVOTS, RESULT, A, B, X
from pyblasops._linalg.triangular.blocked cimport substitute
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
    SHARED_SIDE = 200  # below it, moving an inverse to another core costs more than its swaps

# The factors of the matrix, which stay in scratch memory while the next problem has the same one.
cdef struct Factors:
    View lower  # absent if there is none
    View upper
    bint unit_lower
    bint unit_upper
    Index* pivots
    bint transposed  # the pivots permute the solution instead of the right-hand side
    double scale  # they are the factors of this multiple of the matrix
    const int* row_exponents  # or of the matrix equilibrated by these: see `Judged`
    const int* column_exponents
    bint has_nan
    bint copied  # a copy has been searched for NaN; the caller's own factors have not
    bint may_hide_nan
    Status status
    Mark end  # of the scratch memory that they take
    Problem* problem


cdef void factor_matrix(Factors* f, Problem* p) noexcept nogil:
    cdef Judged lu
    factor_and_judge(&lu, work_of(p), p.views[A], p.options.operation)
    f.lower = f.upper = lu.factors
    f.unit_lower, f.unit_upper, f.transposed, f.copied = True, False, False, True
    f.pivots, f.scale, f.has_nan, f.status = lu.pivots, lu.scale, lu.has_nan, lu.status
    f.row_exponents, f.column_exponents = lu.row_exponents, lu.column_exponents


cdef void invert_columns(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    """Columns of U^-1 L^-1. The first solve skips their zeros.

    Solving for columns, as NumPy does, makes A X - I small. Rows would make X A - I small instead.
    """
    cdef Factors* f = <Factors*>context
    cdef View a = f.lower
    cdef Index n = a.rows
    cdef View x = transposed(take_matrix(scratch, stop - start, n, a.dtype))
    if scratch.failed:
        return
    fill(x, 0, 0)
    fill(diagonal(rows_of(x, start, n)), 1, 0)
    substitute(
        block(a, start, start, n - start, n - start), True, True, rows_of(x, start, n), scratch
    )
    substitute(a, False, False, x, scratch)
    scale(x, f.scale)
    if f.row_exponents:
        divide_by_powers(x, f.column_exponents, f.row_exponents + start)
    copy(columns_of(f.problem.views[RESULT], start, stop), x)


cdef void undo_pivoting(void* context, Index top, Index bottom, Scratch* scratch) noexcept nogil:
    cdef Factors* f = <Factors*>context
    cdef View rows = rows_of(f.problem.views[RESULT], top, bottom)
    swap_rows(transposed(rows), 0, rows.columns, f.pivots, True)


cdef Status invert_blocked(Problem* p) noexcept nogil:
    cdef Factors f
    cdef View x = p.views[RESULT]
    f.problem = p
    factor_matrix(&f, p)
    if f.status > ILL_CONDITIONED:
        return f.status
    if f.has_nan:
        fill(x, NAN, NAN)
        return OK
    # Narrow tiles skip more zeros, wide ones make better products; all are whole kernel panels.
    cdef Index width = block_size((32 if active.bytes == 64 else 24) * min(1 + x.rows // 200, 8))
    share_range(invert_columns, &f, x.rows, width, p.scratch, p.threads)
    share_range(
        undo_pivoting, &f, x.rows, width, p.scratch, p.threads if x.rows >= SHARED_SIDE else 1
    )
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
    f.copied = not (unit or p.scratch.failed) and not (
        is_moderate(smallest_in(pivots), a.dtype) and is_moderate(measure(pivots).largest, a.dtype)
    )
    if f.copied and f.lower.data:
        f.lower = scaled_triangle(f.lower, True, f.unit_lower, &f.scale, p.scratch)
    if f.copied and f.upper.data:
        f.upper = scaled_triangle(f.upper, False, f.unit_upper, &f.scale, p.scratch)
    f.has_nan = f.scale != f.scale


cdef void apply_inverse(Factors* f, View x, Scratch* scratch) noexcept nogil:
    """Solve in place, but for the scale. If x is marked as conjugate, so is the system."""
    cdef View lower = f.lower, upper = f.upper
    lower.conjugate ^= x.conjugate
    upper.conjugate ^= x.conjugate
    x.conjugate = False
    if f.pivots and not f.transposed:
        swap_rows(x, 0, x.rows, f.pivots, False)
    if f.row_exponents:
        divide_by_powers(x, f.row_exponents, NULL)
    if lower.data:
        substitute(lower, True, f.unit_lower, x, scratch)
    if upper.data:
        substitute(upper, False, f.unit_upper, x, scratch)
    # BLAS may skip the products with an exact zero, and with them a NaN in the matrix.
    if not f.copied and smallest_in(columns_of(x, 0, 1)) == 0:
        f.may_hide_nan = True
    if f.column_exponents:
        divide_by_powers(x, f.column_exponents, NULL)
    if f.transposed:
        swap_rows(x, 0, x.rows, f.pivots, True)


cdef void mend_column(Factors* f, View x, View b, Scratch* scratch) noexcept nogil:
    """Solve again with a scaled b, if it is so tiny that digits were lost, or x overflowed."""
    cdef double factor = moderating_scale(measure(b).largest, x.dtype)
    if factor > 1 or factor < 1 and not is_finite(measure(x)):
        copy(x, b)
        scale(x, factor)
        apply_inverse(f, x, scratch)
        scale(x, f.scale / factor)


cdef void solve_columns(void* context, Index start, Index stop, Scratch* scratch) noexcept nogil:
    cdef Factors* f = <Factors*>context
    cdef View b = columns_of(f.problem.views[B], start, stop)
    cdef View x = take_matrix(scratch, b.rows, b.columns, f.problem.dtype)
    cdef Index j
    if scratch.failed:
        return
    # BLAS cannot conjugate a column-major matrix, so then the conjugate system is solved.
    x.conjugate = (
        f.lower.data and f.lower.conjugate and leading_dimension(f.lower)
        or f.upper.data and f.upper.conjugate and leading_dimension(f.upper)
    )
    copy(x, b)
    apply_inverse(f, x, scratch)
    scale(x, f.scale)
    cdef bint finite = is_finite(measure(x))
    for j in range(b.columns):
        if not (finite and is_moderate(size_at(b, 0, j), x.dtype)):
            mend_column(f, columns_of(x, j, j + 1), columns_of(b, j, j + 1), scratch)
    copy(columns_of(f.problem.views[X], start, stop), x)


cdef bint triangle_has_nan(View a, bint lower, bint unit) noexcept nogil:
    cdef Index j
    if not a.data:
        return False
    if not leading_dimension(a):
        a, lower = transposed(a), not lower
    for j in range(a.columns):
        if has_nan(measure(
            block(a, j + unit, j, a.rows - j - unit, 1) if lower
            else block(a, 0, j, j + 1 - unit, 1)
        )):
            return True
    return False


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
    f.problem, f.may_hide_nan = p, False
    cdef Index width = max(<Index>COLUMNS_AT_ONCE, ELEMENTS_AT_ONCE // p.views[A].rows)
    if not f.has_nan:
        share_columns(solve_columns, f, p.views[B].columns, width, p.scratch, p.threads)
    if f.has_nan or f.may_hide_nan and (
        triangle_has_nan(f.lower, True, f.unit_lower)
        or triangle_has_nan(f.upper, False, f.unit_upper)
    ):
        fill(p.views[X], NAN, NAN)
    return f.status
