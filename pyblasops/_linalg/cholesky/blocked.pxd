from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport Status, View
from pyblasops._tasks.task cimport Problem

cdef bint factor(View a, Scratch* scratch, int threads) noexcept nogil
cdef Status cholesky_blocked(Problem* p) noexcept nogil
