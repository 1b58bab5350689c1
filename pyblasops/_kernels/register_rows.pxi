# As register.pxi, for a kernel over the types of rows.pxd.

from .._runtime.view cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, INT32, INT64
from .simd cimport C64, C128, F32, F64, ISA, U32, U64
from .table cimport Kernel, tables

tables[ISA].kernels[FAMILY][<int>FLOAT32][0] = <Kernel>entry[F32]
tables[ISA].kernels[FAMILY][<int>FLOAT64][0] = <Kernel>entry[F64]
tables[ISA].kernels[FAMILY][<int>COMPLEX64][0] = <Kernel>entry[C64]
tables[ISA].kernels[FAMILY][<int>COMPLEX128][0] = <Kernel>entry[C128]
tables[ISA].kernels[FAMILY][<int>INT32][0] = <Kernel>entry[U32]
tables[ISA].kernels[FAMILY][<int>INT64][0] = <Kernel>entry[U64]
