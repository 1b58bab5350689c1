# The routines on stacks of complex128 matrices.

include "complex128.pxi"
include "stacks.pxi"
