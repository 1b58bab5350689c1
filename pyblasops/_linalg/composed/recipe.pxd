# The options of a composed operation, which `Options.details` points to.
#
# Such an operation is written once, as a kernel. Its careful route is the same kernel with one
# lane, whose steps then call the blocked forms.

from libc.stdint cimport int64_t

from pyblasops._simd.table cimport Family, Run

cdef enum Function:
    SQUARE_ROOT
    LOGARITHM
    POWER

cdef struct Recipe:
    Family family
    double epsilon  # of the type in which the operands were given
    Function function
    int64_t* is_complex  # set if a function of some real matrix is not real
    int problem_type  # of a generalised problem, as LAPACK numbers them
    bint left  # the Hermitian factor of a polar decomposition comes first
    bint proper  # its other factor has determinant 1
    # Set by the planner:
    int operands
    unsigned outputs
    int threads  # 0 except on the careful route


cdef inline const Recipe* recipe_of(const Run* run) noexcept nogil:
    return <const Recipe*>run.options.details
