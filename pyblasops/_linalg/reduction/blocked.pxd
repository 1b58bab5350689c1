from pyblasops._core.view cimport Status, View
from pyblasops._linalg.reduction.entries cimport Reduction, Reflectors
from pyblasops._linalg.work cimport Work

cdef bint is_banded(View a, bint hermitian) noexcept nogil
cdef Status take_operand(Work work, View source, bint hermitian, Reduction* r) noexcept nogil
cdef void tridiagonalise(Work work, Reduction* r) noexcept nogil
cdef void bidiagonalise(Work work, Reduction* r, bint keeps_right) noexcept nogil
cdef void apply_q(Work work, Reflectors q, View source, View target) noexcept nogil
cdef void apply_adjoint(Work work, Reflectors q, View source, View target) noexcept nogil
