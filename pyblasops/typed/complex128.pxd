# The routines on one complex128 matrix.

include "complex128.pxi"
include "matrices.pxi"
