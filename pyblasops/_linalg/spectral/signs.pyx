"""The sign rule for the vectors of one large matrix. `phases.pxd` has it for lanes."""

from libc.math cimport sqrt
from libc.string cimport memset

from pyblasops._core.scratch cimport Mark, take
from pyblasops._core.view cimport (
    Scalar,
    absent,
    at,
    ceiling_divide,
    columns_of,
    imag_at,
    is_complex,
    itemsize,
    put,
    real_at,
    rows_of,
)
from pyblasops._linalg.spectral.conventions cimport leading_square
from pyblasops._simd.table cimport active
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tuning.settings cimport block_size

# The rows are measured in bands, so that the search for a leader has only one band to go through.
cdef enum:
    MOST_BANDS = 64
    LEAST_BAND = 1024  # elements
    LEAST_HEIGHT = 32
    LEAST_CONTIGUOUS_HEIGHT = 64  # where each column of a band is measured on its own
    SHARED_FROM = 100000  # elements

cdef struct Job:
    View vectors
    Index height  # of a band
    Scalar* numbers  # each band's largest square in each column, or a factor for each column


cdef void measure_band(void* context, Index top, Index bottom, Scratch* scratch) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef View band = rows_of(job.vectors, top, bottom)
    cdef Scalar* squares = job.numbers + top // job.height * band.columns
    memset(squares, 0, band.columns * sizeof(Scalar))
    active.find_largest_squares[<int>band.dtype](&band, squares, NULL)


cdef void turn_band(void* context, Index top, Index bottom, Scratch* scratch) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef View band = rows_of(job.vectors, top, bottom)
    active.scale_columns[<int>band.dtype](&band, job.numbers, NULL)


cdef inline int useful_threads(View vectors, int threads) noexcept nogil:
    return threads if vectors.rows * vectors.columns >= SHARED_FROM else 1


cdef void turn(View vectors, Scalar* factors, Scratch* scratch, int threads) noexcept nogil:
    cdef int sharers = useful_threads(vectors, threads)
    cdef Job job = Job(vectors, ceiling_divide(vectors.rows, sharers), factors)
    share_range(turn_band, &job, vectors.rows, job.height, scratch, sharers)


cdef inline double square_at(View a, Index row, Index column) noexcept nogil:
    return real_at(a, row, column) ** 2 + imag_at(a, row, column) ** 2


cdef Index find_leader(const Job* job, Index bands, Index column) noexcept nogil:
    cdef const Scalar* squares = job.numbers + column
    cdef Index pitch = job.vectors.columns, band, row
    cdef double bound = 0
    for band in range(bands):
        bound = max(bound, squares[band * pitch].real)
    bound *= leading_square()
    band = 0
    while squares[band * pitch].real < bound:
        band += 1
    row = band * job.height
    while row + 1 < job.vectors.rows and square_at(job.vectors, row, column) < bound:
        row += 1
    return row


cdef void fix_signs(
    View vectors, View partners, Index paired, Scratch* scratch, int threads
) noexcept nogil:
    """Make the leader of each column real and positive.

    The first `paired` columns of `partners` are turned the opposite way, which keeps the
    products of the pairs. Its other columns get leaders of their own.
    """
    cdef Index count = vectors.columns, j
    if not (vectors.rows and count):
        return
    cdef bint is_contiguous = vectors.row_stride == itemsize(vectors.dtype)
    cdef Index least = LEAST_CONTIGUOUS_HEIGHT if is_contiguous else LEAST_HEIGHT
    cdef Index height = max(
        ceiling_divide(vectors.rows, MOST_BANDS), block_size(max(LEAST_BAND // count, least))
    )
    cdef Index bands = ceiling_divide(vectors.rows, height)
    cdef Mark mark = scratch.used
    cdef Scalar* factors = <Scalar*>take(scratch, (1 + bands) * count, sizeof(Scalar))
    cdef Index* leaders = <Index*>take(scratch, count, sizeof(Index))
    cdef Job job = Job(vectors, height, factors + count)
    cdef double real, imag, size
    if scratch.failed:
        return
    share_range(measure_band, &job, vectors.rows, height, scratch, useful_threads(vectors, threads))
    for j in range(count):
        leaders[j] = find_leader(&job, bands, j)
        real, imag = real_at(vectors, leaders[j], j), imag_at(vectors, leaders[j], j)
        size = sqrt(real * real + imag * imag)
        factors[j] = Scalar(real / size, -imag / size)
    turn(vectors, factors, scratch, threads)
    if is_complex(vectors.dtype):
        for j in range(count):  # the product has a rounding error as its imaginary part
            put(at(vectors, leaders[j], j), vectors.dtype, real_at(vectors, leaders[j], j), 0)
            factors[j].imag = -factors[j].imag
    if partners.data:
        turn(columns_of(partners, 0, paired), factors, scratch, threads)
    scratch.used = mark
    if partners.data:
        fix_signs(columns_of(partners, paired, partners.columns), absent(), 0, scratch, threads)
