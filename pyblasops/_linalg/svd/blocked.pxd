from pyblasops._simd.table cimport Operation
from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport DType, Index, Status, View
from pyblasops._tasks.task cimport Problem, Solver, Task

cdef void plan_eigh(Task* task) noexcept nogil
cdef void plan_svd(Task* task) noexcept nogil

# For the operations that rest on the SVD:
cdef void plan_on_svd(Task* task, Solver solver, double more_columns, bint reduces) noexcept nogil
cdef bint pays_to_reduce(Index rows, Index columns, DType dtype) noexcept nogil
cdef bint is_long(const Task* task) noexcept nogil
cdef Status decompose(Problem* p, View values, View u, View vh, double* factor) noexcept nogil
cdef bint finish_in_kernel(Operation operation, View* views, Scratch* scratch) noexcept nogil
