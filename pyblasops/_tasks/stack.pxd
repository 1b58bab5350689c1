from pyblasops._core.view cimport Index
from pyblasops._tasks.task cimport Planner, Task

cdef enum:
    LONG_RUN = 64  # problems; a shorter last axis gives way to the longest

cdef void plan(Task* task, Planner planner) noexcept nogil
cdef void execute(Task* task, Index start, Index stop) noexcept nogil
cdef void release(Task* task) noexcept nogil
cdef void merge_axes(Task* task) noexcept nogil
cdef Index choose_inner_axis(Task* task, bint for_kernel) noexcept nogil
