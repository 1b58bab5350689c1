# As register_floating.pxi, with the integers of rows.pxd too.

include "pyblasops/_simd/register_floating.pxi"

from pyblasops._core.view cimport INT32, INT64
from pyblasops._simd.vectors cimport U32, U64

tables[ISA].kernels[FAMILY][<int>INT32][0] = <Kernel>entry[U32]
tables[ISA].kernels[FAMILY][<int>INT64][0] = <Kernel>entry[U64]
