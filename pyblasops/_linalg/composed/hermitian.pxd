# The step that diagonalises a Hermitian matrix.

from pyblasops._core.view cimport OK, Index, View, absent, real_type, strided, transposed
from pyblasops._linalg.composed.steps cimport flagged, is_careful, view_of, work_in
from pyblasops._linalg.eigh.blocked cimport eigenpairs
from pyblasops._linalg.eigh.lanes cimport Memory, decompose
from pyblasops._simd.lanes cimport dtype_of, pitch_for
from pyblasops._simd.table cimport UNFINISHED, Run
from pyblasops._simd.vectors cimport L, Num, Real


cdef inline Real[L] diagonalise(Run* run, const Memory* memory, Num[L]* type) noexcept nogil:
    """As `decompose`, but it returns statuses."""
    cdef Index n = memory.n, pitch = pitch_for(n), j
    cdef Real[L]* values = <Real[L]*>memory.values
    cdef Real[L] statuses
    cdef View vectors = absent()
    cdef double factor = 1
    statuses = <double>OK
    if not is_careful(run, type):
        return flagged(statuses, ~decompose(memory, type), UNFINISHED)
    if memory.vectors:
        vectors = transposed(view_of(<Num[L]*>memory.vectors, pitch, n, n))
    statuses = <double>eigenpairs(
        work_in(run, type), transposed(view_of(<Num[L]*>memory.a, pitch, n, n)),
        strided(values, n, 1, sizeof(Real[L]), 0, real_type(dtype_of(type))), vectors, &factor,
    )
    for j in range(n):
        values[j] = values[j] * (1 / factor)
    return statuses
