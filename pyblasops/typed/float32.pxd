# The routines on one float32 matrix.

include "float32.pxi"
include "matrices.pxi"
