from .._runtime.scratch cimport Scratch
from .._runtime.view cimport Index, View
from .task cimport Task

cdef void factor(View a, Index* pivots, Scratch* scratch, int threads) noexcept nogil
cdef void swap_rows(View a, Index start, Index stop, const Index* pivots, bint undo) noexcept nogil
cdef void plan_lu(Task* task) noexcept nogil
cdef void plan_determinant(Task* task) noexcept nogil
