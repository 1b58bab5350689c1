# The routines on stacks of float32 matrices.

include "float32.pxi"
include "stacks.pxi"
