# The bidiagonal factor B of a reduction, inverted. If it has full rank, substitution does that with
# no need of its singular vectors. All is in double precision.

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from pyblasops._core.scratch cimport take, take_panel
from pyblasops._core.view cimport (
    FLOAT64,
    NO_MEMORY,
    OK,
    Index,
    Status,
    View,
    at,
    columns_of,
    is_complex,
    strided,
    transposed,
)
from pyblasops._linalg.bands.entries cimport Basis, doubles_of
from pyblasops._linalg.bands.values cimport band_values
from pyblasops._linalg.bands.vectors cimport band_vectors
from pyblasops._linalg.reduction.entries cimport Reduction
from pyblasops._linalg.work cimport Work
from pyblasops._products.sharing cimport multiply


cdef inline double largest_of(View bands) noexcept nogil:
    """The largest singular value is from this to twice this."""
    cdef double largest = 0
    cdef Index i
    for i in range(2 * bands.rows - 1):
        largest = max(largest, fabs(doubles_of(bands, i % 2)[i // 2]))
    return largest


cdef inline bint has_small_diagonal(View bands, double cutoff) noexcept nogil:
    """If so, the rank is not full."""
    cdef double least = INFINITY
    cdef Index i
    for i in range(bands.rows):
        least = min(least, fabs(doubles_of(bands, 0)[i]))
    return not least > max(cutoff, 0) * largest_of(bands)


cdef inline Index rank_of(const double* values, Index n, double cutoff) noexcept nogil:
    cdef Index rank = 0
    while rank < n and values[n - 1 - rank] > cutoff * values[n - 1]:
        rank += 1
    return rank


cdef inline Status split_inverse(
    Work work, const Reduction* r, double cutoff, double* values, Basis* parts
) noexcept nogil:
    """The pseudo-inverse is right left^T, which have a column for each value that is kept."""
    cdef Index n = r.bands.rows, i, j
    cdef Status status = band_vectors(work, r.bands, True, r.is_graded, values, parts)
    if status != OK:
        return status
    cdef Index first = n - rank_of(values, n, cutoff)
    for j in range(first, n):
        for i in range(n):
            doubles_of(parts.left, j)[i] /= values[j]
    parts.left, parts.right = columns_of(parts.left, first, n), columns_of(parts.right, first, n)
    return OK


cdef inline bint invert_regular(View bands, double cutoff, View inverse) noexcept nogil:
    """False unless the norm of the inverse proves that no value is below the cutoff."""
    cdef const double* d = doubles_of(bands, 0)
    cdef const double* e = doubles_of(bands, 1)
    cdef double norm = 2 * largest_of(bands), squares = 0, column_squares = 0, ratio
    cdef double* column
    cdef double* before = NULL
    cdef Index n = bands.rows, i, j
    for j in range(n):
        column, ratio = doubles_of(inverse, j), -e[j - 1] / d[j] if j else 0
        for i in range(j):
            column[i] = before[i] * ratio
        column[j], before = 1 / d[j], column
        memset(column + j + 1, 0, (n - j - 1) * sizeof(double))
        column_squares = column_squares * ratio * ratio + (norm / d[j]) ** 2
        squares += column_squares
    return squares * cutoff * cutoff < 1


cdef inline Status invert_band(
    Work work, const Reduction* r, double cutoff, View inverse
) noexcept nogil:
    """The pseudo-inverse, into a column-major matrix."""
    cdef View bands = r.bands
    cdef Basis parts
    if not has_small_diagonal(bands, cutoff) and invert_regular(bands, cutoff, inverse):
        return OK
    cdef double* values = <double*>take(work.scratch, bands.rows, sizeof(double))
    cdef Status status = split_inverse(work, r, cutoff, values, &parts)
    if status == OK:
        multiply(1, parts.right, transposed(parts.left), 0, inverse, work.scratch, work.threads)
    return status


cdef inline void substitute(View bands, bint is_transposed, View c) noexcept nogil:
    cdef Index n = bands.rows, step, i, j
    cdef double diagonal, coupling
    cdef double* row
    cdef double* solved = NULL
    for step in range(n):
        i = step if is_transposed else n - 1 - step
        row, diagonal = <double*>at(c, i, 0), doubles_of(bands, 0)[i]
        coupling = doubles_of(bands, 1)[i - is_transposed] if step else 0
        for j in range(c.columns):
            row[j] = (row[j] - coupling * solved[j] if step else row[j]) / diagonal
        solved = row


cdef inline Status solve_band(
    Work work, const Reduction* r, bint is_transposed, double cutoff, View c, double* values,
    Index* rank,
) noexcept nogil:
    """Multiply the row-major c by the pseudo-inverse of B or B^T. The values ascend."""
    cdef View bands = r.bands
    cdef Index n = bands.rows
    cdef Basis parts
    cdef Status status
    c = strided(c.data, n, c.columns << is_complex(c.dtype), c.row_stride, sizeof(double), FLOAT64)
    if not has_small_diagonal(bands, cutoff):
        status = band_values(work, bands, True, values)
        rank[0] = rank_of(values, n, cutoff) if status == OK else 0
        if rank[0] == n:
            substitute(bands, is_transposed, c)
            return OK
    status = split_inverse(work, r, cutoff, values, &parts)
    if status != OK:
        return status
    if is_transposed:
        parts.left, parts.right = parts.right, parts.left
    rank[0] = parts.left.columns
    cdef View projections = take_panel(work.scratch, rank[0], c.columns, FLOAT64, True)
    if work.scratch.failed:
        return NO_MEMORY
    multiply(1, transposed(parts.left), c, 0, projections, work.scratch, work.threads)
    multiply(1, parts.right, projections, 0, c, work.scratch, work.threads)
    return OK
