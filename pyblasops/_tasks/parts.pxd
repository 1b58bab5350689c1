from pyblasops._core.view cimport Index, View
from pyblasops._tasks.task cimport Task

# The places of the operands in a product and in a solution. This layer knows neither family.
cdef enum:
    A
    B
    ADDEND  # of a product
    RESULT
    OPERANDS

cdef struct Parts:
    View whole[<int>OPERANDS]  # of the uncut problem
    Index rows  # of a part; 0 if the task is not cut
    Index columns
    Index top  # of the current part
    Index left

cdef Parts first_part(Task* task) noexcept nogil
cdef bint next_part(Parts* parts, Task* task) noexcept nogil
