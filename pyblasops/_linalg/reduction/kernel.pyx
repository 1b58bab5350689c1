"""Compiles the reductions and their reflectors for each type, and enters them in the table."""

from pyblasops._core.view cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64
from pyblasops._linalg.reduction.bidiagonal cimport bidiagonalise
from pyblasops._linalg.reduction.entries cimport Entries, Measure, Reduce, Reflect, entries
from pyblasops._linalg.reduction.pivots cimport measure_lines
from pyblasops._linalg.reduction.reflecting cimport reflect
from pyblasops._linalg.reduction.tridiagonal cimport tridiagonalise
from pyblasops._simd.vectors cimport C64, C128, F32, F64, ISA, Floating


cdef void register(int dtype, Floating* tag) noexcept:
    entries[ISA][dtype] = Entries(
        <Measure>measure_lines[Floating], <Reduce>tridiagonalise[Floating],
        <Reduce>bidiagonalise[Floating], <Reflect>reflect[Floating],
    )


register(FLOAT32, <F32*>NULL)
register(FLOAT64, <F64*>NULL)
register(COMPLEX64, <C64*>NULL)
register(COMPLEX128, <C128*>NULL)
