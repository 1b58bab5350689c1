# The routines on one complex64 matrix.

include "complex64.pxi"
include "matrices.pxi"
