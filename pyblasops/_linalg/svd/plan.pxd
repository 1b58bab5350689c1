# Routes singular values, and the operations that rest on them.

from pyblasops._core.view cimport Index
from pyblasops._linalg.spectral.crossovers cimport in_type, pays_to_reduce, side_like, svd_limits
from pyblasops._linalg.svd.blocked cimport svd_blocked
from pyblasops._linalg.svd.operands cimport VALUES, VH, A, U
from pyblasops._simd.table cimport LEAST_SQUARES_FAMILY, SVD, SVD_FAMILY, Family
from pyblasops._tasks.task cimport Solver, Task, choose_kernel
from pyblasops._tuning.sides cimport Limits

cdef enum:  # multiply-adds, for an m by n matrix with m >= n
    SWEEP_WORK = 8  # times n^3, to diagonalise
    LOAD_WORK = 8  # times m n
    REDUCTION_WORK = 4  # times m n^2, to reduce it to a square
    COLUMN_WORK = 2  # times m n, for each further column


cdef inline void plan_on_svd(
    Task* task, Solver solver, double more_columns, bint reduces
) noexcept nogil:
    """`more_columns` counts those of a full U or of a right-hand side.

    `reduces` says that the blocked form will begin with a QR factorisation.
    """
    cdef double m = max(task.views[A].rows, task.views[A].columns)
    cdef double n = min(task.views[A].rows, task.views[A].columns)
    # The operations that rest on the SVD need its vectors, and have an operand in U's place.
    cdef Limits limits = svd_limits(task.options.operation, task.views[U].data != NULL)
    if reduces:
        limits.kernel = 0
    task.uses_pool = reduces or n >= limits.pool
    cdef double work = n * n * (limits.element_work + SWEEP_WORK * n)
    work += m * n * (LOAD_WORK + REDUCTION_WORK * n + COLUMN_WORK * more_columns)
    cdef Family family = SVD_FAMILY if task.options.operation == SVD else LEAST_SQUARES_FAMILY
    choose_kernel(
        task, family, solver, side_like(m, n, more_columns), in_type(limits, task.dtype), work
    )


cdef inline bint is_long(const Task* task) noexcept nogil:
    cdef Index m = task.views[A].rows, n = task.views[A].columns
    return pays_to_reduce(max(m, n), min(m, n))


cdef inline void plan_svd(Task* task) noexcept nogil:
    cdef Index more = max(task.views[U].columns, task.views[VH].rows, task.views[VALUES].rows)
    more -= task.views[VALUES].rows
    task.options.operation = SVD
    plan_on_svd(task, svd_blocked, more, not more and is_long(task))
