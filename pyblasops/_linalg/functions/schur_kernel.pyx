"""Square roots and logarithms of general matrices, from the Schur form."""

from numpy.polynomial.legendre import leggauss

from libc.math cimport M_PI, NAN, sqrt

from pyblasops._core.view cimport OK, SINGULAR, Index, View, is_complex, strided
from pyblasops._linalg.composed.recipe cimport LOGARITHM, recipe_of
from pyblasops._linalg.composed.steps cimport (
    clear_smallest,
    deliver,
    flagged,
    multiply,
    noise_of,
    nullities,
)
from pyblasops._linalg.functions.operands cimport RESULT, A
from pyblasops._linalg.functions.triangular cimport (
    NODES,
    REACH_PERCENT,
    add_node,
    distance_from_identity,
    is_just_below_axis,
    squares_above_diagonal,
    take_root,
)
from pyblasops._linalg.lu.screening cimport has_small_solution
from pyblasops._linalg.schur.lanes cimport Memory
from pyblasops._linalg.schur.triangle cimport Complex, load_and_triangularise, take_triangle
from pyblasops._platform.atomics cimport atomic_get, atomic_set
from pyblasops._simd.dense cimport copy
from pyblasops._simd.elementary cimport principal_logarithm
from pyblasops._simd.lane_products cimport by_columns, by_rows
from pyblasops._simd.lanes cimport (
    all_lanes,
    conjugate,
    is_finite,
    next_group,
    pitch_for,
    report,
    take_numbers,
)
from pyblasops._simd.table cimport SCHUR_FUNCTION_FAMILY, Group, Run, tables
from pyblasops._simd.vectors cimport ISA, Mask, Num, Real

cdef double[NODES] PLACES = (leggauss(NODES)[0] + 1) / 2
cdef double[NODES] WEIGHTS = leggauss(NODES)[1] / 2


cdef inline void clear_noise(
    Run* run, Group group, Num[Complex]* t, Index n, Real[Complex] noise, Mask[Complex] lanes
) noexcept nogil:
    """Zero the values that are exactly zero, or negative only by rounding.

    A value whose column of Q is one of the identity was read off the diagonal, and has no error.
    """
    cdef Index pitch = pitch_for(n), i, k
    cdef Mask[Complex] is_noise, has_noise = ~all_lanes(t)
    for k in range(n):
        is_noise = lanes & (t[k * pitch + k].abs1() <= noise)
        if is_noise.any():
            has_noise = has_noise | is_noise
            is_noise = is_noise & (t[k * pitch + k].real() < 0.0)
            for i in range(-n, 0):
                is_noise = is_noise & (t[i * pitch + k].abs2() < 1.0)
            t[k * pitch + k] = is_noise.select(0.0, t[k * pitch + k])
    if has_noise.any():
        clear_smallest(
            t, pitch + 1, n, nullities(run, run.views[A], group, has_noise, False, False), noise
        )


cdef inline Mask[Complex] has_negative_value(Num[Complex]* t, Index n) noexcept nogil:
    cdef Mask[Complex] found = ~all_lanes(t)
    cdef Num[Complex] value
    cdef Index k
    for k in range(n):
        value = t[k * pitch_for(n) + k]
        found = found | (value.real() < 0.0) & (value.imag() == 0.0)
    return found


cdef Mask[Complex] root_in_place(
    Num[Complex]* t, Index n, Mask[Complex] lanes, Mask[Complex] from_above, Real[Complex] noise,
    Num[Complex]* spare,
) noexcept nogil:
    return take_root(t, pitch_for(n), n, lanes, from_above, noise, spare)


cdef Real[Complex] growth_of_root(
    Num[Complex]* t, Index n, Mask[Complex] lanes, Mask[Complex] from_above, Real[Complex] size,
    Num[Complex]* spare,
) noexcept nogil:
    """The factor by which its square would magnify a rounding error. T is left alone."""
    cdef Index pitch = pitch_for(n), i
    for i in range(n * pitch):
        spare[i] = t[i]
    root_in_place(spare, n, lanes, from_above, size, spare + n * pitch)
    return squares_above_diagonal(spare, pitch, n) / size


cdef inline Mask[Complex] straddles_axis(
    Num[Complex]* t, Index n, Real[Complex] size, Mask[Complex] lanes, Num[Complex]* spare
) noexcept nogil:
    """Whether rounding has split a defective negative value to both sides of the branch cut.

    The principal root then loses three quarters of its digits or more, and the other one does not.
    """
    cdef Mask[Complex] none = ~all_lanes(t), found = none
    cdef double ruinous = t.epsilon ** -0.75
    cdef Index i
    for i in range(n):
        found = found | lanes & is_just_below_axis(t[i * pitch_for(n) + i])
    if found.any():
        found = found & ~(growth_of_root(t, n, found, none, size, spare) < ruinous)
    if found.any():
        found = found & (growth_of_root(t, n, found, found, size, spare) < ruinous)
    return found


cdef inline Mask[Complex] lacks_root(
    Run* run, Group group, Num[Complex]* root, Index n, Real[Complex] size, Mask[Complex] lanes
) noexcept nogil:
    """Whether zero is a defective eigenvalue. Rounding splits it, and the root is then huge."""
    cdef Real[Complex] squares = squares_above_diagonal(root, pitch_for(n), n)
    lanes = lanes & ~(squares * sqrt(sqrt(root.epsilon)) <= size)
    cdef Real[Complex] count = nullities(run, run.views[A], group, lanes, False, False)
    return nullities(run, run.views[A], group, count > 0.0, False, True) > count


cdef inline Mask[Complex] lacks_logarithm(
    Run* run, Group group, Num[Complex]* t, Index n, Real[Complex] size, Mask[Complex] lanes,
    Num[Complex]* spare,
) noexcept nogil:
    cdef Index pitch = pitch_for(n), k
    cdef Mask[Complex] has_zero = ~all_lanes(t)
    for k in range(n):
        has_zero = has_zero | (t[k * pitch + k].abs1() == 0.0)
    lanes = lanes & ~has_zero & ~has_small_solution(t, pitch, n, size, spare)
    return has_zero | (nullities(run, run.views[A], group, lanes, False, False) > 0.0)


cdef inline void take_logarithm(
    Num[Complex]* t, Index n, Mask[Complex] lanes, Mask[Complex] from_above, Num[Complex]* result,
    Num[Complex]* spare,
) noexcept nogil:
    """By inverse scaling and squaring: log T = 2^s log T^(1 / 2^s). T is destroyed."""
    cdef Index pitch = pitch_for(n), i, j
    cdef Real[Complex] factor, distance
    cdef Num[Complex] turn
    turn.set(0, 2 * M_PI)
    for i in range(n):
        for j in range(n):
            result[i * pitch + j] = 0.0
        result[i * pitch + i] = principal_logarithm(t[i * pitch + i]) + (
            from_above & is_just_below_axis(t[i * pitch + i])
        ).select(turn, 0.0)
    factor = 1.0
    while True:
        distance = distance_from_identity(t, pitch, n)
        lanes = lanes & (distance > REACH_PERCENT / 100.0) & is_finite(factor)
        if not lanes.any():
            break
        root_in_place(t, n, lanes, from_above, distance, spare)
        factor = lanes.select(factor * 2.0, factor)
    for i in range(n):
        t[i * pitch + i] = t[i * pitch + i] + -1.0
    for i in range(NODES):
        add_node(t, pitch, n, PLACES[i], factor * WEIGHTS[i], spare, result)


cdef inline Mask[Complex] drop_imaginary_noise(
    Num[Complex]* x, Index n, Mask[Complex] lanes
) noexcept nogil:
    """For those functions of real matrices that should be real. Returns the ones that now are.

    Dropping the imaginary part adds only its square to the residual. It is large only if several
    values are within rounding of the negative axis.
    """
    cdef Index pitch = pitch_for(n), i, j
    cdef Real[Complex] real, imag
    cdef Num[Complex] real_part
    real = 0.0
    imag = 0.0
    for i in range(n):
        for j in range(n):
            real += x[i * pitch + j].real().abs1()
            imag += x[i * pitch + j].imag().abs1()
    lanes = lanes & ~(imag > real * sqrt(x.epsilon))
    for i in range(n):
        for j in range(n):
            real_part = x[i * pitch + j].real()
            x[i * pitch + j] = lanes.select(real_part, x[i * pitch + j])
    return lanes


cdef inline void unbalance(Num[Complex]* x, Index n, Real[Complex]* scales) noexcept nogil:
    cdef Index pitch = pitch_for(n), i, j
    for i in range(n):
        for j in range(n):
            x[i * pitch + j] = x[i * pitch + j] * (scales[i] * scales[j].inverse_power())


cdef inline void deliver_real_parts(
    Num[Complex]* x, View view, Group group, Real[Complex] statuses, Real[Complex]* spare
) noexcept nogil:
    cdef Index n = view.rows, pitch = pitch_for(n), size = sizeof(Real[Complex]), i
    for i in range(n * pitch):
        spare[i] = (statuses > <double>OK).select(<double>NAN, x[i].real())
    if x.width > 1:
        tables[ISA].movers[<int>view.dtype][True](spare, pitch, &view, group)
    else:
        view.data += group.first * view.step
        copy(view, strided(spare, n, n, pitch * size, size, view.dtype))


cdef void entry(Run* run, Complex* tag) noexcept nogil:
    cdef Index n = run.views[A].rows, pitch = pitch_for(n)
    cdef bint is_logarithm = recipe_of(run).function == LOGARITHM
    cdef bint has_real_result = not is_complex(run.views[RESULT].dtype)
    cdef Memory memory
    cdef Num[Complex]* t = take_triangle(run, &memory, True, tag)
    cdef Num[Complex]* q = t - n * pitch
    cdef Num[Complex]* spare = take_numbers(run, n * pitch + n, tag)
    cdef Num[Complex]* result = take_numbers(run, n * pitch, tag) if is_logarithm else t
    cdef Real[Complex] statuses, size, noise
    cdef Mask[Complex] fine, has_none, is_real, from_above
    cdef Group group = Group(0, 0)
    while next_group(run, &group, t):
        if has_real_result and atomic_get(recipe_of(run).is_complex):
            return  # the caller will start again, with a complex one
        statuses = load_and_triangularise(run, group, &memory, t, &size)
        fine = statuses == <double>OK
        if not fine.any():
            report(run, group, statuses)
            continue
        noise = noise_of(run, size)
        if not is_logarithm:
            clear_noise(run, group, t, n, noise, fine)
        from_above = straddles_axis(t, n, size, fine, spare)
        is_real = ~has_negative_value(t, n) & ~from_above
        if is_logarithm:
            has_none = lacks_logarithm(run, group, t, n, size, fine, spare)
            take_logarithm(t, n, fine & ~has_none, from_above, result, spare)
        else:
            has_none = root_in_place(t, n, fine, from_above, noise, spare)
            has_none = has_none | lacks_root(run, group, t, n, size, fine)
        statuses = flagged(statuses, has_none, SINGULAR)
        multiply(run, spare, pitch, by_rows(q, pitch), by_rows(result, pitch), n, n, n)
        conjugate(q, pitch, n, n)
        multiply(run, result, pitch, by_rows(spare, pitch), by_columns(q, pitch), n, n, n)
        if not is_complex(run.views[A].dtype):
            if ((statuses == <double>OK) & ~drop_imaginary_noise(result, n, is_real)).any():
                atomic_set(recipe_of(run).is_complex, 1)
        unbalance(result, n, <Real[Complex]*>memory.scales)
        if has_real_result:
            deliver_real_parts(result, run.views[RESULT], group, statuses, <Real[Complex]*>memory.t)
        else:
            deliver(result, pitch, n, n, run.views[RESULT], group, statuses)
        report(run, group, statuses)


cdef int FAMILY = SCHUR_FUNCTION_FAMILY
include "pyblasops/_simd/register_complex.pxi"
