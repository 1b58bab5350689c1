# As register.pxi, for a kernel that works on one matrix of a floating type with whole vectors.

from pyblasops._core.view cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64
from pyblasops._simd.table cimport Kernel, tables
from pyblasops._simd.vectors cimport C64, C128, F32, F64, ISA

tables[ISA].kernels[FAMILY][<int>FLOAT32][0] = <Kernel>entry[F32]
tables[ISA].kernels[FAMILY][<int>FLOAT64][0] = <Kernel>entry[F64]
tables[ISA].kernels[FAMILY][<int>COMPLEX64][0] = <Kernel>entry[C64]
tables[ISA].kernels[FAMILY][<int>COMPLEX128][0] = <Kernel>entry[C128]
