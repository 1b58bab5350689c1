# Sturm's count of the eigenvalues below a shift, with a shift in each lane.
#
# The pivots q of T - x are negative as often as T has eigenvalues below x. A pivot of zero needs
# no care, since the infinity that follows it has the right sign (Kahan, 1966). The derivatives of
# log q add up to the sums of 1 / (x - value) and of its square. They cost little beside the
# division, and are only hints, so it does no harm if they overflow.
#
# For singular values, T is B^T B and the shift is squared. Each pivot is then kept as its excess
# over the square of B's element, which loses no digits (the stationary qd transform).

from libc.float cimport DBL_EPSILON, DBL_MIN

from pyblasops._core.view cimport Index
from pyblasops._linalg.bands.doubles cimport Doubles, load, spread, store, width
from pyblasops._linalg.bands.entries cimport Probes

cdef enum:
    CHAINS = 4  # of pivots, to hide the latency of a division


cdef inline void probe_vectors(
    const Probes* probes, Index start, bint is_bidiagonal
) noexcept nogil:
    cdef Doubles shifts[<int>CHAINS]
    cdef Doubles units[<int>CHAINS]  # of the derivatives, which keeps them in range
    cdef Doubles inverses[<int>CHAINS]  # of the last pivot
    cdef Doubles ratios[<int>CHAINS]  # its excess over it
    cdef Doubles slopes[<int>CHAINS]  # q' / q
    cdef Doubles bends[<int>CHAINS]  # 2 (q' / q)^2 - q'' / q
    cdef Doubles first_sums[<int>CHAINS]
    cdef Doubles second_sums[<int>CHAINS]
    cdef Doubles signs[<int>CHAINS]
    cdef Doubles term, pivot, square, second, excess
    cdef double before = 0
    cdef Index i, j, place
    for j in range(CHAINS):
        shifts[j] = load(probes.shifts + start + j * width())
        units[j] = shifts[j].abs1() + probes.floor
        if is_bidiagonal:
            shifts[j] = shifts[j].abs2()
            units[j] = units[j].abs2()
        inverses[j] = ratios[j] = slopes[j] = bends[j] = spread(0)
        first_sums[j] = second_sums[j] = signs[j] = spread(0)
    for i in range(probes.n):
        for j in range(CHAINS):
            if is_bidiagonal:
                term = inverses[j] * (probes.squares[i] * before)
                excess = ratios[j] * probes.squares[i] - shifts[j]
                pivot = excess + probes.diagonal[i]
                # This changes only a pivot of zero, whose infinity would make the next ratio NaN.
                pivot += spread(probes.diagonal[i] * DBL_EPSILON * DBL_EPSILON + DBL_MIN)
            else:
                term = inverses[j] * probes.squares[i]
                pivot = (spread(probes.diagonal[i]) - shifts[j]) - term
            signs[j] += spread(1).with_sign_of(pivot)
            inverses[j] = pivot.reciprocal()
            if is_bidiagonal:
                ratios[j] = excess * inverses[j]
            slopes[j] = (term * slopes[j] - units[j]) * inverses[j]
            square = slopes[j].abs2()
            second = term * inverses[j] * bends[j] + square
            bends[j] = second + square
            first_sums[j] += slopes[j]
            second_sums[j] += second
        before = probes.diagonal[i]
    for j in range(CHAINS):
        place = start + j * width()
        store(probes.counts + place, (spread(probes.n) - signs[j]) * 0.5)
        term = (units[j] / second_sums[j].sqrt()).abs1().with_sign_of(-first_sums[j])
        if is_bidiagonal:  # from a step of the square to one of the value
            term = term / ((shifts[j] + term).abs1().sqrt() + load(probes.shifts + place))
        store(probes.reaches + place, term)


cdef inline void probe(const Probes* probes, Index start, Index stop) noexcept nogil:
    while start < stop:
        if probes.is_bidiagonal:
            probe_vectors(probes, start, True)
        else:
            probe_vectors(probes, start, False)
        start += CHAINS * width()
