# Routes singular values, and the operations that rest on them.

from pyblasops._core.view cimport Index
from pyblasops._linalg.spectral.crossovers cimport BLAS_THREADS_SIDE, kernel_side, pays_to_reduce
from pyblasops._linalg.svd.blocked cimport svd_blocked
from pyblasops._simd.table cimport LEAST_SQUARES_FAMILY, SVD, SVD_FAMILY
from pyblasops._tasks.task cimport Solver, Task, choose_kernel, side_for


cdef inline void plan_on_svd(Task* task, Solver solver, double more_columns, bint reduces) noexcept nogil:
    """`more_columns` counts those of a full U or of a right-hand side."""
    cdef double m = max(task.views[0].rows, task.views[0].columns)
    cdef double n = min(task.views[0].rows, task.views[0].columns)
    task.uses_blas_threads = not reduces and n >= BLAS_THREADS_SIDE
    task.uses_pool = reduces or n > 64 and not task.uses_blas_threads
    choose_kernel(
        task, SVD_FAMILY if task.options.operation == SVD else LEAST_SQUARES_FAMILY,
        solver, side_for(m, n + more_columns), 64,
        0 if reduces else kernel_side(task.views[2].data != NULL) // (1 + task.options.svd.hermitian),
        n * (n * (300 + 8 * n) + m * (8 + 4 * n + 2 * more_columns)),
    )


cdef inline bint is_long(const Task* task) noexcept nogil:
    cdef Index m = task.views[0].rows, n = task.views[0].columns
    return pays_to_reduce(max(m, n), min(m, n), task.dtype)


cdef inline void plan_svd(Task* task) noexcept nogil:
    cdef Index more = max(task.views[2].columns, task.views[3].rows, task.views[1].rows)
    more -= task.views[1].rows
    task.options.operation = SVD
    plan_on_svd(task, svd_blocked, more, not more and is_long(task))
