from .._runtime.fortran cimport blas_int
from .._runtime.scratch cimport Scratch
from .._runtime.view cimport View
from .task cimport Task

cdef void factor(View a, blas_int* pivots, Scratch* scratch, int threads) noexcept nogil
cdef void plan_lu(Task* task) noexcept nogil
cdef void plan_determinant(Task* task) noexcept nogil
