# What drivers and kernels share: the description of a run, and the table of kernels.

from libc.stdint cimport uint8_t, uint16_t

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, Scalar, View

cdef enum:
    MAX_OPERANDS = 7
    MAX_RUN = 2048
    GRADING = 16  # in a graded matrix, some lines are so many times smaller than the largest
    UNFINISHED = 255  # in place of a status: the matrix needs the careful route

cdef enum Family:
    LU_FAMILY
    SOLVE_FAMILY
    CHOLESKY_FAMILY
    QR_FAMILY
    EIGH_FAMILY
    SVD_FAMILY
    LANE_PRODUCT_FAMILY
    TILE_PRODUCT_FAMILY
    INNER_PRODUCT_FAMILY
    SUBSTITUTION_FAMILY
    NARROW_FAMILY
    LOGICAL_FAMILY
    FAMILIES

cdef enum Operation:  # with its operands, in order; those in brackets may be absent
    PRODUCT  # a, b, [addend], result
    INVERSE  # a, inverse
    LU  # a, factors, pivots
    DETERMINANT  # a, determinant or sign, [logarithm]
    LU_SOLVE  # factors, b, pivots, x
    SOLVE  # the same for these three, with absent pivots
    TRIANGULAR_SOLVE
    CHOLESKY_SOLVE
    CHOLESKY  # a, lower factor
    QR  # a, [Q], R
    RAW_QR  # a, reflectors and R, scalar factors
    EIGH  # a, values, [vectors]
    SVD  # a, values, [U], [Vh]
    PSEUDO_INVERSE  # a, cutoff, result
    LEAST_SQUARES  # a, cutoff, b, x, residuals, rank, values

cdef struct ProductOptions:  # result = alpha a b + beta addend
    Scalar alpha
    Scalar beta

cdef struct SolveOptions:
    bint lower  # which triangle a triangular solve reads
    bint unit_diagonal
    bint transposed  # the view of an LU is that of its transpose

cdef struct SvdOptions:
    bint hermitian  # only the lower triangle is given

# An operation reads only its own part. Make them with the functions below.
cdef struct Options:
    Operation operation
    ProductOptions product
    SolveOptions solve
    SvdOptions svd

# Some consecutive problems. A kernel flags those whose status is not OK.
cdef struct Run:
    View* views
    Index count
    const Options* options
    Scratch* scratch
    Index flagged_count
    uint16_t flagged[MAX_RUN]
    uint8_t statuses[MAX_RUN]  # of the flagged; the kernel has set the results of failures to NaN

cdef struct Group:  # of a run's problems, one per lane
    Index first
    Index count

# The LU or Cholesky factors of a group of matrices, for the condition test.
cdef struct Factored:
    Operation operation
    void* factors
    Index row_stride
    Index column_stride
    void* pivots  # as real numbers
    const View* matrix  # what was factored, in the type of the factors
    const View* original  # the same before any scaling, in any floating type
    Group group
    bint may_rescale  # a matrix whose pivots were poor can be left UNFINISHED
    Scratch* scratch

# `verdicts` holds a real number per lane: above OK for those to judge, and then their statuses.
ctypedef void (*Judge)(const Factored* factored, void* verdicts) noexcept nogil
ctypedef void (*ColumnPass)(const View* a, Scalar* per_column, void* tag) noexcept nogil
ctypedef void (*Kernel)(Run* run, void* tag) noexcept nogil
ctypedef void (*Mover)(void* lanes, Index pitch, const View* view, Group group) noexcept nogil

cdef struct Magnitudes:
    double norm  # the largest sum of |re| + |im| down a column; NaN if an element is NaN
    double largest  # of the real and imaginary parts

cdef struct KernelTable:
    int bytes  # in a register
    int tile_bytes[2]  # in a row of the widest real and complex tiles
    bint outruns_blas  # large products are faster in those tiles than in the BLAS
    int int8_packing  # the numbers in each word that its integer dot product takes
    Kernel kernels[<int>FAMILIES][6][2]  # by family, type, and whether lanes are used
    Judge judges[4][2]  # by type, and whether lanes are used
    ColumnPass find_largest_squares[4]  # raises the real parts of `per_column` to them
    ColumnPass scale_columns[4]
    Mover movers[4][2]  # by type: to load, and to store
    void (*copy)(const View* target, const View* source, Index count) noexcept nogil
    Magnitudes (*measure)(const View* matrix) noexcept nogil

cdef KernelTable[3] tables
cdef KernelTable* active


cdef inline Options options_for(Operation operation) noexcept nogil:
    """The defaults: a plain product, and no flags."""
    cdef Scalar one = Scalar(1, 0)
    return Options(
        operation, ProductOptions(one, one), SolveOptions(False, False, False), SvdOptions(False)
    )


cdef inline Options product_options(Scalar alpha, Scalar beta) noexcept nogil:
    cdef Options options = options_for(PRODUCT)
    options.product = ProductOptions(alpha, beta)
    return options


cdef inline Options solve_options(
    Operation operation, bint lower, bint unit_diagonal, bint transposed
) noexcept nogil:
    cdef Options options = options_for(operation)
    options.solve = SolveOptions(lower, unit_diagonal, transposed)
    return options


cdef inline Options svd_options(Operation operation, bint hermitian) noexcept nogil:
    cdef Options options = options_for(operation)
    options.svd = SvdOptions(hermitian)
    return options


cdef inline double passing_growth(double epsilon) noexcept nogil:
    """One solve bounds the condition number from below, so it must clear 1 / eps by far."""
    return 1e11 if epsilon < 1e-10 else 1e5


cdef inline double doubtful_pivot(double epsilon) noexcept nogil:
    """A Cholesky pivot that has lost a third of its digits may hide an exactly singular matrix."""
    return 6e-6 if epsilon < 1e-10 else 5e-3


cdef inline double leading_square() noexcept nogil:
    """A vector's leader is its first element with so much of the largest squared magnitude.

    The margin, 0.1% of the magnitude, is too wide for rounding to decide a tie.
    """
    return 1 - 2.0 ** -9


cdef inline double larger(double norm, double other) noexcept nogil:
    """NaN if either is."""
    return other if other > norm or other != other else norm
