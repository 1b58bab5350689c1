from pyblasops._core.scratch cimport Scratch, take_matrix
from pyblasops._core.view cimport DType, Index, View, transposed
from pyblasops._products.routes cimport Product
from pyblasops._tasks.task cimport Route

cdef void multiply_part(Route route, Product* product, Scratch* scratch) noexcept nogil


cdef inline View take_panel(
    Scratch* scratch, Index rows, Index columns, DType dtype, bint by_rows
) noexcept nogil:
    if by_rows:
        return transposed(take_matrix(scratch, columns, rows, dtype))
    return take_matrix(scratch, rows, columns, dtype)
