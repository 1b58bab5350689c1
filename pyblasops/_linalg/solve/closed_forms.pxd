# Inverses and solutions from the cofactors of `lu/closed_forms.pxd`. A matrix that fails a bound is
# postponed.

from pyblasops._core.view cimport Index, View
from pyblasops._linalg.lu.closed_forms cimport (
    CLOSED_ELEMENTS,
    CLOSED_SIDE,
    CORE_ELEMENTS,
    core_side,
    find_cofactors,
    find_core,
    least_determinant,
)
from pyblasops._linalg.solve.operands cimport RESULT, A, B, X
from pyblasops._simd.lanes cimport is_finite, swap_where, total_magnitude
from pyblasops._simd.postponing cimport postpone
from pyblasops._simd.streams cimport Pass, in_whole_groups, next_in, stream, suits_dense_pass
from pyblasops._simd.table cimport Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real

cdef enum:
    RESIDUAL_ROUNDINGS = 2  # about the most that an LU leaves; rounding the solution leaves up to 1


cdef inline Num[L] times(Num[L] x, Num[L] y) noexcept nogil:
    """A zero is never -0, so that the inverse of the identity prints as the identity."""
    cdef Num[L] product
    product = 0.0
    product.add_product(x, y)
    return product


cdef inline Mask[L] invert(Num[L]* x, Num[L]* a, Index n) noexcept nogil:
    cdef Num[L] core[<int>CORE_ELEMENTS]
    cdef Num[L] cofactors[<int>CORE_ELEMENTS]
    cdef Real[L] gains[<int>CLOSED_SIDE]
    cdef Index m = core_side(n, a), i, j
    cdef Real[L] least = find_core(&core[0], a, n, &gains[0])
    cdef Num[L] determinant = find_cofactors(&cofactors[0], &core[0], m, True), total
    cdef Num[L] reciprocal = determinant.reciprocal()
    cdef Num[L] scale = reciprocal * a[0] if n > m else reciprocal
    cdef Num[L]* corner = x + (n - m) * (n + 1)
    for i in range(m):
        for j in range(m):
            corner[i * n + j] = times(cofactors[j * m + i], scale)
    if not a.is_complex:  # a true division keeps the last element of an affine map exactly 1
        total = cofactors[m * m - 1]
        x[n * n - 1] = (total * a[0] if n > m else total) / determinant + 0.0
    if n == m:
        return determinant.abs1() > least
    for i in range(m):
        total = 0.0
        for j in range(m):
            total.subtract_product(cofactors[j * m + i], a[(j + 1) * n])
        x[(i + 1) * n] = times(total, reciprocal)
    reciprocal = a[0].reciprocal()
    for j in range(n):
        total = 1.0 if j == 0 else 0.0
        for i in range(1, n):
            total.subtract_product(a[i], x[i * n + j])
        x[j] = times(total, reciprocal)
    cdef Mask[L] finite = is_finite(total_magnitude(x, n, 1, n))
    for j in range(n - 1, 0, -1):
        swap_where(gains[j] > 0.0, x, x + j, n, n)
    return finite & (determinant.abs1() > least)


cdef inline void invert_all(Run* run, Pass part, Index n, L* tag) noexcept nogil:
    cdef const View* views = run.views
    cdef Num[L] a[<int>CLOSED_ELEMENTS]
    cdef Num[L] x[<int>CLOSED_ELEMENTS]
    cdef Group group = Group(part.start, 0)
    cdef Mask[L] fine
    while next_in(part, &group, &a[0]):
        stream(&a[0], n, n, &views[A], part, group, False)
        fine = invert(&x[0], &a[0], n)
        stream(&x[0], n, n, &views[RESULT], part, group, True)
        postpone(run, group, fine)


cdef inline void closed_inverses(Run* run, Index n, L* tag) noexcept nogil:
    cdef const View* views = run.views
    cdef Num[L]* type = NULL
    cdef Index dense = 0
    if suits_dense_pass(&views[A], n, n, type) and suits_dense_pass(&views[RESULT], n, n, type):
        dense = in_whole_groups(run.count, type)
        invert_all(run, Pass(0, dense, True), n, tag)
    invert_all(run, Pass(dense, run.count, False), n, tag)


cdef inline void apply_adjugate(Num[L]* x, Num[L]* cofactors, Index m, Num[L]* b) noexcept nogil:
    cdef Index i, j
    for i in range(m):
        x[i] = times(cofactors[i], b[0])
        for j in range(1, m):
            x[i].add_product(cofactors[j * m + i], b[j])


cdef inline Mask[L] find_residuals(
    Num[L]* residuals, Num[L]* core, Index m, Num[L]* x, Num[L]* b
) noexcept nogil:
    """Returns whether each is no more than a rounding error of its terms. An inf never is."""
    cdef Real[L] terms, excess
    cdef Mask[L] fine
    cdef Index i, j
    for i in range(m):
        residuals[i] = b[i]
        for j in range(m):
            residuals[i].subtract_product(core[i * m + j], x[j])
        terms = core[i * m].abs1() * x[0].abs1()
        for j in range(1, m):
            terms += core[i * m + j].abs1() * x[j].abs1()
        excess = residuals[i].abs1() - terms * (RESIDUAL_ROUNDINGS * x.epsilon / 2)
        fine = fine & (excess <= 0.0) if i else excess <= 0.0
    return fine


cdef inline Mask[L] solve_core(
    Num[L]* x, Num[L]* core, Num[L]* cofactors, Num[L] determinant, Index m, Num[L]* b
) noexcept nogil:
    """Cramer's rule, and a step of refinement where the residual calls for it.

    That is checked too: in a sparse, badly scaled system, refining can spoil a tiny unknown.
    """
    cdef Num[L] residuals[<int>CLOSED_SIDE]
    cdef Num[L] changes[<int>CLOSED_SIDE]
    cdef Index i
    apply_adjugate(x, cofactors, m, b)
    for i in range(m):
        x[i] = x[i] / determinant  # true division leaves whole solutions exact
    cdef Mask[L] fine = find_residuals(&residuals[0], core, m, x, b)
    if not (~fine).any():
        return fine
    apply_adjugate(&changes[0], cofactors, m, &residuals[0])
    for i in range(m):
        x[i] = fine.select(x[i], x[i] + changes[i] * determinant.reciprocal())
    return fine | find_residuals(&residuals[0], core, m, x, b)


cdef inline Mask[L] solve(Num[L]* b, Num[L]* a, Index n, Index columns) noexcept nogil:
    """The residual is checked, so the cofactors need no compensation."""
    cdef Num[L] core[<int>CORE_ELEMENTS]
    cdef Num[L] cofactors[<int>CORE_ELEMENTS]
    cdef Num[L] given[<int>CLOSED_SIDE]
    cdef Num[L] x[<int>CLOSED_SIDE]
    cdef Real[L] gains[<int>CLOSED_SIDE]
    cdef Index m = core_side(n, a), i, j
    cdef Real[L] least = find_core(&core[0], a, n, &gains[0]), size
    cdef Num[L] determinant = find_cofactors(&cofactors[0], &core[0], m, False)
    cdef Mask[L] fine = determinant.abs1() > least
    for j in range(columns):
        for i in range(n):
            given[i] = b[i * columns + j]
        if n > m:  # the core's residual would not show an underflow in this step
            size = total_magnitude(&given[0], 1, n, 1)
            fine = fine & ((size > least_determinant(a)) | (size == 0.0))
            for i in range(1, n):
                swap_where(gains[i] > 0.0, &given[0], &given[i], 1, 1)
            for i in range(1, n):
                given[i] = a[0] * given[i] - a[i * n] * given[0]
        fine = fine & solve_core(&x[n - m], &core[0], &cofactors[0], determinant, m, &given[n - m])
        if n > m:
            for i in range(1, n):
                given[0].subtract_product(a[i], x[i])
            x[0] = given[0] / a[0]
            fine = fine & is_finite(x[0].abs1())
        for i in range(n):
            b[i * columns + j] = x[i]
    return fine


cdef inline void solve_all(Run* run, Pass part, Index n, Index columns, L* tag) noexcept nogil:
    cdef const View* views = run.views
    cdef Num[L] a[<int>CLOSED_ELEMENTS]
    cdef Num[L] b[<int>CLOSED_ELEMENTS]
    cdef Group group = Group(part.start, 0)
    cdef Mask[L] fine
    while next_in(part, &group, &a[0]):
        stream(&a[0], n, n, &views[A], part, group, False)
        stream(&b[0], n, columns, &views[B], part, group, False)
        fine = solve(&b[0], &a[0], n, columns)
        stream(&b[0], n, columns, &views[X], part, group, True)
        postpone(run, group, fine)


cdef inline void closed_solutions(Run* run, Index n, L* tag) noexcept nogil:
    cdef const View* views = run.views
    cdef Num[L]* type = NULL
    cdef Index dense = 0, columns = views[B].columns
    if (
        columns == 1 and suits_dense_pass(&views[A], n, n, type)
        and suits_dense_pass(&views[B], n, 1, type) and suits_dense_pass(&views[X], n, 1, type)
    ):
        dense = in_whole_groups(run.count, type)
        solve_all(run, Pass(0, dense, True), n, 1, tag)
    if columns == 1 and type.width == 1:
        solve_all(run, Pass(dense, run.count, False), n, 1, tag)
    else:
        solve_all(run, Pass(dense, run.count, False), n, columns, tag)
