# LU of a group of square matrices with a verdict on each. Cheap bounds pass most of them, and
# `condition_kernel.pyx` judges the others.

from pyblasops._core.view cimport OK, Index
from pyblasops._linalg.lu.condition cimport Factored, Judge, passing_growth
from pyblasops._linalg.lu.lanes cimport factor
from pyblasops._linalg.lu.operands cimport A
from pyblasops._simd.lanes cimport all_lanes, is_moderate, is_nan, lane_entry
from pyblasops._simd.table cimport CONDITION_TEST, UNFINISHED, Group, Operation, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real

cdef enum:
    HADAMARD_SIDE = 16  # above it, few matrices would pass by their determinant
    HADAMARD_MARGIN = 16  # over the rounding error of a singular matrix's determinant
    SOLVED_SIDE = 5  # below it, the whole test costs little more than a screening solve


cdef inline Real[L] judge(
    Run* run, Operation operation, Group group, Num[L]* a, Index pitch, Real[L]* pivots,
    Mask[L] doubtful,
) noexcept nogil:
    """The status of each doubtful matrix, whose factors are in `a`; OK for the others."""
    cdef Factored factored = Factored(
        operation, a, pitch * sizeof(Num[L]), sizeof(Num[L]), pivots, &run.views[A],
        &run.views[A], group, True, run.scratch,
    )
    cdef Real[L] verdicts
    verdicts = <double>OK
    verdicts = doubtful.select(<double>UNFINISHED, verdicts)
    (<Judge>lane_entry(CONDITION_TEST, a))(&factored, &verdicts)
    return verdicts


cdef inline Mask[L] has_large_determinant(
    Num[L]* a, Index pitch, Index n, Real[L] column_product
) noexcept nogil:
    """Beside the product of the columns' norms. By Hadamard's inequality that bounds the inverse.
    """
    cdef Real[L] product = a[0].abs1()
    cdef Index j
    for j in range(1, n):
        product *= a[j * pitch + j].abs1()
    return is_moderate(column_product) & (
        product > column_product * (HADAMARD_MARGIN * n * a.epsilon)
    )


cdef inline Mask[L] has_small_solution(
    Num[L]* a, Index pitch, Index n, Real[L] norm, Num[L]* z
) noexcept nogil:
    """Solve (LU)^T z = (±norm, ...), each sign chosen to make z grow, as LINPACK's estimate does.
    """
    cdef Real[L] growth
    cdef Num[L] known
    cdef Index i, k
    for i in range(n):
        z[i] = 0.0
    for i in range(n):
        known = norm.with_sign_of(z[i].real())
        known = (known + z[i]) * a[i * pitch + i].reciprocal()
        z[i] = known
        for k in range(i + 1, n):
            z[k].subtract_product(a[i * pitch + k], known)
    growth = 0.0
    for i in range(n - 1, -1, -1):
        known = z[i]
        growth += known.abs1()
        for k in range(i):
            z[k].subtract_product(a[i * pitch + k], known)
    return growth < passing_growth(a.epsilon)


cdef inline Real[L] factor_and_judge(
    Run* run, Operation operation, Group group, Num[L]* a, Index pitch, Index n, Real[L]* pivots,
    Real[L]* total,
) noexcept nogil:
    """Factor the loaded matrices, and return their statuses. n numbers after them are spare.

    `total` becomes the sum of all magnitudes. A matrix with a NaN counts as OK.
    """
    cdef Real[L] norm, column, column_product, verdicts
    cdef Mask[L] in_range, sure
    cdef Index i, j
    norm = 0.0
    total[0] = 0.0
    column_product = 1.0
    for j in range(n):
        column = a[j].abs1()
        for i in range(1, n):
            column += a[i * pitch + j].abs1()
        norm = norm.max(column)
        total[0] += column
        column_product *= column
    factor(a, pitch, n, n, pivots)
    in_range = is_moderate(total[0])
    sure = ~all_lanes(a)
    if n <= HADAMARD_SIDE:
        sure = in_range & has_large_determinant(a, pitch, n, column_product)
    if n >= SOLVED_SIDE and (~sure).any():
        sure = sure | (in_range & has_small_solution(a, pitch, n, norm, a + n * pitch))
    verdicts = <double>OK
    if not (~sure).any():
        return verdicts
    in_range = in_range | (total[0] == 0.0)
    if (in_range & ~sure).any():
        verdicts = judge(run, operation, group, a, pitch, pivots, in_range & ~sure)
    return (in_range | is_nan(total[0])).select(verdicts, <double>UNFINISHED)
