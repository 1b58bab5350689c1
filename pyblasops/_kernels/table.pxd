# What drivers and kernels share: the description of a run, and the table of kernels.

from libc.stdint cimport uint16_t

from .._runtime.scratch cimport Scratch
from .._runtime.view cimport Index, Scalar, View

cdef enum:
    MAX_OPERANDS = 7
    MAX_RUN = 2048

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

cdef struct Options:
    Operation operation
    bint lower  # which triangle a triangular solve reads
    bint unit_diagonal
    bint transposed  # the view of an LU is that of its transpose
    bint hermitian  # only the lower triangle is given
    Scalar alpha
    Scalar beta

# Some consecutive problems. A kernel lists those that it could not finish well, and the
# driver gives them to the careful route.
cdef struct Run:
    View* views
    Index count
    const Options* options
    Scratch* scratch
    Index redo_count
    uint16_t redo[MAX_RUN]

cdef struct Group:  # of a run's problems, one per lane
    Index first
    Index count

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
    Mover movers[4][2]  # by type: to load, and to store
    void (*copy)(const View* target, const View* source, Index count) noexcept nogil
    Magnitudes (*measure)(const View* matrix) noexcept nogil

cdef KernelTable[3] tables
cdef KernelTable* active


cdef inline double larger(double norm, double other) noexcept nogil:
    """NaN if either is."""
    return other if other > norm or other != other else norm
