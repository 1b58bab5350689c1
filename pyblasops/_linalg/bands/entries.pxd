# What the drivers and the kernel of this folder share.
#
# A band is a symmetric tridiagonal matrix or an upper bidiagonal one. It is given as two columns
# of doubles: the diagonal d, and the couplings e beside it.

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View
from pyblasops._simd.table cimport active, tables

cdef enum:
    WIDEST = 8  # doubles in a vector
    BATCH = 4 * WIDEST  # shifts that are probed together
    LARGEST_LEAF = 12

# A band, and what its factorisations at some shifts tell. The last three arrays are
# padded to whole batches.
cdef struct Probes:
    Index n
    bint is_bidiagonal
    double* diagonal  # squared, if it is bidiagonal
    double* squares  # of the coupling before each element, and never zero
    double floor  # about the least magnitude that is told from zero
    double* shifts
    double* counts  # of the values below each
    double* reaches  # no value is nearer; the sign says where the nearest seems to be

# Some rows of a band. The columns of a bidiagonal one may go on for one more.
cdef struct Node:
    Index start
    Index stop
    bint is_wide

# The vectors of a band, or of its nodes as diagonal blocks. Both are column-major.
cdef struct Basis:
    View right  # the eigenvectors, or the right singular vectors
    View left  # absent for a tridiagonal matrix

# 1 + sum of weights[i] / (poles[i] - x) = 0 has a root after each pole. For singular values, the
# poles and x stand for their squares. The arrays are padded with two vectors.
cdef struct Secular:
    Index count
    bint is_squared
    double* poles  # ascending
    double* weights  # positive
    double total  # of the weights
    # A root is kept as its offset from the nearer pole, which gives every difference in full.
    double* origins
    double* offsets
    double* z  # the signs of the weights' square roots, and then the roots for exact weights

cdef struct Entries:
    void (*probe)(const Probes* probes, Index start, Index stop) noexcept nogil
    bint (*solve_leaves)(
        View bands, const Node* leaves, Index count, Basis basis, Scratch* scratch
    ) noexcept nogil
    bint (*find_roots)(const Secular* equation, Index start, Index stop) noexcept nogil
    void (*fit_weights)(const Secular* equation, Index start, Index stop) noexcept nogil
    void (*form_vectors)(
        const Secular* equation, Index start, Index stop, Index zero_pole, Basis vectors
    ) noexcept nogil

cdef Entries[3] entries  # by instruction set


cdef inline const Entries* kernels() noexcept nogil:
    return &entries[active - &tables[0]]


cdef inline double* doubles_of(View matrix, Index column) noexcept nogil:
    return <double*>(matrix.data + column * matrix.column_stride)
