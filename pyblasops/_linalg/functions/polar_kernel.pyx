"""The polar decomposition, from the SVD A = W S V^H: U = W V^H, and P = V S V^H or W S W^H."""

from pyblasops._core.view cimport OK, Index, View, real_type, strided, transposed
from pyblasops._linalg.composed.recipe cimport recipe_of
from pyblasops._linalg.composed.steps cimport (
    deliver,
    flagged,
    is_careful,
    make_hermitian,
    multiply,
    view_of,
    work_in,
)
from pyblasops._linalg.functions.operands cimport HERMITIAN, UNITARY, A
from pyblasops._linalg.lu.lanes cimport factor
from pyblasops._linalg.svd.blocked cimport decompose
from pyblasops._linalg.svd.lanes cimport Memory, load_and_decompose, take_memory
from pyblasops._simd.lane_products cimport Grid, by_columns, by_rows
from pyblasops._simd.lanes cimport dtype_of, next_group, pitch_for, report, take_numbers
from pyblasops._simd.table cimport POLAR_FAMILY, UNFINISHED, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef inline Real[L] find_triplets(
    Run* run, Group group, const Memory* memory, Num[L]* left, Num[L]* right
) noexcept nogil:
    """Returns the statuses."""
    cdef Index m = run.views[A].rows, n = run.views[A].columns, count = memory.n, k
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef Real[L] statuses
    cdef double scaling = 1
    statuses = <double>OK
    if not is_careful(run, left):
        return flagged(statuses, ~load_and_decompose(run, group, memory, left), UNFINISHED)
    statuses = <double>decompose(
        work_in(run, left), run.views[A], False,
        strided(values, count, 1, sizeof(Real[L]), 0, real_type(dtype_of(left))),
        transposed(view_of(left, pitch_for(m), count, m)), view_of(right, pitch_for(n), count, n),
        &scaling,
    )
    for k in range(count):
        values[k] = values[k] * (1 / scaling)
    return statuses


cdef inline Mask[L] is_reflection(Num[L]* u, Index n, Real[L]* pivots) noexcept nogil:
    """Whether an orthogonal matrix, which is destroyed, has determinant -1."""
    cdef Index pitch = pitch_for(n), k
    cdef Real[L] sign
    factor(u, pitch, n, n, pivots)
    sign = 1.0
    for k in range(n):
        sign = (pivots[k] == <double>k).select(sign, -sign)
        sign = (u[k * pitch + k].real() < 0.0).select(-sign, sign)
    return sign < 0.0


cdef inline void deliver_hermitian(
    Run* run, Group group, const Memory* memory, Num[L]* vectors, Real[L] statuses, Num[L]* spare
) noexcept nogil:
    """The careful route makes it in the result, which may be far larger than the operand."""
    cdef View view = run.views[HERMITIAN]
    cdef Index side = view.rows, pitch = pitch_for(side), i, k
    cdef bint in_place = is_careful(run, vectors)
    cdef Num[L]* product = <Num[L]*>view.data if in_place else spare
    cdef Num[L]* weighted = <Num[L]*>memory.a
    cdef Grid left = by_columns(vectors, pitch), right = by_rows(weighted, pitch)
    for k in range(memory.n):
        for i in range(k * pitch, k * pitch + side):
            weighted[i] = vectors[i].conj() * (<Real[L]*>memory.values)[k]
    if not recipe_of(run).left:  # the vectors are the conjugates of those of V
        left.data, right.data = right.data, left.data
    if in_place:
        pitch = side
    multiply(run, product, pitch, left, right, side, memory.n, side)
    make_hermitian(product, pitch, side)
    if not in_place:
        deliver(product, pitch, side, side, view, group, statuses)


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef Index m = run.views[A].rows, n = run.views[A].columns, count = min(m, n), i
    cdef Index pitch = pitch_for(n), side = run.views[HERMITIAN].rows
    cdef Memory memory = take_memory(run, max(m, n), count, count, tag)
    cdef Num[L]* left = <Num[L]*>(memory.longer if m >= n else memory.shorter)
    cdef Num[L]* right = <Num[L]*>(memory.shorter if m >= n else memory.longer)
    cdef Index size = max(m * pitch, 0 if is_careful(run, left) else side * pitch_for(side))
    cdef Num[L]* result = take_numbers(run, size, tag)
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef Real[L] statuses
    cdef Mask[L] reflects
    cdef Grid w = by_columns(left, pitch_for(m)), vh = by_rows(right, pitch)
    cdef Group group = Group(0, 0)
    while next_group(run, &group, left):
        statuses = find_triplets(run, group, &memory, left, right)
        report(run, group, statuses)
        if not (statuses == <double>OK).any():
            continue
        if not left.is_complex and recipe_of(run).proper:  # the smallest value changes its sign
            multiply(run, result, pitch, w, vh, n, n, n)
            reflects = is_reflection(result, n, values + n)
            values[n - 1] = reflects.select(-values[n - 1], values[n - 1])
            for i in range((n - 1) * pitch, (n - 1) * pitch + n):
                left[i] = reflects.select(-left[i], left[i])
        multiply(run, result, pitch, w, vh, m, count, n)
        deliver(result, pitch, m, n, run.views[UNITARY], group, statuses)
        deliver_hermitian(
            run, group, &memory, left if recipe_of(run).left else right, statuses, result
        )


cdef int FAMILY = POLAR_FAMILY
include "pyblasops/_simd/register.pxi"
