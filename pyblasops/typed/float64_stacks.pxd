# The routines on stacks of float64 matrices.

include "float64.pxi"
include "stacks.pxi"
