from .._runtime.scratch cimport Scratch, take_matrix
from .._runtime.view cimport DType, Index, View, transposed
from .routes cimport Product
from .task cimport Route

cdef void multiply_part(Route route, Product* product, Scratch* scratch) noexcept nogil


cdef inline View take_panel(
    Scratch* scratch, Index rows, Index columns, DType dtype, bint by_rows
) noexcept nogil:
    if by_rows:
        return transposed(take_matrix(scratch, columns, rows, dtype))
    return take_matrix(scratch, rows, columns, dtype)
