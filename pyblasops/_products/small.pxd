# One real product with no side above LONE_SIDE, for compiled callers. They would notice the time
# that views, a run and scratch memory take to set up, so these kernels need none.

from pyblasops._core.view cimport DType, Index
from pyblasops._simd.table cimport active, tables

cdef enum:
    TINY_SIDE = 4  # up to here, the sizes are constants

cdef struct Matrix:
    char* data
    Index row_stride
    Index column_stride

# c = alpha a b + beta addend. All is read before c is written, so c may overlap anything.
cdef struct SmallProduct:
    Index rows
    Index columns
    Index depth
    Index unit  # the bytes that a stride of 1 stands for
    double alpha
    double beta
    const Matrix* a
    const Matrix* b
    const Matrix* addend  # or NULL
    const Matrix* c

ctypedef void (*SmallKernel)(const SmallProduct* product, void* tag) noexcept nogil

cdef struct SmallKernels:
    SmallKernel tiny[<int>TINY_SIDE][<int>TINY_SIDE]  # by columns and depth, less one
    SmallKernel vector
    SmallKernel general

cdef SmallKernels small_kernels[3][2]  # by instruction set and type


cdef inline void multiply_small(DType dtype, const SmallProduct* p) noexcept nogil:
    cdef SmallKernels* kernels = &small_kernels[active - &tables[0]][<int>dtype]
    if (p.rows - 1) | (p.columns - 1) | (p.depth - 1) < TINY_SIDE:
        kernels.tiny[p.columns - 1][p.depth - 1](p, NULL)
    elif p.columns == 1:
        kernels.vector(p, NULL)
    else:
        kernels.general(p, NULL)
