"""LAPACK on column-major views, with workspace from scratch memory."""

from scipy.linalg.cython_lapack cimport (
    cgees, cgeev, cgeqrf,
    dbdsqr, dgees, dgeev, dgeqrf, dsteqr, dsterf,
    sgees, sgeev, sgeqrf,
    zgees, zgeev, zgeqrf,
)

from pyblasops._core.fortran cimport blas_int, by_precision, by_type, call
from pyblasops._core.layout cimport BLAS_LIMIT, leading_dimension as ld
from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport (
    NO_CONVERGENCE,
    NO_MEMORY,
    OK,
    DType,
    Index,
    Scalar,
    at,
    column_major,
    epsilon,
    is_complex,
    itemsize,
    real_at,
    real_type,
)

cdef enum:
    QR_BLOCK = 64  # geqrf gets the workspace for panels of so many columns

# A routine is called twice: with size -1 it writes the size that it wants to `answer`.
cdef struct Workspace:
    void* data
    Index size
    Scalar answer


cdef inline void begin_query(Workspace* work) noexcept nogil:
    work.data, work.size = &work.answer, -1


cdef inline bint answer_query(Workspace* work, DType dtype, Scratch* scratch) noexcept nogil:
    """Take what was asked for. False after the second call, or if memory ran out."""
    if work.size >= 0:
        return False
    # The answer is a floating-point number, which may have been rounded down.
    cdef double size = real_at(column_major(work.data, 1, 1, dtype), 0, 0) * (1 + epsilon(dtype))
    work.size = <Index>min(size + 1, <double>BLAS_LIMIT)
    work.data = take(scratch, work.size, itemsize(dtype))
    return not scratch.failed


cdef inline Status status_of(blas_int info, Scratch* scratch) noexcept nogil:
    return NO_MEMORY if scratch.failed else NO_CONVERGENCE if info else OK


cdef inline void* take_reals(Scratch* scratch, Index count, DType dtype) noexcept nogil:
    """The real workspace that only the complex routines need."""
    return take(scratch, count + 1 if is_complex(dtype) else 0, itemsize(real_type(dtype)))


cdef void geqrf(View a, View taus, Scratch* scratch) noexcept nogil:
    """R replaces the upper triangle, and the reflectors the rest."""
    cdef Index size = min(QR_BLOCK * a.columns, <Index>BLAS_LIMIT)
    cdef void* work = take(scratch, size, itemsize(a.dtype))
    cdef blas_int info
    if not scratch.failed:
        by_type(
            a.dtype, sgeqrf, dgeqrf, cgeqrf, zgeqrf, a.rows, a.columns, a.data, ld(a), taus.data,
            work, size, &info,
        )


cdef Status steqr(View bands, View vectors, Scratch* scratch) noexcept nogil:
    """The columns of `bands` are two diagonals of doubles, and the eigenvalues replace the first.

    The vectors may be absent.
    """
    cdef void* work = take(scratch, 2 * bands.rows, sizeof(double))
    cdef blas_int info = 0
    if vectors.data and not scratch.failed:
        call(
            dsteqr, c'I', bands.rows, bands.data, at(bands, 0, 1), vectors.data, ld(vectors), work,
            &info,
        )
    elif not scratch.failed:
        call(dsterf, bands.rows, bands.data, at(bands, 0, 1), &info)
    return status_of(info, scratch)


cdef Status bdsqr(View bands, View u, View vh, Scratch* scratch) noexcept nogil:
    """As steqr, for singular values, which descend. Their vectors multiply u and vh."""
    cdef Index n = bands.rows
    cdef void* work = take(scratch, 4 * n, sizeof(double))
    cdef blas_int info = 0
    if not scratch.failed:
        call(
            dbdsqr, c'U', n, vh.columns, u.rows, 0, bands.data, at(bands, 0, 1), vh.data,
            ld(vh) if vh.data else 1, u.data, ld(u) if u.data else 1, work, 1, work, &info,
        )
    return status_of(info, scratch)


cdef Status gees(View a, View values, View q, Scratch* scratch) noexcept nogil:
    """The Schur form replaces a. If it is real, `values` has a column for each of their parts."""
    cdef void* reals = take_reals(scratch, a.rows, a.dtype)
    cdef void* unused = NULL  # nothing is sorted
    cdef blas_int info = 0, sorted_count
    cdef Workspace work
    begin_query(&work)
    while not scratch.failed:
        if is_complex(a.dtype):
            by_precision(
                a.dtype, cgees, zgees, c'V', c'N', unused, a.rows, a.data, ld(a), &sorted_count,
                values.data, q.data, ld(q), work.data, work.size, reals, unused, &info,
            )
        else:
            by_precision(
                a.dtype, sgees, dgees, c'V', c'N', unused, a.rows, a.data, ld(a), &sorted_count,
                values.data, at(values, 0, 1), q.data, ld(q), work.data, work.size, unused, &info,
            )
        if not answer_query(&work, a.dtype, scratch):
            break
    return status_of(info, scratch)


cdef Status geev(View a, View values, View vectors, Scratch* scratch) noexcept nogil:
    """It destroys a, and `values` are as in gees. The right vectors may be absent."""
    cdef void* reals = take_reals(scratch, 2 * a.rows, a.dtype)
    cdef char job = c'V' if vectors.data else c'N'
    cdef blas_int info = 0
    cdef Workspace work
    begin_query(&work)
    while not scratch.failed:
        if is_complex(a.dtype):
            by_precision(
                a.dtype, cgeev, zgeev, c'N', job, a.rows, a.data, ld(a), values.data, a.data, 1,
                vectors.data, ld(vectors), work.data, work.size, reals, &info,
            )
        else:
            by_precision(
                a.dtype, sgeev, dgeev, c'N', job, a.rows, a.data, ld(a), values.data,
                at(values, 0, 1), a.data, 1, vectors.data, ld(vectors), work.data, work.size, &info,
            )
        if not answer_query(&work, a.dtype, scratch):
            break
    return status_of(info, scratch)
