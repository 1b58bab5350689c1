from pyblasops._core.view cimport Index, Status, View
from pyblasops._linalg.work cimport Work
from pyblasops._simd.table cimport Operation

# The LU factors of a square matrix, which is scaled first where that is needed.
cdef struct Judged:
    View factors
    Index* pivots
    double scale  # they are the factors of this multiple of the matrix
    # Or, unless these are NULL, of the matrix with each line divided by 2 to such a power. The
    # rows are in the order of the factors.
    int* row_exponents
    int* column_exponents
    bint has_nan
    Status status

cdef void factor_and_judge(Judged* lu, Work work, View matrix, Operation operation) noexcept nogil
cdef bint passes_screen(Work work, View factors, double norm) noexcept nogil
cdef int judge(
    Work work, View original, Operation operation, View matrix, View factors,
    const Index* pivots, bint may_rescale
) noexcept nogil
cdef void divide_by_powers(
    View a, const int* row_exponents, const int* column_exponents
) noexcept nogil
