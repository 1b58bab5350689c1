"""Reduces one matrix to a real band, and applies the reflectors that did so."""

from libc.string cimport memset

from pyblasops._core.scratch cimport ALIGNMENT, Mark, Scratch, take, take_matrix
from pyblasops._core.view cimport (
    FLOAT64,
    NO_MEMORY,
    NOT_FINITE,
    OK,
    DType,
    Index,
    absent,
    at,
    block,
    ceiling_divide,
    columns_of,
    is_complex,
    itemsize,
    rows_of,
    strided,
)
from pyblasops._linalg.reduction.entries cimport GROUP, Entries, entries
from pyblasops._linalg.spectral.conventions cimport GRADING
from pyblasops._linalg.spectral.sharing cimport worthwhile
from pyblasops._simd.dense cimport copy, is_finite, keep_lower, moderate, size_at
from pyblasops._simd.table cimport Magnitudes, active, tables

cdef enum:
    TERMS_PER_NS = 30  # roughly, of reflectors in doubles


cdef inline const Entries* kernels(DType dtype) noexcept nogil:
    return &entries[active - &tables[0]][<int>dtype]


cdef View take_columns(Scratch* scratch, Index rows, Index columns, DType dtype) noexcept nogil:
    """Each column has an odd number of the widest vectors, so that they spread over the cache."""
    cdef Index unit = ALIGNMENT * (2 if is_complex(dtype) else 1), size = itemsize(dtype)
    cdef Index pitch = (ceiling_divide(rows * size, unit) | 1) * unit
    cdef void* data = take(scratch, ceiling_divide(columns, GROUP) * GROUP, pitch)
    return strided(data, rows, columns, size, pitch, dtype)


cdef void clear_padding(View a) noexcept nogil:
    cdef Index j
    for j in range(a.columns):
        memset(at(a, a.rows, j), 0, a.column_stride - a.rows * a.row_stride)
    memset(at(a, 0, a.columns), 0, (-a.columns & GROUP - 1) * a.column_stride)


cdef bint has_few_large(const double* sizes, Index count, Index needed) noexcept nogil:
    cdef double largest = 0
    cdef Index i
    for i in range(count):
        largest = max(largest, sizes[i])
    for i in range(count):
        needed -= sizes[i] * GRADING >= largest
    return needed > 0


cdef bint is_banded(View a, bint hermitian) noexcept nogil:
    """Whether it is reduced already. It then keeps all its digits, which pivots would spoil."""
    cdef Index i, j
    for j in range(a.columns):
        for i in range(j if hermitian else 0, a.rows):
            if not j - 1 <= i <= j + hermitian and size_at(a, i, j):
                return False
    return True


cdef void judge_grading(Reduction* r, bint hermitian, Index* swaps) noexcept nogil:
    cdef Index m = r.a.rows, n = r.a.columns, i
    if hermitian:
        for i in range(n):
            r.left.sizes[i] += r.right.sizes[i] - size_at(r.a, i, i)
    r.is_graded = has_few_large(r.left.sizes, m, n) or (
        not hermitian and has_few_large(r.right.sizes, n, n)
    )
    if r.is_graded and not is_banded(r.a, hermitian):
        r.left.swaps, r.right.swaps = swaps, swaps + n


cdef Status take_operand(Work work, View source, bint hermitian, Reduction* r) noexcept nogil:
    """Begin with a moderate copy of a tall matrix, or of the lower triangle of a Hermitian one."""
    cdef Index m = source.rows, n = source.columns
    cdef Magnitudes size
    cdef View taus = take_matrix(work.scratch, n, 2, work.dtype)
    cdef double* sizes = <double*>take(work.scratch, m + 3 * n, sizeof(double))
    r.bands = take_matrix(work.scratch, n, 2, FLOAT64)
    r.a = take_columns(work.scratch, m, n, work.dtype)
    if work.scratch.failed:
        return NO_MEMORY
    cdef View vectors = block(r.a, 1, 0, n - 1, n - 1) if hermitian else r.a
    r.left = Reflectors(vectors, columns_of(taus, 0, 1), NULL, sizes)
    r.right = Reflectors(absent(), columns_of(taus, 1, 2), NULL, sizes + m)
    copy(r.a, source)
    if hermitian:
        keep_lower(r.a)
    r.factor = moderate(r.a, &size)
    if not is_finite(size):
        return NOT_FINITE
    clear_padding(r.a)
    cdef Mark mark = work.scratch.used
    kernels(work.dtype).measure_lines(r, hermitian, work.scratch, NULL)
    work.scratch.used = mark
    if work.scratch.failed:
        return NO_MEMORY
    judge_grading(r, hermitian, <Index*>(sizes + m + n))
    return OK


cdef void tridiagonalise(Work work, Reduction* r) noexcept nogil:
    cdef Mark mark = work.scratch.used
    kernels(work.dtype).tridiagonalise(r, work.scratch, work.threads, NULL)
    work.scratch.used = mark


cdef void bidiagonalise(Work work, Reduction* r, bint keeps_right) noexcept nogil:
    cdef Index n = r.a.columns
    if keeps_right:  # its columns are stored as whole vectors, from the row before their first
        r.right.vectors = rows_of(take_columns(work.scratch, n, n - 1, work.dtype), 1, n)
    cdef Mark mark = work.scratch.used
    kernels(work.dtype).bidiagonalise(r, work.scratch, work.threads, NULL)
    work.scratch.used = mark


cdef void apply(Work work, Reflectors q, bint adjoint, View source, View target) noexcept nogil:
    cdef double terms = <double>q.vectors.rows * q.vectors.columns * target.columns
    cdef double duration = terms * (4 if is_complex(work.dtype) else 1) / TERMS_PER_NS
    cdef int threads = worthwhile(work.threads, duration)
    if target.columns and not work.scratch.failed:
        kernels(work.dtype).reflect(q, adjoint, source, target, work.scratch, threads, NULL)


cdef void apply_q(Work work, Reflectors q, View source, View target) noexcept nogil:
    """target = Q source. A smaller source is continued by zeros, or if square by the identity."""
    apply(work, q, False, source, target)


cdef void apply_adjoint(Work work, Reflectors q, View source, View target) noexcept nogil:
    """target = Q^H source."""
    apply(work, q, True, source, target)
