"""Cholesky factors."""

from pyblasops._core.view cimport NOT_FINITE, NOT_POSITIVE_DEFINITE, OK, Index
from pyblasops._linalg.cholesky.lanes cimport factor
from pyblasops._linalg.cholesky.operands cimport FACTOR, A
from pyblasops._linalg.lu.screening cimport judge
from pyblasops._linalg.lu.singularity cimport EXACT_SIDE
from pyblasops._simd.lanes cimport (
    all_lanes,
    is_moderate,
    is_nan,
    load,
    next_group,
    pitch_for,
    report,
    spoil,
    store,
    take_numbers,
    total_magnitude,
)
from pyblasops._simd.table cimport CHOLESKY, CHOLESKY_FAMILY, UNFINISHED, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef Real[L] find_causes(Run* run, Group group, Num[L]* a, Index pitch, Index n) noexcept nogil:
    """Why a factorisation would break down. An extreme scale is left to the careful route."""
    cdef Real[L] total, size, causes
    cdef Mask[L] in_range
    cdef Index i
    load(a, pitch, n, n, &run.views[A], group)
    total = 0.0
    in_range = all_lanes(a)
    for i in range(n):
        a[i * pitch + i] = a[i * pitch + i].real()
        total += total_magnitude(a + i * pitch, pitch, 1, i + 1)
        size = a[i * pitch + i].abs1()
        # Otherwise a pivot could be positive, and yet too small to be moderate.
        in_range = in_range & (is_moderate(size * a.epsilon * a.epsilon) | (size == 0.0))
    causes = <double>UNFINISHED
    in_range = in_range & (is_moderate(total) | (total == 0.0))
    causes = in_range.select(<double>NOT_POSITIVE_DEFINITE, causes)
    return is_nan(total).select(<double>NOT_FINITE, causes)


cdef void settle(
    Run* run, Group group, Num[L]* a, Index pitch, Index n, Mask[L] fine, Mask[L] doubtful
) noexcept nogil:
    """For a group in which a factorisation broke down, or came near it."""
    cdef Real[L] statuses
    statuses = <double>OK
    if n <= EXACT_SIDE and (fine & doubtful).any():
        statuses = judge(run, CHOLESKY, group, a, pitch, <Real[L]*>NULL, fine & doubtful)
    if (~fine).any():
        statuses = fine.select(statuses, find_causes(run, group, a + n * pitch, pitch, n))
    spoil(a, pitch, n, n, statuses > <double>OK)
    report(run, group, statuses)


cdef inline void sized_run(Run* run, Index n, L* tag) noexcept nogil:
    cdef Index pitch = pitch_for(n)
    cdef Num[L]* a = take_numbers(run, 2 * n * pitch, tag)
    cdef Mask[L] fine
    cdef Real[L] margin
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, n, n, &run.views[A], group)
        fine = factor(a, pitch, n, &margin)
        if ((margin < 0.0) | ~fine).any():
            settle(run, group, a, pitch, n, fine, margin < 0.0)
        store(a, pitch, n, n, &run.views[FACTOR], group)


cdef void entry(Run* run, L* tag) noexcept nogil:
    sized_entry(run, tag)


cdef int FAMILY = CHOLESKY_FAMILY
include "pyblasops/_simd/sizes.pxi"
include "pyblasops/_simd/register.pxi"
