# The sign rule for vectors in lanes: the leader of each vector is made real and positive.

from pyblasops._core.view cimport Index
from pyblasops._linalg.spectral.conventions cimport leading_square
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef inline void turn(Num[L]* vector, Index length, Num[L] phase) noexcept nogil:
    cdef Num[L] zero
    cdef Index i
    zero = 0.0
    for i in range(length):
        vector[i] = vector[i] * phase + zero  # which leaves no -0


cdef inline Num[L] fix_phase(Num[L]* vector, Index length, Mask[L] wanted) noexcept nogil:
    """Turn the wanted lanes of a unit vector, and return the factor that did so."""
    cdef Real[L] bound = vector[0].abs2(), place, size
    cdef Num[L] leader, phase
    cdef Mask[L] leads
    cdef Index i
    for i in range(1, length):
        bound = vector[i].abs2().max(bound)
    bound = bound * leading_square()
    leader = 1.0
    place = -1.0
    for i in range(length - 1, -1, -1):
        leads = wanted & (bound <= vector[i].abs2())
        leader = leads.select(vector[i], leader)
        place = leads.select(<double>i, place)
    size = 1.0
    if not vector.is_complex:
        phase = size.with_sign_of(leader.real())
        turn(vector, length, phase)
        return phase
    size = leader.abs2().sqrt()
    phase = leader.conj() / size
    turn(vector, length, phase)
    leader = size  # the product has a rounding error as its imaginary part
    for i in range(length):
        vector[i] = (place == <double>i).select(leader, vector[i])
    return phase
