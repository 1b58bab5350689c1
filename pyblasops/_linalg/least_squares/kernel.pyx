"""The pseudo-inverse and least squares, from the SVD in lanes."""

from libc.math cimport NAN

from pyblasops._core.view cimport Index, View, conjugated
from pyblasops._linalg.least_squares.operands cimport (
    CUTOFF,
    RANK,
    RESIDUALS,
    RESULT,
    VALUES,
    A,
    B,
    X,
)
from pyblasops._linalg.lu.lanes cimport subtract_lines
from pyblasops._linalg.svd.lanes cimport Memory, load_and_decompose, take_memory
from pyblasops._simd.lanes cimport (
    accept,
    conjugate,
    is_finite,
    load,
    next_group,
    pitch_for,
    store,
    store_integers,
    store_reals,
    take_numbers,
    total_magnitude,
)
from pyblasops._simd.table cimport LEAST_SQUARES, LEAST_SQUARES_FAMILY, PSEUDO_INVERSE, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef inline Real[L] invert_values(
    Run* run, Group group, Real[L]* values, Index count, Real[L]* inverses
) noexcept nogil:
    """The reciprocals of the values above the cutoff, and 0 for the others. Returns the rank."""
    cdef const View* view = &run.views[CUTOFF]
    cdef Real[L] cutoff, rank
    cdef Mask[L] kept
    cdef Index k
    cdef int lane
    cutoff = 0.0
    for lane in range(group.count):
        cutoff.set_lane(lane, (<double*>(view.data + (group.first + lane) * view.step))[0])
    for lane in range(group.count, cutoff.width):
        cutoff.set_lane(lane, cutoff.lane(group.count - 1))
    rank = 0.0
    for k in range(count):
        kept = values[k] > cutoff * values[0]
        inverses[k] = kept.select(values[k].reciprocal(), 0.0)
        rank += kept.select(1.0, rank * 0.0)
    return rank


cdef inline void combine(
    Num[L]* result, Index rows, Index columns, Num[L]* vectors, Index stride, Index vector_stride,
    Num[L]* lines, Index count,
) noexcept nogil:
    """result[i] = -sum over k of vectors[k][i] * lines[k], for rows like the result's."""
    cdef Index pitch = pitch_for(columns), i, j
    for i in range(rows):
        for j in range(columns):
            result[i * pitch + j] = 0.0
        subtract_lines(
            columns, result + i * pitch, lines, 1, pitch, vectors + i * stride, vector_stride, count
        )


cdef Mask[L] pseudo_invert(
    Run* run, Group group, Real[L]* values, Num[L]* left, Num[L]* right, Num[L]* work
) noexcept nogil:
    cdef Index rows = run.views[A].rows, columns = run.views[A].columns, j, k
    cdef Index count = min(rows, columns), pitch = pitch_for(rows)
    cdef View target = conjugated(run.views[RESULT])
    cdef Real[L]* inverses = values + count
    cdef Mask[L] fine
    invert_values(run, group, values, count, inverses)
    for k in range(count):
        for j in range(rows):
            left[k * pitch + j] = left[k * pitch + j] * -inverses[k]
    combine(work, columns, rows, right, 1, pitch_for(columns), left, count)
    fine = is_finite(total_magnitude(work, pitch, columns, rows))
    store(work, pitch, columns, rows, &target, group)
    return fine


cdef Mask[L] fit(
    Run* run, Group group, Real[L]* values, Num[L]* left, Num[L]* right, Num[L]* b
) noexcept nogil:
    cdef Index rows = run.views[A].rows, columns = run.views[A].columns, i, j
    cdef Index count = min(rows, columns), targets = run.views[B].columns
    cdef Index pitch = pitch_for(targets), left_pitch = pitch_for(rows)
    cdef Num[L]* projections = b + rows * pitch
    cdef Num[L]* x = projections + count * pitch
    cdef Real[L]* inverses = values + count
    cdef Real[L]* squares = <Real[L]*>x
    cdef Real[L] rank = invert_values(run, group, values, count, inverses)
    cdef Mask[L] fine
    load(b, pitch, rows, targets, &run.views[B], group)
    fine = is_finite(total_magnitude(b, pitch, rows, targets))
    conjugate(left, left_pitch, count, rows)
    combine(projections, count, targets, left, left_pitch, 1, b, rows)

    for j in range(targets):
        squares[j] = 0.0 if rows > columns else NAN
    if rows > columns:
        conjugate(left, left_pitch, count, rows)
        for i in range(rows):
            for j in range(targets):
                b[i * pitch + j] = -b[i * pitch + j]
            subtract_lines(
                targets, b + i * pitch, projections, 1, pitch, left + i, left_pitch, count
            )
            for j in range(targets):
                squares[j] += (rank == <double>columns).select(b[i * pitch + j].abs2(), NAN)
    store_reals(squares, targets, &run.views[RESIDUALS], group)

    for i in range(count):
        for j in range(targets):
            projections[i * pitch + j] = projections[i * pitch + j] * inverses[i]
    conjugate(right, pitch_for(columns), count, columns)
    combine(x, columns, targets, right, 1, pitch_for(columns), projections, count)
    fine = fine & is_finite(total_magnitude(x, pitch, columns, targets))
    store(x, pitch, columns, targets, &run.views[X], group)
    store_integers(&rank, &run.views[RANK], group)
    store_reals(values, count, &run.views[VALUES], group)
    return fine


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef Index rows = run.views[A].rows, columns = run.views[A].columns
    cdef Index m = max(rows, columns), n = min(rows, columns), spare = (m + 1) * (n + 1)
    if run.options.operation == LEAST_SQUARES:
        spare = (m + 2 * n) * pitch_for(run.views[B].columns)
    cdef Memory memory = take_memory(run, m, n, n, tag)
    cdef Num[L]* left = <Num[L]*>(memory.longer if rows >= columns else memory.shorter)
    cdef Num[L]* right = <Num[L]*>(memory.shorter if rows >= columns else memory.longer)
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef Num[L]* work = take_numbers(run, spare, tag)
    cdef Mask[L] fine
    cdef Group group = Group(0, 0)
    while next_group(run, &group, work):
        fine = load_and_decompose(run, group, &memory, work)
        if run.options.operation == PSEUDO_INVERSE:
            fine = fine & pseudo_invert(run, group, values, left, right, work)
        else:
            fine = fine & fit(run, group, values, left, right, work)
        accept(run, group, fine)


cdef int FAMILY = LEAST_SQUARES_FAMILY
include "pyblasops/_simd/register.pxi"
