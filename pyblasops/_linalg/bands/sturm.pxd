# Sturm's count of the eigenvalues below a shift, with a shift in each lane.
#
# The pivots q of T - x are negative as often as T has eigenvalues below x. A pivot of zero needs
# no care, since the infinity that follows it has the right sign (Kahan, 1966). The derivatives of
# log q add up to the sums of 1 / (x - value) and of its square. They cost little beside the
# division, and are only hints, so it does no harm if they overflow.

from pyblasops._core.view cimport Index
from pyblasops._linalg.bands.doubles cimport Doubles, load, spread, store, width
from pyblasops._linalg.bands.entries cimport Probes

cdef enum:
    CHAINS = 4  # of pivots, to hide the latency of a division


cdef inline void probe_vectors(const Probes* probes, Index start) noexcept nogil:
    cdef Doubles shifts[<int>CHAINS]
    cdef Doubles units[<int>CHAINS]  # of the derivatives, which keeps them in range
    cdef Doubles inverses[<int>CHAINS]  # of the last pivot
    cdef Doubles slopes[<int>CHAINS]  # q' / q
    cdef Doubles bends[<int>CHAINS]  # 2 (q' / q)^2 - q'' / q
    cdef Doubles first_sums[<int>CHAINS]
    cdef Doubles second_sums[<int>CHAINS]
    cdef Doubles signs[<int>CHAINS]
    cdef Doubles term, pivot, square, second
    cdef Index i, j, place
    for j in range(CHAINS):
        shifts[j] = load(probes.shifts + start + j * width())
        units[j] = shifts[j].abs1() + probes.floor
        inverses[j] = slopes[j] = bends[j] = first_sums[j] = second_sums[j] = signs[j] = spread(0)
    for i in range(probes.n):
        for j in range(CHAINS):
            term = inverses[j] * probes.squares[i]
            pivot = (spread(probes.diagonal[i]) - shifts[j]) - term
            signs[j] += spread(1).with_sign_of(pivot)
            inverses[j] = pivot.reciprocal()
            slopes[j] = (term * slopes[j] - units[j]) * inverses[j]
            square = slopes[j].abs2()
            second = term * inverses[j] * bends[j] + square
            bends[j] = second + square
            first_sums[j] += slopes[j]
            second_sums[j] += second
    for j in range(CHAINS):
        place = start + j * width()
        store(probes.counts + place, (spread(probes.n) - signs[j]) * 0.5)
        term = (units[j] / second_sums[j].sqrt()).abs1()
        store(probes.reaches + place, term.with_sign_of(-first_sums[j]))


cdef inline void probe(const Probes* probes, Index start, Index stop) noexcept nogil:
    while start < stop:
        probe_vectors(probes, start)
        start += CHAINS * width()
