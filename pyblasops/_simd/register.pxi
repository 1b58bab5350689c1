# Enters every specialisation of the including module's `entry` in the table, under its FAMILY.

from pyblasops._core.view cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64
from pyblasops._simd.table cimport Kernel, tables
from pyblasops._simd.vectors cimport C64, C128, F32, F64, HAS_ONE_LANE, ISA
from pyblasops._simd.vectors cimport OneC64, OneC128, OneF32, OneF64

tables[ISA].kernels[FAMILY][<int>FLOAT32][1] = <Kernel>entry[F32]
tables[ISA].kernels[FAMILY][<int>FLOAT64][1] = <Kernel>entry[F64]
tables[ISA].kernels[FAMILY][<int>COMPLEX64][1] = <Kernel>entry[C64]
tables[ISA].kernels[FAMILY][<int>COMPLEX128][1] = <Kernel>entry[C128]
if HAS_ONE_LANE:
    tables[ISA].kernels[FAMILY][<int>FLOAT32][0] = <Kernel>entry[OneF32]
    tables[ISA].kernels[FAMILY][<int>FLOAT64][0] = <Kernel>entry[OneF64]
    tables[ISA].kernels[FAMILY][<int>COMPLEX64][0] = <Kernel>entry[OneC64]
    tables[ISA].kernels[FAMILY][<int>COMPLEX128][0] = <Kernel>entry[OneC128]
