# The SVD of matrices in lanes, for any kernel. `kernel.pyx` holds the algorithm.
#
# The work is on a tall matrix held by columns: A itself, or the transpose of a wide A. The result
# is A = sum of values[k] * left[k] * right[k]^T, so transposing only exchanges the two sets.

from pyblasops._core.view cimport Index, View, transposed
from pyblasops._linalg.svd.operands cimport A
from pyblasops._simd.lanes cimport (
    lane_entry,
    load,
    mirror_upper,
    pitch_for,
    take_numbers,
    take_reals,
)
from pyblasops._simd.table cimport LANE_SVD, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real


cdef struct Memory:
    Index m  # the longer side
    Index n
    Index long_count  # of the vectors of length m; 0 for no vectors at all
    void* a  # destroyed
    void* values  # descending; as many reals after them are spare
    void* longer
    void* shorter

# `finished` becomes 1 in the lanes that converged and had a moderate scale, and 0 in the others.
ctypedef void (*Decompose)(const Memory* memory, void* finished) noexcept nogil


cdef inline Memory take_memory(
    Run* run, Index m, Index n, Index long_count, L* tag
) noexcept nogil:
    cdef Num[L]* a = take_numbers(run, n * pitch_for(m) + (2 + n) * n, tag)
    cdef Num[L]* longer = take_numbers(run, long_count * pitch_for(m) + n * pitch_for(n), tag)
    cdef Real[L]* values = take_reals(run, max((4 + 2 * n) * n, m), tag)
    return Memory(m, n, long_count, a, values, longer, longer + long_count * pitch_for(m))


cdef inline Mask[L] decompose(const Memory* memory, Num[L]* type) noexcept nogil:
    """The vectors have any phases. Returns the lanes that were finished."""
    cdef Real[L] finished
    (<Decompose>lane_entry(LANE_SVD, type))(memory, &finished)
    return finished > 0.0


cdef inline Mask[L] load_and_decompose(
    Run* run, Group group, const Memory* memory, Num[L]* type
) noexcept nogil:
    """The run's first operand."""
    cdef View source = run.views[A]
    cdef Num[L]* a = <Num[L]*>memory.a
    if source.rows >= source.columns:
        source = transposed(source)
    load(a, pitch_for(memory.m), memory.n, memory.m, &source, group)
    if run.options.svd.hermitian:
        mirror_upper(a, pitch_for(memory.m), memory.n)
    return decompose(memory, a)
