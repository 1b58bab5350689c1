"""The products of the composed kernels."""

from pyblasops._core.view cimport DType, Index, View, itemsize, strided
from pyblasops._linalg.composed.recipe cimport recipe_of
from pyblasops._products.sharing cimport multiply
from pyblasops._simd.lane_products cimport Grid, multiply_lanes
from pyblasops._simd.lanes cimport dtype_of
from pyblasops._simd.table cimport LANE_PRODUCT, Run
from pyblasops._simd.vectors cimport L, Num


cdef inline View view_of(Grid a, Index rows, Index columns, Num[L]* type) noexcept nogil:
    cdef DType dtype = dtype_of(type)
    cdef Index size = itemsize(dtype)
    return strided(a.data, rows, columns, a.row_stride * size, a.column_stride * size, dtype)


cdef void on_lanes(
    Run* run, Num[L]* c, Index pitch, const Grid* a, const Grid* b, Index m, Index depth, Index n
) noexcept nogil:
    if c.width == 1 and recipe_of(run).threads:
        multiply(
            1, view_of(a[0], m, depth, c), view_of(b[0], depth, n, c),
            0, view_of(Grid(c, pitch, 1), m, n, c), run.scratch, recipe_of(run).threads,
        )
    else:
        multiply_lanes(c, pitch, a[0], b[0], m, depth, n)


cdef int LANE_ENTRY = LANE_PRODUCT
include "pyblasops/_simd/register_on_lanes.pxi"
