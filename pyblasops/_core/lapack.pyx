"""LAPACK on column-major views, with workspace from scratch memory.

A workspace query wraps around silently above 2^31 elements, so each routine that needs much
first checks a bound of its own.
"""

from libc.math cimport log2
from scipy.linalg.cython_lapack cimport (
    cgebrd, cgees, cgeev, cgelsd, cgeqrf, cgesdd, cgesvd, chetrd, cpotrf,
    dbdsdc, dgebrd, dgees, dgeev, dgelsd, dgeqrf, dgesdd, dgesvd, dpotrf, dstedc, dsytrd,
    sbdsdc, sgebrd, sgees, sgeev, sgelsd, sgeqrf, sgesdd, sgesvd, spotrf, sstedc, ssytrd,
    zgebrd, zgees, zgeev, zgelsd, zgeqrf, zgesdd, zgesvd, zhetrd, zpotrf,
)

from pyblasops._core.fortran cimport by_precision, by_type
from pyblasops._core.layout cimport BLAS_LIMIT, leading_dimension as ld
from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport (
    NO_CONVERGENCE,
    NO_MEMORY,
    OK,
    TOO_LARGE,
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
    transposed,
)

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


cdef bint potrf(View a) noexcept nogil:
    """a = L L^H in the lower triangle of a row- or column-major a. False if it is indefinite."""
    cdef blas_int info
    by_type(
        a.dtype, spotrf, dpotrf, cpotrf, zpotrf,
        c'L' if ld(a) else c'U', a.rows, a.data, ld(a) or ld(transposed(a)), &info,
    )
    return info == 0


cdef void geqrf(View a, View taus, Scratch* scratch) noexcept nogil:
    """R replaces the upper triangle, and the reflectors the rest."""
    cdef Index size = min(64 * a.columns, <Index>BLAS_LIMIT)
    cdef void* work = take(scratch, size, itemsize(a.dtype))
    cdef blas_int info
    if not scratch.failed:
        by_type(
            a.dtype, sgeqrf, dgeqrf, cgeqrf, zgeqrf, a.rows, a.columns, a.data, ld(a), taus.data,
            work, size, &info,
        )


cdef void sytrd(View a, View bands, View taus, Scratch* scratch) noexcept nogil:
    """Reduce the lower triangle to two real diagonals, the columns of `bands`."""
    cdef Index size = min(64 * a.rows, <Index>BLAS_LIMIT)
    cdef void* work = take(scratch, size, itemsize(a.dtype))
    cdef blas_int info
    if not scratch.failed:
        by_type(
            a.dtype, ssytrd, dsytrd, chetrd, zhetrd, c'L', a.rows, a.data, ld(a), bands.data,
            at(bands, 0, 1), taus.data, work, size, &info,
        )


cdef Status stedc(View bands, View vectors, Scratch* scratch) noexcept nogil:
    """The eigenvalues replace the main diagonal. The vectors may be absent."""
    cdef Index n = bands.rows, size = 1 + 4 * n + (n * n if vectors.data else 0)
    if vectors.data and n > STEDC_SIDE:
        return TOO_LARGE
    cdef void* work = take(scratch, size, itemsize(bands.dtype))
    cdef void* integers = take(scratch, 3 + 5 * n, sizeof(blas_int))
    cdef blas_int info = 0
    if not scratch.failed:
        by_precision(
            bands.dtype, sstedc, dstedc, c'I' if vectors.data else c'N', n, bands.data,
            at(bands, 0, 1), vectors.data, ld(vectors), work, size, integers, 3 + 5 * n, &info,
        )
    return status_of(info, scratch)


cdef void gebrd(View a, View bands, View taus, Scratch* scratch) noexcept nogil:
    """As sytrd, for a tall a. The columns of `taus` belong to the left and right reflectors."""
    cdef Index size = min(32 * (a.rows + a.columns), <Index>BLAS_LIMIT)
    cdef void* work = take(scratch, size, itemsize(a.dtype))
    cdef blas_int info
    if not scratch.failed:
        by_type(
            a.dtype, sgebrd, dgebrd, cgebrd, zgebrd, a.rows, a.columns, a.data, ld(a), bands.data,
            at(bands, 0, 1), taus.data, at(taus, 0, 1), work, size, &info,
        )


cdef Status bdsdc(View bands, View u, View vh, Scratch* scratch) noexcept nogil:
    """The singular values replace the main diagonal."""
    cdef Index n = bands.rows
    cdef void* work = take(scratch, 3 * n * n + 4 * n, itemsize(bands.dtype))
    cdef void* integers = take(scratch, 8 * n, sizeof(blas_int))
    cdef blas_int info = 0
    if not scratch.failed:
        by_precision(
            bands.dtype, sbdsdc, dbdsdc, c'U', c'I', n, bands.data, at(bands, 0, 1), u.data, ld(u),
            vh.data, ld(vh), work, integers, work, integers, &info,
        )
    return status_of(info, scratch)


cdef inline char svd_job(View a, View u) noexcept nogil:
    return c'N' if not u.data else c'S' if u.columns == a.columns else c'A'


cdef Status gesdd(View a, void* values, View u, View vh, Scratch* scratch) noexcept nogil:
    """The SVD of a tall a, which it destroys. An absent u means values only."""
    cdef Index m = a.rows, n = a.columns
    cdef Index real_size = n * max(5 * n + 7, 2 * m + 2 * n + 1) if u.data else 7 * n
    if (5 * n * n if u.data else 0) + 64 * (m + n) > BLAS_LIMIT:
        return TOO_LARGE
    if is_complex(a.dtype) and real_size > BLAS_LIMIT:
        return TOO_LARGE
    cdef void* reals = take_reals(scratch, real_size, a.dtype)
    cdef void* integers = take(scratch, 8 * n, sizeof(blas_int))
    cdef blas_int info = 0
    cdef Workspace work
    begin_query(&work)
    while not scratch.failed:
        if is_complex(a.dtype):
            by_precision(
                a.dtype, cgesdd, zgesdd, svd_job(a, u), m, n, a.data, ld(a), values, u.data, ld(u),
                vh.data, ld(vh), work.data, work.size, reals, integers, &info,
            )
        else:
            by_precision(
                a.dtype, sgesdd, dgesdd, svd_job(a, u), m, n, a.data, ld(a), values, u.data, ld(u),
                vh.data, ld(vh), work.data, work.size, integers, &info,
            )
        if not answer_query(&work, a.dtype, scratch):
            break
    return status_of(info, scratch)


cdef Status gesvd(View a, void* values, View u, View vh, Scratch* scratch) noexcept nogil:
    """As gesdd: slower, but surer to converge, and with less workspace."""
    cdef Index m = a.rows, n = a.columns
    if (n * n if u.data else 0) + 64 * (m + n) > BLAS_LIMIT:
        return TOO_LARGE
    cdef void* reals = take_reals(scratch, 5 * n, a.dtype)
    cdef char job = svd_job(a, u)
    cdef blas_int info = 0
    cdef Workspace work
    begin_query(&work)
    while not scratch.failed:
        if is_complex(a.dtype):
            by_precision(
                a.dtype, cgesvd, zgesvd, job, job, m, n, a.data, ld(a), values, u.data, ld(u),
                vh.data, ld(vh), work.data, work.size, reals, &info,
            )
        else:
            by_precision(
                a.dtype, sgesvd, dgesvd, job, job, m, n, a.data, ld(a), values, u.data, ld(u),
                vh.data, ld(vh), work.data, work.size, &info,
            )
        if not answer_query(&work, a.dtype, scratch):
            break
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


cdef Status gelsd(
    View a, View b, void* values, double cutoff, blas_int* rank, Scratch* scratch
) noexcept nogil:
    """The least-squares solution replaces the top of b, which has max(m, n) rows."""
    cdef Index m = a.rows, n = a.columns, k = b.columns, side = min(m, n)
    cdef Index levels = <Index>log2(<double>side) + 1
    cdef Index real_size = side * (64 + 8 * levels) + 75 * k + n * (1 + k) + 2 * k + 676
    if real_size + (side * side if n > m else 0) + 64 * (m + n) > BLAS_LIMIT:
        return TOO_LARGE
    cdef void* reals = take_reals(scratch, real_size, a.dtype)
    cdef void* integers = take(scratch, side * (3 * levels + 11), sizeof(blas_int))
    cdef blas_int info = 0
    cdef Workspace work
    begin_query(&work)
    while not scratch.failed:
        if is_complex(a.dtype):
            by_precision(
                a.dtype, cgelsd, zgelsd, m, n, k, a.data, ld(a), b.data, ld(b), values, cutoff,
                rank, work.data, work.size, reals, integers, &info,
            )
        else:
            by_precision(
                a.dtype, sgelsd, dgelsd, m, n, k, a.data, ld(a), b.data, ld(b), values, cutoff,
                rank, work.data, work.size, integers, &info,
            )
        if not answer_query(&work, a.dtype, scratch):
            break
    return status_of(info, scratch)
