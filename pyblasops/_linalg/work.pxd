# What a blocked algorithm needs beside its operands, so that any operation can call it.

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport DType
from pyblasops._tasks.task cimport Problem

cdef struct Work:
    DType dtype  # that it computes in, whatever the types of the operands
    Scratch* scratch
    int threads


cdef inline Work work_of(const Problem* p) noexcept nogil:
    return Work(p.dtype, p.scratch, p.threads)
