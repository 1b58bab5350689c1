# As register.pxi, for a kernel that computes in complex numbers whatever its operand's type.

from pyblasops._core.view cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64
from pyblasops._simd.table cimport Kernel, tables
from pyblasops._simd.vectors cimport C64, C128, HAS_ONE_LANE, ISA, OneC64, OneC128

tables[ISA].kernels[FAMILY][<int>COMPLEX64][1] = <Kernel>entry[C64]
tables[ISA].kernels[FAMILY][<int>COMPLEX128][1] = <Kernel>entry[C128]
if HAS_ONE_LANE:
    tables[ISA].kernels[FAMILY][<int>COMPLEX64][0] = <Kernel>entry[OneC64]
    tables[ISA].kernels[FAMILY][<int>COMPLEX128][0] = <Kernel>entry[OneC128]
tables[ISA].kernels[FAMILY][<int>FLOAT32] = tables[ISA].kernels[FAMILY][<int>COMPLEX64]
tables[ISA].kernels[FAMILY][<int>FLOAT64] = tables[ISA].kernels[FAMILY][<int>COMPLEX128]
