"""The one test of whether a factored matrix is singular, exactly or to working precision.

A cheap screen passes most matrices. This test gets the rest, in lanes or alone, from every
operation and route. It measures the condition of W^-1 A C, where the diagonal C equilibrates the
columns, and W then makes each row's magnitudes sum to 1.
"""

from libc.math cimport INFINITY

from pyblasops._core.scratch cimport Mark, take
from pyblasops._core.view cimport ILL_CONDITIONED, NOT_POSITIVE_DEFINITE, OK, SINGULAR, Index, View
from pyblasops._linalg.lu.condition cimport Factored
from pyblasops._linalg.lu.lanes cimport permute
from pyblasops._linalg.lu.singularity cimport EXACT_SIDE, is_singular
from pyblasops._linalg.lu.strided_sums cimport (
    LINES,
    MAGNITUDES,
    PRODUCTS,
    Matrix,
    Term,
    add_in_blocks,
    add_rows,
    add_term,
    corner,
    runs_along_rows,
    turned,
)
from pyblasops._simd.lanes cimport all_lanes, load
from pyblasops._simd.table cimport CHOLESKY, CONDITION_TEST, DETERMINANT, LU, UNFINISHED
from pyblasops._simd.vectors cimport F64, UNROLLS, L, Mask, Num, Real, is_constant

# A matrix is singular to working precision from this many times 1 / eps. It is below 1 so that the
# estimate, which errs on the low side, catches what another LU would round to a zero pivot.
cdef double ILL_FROM = 0.5
# Rounding errors cannot make a singular matrix look regular by more than this factor.
cdef double SAFETY = 16
# Pivots are poor if |L| |U| exceeds the matrix by this factor, times the side.
cdef double POOR_GROWTH = 512
# Times the square of the side, it exceeds the roundings that reach a determinant, complex or real.
cdef double DETERMINANT_ROUNDINGS = 32
# The fractional parts of its multiples are scattered evenly, and follow no pattern of a matrix.
cdef double GOLDEN_RATIO = 1.618033988749895

cdef enum Vector:  # in the working memory, each as long as the side
    RECIPROCALS  # of the pivots
    COLUMN_SIZES  # C^-1
    COLUMN_SCALES  # C
    ROW_SIZES  # W, in the order of the factors' rows
    FIRST_SPARE
    SECOND_SPARE
    VECTORS


cdef void add_block(
    Term term, Num[L]* y, Matrix m, Index rows, Index columns, Num[L]* x
) noexcept nogil:
    if term == MAGNITUDES:
        add_in_blocks(MAGNITUDES, y, m, rows, columns, x)
    else:
        add_in_blocks(PRODUCTS, y, m, rows, columns, x)


cdef inline void weigh(Num[L]* y, Matrix m, Index n, Num[L]* x) noexcept nogil:
    """y = |m| x. It starts from the least number, so that a line of zeros has a reciprocal."""
    cdef Index i
    for i in range(n):
        y[i] = y.tiny
    if is_constant(n):
        add_rows(MAGNITUDES, y, m, n, n, x)
    else:
        add_block(MAGNITUDES, y, m, n, n, x)


cdef inline void sweep_blocks(
    Term term, Num[L]* y, Matrix m, Index n, bint lower, Num[L]* x, Num[L]* reciprocals
) noexcept nogil:
    cdef Index done = 0, count, top, finished, pending, step, earlier, i, j
    cdef Num[L] total
    while done < n:
        count = min(n - done, <Index>LINES)
        top = done if lower else n - done - count
        finished = 0 if lower else top + count
        pending = top + count if lower else 0
        if done and runs_along_rows(m):
            add_block(term, y + top, corner(m, top, finished), count, done, x + finished)
        for step in range(count):
            i = top + step if lower else top + count - 1 - step
            total = y[i]
            for earlier in range(step):
                j = top + earlier if lower else top + count - 1 - earlier
                add_term(term, &total, corner(m, i, j), x[j])
            y[i] = total * reciprocals[i] if reciprocals else total
        done += count
        if done < n and not runs_along_rows(m):
            add_block(term, y + pending, corner(m, pending, top), n - done, count, x + top)


cdef void sweep_any(
    Term term, Num[L]* y, Matrix m, Index n, bint lower, Num[L]* x, Num[L]* reciprocals
) noexcept nogil:
    if term == MAGNITUDES:
        sweep_blocks(MAGNITUDES, y, m, n, lower, x, <Num[L]*>NULL)
    elif lower:
        sweep_blocks(PRODUCTS, y, m, n, True, x, reciprocals)
    else:
        sweep_blocks(PRODUCTS, y, m, n, False, x, reciprocals)


cdef inline void sweep(
    Term term, Num[L]* y, Matrix m, Index n, bint lower, Num[L]* x, Num[L]* reciprocals
) noexcept nogil:
    """Add the terms of a triangle without its diagonal. With x the same as y, that is a solve."""
    if is_constant(n):
        sweep_blocks(term, y, m, n, lower, x, reciprocals)
    else:
        sweep_any(term, y, m, n, lower, x, reciprocals)


cdef inline Num[L]* pivot_at(Matrix factors, Index i, Num[L]* type) noexcept nogil:
    return <Num[L]*>corner(factors, i, i).data


cdef inline void equilibrate(
    Matrix a, Index n, Real[L]* pivots, bint rows_first, Num[L]* work
) noexcept nogil:
    cdef Num[L]* rows = work + ROW_SIZES * n
    cdef Num[L]* scales = work + COLUMN_SCALES * n
    cdef Index i
    for i in range(n):
        scales[i] = 1.0
        rows[i] = 1.0
    if rows_first:
        weigh(rows, a, n, scales)
        for i in range(n):
            rows[i] = rows[i].real().reciprocal()
    weigh(work + COLUMN_SIZES * n, turned(a), n, rows)
    for i in range(n):
        scales[i] = work[COLUMN_SIZES * n + i].real().reciprocal()
    weigh(rows, a, n, scales)
    permute(rows, 1, n, 1, pivots, False)


cdef inline Real[L] growth_of(Matrix factors, Index n, Num[L]* work) noexcept nogil:
    """How far a row of |L| |U| exceeds that of the matrix, and so its rounding errors too.

    It is infinite after an underflow: if a row falls short instead, or a pivot's scale is tiny.
    """
    cdef Num[L]* scales = work + COLUMN_SCALES * n
    cdef Num[L]* upper = work + FIRST_SPARE * n
    cdef Num[L]* both = work + SECOND_SPARE * n
    cdef Real[L] growth, ratio, row, column
    cdef Mask[L] in_range
    cdef Index i
    for i in range(n):
        upper[i] = pivot_at(factors, i, work).abs1() * scales[i].real()
    sweep(MAGNITUDES, upper, factors, n, False, scales, <Num[L]*>NULL)
    for i in range(n):
        both[i] = upper[i] + work.tiny
    sweep(MAGNITUDES, both, factors, n, True, upper, <Num[L]*>NULL)
    growth = 1.0
    for i in range(n):
        row = work[ROW_SIZES * n + i].real()
        column = work[COLUMN_SIZES * n + i].real()
        ratio = both[i].real() / row
        in_range = (row * column > work.tiny / work.epsilon) | (row.min(column) == work.tiny)
        in_range = in_range & (ratio > 1 - SAFETY * n * work.epsilon)
        growth = in_range.select(ratio, INFINITY).max(growth)
    return growth


cdef inline Real[L] estimate_condition(Matrix factors, Index n, Num[L]* work) noexcept nogil:
    """One step of Hager's method in the infinity norm, from a scattered vector.

    It is a lower bound, and nearly exact where it matters: when one direction dominates the
    inverse.
    """
    cdef Num[L]* x = work + FIRST_SPARE * n
    cdef Num[L]* column_sizes = work + COLUMN_SIZES * n
    cdef Num[L]* reciprocals = work + RECIPROCALS * n
    cdef Real[L] largest, size
    cdef double multiple
    cdef Index i
    for i in range(n):
        multiple = (i + 1) * GOLDEN_RATIO
        x[i] = column_sizes[i].real() * (multiple - <Index>multiple - 0.5)
    sweep(PRODUCTS, x, turned(factors), n, True, x, reciprocals)
    sweep(PRODUCTS, x, turned(factors), n, False, x, <Num[L]*>NULL)
    for i in range(n):
        size = work[ROW_SIZES * n + i].real()
        if x.is_complex:
            x[i] = x[i].conj() / (x[i].abs1() + x.tiny) * size
        else:
            x[i] = size.with_sign_of(x[i].real())
    sweep(PRODUCTS, x, factors, n, True, x, <Num[L]*>NULL)
    sweep(PRODUCTS, x, factors, n, False, x, reciprocals)
    largest = 0.0
    for i in range(n):
        size = x[i].abs1() * column_sizes[i].real()
        largest = (size == size).select(size, INFINITY).max(largest)
    return largest


cdef Mask[L] find_singular(const Factored* f, Mask[L] suspects, Real[L]* type) noexcept nogil:
    cdef View a = f.original[0]
    cdef Real[L] found
    cdef int lane
    found = 0.0
    for lane in range(f.group.count):
        if suspects.bits() >> lane & 1:
            a.data = f.original.data + (f.group.first + lane) * a.step
            found.set_lane(lane, is_singular(a, f.operation == CHOLESKY, f.scratch))
    for lane in range(f.group.count, found.width):  # these repeat the last matrix
        found.set_lane(lane, found.lane(f.group.count - 1))
    return found > 0.0


cdef inline Real[L] fraction_of(Real[L] x) noexcept nogil:
    """Its distance from the nearest whole number, if it is below 1 / eps."""
    cdef Real[L] size = x.abs1()
    return ((size + 1 / x.epsilon) - 1 / x.epsilon - size).abs1()


cdef Mask[L] is_whole_and_singular(Matrix a, Matrix factors, Index n, Num[L]* type) noexcept nogil:
    """Whole numbers have a whole determinant, which is 0 if it is certainly less than 1.

    The factors are exact for a matrix whose columns are off by roundings of those of U. Hadamard's
    inequality bounds what that does to the determinant.
    """
    cdef Real[L] fractions, determinant, volume, error, column, upper
    cdef Num[L] element
    cdef Index i, j
    fractions, determinant, volume, error = 0.0, 1.0, 1.0, 0.0
    for j in range(n):
        column, upper = 0.0, 0.0
        for i in range(n):
            element = (<Num[L]*>corner(a, i, j).data)[0]
            column += element.abs1()
            fractions += fraction_of(element.real())
            if type.is_complex:
                fractions += fraction_of(element.imag())
        if not (fractions == 0.0).any():
            break
        for i in range(j + 1):
            upper += (<Num[L]*>corner(factors, i, j).data).abs1()
        column = (column > 1.0).select(column, 1.0)
        volume *= column
        error += upper / column
        determinant *= pivot_at(factors, j, type).abs1()
    error *= volume * (DETERMINANT_ROUNDINGS * n * n * type.epsilon)
    return (fractions == 0.0) & (determinant + error < 0.5)


cdef void clear_noise(Matrix factors, Index n, Mask[L] singular, Num[L]* work) noexcept nogil:
    """Zero the pivot that is least beside its column, if it is no more than a rounding error."""
    cdef Real[L] least, column
    cdef Num[L]* pivot
    cdef Index i, j
    least = SAFETY * n * work.epsilon
    for j in range(n):
        column = work.tiny
        for i in range(j + 1):
            column += (<Num[L]*>corner(factors, i, j).data).abs1()
        work[j] = pivot_at(factors, j, work).abs1() / column
        least = work[j].real().min(least)
    for j in range(n):
        pivot = pivot_at(factors, j, work)
        pivot[0] = (singular & (work[j].real() == least)).select(0.0, pivot[0])


cdef inline void replace_zero_pivots(Matrix factors, Index n, Num[L]* work) noexcept nogil:
    """By a rounding error's worth, so that a regular matrix gets a solution on every CPU."""
    cdef Num[L]* pivot
    cdef Num[L] noise
    cdef Index i
    for i in range(n):
        pivot = pivot_at(factors, i, work)
        noise = work[ROW_SIZES * n + i].real() * work[COLUMN_SIZES * n + i].real()
        noise = noise.real() * (work.epsilon / 2 / n)
        pivot[0] = (pivot.abs1() == 0.0).select(noise, pivot[0])


cdef inline Matrix read_matrix(const Factored* f, Index n, Num[L]* lanes) noexcept nogil:
    cdef const View* view = f.matrix
    if lanes.width == 1:
        return Matrix(view.data + f.group.first * view.step, view.row_stride, view.column_stride)
    load(lanes, n, n, n, view, f.group)
    return Matrix(<char*>lanes, n * sizeof(Num[L]), sizeof(Num[L]))


cdef inline Real[L] judge_lu(
    const Factored* f, Index n, Mask[L] doubtful, Num[L]* work
) noexcept nogil:
    cdef Matrix factors = Matrix(<char*>f.factors, f.row_stride, f.column_stride)
    cdef Matrix a = read_matrix(f, n, work + VECTORS * n)
    cdef Real[L] condition, growth, error, its_condition, its_growth, verdict
    cdef Mask[L] has_zero_pivot = ~all_lanes(work), underflows = ~all_lanes(work)
    cdef Mask[L] suspects, poor, singular
    cdef Index i
    cdef int attempt
    verdict = <double>OK
    if f.may_rescale and n <= EXACT_SIDE:  # so the matrix has not been scaled
        singular = doubtful & is_whole_and_singular(a, factors, n, work)
        if not (doubtful & ~singular).any():
            if f.operation == LU:
                clear_noise(factors, n, singular, work)
            return singular.select(<double>SINGULAR, verdict)
    for i in range(n):
        work[RECIPROCALS * n + i] = pivot_at(factors, i, work).reciprocal()
        has_zero_pivot = has_zero_pivot | (pivot_at(factors, i, work).abs1() == 0.0)
    condition = INFINITY
    growth = INFINITY
    error = INFINITY
    # Which equilibration is better depends on where the zeros are: a pose needs its columns
    # scaled first, and a banded system in mixed units its rows.
    for attempt in range(2):
        equilibrate(a, n, <Real[L]*>f.pivots, attempt == 1, work)
        its_growth = growth_of(factors, n, work)
        its_condition = estimate_condition(factors, n, work)
        growth = its_growth.min(growth)
        condition = its_condition.min(condition)
        error = (its_condition * its_growth * (SAFETY * work.epsilon)).min(error)
        suspects = doubtful & (has_zero_pivot | ~(error < 1.0))
        underflows = underflows | (its_growth == INFINITY)
        poor = doubtful & (underflows | (growth > POOR_GROWTH * n))
        if not (suspects | poor).any():
            break
    verdict = (suspects & (has_zero_pivot | ~(condition < ILL_FROM / work.epsilon))).select(
        <double>ILL_CONDITIONED, verdict
    )
    if n > EXACT_SIDE:
        verdict = (doubtful & has_zero_pivot).select(<double>SINGULAR, verdict)
    if f.may_rescale:
        verdict = poor.select(<double>UNFINISHED, verdict)
    if n > EXACT_SIDE or not suspects.any():
        return verdict
    singular = find_singular(f, suspects, &verdict)
    if f.operation == LU:
        clear_noise(factors, n, singular, work)
    elif f.operation != DETERMINANT:
        replace_zero_pivots(factors, n, work)
    return singular.select(<double>SINGULAR, verdict)


cdef inline Real[L] judge_cholesky(
    const Factored* f, Index n, Mask[L] doubtful, Num[L]* z
) noexcept nogil:
    """Solves L z = the sizes of L's rows, each with the sign that makes z grow."""
    cdef Matrix factor = Matrix(<char*>f.factors, f.row_stride, f.column_stride)
    cdef Num[L] element, partial
    cdef Real[L] size, largest, verdict
    cdef Index i, j
    largest = 0.0
    for i in range(n):
        size = pivot_at(factor, i, z).real()
        partial = 0.0
        for j in range(i):
            element = (<Num[L]*>corner(factor, i, j).data)[0]
            size += element.abs1()
            partial.subtract_product(element, z[j])
        z[i] = size.with_sign_of(partial.real())
        z[i] = (z[i] + partial) / pivot_at(factor, i, z).real()
        largest = z[i].abs2().max(largest)
    verdict = <double>OK
    return find_singular(f, doubtful & ~(largest * (SAFETY * z.epsilon) < 1.0), &verdict).select(
        <double>NOT_POSITIVE_DEFINITE, verdict
    )


cdef void on_lanes(const Factored* f, Real[L]* verdicts) noexcept nogil:
    cdef Index n = f.original.rows
    cdef Mark mark = f.scratch.used
    cdef Num[L]* work = <Num[L]*>take(
        f.scratch, VECTORS * n + (n * n if verdicts.width > 1 else 0), sizeof(Num[L])
    )
    cdef Mask[L] doubtful = verdicts[0] > <double>OK
    if f.scratch.failed:
        return
    if f.operation == CHOLESKY:
        verdicts[0] = judge_cholesky(f, n, doubtful, work)
    elif UNROLLS and L is F64 and n == 2:
        verdicts[0] = judge_lu(f, 2, doubtful, work)
    elif UNROLLS and L is F64 and n == 3:
        verdicts[0] = judge_lu(f, 3, doubtful, work)
    elif UNROLLS and L is F64 and n == 4:
        verdicts[0] = judge_lu(f, 4, doubtful, work)
    else:
        verdicts[0] = judge_lu(f, n, doubtful, work)
    f.scratch.used = mark


cdef int LANE_ENTRY = CONDITION_TEST
include "pyblasops/_simd/register_on_lanes.pxi"
