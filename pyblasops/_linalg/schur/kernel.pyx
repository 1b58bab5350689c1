"""The Schur form in the operand's type. `lanes.pxd` describes the memory."""

from libc.math cimport sqrt

from pyblasops._core.view cimport OK, Index
from pyblasops._linalg.composed.steps cimport (
    clear_failed,
    fetch,
    flagged,
    is_careful,
    view_of,
    work_in,
)
from pyblasops._linalg.qr.lanes cimport make_reflector, reflect_lines
from pyblasops._linalg.schur.balancing cimport balance, permute
from pyblasops._linalg.schur.blocked cimport schur_form
from pyblasops._linalg.schur.iteration cimport iterate
from pyblasops._linalg.schur.lanes cimport Memory
from pyblasops._simd.lanes cimport pitch_for, set_identity, total_magnitude
from pyblasops._simd.table cimport LANE_SCHUR, UNFINISHED, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real, outlined


cdef inline Mask[L] is_in_range(Real[L] size) noexcept nogil:
    """The iteration squares elements without scaling them, down to a rounding of the matrix."""
    cdef double floor = sqrt(size.tiny / size.epsilon)
    return (size > floor / size.epsilon) & (size < 1 / floor) | (size == 0.0)


cdef inline Real[L] frobenius_norm(Num[L]* a, Index pitch, Index n, Real[L] bound) noexcept nogil:
    cdef Real[L] power = bound.binade(), squares, row
    cdef Index i, j
    squares = 0.0
    for i in range(n):
        row = 0.0
        for j in range(n):
            row += (a[i * pitch + j] * power.inverse_power()).abs2()
        squares += row
    return squares.sqrt() * power


cdef inline void reduce_to_hessenberg(
    Num[L]* a, Index pitch, Index n, Index q_rows, Num[L]* spare
) noexcept nogil:
    cdef Num[L]* v
    cdef Num[L] tau
    cdef Index i, j, length
    for j in range(n - 2):
        v, length = a + (j + 1) * pitch + j, n - j - 1
        tau = make_reflector(v, pitch, length)
        if a.width == 1 and (tau.abs1() == 0.0).any():  # as in a triangular or banded matrix
            continue
        outlined(reflect_lines[L], length, v + 1, <Index>1, v, pitch, length, tau.conj())
        for i in range(1, length):
            spare[i] = v[i * pitch].conj()
            v[i * pitch] = 0.0
        outlined(
            reflect_lines[L], <Index>(q_rows + n), a - q_rows * pitch + j + 1, pitch, spare,
            <Index>1, length, tau,
        )


cdef void on_lanes(
    Run* run, Group group, const Memory* memory, Real[L]* statuses, Real[L]* sizes
) noexcept nogil:
    cdef Index n = memory.n, pitch = pitch_for(n), q_rows = n if memory.has_q else 0
    cdef Num[L]* t = <Num[L]*>memory.t
    fetch(t, pitch, n, n, &run.views[0], group)
    cdef Real[L] total = total_magnitude(t, pitch, n, n)
    statuses[0] = <double>OK
    if not is_careful(run, t):
        statuses[0] = flagged(statuses[0], ~is_in_range(total), UNFINISHED)
        clear_failed(t, pitch, n, statuses[0])
    cdef Real[L]* places = balance(t, pitch, n, <Real[L]*>memory.scales)
    sizes[0] = frobenius_norm(t, pitch, n, total_magnitude(t, pitch, n, n))
    if is_careful(run, t):  # LAPACK permutes it
        statuses[0] = <double>schur_form(
            work_in(run, t), view_of(t, pitch, n, n), view_of(t - n * pitch, pitch, n, n)
        )
        return
    set_identity(t - q_rows * pitch, pitch, q_rows, n)
    permute(t, pitch, n, q_rows, places)
    reduce_to_hessenberg(t, pitch, n, q_rows, <Num[L]*>memory.spare)
    statuses[0] = flagged(
        statuses[0], iterate(t, pitch, n, memory.has_q) | ~is_in_range(sizes[0]), UNFINISHED
    )


cdef int LANE_ENTRY = LANE_SCHUR
include "pyblasops/_simd/register_on_lanes.pxi"
