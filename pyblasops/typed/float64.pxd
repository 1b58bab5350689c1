# The routines on one float64 matrix.

include "float64.pxi"
include "matrices.pxi"
