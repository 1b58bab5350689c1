# The routines on stacks of complex64 matrices.

include "complex64.pxi"
include "stacks.pxi"
