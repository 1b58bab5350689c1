"""QR factors. Matrices are held by columns."""

from pyblasops._core.view cimport Index, View, block, transposed
from pyblasops._linalg.qr.lanes cimport apply_reflectors, triangularise
from pyblasops._linalg.qr.operands cimport TAUS, A, Q, R
from pyblasops._simd.lanes cimport (
    accept,
    all_lanes,
    is_moderate,
    load,
    next_group,
    pitch_for,
    set_identity,
    store,
    take_numbers,
    total_magnitude,
)
from pyblasops._simd.table cimport QR_FAMILY, RAW_QR, Group, Run
from pyblasops._simd.vectors cimport UNROLLS, L, Mask, Num, Real, Unrolled


cdef Mask[L] has_negative_zero(Run* run, Group group, Num[L]* type) noexcept nogil:
    """On the diagonal. If a pivot is then zero, only LAPACK itself gives it LAPACK's sign."""
    cdef Mask[L] found = ~all_lanes(type)
    cdef View view
    cdef Num[L] element
    cdef Real[L] one
    cdef Index j
    one = 1.0
    for j in range(1, min(run.views[A].rows, run.views[A].columns)):
        view = block(run.views[A], j, j, 1, 1)
        load(&element, 1, 1, 1, &view, group)
        found = found | ((element.real() == 0.0) & (one.with_sign_of(element.real()) < 0.0))
    return found


cdef inline void qr_run(Run* run, Index rows, Index columns, L* tag) noexcept nogil:
    cdef bint raw = run.options.operation == RAW_QR
    cdef View source = transposed(run.views[A]), first = transposed(run.views[Q])
    cdef View r = transposed(run.views[R])
    cdef Index pitch = pitch_for(rows), steps = min(rows, columns), i, j
    cdef Index q_columns = 0 if raw else steps if rows <= columns and first.data else first.rows
    cdef Num[L]* a = take_numbers(run, (columns + q_columns) * pitch + steps, tag)
    cdef Num[L]* q = a + columns * pitch
    cdef Num[L]* taus = q + q_columns * pitch
    cdef Real[L] size
    cdef Mask[L] fine, zero_pivot
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        load(a, pitch, columns, rows, &source, group)
        size = total_magnitude(a, pitch, columns, rows)
        fine = is_moderate(size) | (size == 0.0)
        triangularise(a, pitch, rows, columns, taus)
        zero_pivot = ~all_lanes(a)
        for j in range(1, min(steps, rows - 1)):
            zero_pivot = zero_pivot | (taus[j].real() == 1.0)
        if zero_pivot.any():
            fine = fine & ~(zero_pivot & has_negative_zero(run, group, taus))
        accept(run, group, fine)
        if raw:
            store(a, pitch, columns, rows, &first, group)
            store(taus, 1, steps, 1, &run.views[TAUS], group)
            continue
        if q_columns:
            set_identity(q, pitch, q_columns, rows)
            apply_reflectors(q_columns, q, pitch, rows, a, pitch, taus, steps, True)
            store(q, pitch, q_columns, rows, &first, group)
        for j in range(steps):
            for i in range(j + 1, rows):
                a[j * pitch + i] = 0.0
        store(a, pitch, columns, r.columns, &r, group)


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef Index rows = run.views[A].rows, columns = run.views[A].columns
    if UNROLLS and L in Unrolled and rows == columns == 2:
        qr_run(run, 2, 2, tag)
    elif UNROLLS and L in Unrolled and rows == columns == 3:
        qr_run(run, 3, 3, tag)
    else:
        qr_run(run, rows, columns, tag)


cdef int FAMILY = QR_FAMILY
include "pyblasops/_simd/register.pxi"
