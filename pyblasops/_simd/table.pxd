# What drivers and kernels share: the description of a run, and the table of kernels.

from libc.stdint cimport uint8_t, uint16_t

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, Scalar, View

cdef enum:
    MAX_OPERANDS = 7
    MAX_RUN = 2048
    UNFINISHED = 255  # in place of a status: the matrix needs the careful route

cdef enum Family:
    LU_FAMILY
    SOLVE_FAMILY
    CHOLESKY_FAMILY
    QR_FAMILY
    EIGH_FAMILY
    SVD_FAMILY
    LEAST_SQUARES_FAMILY
    EIG_FAMILY
    GENERALISED_FAMILY
    EXPONENTIAL_FAMILY
    SCHUR_FUNCTION_FAMILY
    HERMITIAN_FUNCTION_FAMILY
    POLAR_FAMILY
    NORM_FAMILY
    CROSS_FAMILY
    CHAIN_FAMILY
    LANE_PRODUCT_FAMILY
    TILE_PRODUCT_FAMILY
    INNER_PRODUCT_FAMILY
    SUBSTITUTION_FAMILY
    NARROW_FAMILY
    LOGICAL_FAMILY
    FAMILIES

# Algorithms on plain lanes that several kernels call, and that are too long to compile into each.
cdef enum LaneEntry:
    CONDITION_TEST
    LANE_EIGH
    LANE_SVD
    LANE_SCHUR
    LANE_PRODUCT
    LANE_ENTRIES

# Each family's operands.pxd names the operands.
cdef enum Operation:
    PRODUCT
    INVERSE
    LU
    DETERMINANT
    LU_SOLVE
    SOLVE
    TRIANGULAR_SOLVE
    CHOLESKY_SOLVE
    CHOLESKY
    QR
    RAW_QR
    EIGH
    SVD
    PSEUDO_INVERSE
    LEAST_SQUARES
    OTHER  # its family has one operation, or tells them apart by `details`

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
    const void* details  # a struct of the family's own, which outlives the call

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
    void* lane_entries[<int>LANE_ENTRIES][4][2]  # likewise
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
        operation, ProductOptions(one, one), SolveOptions(False, False, False), SvdOptions(False),
        NULL,
    )


cdef inline Options detailed_options(const void* details) noexcept nogil:
    cdef Options options = options_for(OTHER)
    options.details = details
    return options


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


cdef inline double larger(double norm, double other) noexcept nogil:
    """NaN if either is."""
    return other if other > norm or other != other else norm
