# What `blocked.pyx` and the kernels of this folder share.

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Index, View

cdef enum:
    GROUP = 4  # the most columns that a pass takes together, and the reflectors in a block

# Q = H_0 H_1 ..., where H = I - tau v v^H. As in LAPACK, each v lies below the diagonal in a column
# of `vectors`, under a leading 1 that need not be stored. Q acts on the last rows of a matrix.
cdef struct Reflectors:
    View vectors
    View taus
    # If the matrix was pivoted, each block of GROUP reflectors came after some swaps of lines: for
    # each row i in which one of them begins, and any rows above the first, of i with swaps[i].
    Index* swaps  # or NULL
    double* sizes  # of the lines

# A = Q T Q^H with T tridiagonal, or A = Q B P^H with B upper bidiagonal. Both are real.
cdef struct Reduction:
    View a  # aligned, and padded with zeros to whole vectors and groups; `left` replaces it
    double factor  # by which the matrix was scaled
    View bands  # the diagonal and the couplings beside it, as two columns of doubles
    bint is_graded
    Reflectors left
    Reflectors right  # the vectors are absent unless P is wanted

ctypedef void (*Measure)(
    const Reduction* r, bint is_lower, Scratch* scratch, void* tag
) noexcept nogil
ctypedef void (*Reduce)(const Reduction* r, Scratch* scratch, int threads, void* tag) noexcept nogil
ctypedef void (*Reflect)(
    Reflectors q, bint adjoint, View source, View target, Scratch* scratch, int threads, void* tag
) noexcept nogil

cdef struct Entries:
    Measure measure_lines
    Reduce tridiagonalise
    Reduce bidiagonalise
    Reflect reflect

cdef Entries[3][4] entries  # by instruction set and type
