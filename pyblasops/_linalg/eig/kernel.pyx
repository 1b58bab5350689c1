"""Eigenvalues and eigenvectors from the Schur form. The vectors are held as rows."""

from pyblasops._core.view cimport OK, Index, View, absent, is_complex, transposed
from pyblasops._linalg.composed.steps cimport (
    deliver,
    flagged,
    is_careful,
    make_adjoint,
    rescale,
    view_of,
)
from pyblasops._linalg.eig.operands cimport VALUES, VECTORS, A
from pyblasops._linalg.lu.lanes cimport subtract_lines
from pyblasops._linalg.schur.blocked cimport eigenpairs
from pyblasops._linalg.schur.lanes cimport Memory, distance_to_next
from pyblasops._linalg.schur.triangle cimport Complex, load_and_triangularise, take_triangle
from pyblasops._linalg.spectral.phases cimport fix_phase
from pyblasops._linalg.spectral.pivoting cimport Lines, swap_lines
from pyblasops._linalg.work cimport Work
from pyblasops._simd.elementary cimport modulus
from pyblasops._simd.lanes cimport (
    all_lanes,
    conjugate,
    is_finite,
    next_group,
    pitch_for,
    report,
    take_numbers,
    take_reals,
    total_magnitude,
)
from pyblasops._simd.table cimport EIG_FAMILY, UNFINISHED, Group, Run
from pyblasops._simd.vectors cimport Mask, Num, Real


cdef inline void solve_for_vector(
    Num[Complex]* t, Index pitch, Index k, Real[Complex] size, Num[Complex]* x
) noexcept nogil:
    """The eigenvector of a triangle for its value k, by back substitution.

    Where the value is repeated, a coupling that is only rounding counts as none, so that the
    vectors are independent. Otherwise the two values are taken to differ by one rounding.
    """
    cdef Num[Complex] value = t[k * pitch + k], total, gap, least_gap
    cdef Real[Complex] largest, least = (value.abs1() * t.epsilon).max(size * (t.tiny / t.epsilon))
    cdef Mask[Complex] is_repeated, is_large
    cdef Index i, j
    least_gap = least
    largest = 1.0
    x[k] = 1.0
    for i in range(k - 1, -1, -1):
        total = 0.0
        for j in range(k, i, -1):  # the newest element comes last, so that the sums can overlap
            total.add_product(t[i * pitch + j], x[j])
        gap = value - t[i * pitch + i]
        is_repeated = gap.abs1() <= least
        x[i] = total / is_repeated.select(least_gap, gap)
        if is_repeated.any():
            x[i] = (is_repeated & (total.abs1() <= size * largest * t.epsilon)).select(0.0, x[i])
        largest = x[i].abs1().max(largest)
        is_large = largest * largest > 1 / t.epsilon  # the next quotient might overflow
        if is_large.any():
            rescale(x + i, k + 1 - i, is_large.select(largest.binade().inverse_power(), 1.0))
            largest = is_large.select(1.0, largest)


cdef inline void find_vectors(
    const Memory* memory, Num[Complex]* t, bint is_real, Real[Complex] size, Num[Complex]* vectors
) noexcept nogil:
    cdef Index n = memory.n, pitch = pitch_for(n), i, k
    cdef Num[Complex]* q = t - n * pitch
    cdef Num[Complex]* weights = <Num[Complex]*>memory.spare
    cdef Num[Complex]* x
    make_adjoint(q, n)
    conjugate(q, pitch, n, n)
    for k in range(n):
        x = vectors + k * pitch
        for i in range(n):
            x[i] = 0.0
        if is_real and not (~(t[k * pitch + k].imag() < 0.0)).any():
            continue  # it is the conjugate of the one before
        solve_for_vector(t, pitch, k, size, weights)
        subtract_lines(n, x, q, 1, pitch, weights, 1, k + 1)
        for i in range(n):
            x[i] = x[i] * (<Real[Complex]*>memory.scales)[i]


cdef inline Mask[Complex] normalise_vectors(
    Num[Complex]* values, Num[Complex]* vectors, Index n, bint is_real
) noexcept nogil:
    """Give them unit length and their phases. Returns the lanes in which all are finite."""
    cdef Index pitch = pitch_for(n), i, k
    cdef Num[Complex]* x
    cdef Num[Complex] real_part, zero
    cdef Real[Complex] squares, scale, total
    cdef Mask[Complex] is_second, stays_real
    zero = 0.0
    total = 0.0
    for k in range(n):
        x = vectors + k * pitch
        if is_real:
            stays_real = values[k].imag() == 0.0
            for i in range(n):
                real_part = x[i].real()
                x[i] = stays_real.select(real_part, x[i])
        rescale(x, n, total_magnitude(x, pitch, 1, n).binade().inverse_power())
        fix_phase(x, n, all_lanes(x))
        squares = 0.0
        for i in range(n):
            squares += x[i].abs2()
        scale = squares.sqrt()
        for i in range(n):
            x[i] = x[i] / scale
        if is_real and k:
            is_second = values[k].imag() < 0.0
            for i in range(n):
                x[i] = is_second.select(x[i - pitch].conj() + zero, x[i])
        total += x[0].abs1()
    return is_finite(total)


cdef inline void sort(
    Num[Complex]* values, Num[Complex]* vectors, Index n, bint is_real, Real[Complex]* spare
) noexcept nogil:
    """By descending modulus, then real part. A real matrix's pairs stay together."""
    cdef Real[Complex]* sizes = spare
    cdef Real[Complex]* places = spare + n
    cdef Real[Complex] distance
    cdef Mask[Complex] overtakes
    cdef Index pitch = pitch_for(n), i, j
    for i in range(n):
        sizes[i] = modulus(values[i])
        places[i] = <double>i
    for i in range(n):
        for j in range(i + 1, n):
            overtakes = values[j].real() > values[i].real()
            if not is_real:
                overtakes = overtakes | (values[j].real() == values[i].real()) & (
                    values[j].imag() > values[i].imag()
                )
            overtakes = (sizes[j] > sizes[i]) | (sizes[j] == sizes[i]) & overtakes
            places[i] = overtakes.select(places[i] + 1.0, places[i])
            places[j] = overtakes.select(places[j] - 1.0, places[j])
    for i in range(n - 1):
        distance = distance_to_next(places, i, n)
        swap_lines(values + i, Lines(n - i, 1, 1, 1), distance)
        if vectors:
            swap_lines(vectors + i * pitch, Lines(n - i, pitch, n, 1), distance)


cdef void entry(Run* run, Complex* tag) noexcept nogil:
    cdef Index n = run.views[A].rows, pitch = pitch_for(n), k
    cdef bint has_vectors = run.views[VECTORS].data != NULL
    cdef bint is_real = not is_complex(run.views[A].dtype)
    cdef Num[Complex]* values = take_numbers(run, n + (n * pitch if has_vectors else 0), tag)
    cdef Num[Complex]* vectors = values + n if has_vectors else <Num[Complex]*>NULL
    cdef Real[Complex]* spare = take_reals(run, 2 * n, tag)
    cdef Num[Complex]* t = NULL
    cdef Num[Complex] zero
    cdef Real[Complex] statuses, size
    cdef Memory memory
    cdef View columns = absent()
    cdef Group group = Group(0, 0)
    zero = 0.0
    if not is_careful(run, values):
        t = take_triangle(run, &memory, has_vectors, tag)
    elif has_vectors:
        columns = transposed(view_of(vectors, pitch, n, n))
    while next_group(run, &group, values):
        if is_careful(run, values):
            statuses = <double>eigenpairs(
                Work(run.views[A].dtype, run.scratch, 1), run.views[A], view_of(values, 1, n, 1),
                columns,
            )
        else:
            statuses = load_and_triangularise(run, group, &memory, t, &size)
            for k in range(n):
                values[k] = t[k * pitch + k] + zero
            if has_vectors:
                find_vectors(&memory, t, is_real, size, vectors)
        if (statuses == <double>OK).any():
            if has_vectors:
                statuses = flagged(
                    statuses, ~normalise_vectors(values, vectors, n, is_real), UNFINISHED
                )
            sort(values, vectors, n, is_real, spare)
            deliver(values, 1, n, 1, run.views[VALUES], group, statuses)
            if has_vectors:
                deliver(vectors, pitch, n, n, transposed(run.views[VECTORS]), group, statuses)
        report(run, group, statuses)


cdef int FAMILY = EIG_FAMILY
include "pyblasops/_simd/register_complex.pxi"
