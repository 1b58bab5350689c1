# The weights in the estimates of `_products/costs.pyx`. Each is in nanoseconds for one of the
# things that it is named after, unless its comment says otherwise. `profiles.py` has the values.

from pyblasops._platform.cpu cimport IS_ARM
from pyblasops._simd.table cimport active

# How many instructions a multiply-add of vectors is worth, against 1 for real numbers.
cdef struct ArithmeticWeights:
    double int32
    double int64

# Making an operand's rows contiguous.
cdef struct CopyWeights:
    double shared  # the part that a problem bears of the work on an operand that the stack shares
    double far_number  # more for a number that has a cache line to itself
    double row  # where rows are read as vectors
    double row_register
    double interleaved_register  # where a few rows are interleaved without gaps
    double transposed_register  # where columns are contiguous
    double scalar_number  # where numbers are moved one at a time

# What the tiles spend on a b whose rows are not contiguous.
cdef struct PackingWeights:
    double panel
    double transposed_register
    double transposed_number
    double gathered_register
    double gathered_number

# The weights named `term_` are paid again for each term of the sums.
cdef struct TilesWeights:
    double points  # where many short rows are multiplied by a tiny matrix
    double points_vector
    double tall_saving  # the bands saved where two make one tile of twice the height
    double problem
    double tile
    double term_tile
    double term_vector
    double term_far_tile  # where the columns of a lie far apart
    double term_complex_tile
    double term_complex_vector
    double conjugate_number  # of an a that must be conjugated first
    double conjugate_stack
    double strided_tile  # where the result or the addend has no contiguous rows
    double scattered_few_rows  # for each register of such a result
    double scattered_many_rows
    double gathered_addend

# Dot products that are summed side by side, one in each lane.
cdef struct ShortSumsWeights:
    double column
    double complex_sum
    double scattered_sum
    double dense_column  # where the lines follow each other without gaps
    double dense_vector
    double sum
    double vector
    double stacked_vector

# Dot products of contiguous lines.
cdef struct DotsWeights:
    double staging  # once for a stack, for each operand that is copied
    double problem
    double sum
    double vector
    double complex_vector

# Dot products that take one number at a time.
cdef struct StridedDotsWeights:
    double weighted  # where short columns without gaps are summed in vectors after all
    double weighted_vector
    double sum
    double lone_sum  # more in a row that no whole tile covers
    double term
    double conjugate_number

# For a whole group of problems, one in each lane.
cdef struct LanesWeights:
    double contiguous_register  # to load or store it, where the stack is the contiguous axis
    double transposed_register
    double transposed_number
    double gathered_register
    double gathered_number
    double unrolled_moves  # the part of those costs that remains where the sides are constants
    double unrolled_term
    double lane
    double term
    double uncached_number  # beyond the first-level cache

# The matrix is read by rows or by columns.
cdef struct GemvWeights:
    double row_vector
    double complex_row_vector
    double column_vector
    double complex_column_vector

# A call of any routine, and the work of gemm.
cdef struct BlasWeights:
    double call
    double term
    double a_register
    double b_register
    double c_register

cdef struct Weights:
    ArithmeticWeights arithmetic
    CopyWeights copy
    PackingWeights packing
    TilesWeights tiles
    ShortSumsWeights short_sums
    DotsWeights dots
    StridedDotsWeights strided_dots
    LanesWeights lanes
    GemvWeights gemv
    BlasWeights blas

cdef Weights avx2_weights, avx512_weights, neon_weights


cdef inline const Weights* active_weights() noexcept nogil:
    if IS_ARM:
        return &neon_weights
    return &avx512_weights if active.bytes == 64 else &avx2_weights
